"""What a file's name says about it."""

import re
from pathlib import PurePosixPath

from .apache import COLUMNS as LOG_COLUMNS
from .base import ReadOptions
from .bytes.compression import SUFFIXES as COMPRESSION_SUFFIXES
from .registry import READ_SUFFIXES

_COMPANION_SUFFIXES = re.compile(
    r"\.(md5|sha\d*|(md5|sha\d+)sum|crc|asc|sig|md|rst|html?|pdf|docx?|png|jpe?g|svg|ya?ml|toml|ini|cfg|json|log|py|sh"
    r"|ipynb|idx|gzi|tmp|bak|lock|part|crdownload)"
)
_DOCUMENT = re.compile(
    r"(read_?me|licen[cs]e|copying|notice|change(log|s)|checksums?|(md5|sha\d+)(sums?)?|manifest|makefile|thumbs)(\W|_|$)"
)
_MAYBE_DATA = re.compile(r"(?!read_?me|licen[cs]e|\W|_).*\.(json|txt)(\.\w+)?", re.IGNORECASE)
_SAVED_REJECTS = re.compile(r"(^|[._-])rejects\.jsonl$")


def split_suffixes(name: str) -> tuple[str, str]:
    """The format's suffix and the compression's, in lower case; either may be empty."""
    *_, before, last = ["", "", *re.findall(r"\.[^.]*", PurePosixPath(name).name.lower())]
    return (before, last) if last in COMPRESSION_SUFFIXES else (last, "")


def format_named_by(name: str) -> str | None:
    return READ_SUFFIXES.get(split_suffixes(name)[0])


def is_data_file(name: str, options: ReadOptions | None = None) -> bool:
    """Whether to read a file that was found in a folder.

    An unknown kind of file is taken: refusing it later is better than leaving its molecules out without a word.
    """
    base = PurePosixPath(name).name.lower()
    if base.startswith((".", "_", "~$")) or base.endswith("~") or _SAVED_REJECTS.search(base):
        return False
    if format_named_by(base) or (split_suffixes(base)[0] == ".log" and _wants_log(base, options)):
        return True
    return not (_COMPANION_SUFFIXES.fullmatch(split_suffixes(base)[0]) or _DOCUMENT.match(base))


def may_be_data(name: str) -> bool:
    """Whether a file that is left out deserves a word."""
    return bool(_MAYBE_DATA.fullmatch(name))


def _wants_log(name: str, options: ReadOptions | None) -> bool:
    """Beside molecule files, a log is what the program that made them said."""
    if options is None or options.insists_on_molecules():
        return False
    reads_lines = options.expects == "text" or options.format in ("text", "apache_log")
    return reads_lines or "access" in name or not set(options.named).isdisjoint(LOG_COLUMNS)
