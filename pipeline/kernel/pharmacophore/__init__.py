"""Pharmacophore search in the kernel."""
