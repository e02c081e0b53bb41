"""Compiled: substructure search."""
