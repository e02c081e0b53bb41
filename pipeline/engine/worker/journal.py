"""The results of a user's function within one split, kept outside the child so that a crash does not lose them."""

from __future__ import annotations

import io
import os
import pickle
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any

_MOST_UNSAVED, _MOST_UNSAVED_SECONDS = 32, 0.02


class Journal:
    """`earlier` is what each child that had this split before has written."""

    def __init__(self, descriptor: int, earlier: Sequence[bytes]) -> None:
        self.earlier: dict[Hashable, Any] = {}
        self._descriptor = descriptor
        self._has_crashed = bool(earlier)
        self._is_usable = all(map(self._take_in, earlier))
        self._unsaved: dict[Hashable, object] = {}
        self._flushes: set[Callable[[], None]] = set()
        self._saved_at = time.monotonic()

    def _take_in(self, data: bytes) -> bool:
        entries = io.BytesIO(data)
        try:
            while True:
                self.earlier.update(pickle.load(entries))
        except (EOFError, pickle.UnpicklingError):  # the last entry may be cut short
            return True
        except Exception:  # noqa: BLE001 - such as a value of the user's own class, which is not loaded yet
            return False

    def add(self, call: Hashable, result: object, flush: Callable[[], None] | None) -> bool:
        """Returns whether it is time to save. Until a split has crashed, that is kept cheap and needs no flush."""
        if not self._is_usable or (flush and not self._has_crashed):
            return False
        self._unsaved[call] = result
        if flush:
            self._flushes.add(flush)
        elif self._has_crashed:
            return True
        return len(self._unsaved) >= _MOST_UNSAVED or time.monotonic() - self._saved_at > _MOST_UNSAVED_SECONDS

    def save(self) -> None:
        while self._flushes:
            self._flushes.pop()()
        # What cannot be saved is only worked out again.
        with suppress(pickle.PicklingError, TypeError, AttributeError):
            data = pickle.dumps(self._unsaved, protocol=5)
            self._is_usable = False
            with suppress(OSError):
                self._is_usable = os.write(self._descriptor, data) == len(data)
        self._unsaved, self._saved_at = {}, time.monotonic()
