"""Red rectangles, green ellipses and blue diamonds on noise, with anchors matched to them.

Boxes are (left, top, right, bottom), as fractions of the image.
"""

from __future__ import annotations

from math import log
from random import Random
from typing import NamedTuple, Sequence

from tasks import Predict, Verdict
from tensors import FLOAT32, INT64, Tensor, Tensors, dense, rows

IMAGE, MASK, GRIDS = 32, 16, (8, 4)  # the sides of an image, a mask and each level of the pyramid
POWERS = {"rectangle": 8, "ellipse": 2, "diamond": 1.2}  # of |x|^p + |y|^p < 1
CLASSES = len(POWERS)  # from 1; class 0 is the background
IGNORED = -1  # the class of an anchor that is neither a good match nor a bad one
MOST_OBJECTS = 2
ANCHORS = [  # centre and size
    ((x + 0.5) / grid, (y + 0.5) / grid, side, side)
    for grid, side in zip(GRIDS, (0.35, 0.55))
    for y in range(grid)
    for x in range(grid)
]
VARIANCES = (0.1, 0.1, 0.2, 0.2)


class Size(NamedTuple):
    width: int
    prototypes: int
    rate: float
    batch: int
    batches: int


class Shape(NamedTuple):
    kind: int  # its class
    box: Sequence[float]
    pixels: Sequence[bool]  # of the whole image


SMALL = Size(12, 6, rate=0.01, batch=4, batches=100)
PASSES = 4
NOTHING = Shape(0, (0, 0, 0, 0), [False] * IMAGE**2)


def corners(x: float, y: float, width: float, height: float) -> Sequence[float]:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def box_overlap(a: Sequence[float], b: Sequence[float]) -> float:
    width, height = (max(0, min(a[i + 2], b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    areas = sum((right - left) * (bottom - top) for left, top, right, bottom in (a, b))
    return width * height / (areas - width * height)


def draw_shape(random: Random, kind: int) -> Shape:
    halves = [random.uniform(0.15, 0.3) for _ in range(2)]
    centre = [random.uniform(half, 1 - half) for half in halves]
    power = list(POWERS.values())[kind - 1]
    across, down = (
        [(abs((pixel + 0.5) / IMAGE - middle) / half) ** power for pixel in range(IMAGE)]
        for middle, half in zip(centre, halves)
    )
    box = corners(centre[0], centre[1], 2 * halves[0], 2 * halves[1])
    return Shape(kind, box, [x + y < 1 for y in down for x in across])


def draw_shapes(random: Random, count: int) -> list[Shape]:
    kinds = random.sample(range(1, CLASSES + 1), count)
    while True:
        shapes = [draw_shape(random, kind) for kind in kinds]
        if all(box_overlap(a.box, b.box) < 0.1 for a, b in zip(shapes, shapes[1:])):
            return shapes


def planes(shapes: list[Shape]) -> list[Sequence[bool]]:
    """The pixels of each class."""
    by_kind = {shape.kind: shape for shape in shapes}
    return [by_kind.get(kind, NOTHING).pixels for kind in range(1, CLASSES + 1)]


def photograph(random: Random, scenes: list[list[Shape]]) -> Tensor:
    channels = (plane for shapes in scenes for plane in planes(shapes))
    values = [pixel + 0.4 * random.random() - 0.2 for plane in channels for pixel in plane]
    return Tensor(FLOAT32, (len(scenes), CLASSES, IMAGE, IMAGE), values)


def shrink(pixels: Sequence[bool], side: int) -> list[bool]:
    picks = range(IMAGE // side // 2, IMAGE, IMAGE // side)
    return [pixels[y * IMAGE + x] for y in picks for x in picks]


def encode(box: Sequence[float], anchor: Sequence[float]) -> list[float]:
    shift = [((box[i] + box[i + 2]) / 2 - anchor[i]) / anchor[i + 2] for i in (0, 1)]
    stretch = [log((box[i + 2] - box[i]) / anchor[i + 2]) for i in (0, 1)]
    return [offset / variance for offset, variance in zip(shift + stretch, VARIANCES)]


def match(shapes: list[Shape]) -> list[tuple[int, int, list[float]]]:
    """Each anchor's class, object and offsets. Every object gets at least its best anchor."""
    overlaps = [[box_overlap(shape.box, corners(*a)) for a in ANCHORS] for shape in shapes]
    for row in overlaps:
        row[row.index(max(row))] = 1
    matches = []
    for index, anchor in enumerate(ANCHORS):
        best, owner = max(((row[index], i) for i, row in enumerate(overlaps)), default=(0, 0))
        if best >= 0.5:
            matches.append((shapes[owner].kind, owner, encode(shapes[owner].box, anchor)))
        else:
            matches.append((IGNORED if best >= 0.4 else 0, 0, [0] * 4))
    return matches


def batch(random: Random, size: Size) -> Tensors:
    """One batch in twenty has no object at all, which makes the tensors of positives empty."""
    most = MOST_OBJECTS if random.random() > 0.05 else 0
    scenes = [draw_shapes(random, random.randint(most // 2, most)) for _ in range(size.batch)]
    classes, owners, offsets = zip(*(zip(*match(shapes)) for shapes in scenes))
    padded = [shapes + [NOTHING] * (MOST_OBJECTS - len(shapes)) for shapes in scenes]
    segments = [[shrink(plane, GRIDS[0]) for plane in planes(shapes)] for shapes in scenes]
    return {
        "image": photograph(random, scenes),
        "anchor_class": dense(INT64, classes),
        "anchor_object": dense(INT64, owners),
        "anchor_offsets": dense(FLOAT32, offsets),
        "true_boxes": dense(FLOAT32, [[shape.box for shape in shapes] for shapes in padded]),
        "true_masks": dense(FLOAT32, [[shrink(s.pixels, MASK) for s in each] for each in padded]),
        "true_segments": dense(FLOAT32, segments),
    }


def detect(predict: Predict, image: Tensor) -> list[Shape]:
    outputs = predict({"image": image})
    found = zip(outputs["classes"].values, rows(outputs["boxes"]), rows(outputs["masks"]))
    return [Shape(kind, box, [value > 0.5 for value in mask]) for kind, box, mask in found]


def is_same(a: Shape, b: Shape) -> bool:
    both = sum(x and y for x, y in zip(a.pixels, b.pixels))
    return a.kind == b.kind and both > 0.5 * (sum(a.pixels) + sum(b.pixels) - both)


def sketch(shapes: list[Shape]) -> list[str]:
    """Every other row, with the initial of each pixel's class."""
    marks = ["."] * IMAGE**2
    for shape in shapes:
        initial = list(POWERS)[shape.kind - 1][0]
        marks = [initial if pixel else mark for pixel, mark in zip(shape.pixels, marks)]
    return ["".join(marks[y * IMAGE : (y + 1) * IMAGE]) for y in range(0, IMAGE, 2)]


def judge(random: Random, predict: Predict) -> Verdict:
    scenes = [draw_shapes(random, count) for count in (2, 1, 2, 0, 2) * 4]
    pairs = [(shapes, detect(predict, photograph(random, [shapes]))) for shapes in scenes]
    hits = sum(any(is_same(a, b) for b in found) for shapes, found in pairs for a in shapes)
    f1 = 2 * hits / sum(len(shapes) + len(found) for shapes, found in pairs)
    examples = [f"{'The true masks':{IMAGE}}    The masks found"]
    examples += map("    ".join, zip(*map(sketch, pairs[0])))
    return Verdict("F1 of masks that overlap the true one by more than half", f1, examples)
