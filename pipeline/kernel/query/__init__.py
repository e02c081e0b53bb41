"""Turns RDKit's queries into the tables that the compiled matcher runs. Plain Python."""
