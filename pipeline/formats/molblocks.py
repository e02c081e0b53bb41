"""How a molblock is known in text: by the counts line that follows its three lines of header."""

import re

COUNTS_LINE = re.compile(rb"(?m)^[ \d]{2}\d[ \d]{2}\d(?:.{0,40}V[23]000|.{0,40}\n *-?\d+\.\d{4} *-?\d+\.\d{4})")


def title_and_rest(text: bytes) -> tuple[bytes, bytes] | None:
    """The title, and the molblock with an empty one. Trimming a cell often takes off blank lines of the header."""
    text = text.replace(b"\r\n", b"\n")
    counts = COUNTS_LINE.search(text)
    end = text.find(b"\nM  END", counts.start()) if counts else -1
    if counts is None or end < 0:
        return None
    title, program, comment = [b"", b"", b"", *text[: counts.start()].split(b"\n")[:-1]][-3:]
    return title.strip(), b"\n".join([b"", program, comment, text[counts.start() : end], b"M  END\n"])
