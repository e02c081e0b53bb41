"""An .fps output refuses counts as soon as it sees them."""

import pytest
from support import run, write

from molbag.errors import UsageError


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("output", ["out.fps", "parts.fps.gz/"])
def test_counts_are_refused_before_the_rest_of_the_input_is_read(folder, output):
    """A run that came to the last record would fail because of that one."""
    library = write("in.smi", *["CCO\tethanol"] * 500, "C(\tbroken")
    with pytest.raises(UsageError, match="holds bits, and not counts"):
        run(library, {"fingerprint": {"counts": True}}, output=output, split_size=200, max_rejects=0)
    assert not (folder / "out.fps").exists()
    assert not list(folder.glob("*/part-*.fps.gz"))


def test_counts_in_another_column_are_no_obstacle(folder):
    counts = {"fingerprint": {"counts": True, "into": "counts"}}
    run(write("in.smi", "CCO\tethanol"), counts, "fingerprint", output="out.fps")
    assert (folder / "out.fps").read_text().endswith("\tethanol\n")
