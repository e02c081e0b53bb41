"""What an index stores of a molecule, so that a search can pass it over."""
