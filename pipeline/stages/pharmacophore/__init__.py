"""Pharmacophore search in 3D structures."""
