"""Records in bulk, the fate of each, and the Arrow helpers that all layers share."""
