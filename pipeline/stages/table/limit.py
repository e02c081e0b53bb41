"""The first records."""

from pydantic import NonNegativeInt

from ..base import Stage


class Limit(Stage):
    """Keep the first records, and stop reading once they are found."""

    name = "limit"
    main = "records"
    example = "1000 CID-SMILES.gz -o first.smi"

    records: NonNegativeInt
    """How many to keep."""

    def drop_reason(self) -> str:
        return "past the limit"
