"""Pharmacophores: groups of atoms at set distances and angles from each other."""
