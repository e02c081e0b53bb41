"""Compiles the kernel, keeps the result, and loads it."""

MAIN_ENTRY_POINT = "match.driver"
