"""Write seeded documents with topics as JSON lines: {"text": "foo bar", "topic": 1}."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_AT_ONCE = 100_000
_MEAN_WORDS = 20


def documents(records: int, topics: int, words: int = 50_000, seed: int = 0) -> Iterator[tuple[list[str], list[int]]]:
    """Texts and their topics, some at a time. As in English, words follow Zipf's law and the rare ones are longer."""
    rng = np.random.default_rng(seed)
    ranks = np.arange(1, words + 1)
    lengths = np.clip(rng.poisson(1.5 + 0.6 * np.log(ranks)), 1, 20)
    vocabulary = pa.array([rng.integers(ord("a"), ord("z") + 1, n, np.uint8).tobytes().decode() for n in lengths])
    chances = 1 / ranks / (1 / ranks).sum()
    for start in range(0, records, _AT_ONCE):
        count = min(_AT_ONCE, records - start)
        edges = np.append(0, np.cumsum(1 + rng.poisson(_MEAN_WORDS - 1, count)))
        drawn = vocabulary.take(rng.choice(words, edges[-1], p=chances))
        texts = pc.binary_join(pa.LargeListArray.from_arrays(edges, drawn), " ")
        yield texts.to_pylist(), rng.integers(1, topics + 1, count).tolist()


def write_documents(path: Path, records: int, topics: int, words: int = 50_000, seed: int = 0) -> None:
    with path.open("w") as file:
        for batch in documents(records, topics, words, seed):
            file.writelines(f'{{"text": "{text}", "topic": {topic}}}\n' for text, topic in zip(*batch, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--records", type=int, default=1000)
    parser.add_argument("--topics", type=int, default=10)
    parser.add_argument("--words", type=int, default=50_000, help="the size of the vocabulary")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    write_documents(options.output, options.records, options.topics, options.words, options.seed)
