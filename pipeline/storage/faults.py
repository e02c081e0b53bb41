"""Tells passing faults, which are retried, from lasting ones, which are explained."""

from __future__ import annotations

import errno
import time
from collections.abc import Iterator
from email.utils import mktime_tz, parsedate_tz

import tenacity

from ..secrecy.masking import scrubbed
from ..secrecy.urls import with_public_urls

# Matched by name, so that no client library is imported only to look at its errors.
_NETWORK_ERRORS = {
    "ChunkedEncodingError",
    "ClientConnectionError",
    "ClientPayloadError",
    "ConnectionError",
    "HTTPClientError",
    "IncompleteReadError",
    "ProtocolError",
    "Timeout",
    "TimeoutError",
    "error_temp",  # FTP's answers from 400 to 499
}
_LONGEST_PAUSE = 900
_PASSING_STATUSES = {202, 408, 429, 500, 502, 503, 504}  # 202: the file is still being made
_WRONG_KEY = "the access key or its secret is wrong; check storage_options or the AWS_* variables"
_S3_CAUSES = {
    "NoSuchBucket": "the bucket does not exist, and molbag never creates one",
    "InvalidAccessKeyId": f"{_WRONG_KEY} (the server does not know the key)",
    "SignatureDoesNotMatch": f"{_WRONG_KEY} (the secret does not fit the key)",
    "ExpiredToken": "the credentials have expired",
    "InvalidObjectState": "it is archived, as in Glacier; restore it first (aws s3api restore-object)",
    "AccessDenied": "permission denied",
}
_HTTP_CAUSES = {401: "the server wants credentials", 403: "permission denied", 404: "no such file"}


def retrying() -> tenacity.Retrying:
    """Seven tries in about 16 seconds, or with the pauses that the server asks for."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_passing),
        wait=_pause,
        stop=_gives_up,
        reraise=True,
    )


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(tenacity.wait_exponential(multiplier=0.25)(state), _pause_asked_for(error))


def _gives_up(state: tenacity.RetryCallState) -> bool:
    spent_trying = (state.seconds_since_start or 0) - state.idle_for
    return state.attempt_number >= 7 or spent_trying > 120 or _pause(state) > _LONGEST_PAUSE


def _pause_asked_for(error: BaseException | None) -> float:
    """`Retry-After` is a number of seconds or a date."""
    for link in _chain(error):
        headers = getattr(getattr(link, "response", None), "headers", {})
        if asked := headers.get("Retry-After", "").strip():
            now = http_time(headers.get("Date", "")) or time.time()
            return float(asked) if asked.isdecimal() else (http_time(asked) or now) - now
    return 0


def http_time(date: str) -> float | None:
    parsed = parsedate_tz(date)
    return mktime_tz(parsed) if parsed and 1970 <= parsed[0] <= 9999 else None


def is_passing(error: BaseException) -> bool:
    return isinstance(error, Exception) and any(
        _http_status(link) in _PASSING_STATUSES or _NETWORK_ERRORS & {kind.__name__ for kind in type(link).__mro__}
        for link in _chain(error)
    )


def cause(error: BaseException) -> str:
    """Why a storage call failed, in a user's words."""
    for link in _chain(error):
        response = getattr(link, "response", None)
        if isinstance(response, dict) and (code := response.get("Error", {}).get("Code")) in _S3_CAUSES:
            return _S3_CAUSES[code]
        if (status := _http_status(link)) in _HTTP_CAUSES:
            return f"{_HTTP_CAUSES[status]} (HTTP {status})"
        if type(link).__name__ == "NoCredentialsError":
            return "no S3 credentials were found; set key and secret in storage_options, or anon: true for public data"
    if isinstance(error, FileNotFoundError):
        return "no such file or folder"
    if isinstance(error, OSError) and error.errno in errno.errorcode and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    said = with_public_urls(scrubbed(str(error))).partition("\n")[0] or type(error).__name__
    if (pause := _pause_asked_for(error)) > _LONGEST_PAUSE:
        return f"the server asks to be left alone for {pause / 60:,.0f} minutes ({said})"
    if is_passing(error):
        return f"the server cannot be reached or keeps failing ({said})"
    return f"permission denied ({said})" if isinstance(error, PermissionError) else said


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _http_status(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        status: int | None = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        return status
    return getattr(response, "status_code", None) or getattr(error, "status", None)
