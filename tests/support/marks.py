"""What a test needs beside the checkout. Without it the test is skipped, which `--no-skips` turns into a failure."""

import shutil
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
SHARED = CHECKOUT.parent / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data is not beside the checkout")


def slow(*values, **options):
    """One case of a test with parameters, which `make test` leaves out."""
    return pytest.param(*values, marks=pytest.mark.slow, **options)


def needs_server(is_there, name):
    return pytest.mark.skipif(not is_there, reason=f"needs {name}")


def needs_program(name):
    return needs_server(shutil.which(name), name)
