"""Requests to HTTP servers, through the proxies that the environment names.

fsspec's own backend calls a refusal "not found", downloads a whole file for each range where a server ignores ranges,
ends any download after five minutes, and takes no notice of proxies.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

import requests

_SILENCE_LIMIT = 60
_ANSWERS_TO_A_RANGE = (HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)


class _Session(requests.Session):
    """Requests keeps only `Authorization` from a host that it is redirected to. Any header may hold a key."""

    def __init__(self, users_headers: Iterable[str] = ()) -> None:
        super().__init__()
        self._users_headers = list(users_headers)

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        if is_other_server(str(response.request.url), str(prepared_request.url)):
            for name in self._users_headers:
                prepared_request.headers.pop(name, None)
        super().rebuild_auth(prepared_request, response)  # type: ignore[no-untyped-call]


def is_other_server(trusted: str, url: str) -> bool:
    return bool(requests.sessions.SessionRedirectMixin().should_strip_auth(trusted, url))  # type: ignore[no-untyped-call]


def get(url: str, options: Mapping[str, Any], byte_range: tuple[int, int] | None = None) -> requests.Response:
    """The body is still to be read. Any answer but the file, the range or a refusal of the range is raised."""
    given = {name: str(value) for name, value in options.get("headers", {}).items()}
    span = byte_range and f"bytes={byte_range[0]}-{byte_range[1] - 1}"
    with _Session(given) as session:
        headers = {**given, "Accept-Encoding": "identity", "Range": span}
        response = session.get(url, headers=headers, stream=True, timeout=_SILENCE_LIMIT)
    if response.status_code == HTTPStatus.NON_AUTHORITATIVE_INFORMATION:  # the file, by way of a proxy
        response.status_code = HTTPStatus.OK
    if response.status_code == HTTPStatus.OK or (byte_range and response.status_code in _ANSWERS_TO_A_RANGE):
        return response
    response.close()
    response.raise_for_status()
    raise requests.HTTPError(
        f"the answer is HTTP {response.status_code} {response.reason}, not the file", response=response
    )


def body(response: requests.Response, most: int | None = None) -> bytes:
    """The stored bytes, also where a server labels a `.gz` file as compressed in transit."""
    data = bytearray()
    for chunk in response.raw.stream(min(most or 2**20, 2**20), decode_content=False):
        data += chunk
        if most is not None and len(data) >= most:
            break
    return bytes(data[:most])


def read_if_present(url: str, options: Mapping[str, Any], most: int | None) -> bytes | None:
    try:
        with get(url, options) as response:
            return body(response, most)
    except requests.HTTPError as refusal:
        if refusal.response is not None and refusal.response.status_code == HTTPStatus.NOT_FOUND:
            return None
        raise
