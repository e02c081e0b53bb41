"""Finds the secrets in a job's settings and in the environment."""

from __future__ import annotations

import math
import os
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from .harmless import is_harmless, is_path, may_be_data
from .masking import Secret, remember
from .urls import private_parts

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_WORD = re.compile(
    r".*(secrets?|token|passw(or)?ds?|passphrase|credentials?|cookies?|signature)|(api|access|secret|private)key"
    r"|.{,2}(pass|pwd?)|keys?|auth|authorization|bearer|creds|jwt|pin|sas|sig"
)
_ONLY_A_SECRET = re.compile(
    r"passw(or)?d|passphrase|pwd|secret|(api|access|auth|db|private).?(key|token|pass)", re.IGNORECASE
)
_ABOUT_A_SECRET = re.compile(
    "col|column|count|dir|endpoint|field|file|folder|host|name|path|smarts|smiles|sock|type|url|user"
)
_ANY_KEY = re.compile(r"(?!.*(api|access|account|secret|private|auth)).*keys?", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]+)["']?\s*(?:=|(?<=["']):)\s*(?=(\{.*?\}(?!\})|"[^"]*"|'[^']*'|[^;]*))""")
_PLAIN_VALUE = re.compile(r"[A-Za-z_]{,19}|-?[\d.]{,8}")
_HARMLESS_ARGUMENT = re.compile(r".{,3}|-?\d{,5}(\.\d+)?|\w+://.*")  # a URL has its secrets taken out one by one
_SHORTEST_GUESS = 8
_SHORTEST_ARGUMENT = 6
_SHORTEST_TOKEN = 12
_MOST_SETTINGS = 100  # a list, mapping or text with more entries is data


def is_secret_name(name: str) -> bool:
    """`DB_PASSWORD` and `X-Api-Key` are; `tokenizer`, `key_file` and `pass_filter` are not."""
    words = [word.lower() for word in _WORD.findall(name)]
    telling = [word for word in words[:-1] if word != "pass"] + words[-1:]
    return any(map(_SECRET_WORD.fullmatch, telling)) and not _ABOUT_A_SECRET.fullmatch(words[-1])


def note_urls(settings: Any) -> None:
    """The passwords and tokens of all URLs, however deep they lie."""
    for _, text in _texts(settings):
        if "://" in text:
            remember(_in_url(text))


def note_options(options: Any) -> None:
    """For what is handed on unread, such as `storage_options` and `args`."""
    for names, text in _texts(options):
        remember(_in_text(text))
        if any(map(is_secret_name, names)):
            remember(_named(names[-1], text))
        elif "headers" in names and len(text) >= _SHORTEST_GUESS:
            remember([Secret(text, is_certain=False)])


def note_arguments(arguments: Any) -> None:
    """A function's argument may hold a credential under any name and in any spelling."""
    for _, text in _texts(arguments, most=_MOST_SETTINGS):
        is_url = "://" in text  # which stays readable but for its secrets
        pieces = re.split(r"""[\s;:/@=,"'?&]+""" if is_url else r"""[\s;:/@=,"']+""", text)
        if len(text) < _SHORTEST_ARGUMENT or len(pieces) > _MOST_SETTINGS or is_harmless(text):
            continue
        guesses = [piece for piece in pieces if len(piece) >= _SHORTEST_GUESS and not is_harmless(piece)]
        remember(Secret(guess, is_certain=False) for guess in guesses + [text] * (not is_url))


def note_variable(name: str, value: str, is_argument: bool) -> None:
    """For a job file's `${NAME}`. In a function's arguments, it may be a secret whatever it is called."""
    if _is_no_secret(value):
        return
    if is_secret_name(name):
        remember([Secret(value, _is_certain(name, value)), *_named(name, value)])
    elif is_argument and not _HARMLESS_ARGUMENT.fullmatch(value) and not is_path(value):
        remember([Secret(value, is_certain=False)])


def note_environment() -> None:
    """Libraries and the user's code take credentials from there by themselves."""
    for name, value in os.environ.items():
        found = list(_in_url(value)) if "://" in value else []
        if is_secret_name(name) and len(value) >= _SHORTEST_GUESS and not _is_no_secret(value):
            found += _named(name, value)
        remember(replace(secret, is_certain=False, travels=False) for secret in found)


def _is_no_secret(value: str) -> bool:
    exists = value.startswith("/") and os.path.exists(value)  # noqa: PTH110 - `Path.exists` raises for a long name
    return exists or value.lower() in ("true", "false", "none", "null")


def _is_certain(name: str, value: str) -> bool:
    """`first_pass` and `stop_token` only sound like secrets, and to hide their values would garble the data."""
    return bool(_ONLY_A_SECRET.search(name)) or (len(value) >= _SHORTEST_TOKEN and not may_be_data(value))


def _texts(value: Any, names: tuple[str, ...] = (), most: float = math.inf) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each text or whole number, with the keys that lead to it."""
    if isinstance(value, Mapping | list | tuple) and len(value) > most:
        return
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _texts(item, (*names, str(name)), most)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, names, most)
    elif isinstance(value, bytes):
        yield names, value[:4096].decode(errors="replace")
    elif isinstance(value, str) or type(value) is int:
        yield names, str(value)


def _named(name: str, value: str) -> Iterator[Secret]:
    if _is_no_secret(value):
        return
    if _ANY_KEY.fullmatch(name):  # it may as well be a column to sort by, or an InChIKey
        yield from () if _PLAIN_VALUE.fullmatch(value) else [Secret(value, is_certain=False)]
        return
    # As in `Bearer ...`, or the lines of a private key.
    words = [word for word in value.split() if len(word) >= _SHORTEST_GUESS and not word.isalpha()]
    yield from (Secret(text, _is_certain(name, text)) for text in (value, *words))


def _in_text(text: str) -> Iterator[Secret]:
    if "://" in text:
        yield from _in_url(text)
    yield from _in_assignments(text)


def _in_assignments(text: str) -> Iterator[Secret]:
    """Of a connection string, a query, JSON or a line of shell."""
    for found in _ASSIGNMENT.finditer(text):
        if is_secret_name(found[1]) and found[2].strip():
            is_quoted = found[2][0] in "{\"'"
            value = found[2][1:-1] if is_quoted else re.split(r"[\s&][\w-]+\s*=", found[2])[0].rstrip()
            for reading in {value, value if is_quoted else value.partition("&")[0]}:  # only a query ends it there
                yield from _named(found[1], reading)
            if len(value) < 3:  # too short to hide by itself
                yield Secret(found[0] + value, is_certain=False)


def _in_url(url: str) -> Iterator[Secret]:
    for user_info, query in private_parts(url):
        user, _, password = user_info.partition(":")
        if password:
            yield Secret(password if len(password) >= 3 else user_info + "@")
            yield Secret(b64encode(unquote(user_info).encode(errors="replace")).decode(), is_certain=False)
            # A library that cuts the URL elsewhere quotes a piece of the password as the host or the port.
            yield from (Secret(piece, is_certain=False) for piece in re.split(r"[@/?#:\s]", password))
        elif len(user) >= 2 * _SHORTEST_GUESS:  # a token in the place of the user
            yield Secret(user)
        for text in {query, unquote(query)}:
            yield from _in_assignments(text)
        values = (field.partition("=")[2] or field for field in query.split("&"))
        yield from (Secret(value, is_certain=False) for value in values if not _PLAIN_VALUE.fullmatch(value))
    yield from _in_assignments(url.partition(";")[2])  # as JDBC has them
