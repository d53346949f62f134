"""Translation into a language that says each sentence backwards, and in other words."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

from tasks import SHOWN, Predict, Verdict, zipf
from tensors import FLOAT32, INT64, Tensors, dense, ragged, split

START, END, FIRST_WORD = 0, 1, 2


class Size(NamedTuple):
    vocabulary: int
    width: int
    lengths: tuple[int, int]  # the least and the most
    rate: float
    batch: int
    batches: int


SMALL = Size(12, 16, (2, 6), rate=0.01, batch=16, batches=400)
REAL = Size(10_000, 256, (10, 40), rate=0.001, batch=32, batches=20)
PASSES = 1


def draw(random: Random, size: Size, count: int) -> list[list[int]]:
    words = size.vocabulary - FIRST_WORD
    lengths = [random.randint(*size.lengths) for _ in range(count)]
    return [[FIRST_WORD + zipf(random, words) for _ in range(length)] for length in lengths]


def translate(source: list[int], size: Size) -> list[int]:
    """Each word becomes the next in the vocabulary."""
    return [word + 1 if word + 1 < size.vocabulary else FIRST_WORD for word in reversed(source)]


def batch(random: Random, size: Size) -> Tensors:
    sources = draw(random, size, size.batch)
    targets = [translate(source, size) for source in sources]
    return {
        **ragged("source", sources),
        **ragged("target", [[START, *target] for target in targets]),
        **ragged("label", [[*target, END] for target in targets]),
    }


def search(predict: Predict, sources: list[list[int]]) -> list[tuple[float, list[int]]]:
    """The best hypothesis for each source: its log-probability and its words."""
    inputs = ragged("source", sources)
    for name, dtype, first in (("first_ids", INT64, START), ("first_scores", FLOAT32, 0)):
        inputs[name] = dense(dtype, [[first]] * len(sources))
        inputs[f"{name}.lod0"] = inputs[f"{name}.lod1"] = dense(INT64, range(len(sources) + 1))
    outputs = predict(inputs)
    ids, scores = (
        split(outputs[name].values, outputs["ids.lod1"].values) for name in ("ids", "scores")
    )
    hypotheses = [(totals[-1], words[1:]) for totals, words in zip(scores, ids)]
    return [max(beam) for beam in split(hypotheses, outputs["ids.lod0"].values)]


def judge(random: Random, predict: Predict) -> Verdict:
    longest = SMALL._replace(lengths=(5, 6))  # most short sentences occur in training
    sources = draw(random, longest, 100)
    pairs = list(zip(sources, search(predict, sources)))
    right = sum(words == [*translate(source, SMALL), END] for source, (_, words) in pairs)
    examples = [
        f"{source} -> {words[:-1]}, log-probability {score:.3f}"
        for source, (score, words) in pairs[:SHOWN]
    ]
    return Verdict("Sentences that beam search gets right", right / len(sources), examples)
