"""Clicks that depend on the ids in each slot, and on one of the dense features."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

from tasks import Predict, Verdict, judge_clicks, scattered_zipf, trait
from tensors import FLOAT32, Tensors, dense, ragged

DENSE_FEATURES = 13


class Size(NamedTuple):
    rows: int  # of the table
    slots: int
    ids: tuple[int, int]  # the fewest and the most in a slot
    hidden: list[int]
    rate: float
    batch: int
    batches: int


SMALL = Size(60, 4, (0, 3), [16, 8], rate=0.02, batch=32, batches=100)
REAL = Size(1_000_001, 26, (1, 1), [512, 256, 128, 32], rate=0.001, batch=1000, batches=20)
PASSES = 2


def draw(random: Random, size: Size, count: int) -> tuple[Tensors, list[bool]]:
    features = [[random.random() for _ in range(DENSE_FEATURES)] for _ in range(count)]
    inputs = {"dense": dense(FLOAT32, features)}
    appeals = [2 * row[0] - 1 + random.gauss(0, 0.2) for row in features]
    for slot in range(size.slots):
        lengths = [random.randint(*size.ids) for _ in range(count)]
        ids = [[scattered_zipf(random, size.rows) for _ in range(length)] for length in lengths]
        inputs.update(ragged(f"slot{slot}", ids))
        for row, keys in enumerate(ids):
            appeals[row] += (-1) ** slot * sum(trait(key, 1) for key in keys)
    return inputs, [appeal > 0 for appeal in appeals]


def batch(random: Random, size: Size) -> Tensors:
    inputs, clicks = draw(random, size, size.batch)
    return {**inputs, **ragged("label", [[click] for click in clicks])}


def judge(random: Random, predict: Predict) -> Verdict:
    inputs, clicks = draw(random, SMALL, 1000)
    return judge_clicks(clicks, predict(inputs)["chances"].values[1::2])
