"""Where results go, and how they are published whole or not at all."""
