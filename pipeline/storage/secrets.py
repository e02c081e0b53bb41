"""Keeps credentials out of messages, reports and manifests."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

SECRET_NAME = re.compile(r"key|secret|token|pass|auth|cookie|credential|connection", re.IGNORECASE)
_USER_INFO = re.compile(r"(?<=://)([^/\s]*@|[^/\s:]*:(?!\d+/)\S*@)")  # a secret may have slashes, and a port has none
_QUERY = re.compile(r"\?[^\s'\"]*=[^\s'\"]*")
_WEB_QUERY = re.compile(r"((?:https?://|url: )[^\s?]*)\?[^\s'\"]*", re.IGNORECASE)
_SHORTEST_SECRET = 5  # hiding a shorter one would garble ordinary words, and so give it away


def public_name(url: str) -> str:
    """A URL without its user, password and query."""
    return _without_credentials(url) if "://" in url else url


def scrub(message: str, options: Mapping[str, Any]) -> str:
    """Remove credentials from a library's message."""
    from_environment = (os.environ.get(name, "") for name in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"))
    for secret in (*_secret_values(options), *from_environment):
        if len(secret) >= _SHORTEST_SECRET:
            message = message.replace(secret, "***").replace(repr(secret)[1:-1], "***")
    return _without_credentials(message)


def _without_credentials(text: str) -> str:
    return _QUERY.sub("", _WEB_QUERY.sub(r"\1", _USER_INFO.sub("", text)))


def _secret_values(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            yield from _secret_values(value)
        elif SECRET_NAME.search(name):
            yield str(value)
