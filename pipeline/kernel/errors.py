from collections.abc import Iterator
from contextlib import contextmanager


class KernelUnavailable(Exception):
    """The kernel cannot give RDKit's answers here. The message says why."""


@contextmanager
def unavailable_on_error(what: str) -> Iterator[None]:
    """RDKit can do all that the kernel does, so nothing that goes wrong in setting it up may fail a run."""
    try:
        yield
    except KernelUnavailable:
        raise
    except Exception as error:
        raise KernelUnavailable(f"{what}: {type(error).__name__}: {' '.join(str(error).split())[:300]}") from error
