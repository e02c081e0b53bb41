"""Stages on words."""
