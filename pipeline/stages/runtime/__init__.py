"""What stages use while they run. Unlike the stage modules, these import NumPy, Arrow and RDKit at once."""
