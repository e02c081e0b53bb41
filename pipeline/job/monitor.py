"""How a run tells its caller what it is doing."""


class Monitor:
    """Hears how a run is going. This one says nothing."""

    def notice(self, text: str) -> None:
        """Something that explains a wait."""

    def warn(self, text: str) -> None:
        """Something that the user may want to mend."""

    def begin(self, activity: str, total: float | None) -> None:
        """A pass starts; `total` is in the units of `advance`."""

    def advance(self, done: float, records: int) -> None:
        """More of the pass is finished."""

    def tick(self) -> None:
        """Called several times a second while the run waits. May raise to end it."""
