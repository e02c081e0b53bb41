"""Compiles the kernel, keeps the result, and loads it."""
