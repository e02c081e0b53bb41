"""Keeps credentials out of all text that leaves the program: `finding` notes them, and `masking` hides them."""
