"""Chunks in made-up sentences. A word's id gives its type, and a run of one type is one chunk.

Tags are IOB: 2t begins a chunk of type t, 2t + 1 continues it, and the last is outside any chunk.
"""

from __future__ import annotations

from random import Random
from string import ascii_uppercase
from typing import NamedTuple

from tasks import SHOWN, Predict, Verdict, zipf
from tensors import Tensors, ragged, split


class Size(NamedTuple):
    vocabulary: int
    width: int
    types: int
    lengths: tuple[int, int]  # the least and the most
    rate: float
    batch: int
    batches: int


SMALL = Size(24, 8, 3, (1, 10), rate=0.03, batch=8, batches=100)
REAL = Size(20_941, 128, 28, (10, 50), rate=0.001, batch=40, batches=20)
PASSES = 1


def draw(random: Random, size: Size, count: int) -> list[list[int]]:
    lengths = [random.randint(*size.lengths) for _ in range(count)]
    return [[zipf(random, size.vocabulary) for _ in range(length)] for length in lengths]


def true_tags(sentence: list[int], size: Size) -> list[int]:
    outside = 2 * size.types
    begins = [2 * (word % (size.types + 1)) for word in sentence]
    return [tag + (outside != tag == before) for before, tag in zip([outside, *begins], begins)]


def batch(random: Random, size: Size) -> Tensors:
    sentences = draw(random, size, size.batch)
    targets = [true_tags(sentence, size) for sentence in sentences]
    return {**ragged("words", sentences), **ragged("targets", targets)}


def spell(tag: int) -> str:
    return "O" if tag == 2 * SMALL.types else f"{'BI'[tag % 2]}-{ascii_uppercase[-1 - tag // 2]}"


def judge(random: Random, predict: Predict) -> Verdict:
    sentences = draw(random, SMALL, 200)
    outputs = predict(ragged("words", sentences))
    pairs = list(zip(sentences, split(outputs["tags"].values, outputs["tags.lod0"].values)))
    right = sum(tags == true_tags(sentence, SMALL) for sentence, tags in pairs)
    examples = [
        " ".join(f"{word}/{spell(tag)}" for word, tag in zip(*pair)) for pair in pairs[:SHOWN]
    ]
    return Verdict("Sentences with every tag right", right / len(sentences), examples)
