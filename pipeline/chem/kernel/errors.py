class KernelUnavailable(Exception):
    """The kernel cannot give RDKit's answers here. The message says why."""
