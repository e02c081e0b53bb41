"""Stages on rows and columns, whether or not the records are molecules."""
