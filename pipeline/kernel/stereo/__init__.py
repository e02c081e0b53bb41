"""Compiled: the stereo that a record states, and what RDKit's perception keeps of it."""
