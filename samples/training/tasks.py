"""What the made-up tasks share. Like them, it needs nothing but Python."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any, Callable, NamedTuple, Sequence

from tensors import Tensors, write_npz

NAMES = ["deepfm", "ctr_dnn", "tagger", "seq2seq", "yolact"]
SHOWN = 4  # examples in a verdict

Predict = Callable[[Tensors], Tensors]


class Verdict(NamedTuple):
    """How a model did on examples that it has not seen."""

    measure: str
    score: float  # at most 1
    examples: list[str]


def write_batches(task: ModuleType, size: Any, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    random = Random(1)
    for index in range(size.batches):
        write_npz(folder / f"{index:04}.npz", task.batch(random, size))


def zipf(random: Random, count: int) -> int:
    """One of range(count), with a frequency of about 1 / rank, as words and products have."""
    return int((count + 1) ** random.random()) - 1


def scattered_zipf(random: Random, count: int) -> int:
    """The same with the frequent ids far apart, as hashing leaves them."""
    return zipf(random, count) * 999_983 % count


def trait(key: int, which: int) -> float:
    """A hidden property of an id, between -1 and 1, for a model to discover."""
    return (key * key * 7919 + key * which * 104_729 + which) % 2003 / 1001 - 1


def judge_clicks(clicks: Sequence[int], chances: Sequence[float]) -> Verdict:
    """AUC is the chance that a click is ranked above a miss: 0.5 for a guess."""
    misses = sorted(chance for click, chance in zip(clicks, chances) if not click)
    hits = [chance for click, chance in zip(clicks, chances) if click]
    wins = sum(bisect_left(misses, hit) + bisect_right(misses, hit) for hit in hits) / 2
    examples = [
        f"chance of a click {chance:.3f}: {'clicked' if click else 'not clicked'}"
        for click, chance in zip(clicks[:SHOWN], chances)
    ]
    return Verdict("AUC", wins / (len(hits) * len(misses)), examples)
