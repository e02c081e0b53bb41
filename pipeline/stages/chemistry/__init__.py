"""Stages on molecules."""
