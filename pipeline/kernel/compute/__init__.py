"""Descriptors in the kernel."""
