"""Compiled: from the text of a record to its atoms and bonds."""
