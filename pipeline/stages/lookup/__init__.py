"""How `join`, `only_in` and `not_in` find the records of another input that have a key."""
