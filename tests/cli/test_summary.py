"""The summary at the end of a run."""

import re

from support import molbag, write


def test_the_reasons_shown_add_up_to_the_rejects(folder):
    overfull = [f"F{atom}(F)(F)(F)F" for atom in ("C", "N", "O", "B", "F")]
    summary = molbag("count", write("bad.smi", *["CCO"] * 9, *overfull), "--workers", 0).stderr
    assert "  2 rejected for other reasons\n" in summary
    assert sum(map(int, re.findall(r"^  (\d+) rejected", summary, re.MULTILINE))) == len(overfull)
