"""What stages over the whole input are made of. The rows stay in files, and the workers read each other's."""
