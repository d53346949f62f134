"""Clicks that depend on each feature's appeal, and on how well each pair of features agrees."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

from tasks import Predict, Verdict, judge_clicks, scattered_zipf, trait
from tensors import FLOAT32, Tensors, dense, ragged

MISSING = 0  # the id of an empty field


class Size(NamedTuple):
    rows: int  # of the tables
    fields: int
    numeric_fields: int  # the first ones, each with one id and any value
    hidden: list[int]
    rate: float
    batch: int
    batches: int


SMALL = Size(60, 8, 2, [16, 16], rate=0.02, batch=32, batches=100)
REAL = Size(1_086_461, 39, 13, [400, 400, 400], rate=0.001, batch=512, batches=20)
PASSES = 2


def feature(random: Random, size: Size, field: int) -> tuple[int, float]:
    if random.random() < 0.1:
        return MISSING, 0
    if field < size.numeric_fields:
        return 1 + field, random.random()
    first = 1 + size.numeric_fields
    return first + scattered_zipf(random, size.rows - first), 1


def is_clicked(random: Random, features: list[tuple[int, float]]) -> bool:
    appeal = sum(trait(key, 1) * value for key, value in features)
    tastes = [trait(key, 2) * value for key, value in features]
    agreement = (sum(tastes) ** 2 - sum(taste**2 for taste in tastes)) / 2
    return appeal + agreement + random.gauss(0, 0.2) > 0


def draw(random: Random, size: Size, count: int) -> tuple[Tensors, list[bool]]:
    views = [[feature(random, size, field) for field in range(size.fields)] for _ in range(count)]
    inputs = ragged("ids", [[key for key, _ in view] for view in views])
    inputs["values"] = dense(FLOAT32, [[value for _, value in view] for view in views])
    return inputs, [is_clicked(random, view) for view in views]


def batch(random: Random, size: Size) -> Tensors:
    inputs, clicks = draw(random, size, size.batch)
    return {**inputs, **ragged("label", [[click] for click in clicks])}


def judge(random: Random, predict: Predict) -> Verdict:
    inputs, clicks = draw(random, SMALL, 1000)
    return judge_clicks(clicks, predict(inputs)["chance"].values)
