"""A result that is whole but not yet under its name, and the step that puts it there."""

from __future__ import annotations

import errno
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, Self

from ..errors import ResumableError


class Place(Protocol):
    """What a draft needs of a `Location`, which makes drafts and so lies above them."""

    @property
    def name(self) -> str: ...
    @property
    def protocol(self) -> str: ...
    @property
    def fs(self) -> Any: ...
    @property
    def path(self) -> str: ...
    def info(self) -> dict[str, Any] | None: ...
    def attempt(self, action: str, call: Callable[[], None]) -> None: ...
    def move_to(self, target: Self, may_replace: bool) -> None: ...


class NameTakenError(ResumableError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} appeared or changed during the run, and is left as it is")


class Draft(ABC):
    @abstractmethod
    def publish(self, may_replace: bool) -> None:
        """Raises `NameTakenError` if something has the name and may not be replaced."""

    def discard(self) -> None:  # noqa: B027
        """Does nothing once it is published."""


class Streamed(Draft):
    """A pipe or a device has had its bytes already."""

    def publish(self, may_replace: bool) -> None:
        pass


@dataclass
class DraftFile(Draft):
    file: Place
    target: Place
    is_published: bool = False

    def publish(self, may_replace: bool) -> None:
        self.file.move_to(self.target, may_replace)
        self.is_published = True

    def discard(self) -> None:
        if not self.is_published:
            with suppress(OSError):
                self.file.fs.rm_file(self.file.path)


@dataclass
class Upload(Draft):
    """An object whose parts are all stored. Nobody sees it until it is committed."""

    file: Any
    target: Place
    is_published: bool = False

    def publish(self, may_replace: bool) -> None:
        # Some stores, such as Ceph 16, ignore the condition on a multipart upload.
        if (before := self.target.info()) and not may_replace:
            raise NameTakenError(self.target.name)
        try:
            self.target.attempt("write", lambda: self._commit(may_replace))
        except ResumableError:
            if (now := self.target.info()) is None or now == before:
                raise
            if now["size"] != self.file.tell():  # else it went through, and only the answer was lost
                raise NameTakenError(self.target.name) from None
        self.is_published = True

    def _commit(self, may_replace: bool) -> None:
        if not may_replace and self.target.protocol in ("s3", "s3a"):
            try:
                return self._commit_if_absent()
            except OSError as error:
                if error.errno != errno.ENOSYS:  # how s3fs reports the 501 of a store without conditional writes
                    raise
            self.file.mode = "wb"
        self.file.commit()
        return None

    def _commit_if_absent(self) -> None:
        """With `If-None-Match: *`, which s3fs leaves out when it commits an empty file."""
        self.file.mode = "xb"
        if self.file.tell():
            self.file.commit()
        else:
            self.target.fs.pipe_file(self.target.path, b"", mode="create")
            self.file.discard()

    def discard(self) -> None:
        if not self.is_published:
            self.file.closed = True  # or collecting it would upload what is buffered
            with suppress(Exception):  # the failure that led here is the one to show
                self.file.discard()
