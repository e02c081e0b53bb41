"""The secrets that this process knows, and text without them.

A secret such as `test` or `1234` is also a part of ordinary messages, which hiding it would garble. So molbag's own
text, which never quotes a credential on purpose, loses only unmistakable secrets (`masked`). What a library or the
user's code has said loses all of them (`scrubbed`).
"""

from __future__ import annotations

import html
import json
import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Any, TextIO, cast
from urllib.parse import quote, quote_plus, unquote

from .urls import public_name

MASK = "***"
_SHORTEST = 3
_RARE_BY_CHANCE = 6
_ORDINARY = re.compile(r".{,5}|[A-Za-z][a-z]{,9}|[0-9.]{,8}", re.DOTALL)


@dataclass(frozen=True)
class Secret:
    value: str
    is_certain: bool = True
    """False for what only may be a secret, such as an argument from a variable with a harmless name."""
    travels: bool = True
    """False for what only the environment holds."""

    def is_unmistakable(self) -> bool:
        return self.is_certain and not _ORDINARY.fullmatch(self.value)

    def may_be_in_other_words(self) -> bool:
        return bool(_ORDINARY.fullmatch(self.value)) and (not self.is_certain or len(self.value) < _RARE_BY_CHANCE)


_known: set[Secret] = set()


def remember(secrets: Iterable[Secret]) -> None:
    _known.update([secret for secret in secrets if len(secret.value.strip()) >= _SHORTEST])


def masked(text: str) -> str:
    """For molbag's own text, and for what it quotes of the input."""
    return _pattern(frozenset(_known), is_foreign=False).sub(MASK, text) if _known else text


def scrubbed(text: str) -> str:
    """For what a library, a server or the user's code has said. Call it before the text is cut short."""
    return _pattern(frozenset(_known), is_foreign=True).sub(MASK, text) if _known else text


def public_text(setting: str) -> str:
    return masked(public_name(setting))


def digested(text: str) -> str:
    """Like `public_text`, but two texts that differ in a secret still differ."""
    hidden = public_text(text)
    return text if hidden == text else f"{hidden} {sha256(text.encode(errors='replace')).hexdigest()[:8]}"


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of nested dicts and lists, with every text changed."""
    if isinstance(value, dict):
        return {each_text(key, change): each_text(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(each_text(item, change) for item in value)
    return change(value) if isinstance(value, str) else value


@lru_cache(maxsize=4)
def _pattern(secrets: frozenset[Secret], is_foreign: bool) -> re.Pattern[str]:
    forms = {
        (form, secret.may_be_in_other_words())
        for secret in secrets
        if is_foreign or secret.is_unmistakable()
        for form in _spellings(secret.value)
    }
    longest_first = sorted(forms, key=lambda item: (-len(item[0]), item))
    choices = (_whole_word(form) if is_word else re.escape(form) for form, is_word in longest_first)
    return re.compile("|".join(choices) or "(?!)")


def _whole_word(word: str) -> str:
    """It may also follow a flag such as `-p`, or an escape such as `%20`."""
    return rf"(?:(?<![^\W_])|(?<=[-\\][A-Za-z])|(?<=%\w\w)){re.escape(word)}(?![^\W_])"


def _spellings(value: str) -> Iterator[str]:
    """As programs quote a text: in a repr, JSON, a URL or a page."""
    for text in {value, value.strip(), " ".join(value.split()), unquote(value)}:
        data = text.encode(errors="replace")
        page = html.escape(text)
        yield from (text, repr(text)[1:-1], repr(f'"{text}')[2:-1], repr(data)[2:-1], json.dumps(text)[1:-1])
        yield from (quote(data), quote(data, safe=""), quote_plus(data), json.dumps(text, ensure_ascii=False)[1:-1])
        yield from (page, page.replace("&quot;", "&#34;").replace("&#x27;", "&#39;"))


def filtered(stream: TextIO, change: Callable[[str], str]) -> TextIO:
    """A stand-in for `sys.stderr` or `sys.stdout`."""
    return cast("TextIO", _FilteredStream(stream, change))


class _FilteredStream:
    def __init__(self, stream: TextIO, change: Callable[[str], str]) -> None:
        self._stream, self._change = stream, change

    def write(self, text: str) -> int:
        self._stream.write(self._change(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def pickled(value: object) -> bytes:
    """A pickle that also tells the process that opens it which of its texts are secrets. No other secret is sent."""
    import cloudpickle

    data: bytes = cloudpickle.dumps(value)
    held = [each for each in set(_known) if each.travels and each.value.encode(errors="surrogatepass") in data]
    return pickle.dumps(_Envelope(held, data)) if held else data


@dataclass(frozen=True)
class _Envelope:
    secrets: list[Secret]
    data: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self.secrets, self.data)


def _opened(secrets: list[Secret], data: bytes) -> Any:
    remember(secrets)
    return pickle.loads(data)
