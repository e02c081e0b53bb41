"""The lines that end molblocks and records are found alike with the kernel and without."""

import re
from random import Random

import numpy as np
import pytest

from molbag import kernel
from molbag.formats import sdf

PIECES = [b"\n", b"\n", b"\r\n", b"$$$$", b"\n$$$$", b"\nM  END", b"M  END", b"\nM  E", b"\n$xx$", b"E", b"\xff"]


def texts():
    random = Random(0)
    for padding in (0, 1, 61, 300):
        for _ in range(150):
            yield b"".join(random.choices([*PIECES, *[b"x" * padding] * 4], k=random.randrange(60)))
    yield b"\n" * 1000
    for shift in range(-8, 2):
        yield b"x" * (sdf.CACHE_SIZED + shift) + b"\n$$$$\nM  END"


@pytest.mark.parametrize("has_kernel", [True, False])
def test_landmarks_and_line_feeds(has_kernel, monkeypatch):
    if has_kernel:
        assert kernel.load() is kernel.loaded()
    else:
        monkeypatch.setattr(kernel, "loaded", lambda: None)
    for text in texts():
        dollars, table_ends, line_feeds = sdf._landmarks(np.frombuffer(text, np.uint8))
        assert dollars.tolist() == [line.start() for line in re.finditer(rb"(?m)^\$\$\$\$", text)]
        assert table_ends.tolist() == [line.start() for line in re.finditer(rb"(?m)^M  END", text)]
        assert line_feeds == text.count(b"\n")
