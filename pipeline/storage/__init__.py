"""Finds, reads and writes files on disk and at any fsspec URL."""
