"""How `diverse` picks its records."""
