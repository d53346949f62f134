"""YOLACT in miniature: a deformable convolution, a feature pyramid, prototype masks and heads.

It trains on five losses: of boxes (B), masks (M), classes (C), semantic segments (S), and a guess
at each mask's overlap with the truth (I).
"""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np
from paddle import fluid
from paddle.fluid import layers

from programs import Variable, named
from yolact.task import ANCHORS, CLASSES, GRIDS, IMAGE, MASK, MOST_OBJECTS, VARIANCES, Size

NEGATIVES_PER_POSITIVE = 3
CANDIDATES, LEAST_SCORE, MOST_OVERLAP = 12, 0.5, 0.3  # of Fast NMS


class Heads(NamedTuple):
    finest: Variable  # the first level of the pyramid
    prototypes: Variable  # [images,pixels,prototypes]
    offsets: Variable  # [images,anchors,4]
    logits: Variable  # [images,anchors,classes+1]
    coefficients: Variable  # [images,anchors,prototypes]


def conv(
    name: str, value: Variable, width: int, kernel: int = 3, act: str | None = None
) -> Variable:
    """Parameters are named, so that the levels of the pyramid share them."""
    normal = fluid.initializer.Normal(scale=value.shape[1] ** -0.5 / kernel)
    names = {"param_attr": fluid.ParamAttr(f"{name}.w", normal), "bias_attr": f"{name}.b"}
    return layers.conv2d(value, width, kernel, padding=kernel // 2, act=act, **names)


def backbone(image: Variable, width: int) -> list[Variable]:
    def halve(value: Variable) -> Variable:
        value = layers.conv2d(value, width, 3, stride=2, padding=1, bias_attr=False)
        return layers.batch_norm(value, "relu")

    fine = halve(halve(image))
    coarse = halve(fine)
    offset, mask = layers.split(conv("offset", coarse, 27, 1), [18, 9], 1)
    options = {"padding": 1, "groups": 1, "deformable_groups": 1, "im2col_step": 1}
    deformed = layers.deformable_conv(coarse, offset, layers.sigmoid(mask), width, 3, **options)
    return [fine, layers.relu(coarse + deformed)]


def upsample(value: Variable) -> Variable:
    return layers.resize_bilinear(value, scale=2.0, align_corners=False, align_mode=0)


def by_position(value: Variable) -> Variable:
    _, channels, height, width = value.shape
    return layers.reshape(layers.transpose(value, [0, 2, 3, 1]), [0, height * width, channels])


def heads(images: int | None, size: Size) -> Heads:
    fine, coarse = backbone(fluid.data("image", [images, 3, IMAGE, IMAGE]), size.width)
    fine = conv("smooth", fine + upsample(coarse), size.width, act="relu")
    prototypes = conv("prototype", upsample(fine), size.prototypes, act="elu")
    towers = [conv("tower", level, size.width, act="relu") for level in (fine, coarse)]
    offsets, logits, coefficients = (
        layers.concat([by_position(conv(name, tower, width, 1)) for tower in towers], 1)
        for name, width in (("box", 4), ("class", CLASSES + 1), ("coefficient", size.prototypes))
    )
    return Heads(fine, by_position(prototypes), offsets, logits, layers.tanh(coefficients))


def fixed(value: Variable) -> Variable:
    """As floats, with no gradient."""
    result = layers.cast(value, "float32")
    result.stop_gradient = True
    return result


def at_least_one(value: Variable) -> Variable:
    return layers.elementwise_max(value, layers.ones([1], "float32"))


def inside(boxes: Variable) -> Variable:
    """[boxes,pixels]: 1 where a pixel of a mask lies in the box."""
    left, top, right, bottom = layers.split(boxes * float(MASK), 4, 1)
    centres = layers.assign(np.arange(MASK, dtype=np.float32)[None] + 0.5)
    across, down = (
        fixed((centres - low) * (high - centres) > 0.0)
        for low, high in ((left, right), (top, bottom))
    )
    grid = layers.unsqueeze(down, [2]) * layers.unsqueeze(across, [1])
    return fixed(layers.reshape(grid, [0, MASK * MASK]))


def class_loss(logits: Variable, classes: Variable) -> Variable:
    """The cross-entropy of the positive anchors, and of each image's hardest negatives."""
    labels = layers.unsqueeze(layers.elementwise_max(classes, layers.zeros([1], "int64")), [2])
    losses = layers.squeeze(layers.softmax_with_cross_entropy(logits, labels), [2])
    positive, negative = fixed(fixed(classes) > 0.0), fixed(fixed(classes) == 0.0)
    _, order = layers.argsort(fixed(losses * negative), 1, descending=True)
    _, rank = layers.argsort(order, 1)
    quota = NEGATIVES_PER_POSITIVE * at_least_one(layers.reduce_sum(positive, 1, keep_dim=True))
    hardest = fixed(fixed(rank) - quota < 0.0)
    return layers.reduce_sum(losses * fixed(positive + hardest * negative))


def overlap_loss(masks: Variable, truth: Variable) -> Variable:
    """A small network reads each mask, and guesses its overlap with the true one."""
    drawn = fixed(masks > 0.5)
    both = layers.reduce_sum(drawn * truth, 1, keep_dim=True)
    either = layers.reduce_sum(drawn + truth, 1, keep_dim=True) - both
    features = conv("overlap", layers.reshape(masks, [0, 1, MASK, MASK]), 2, act="relu")
    guess = layers.fc(layers.pool2d(features, pool_type="avg", global_pooling=True), 1)
    return layers.reduce_sum(layers.smooth_l1(guess, fixed(both / at_least_one(either))))


def training(size: Size) -> list[Variable]:
    finest, prototypes, offsets, logits, coefficients = heads(None, size)
    classes = fluid.data("anchor_class", [None, len(ANCHORS)], "int64")
    owners = fluid.data("anchor_object", [None, len(ANCHORS)], "int64")
    true_offsets = fluid.data("anchor_offsets", [None, len(ANCHORS), 4])
    true_boxes = fluid.data("true_boxes", [None, MOST_OBJECTS, 4])
    true_masks = fluid.data("true_masks", [None, MOST_OBJECTS, MASK * MASK])
    true_segments = fluid.data("true_segments", [None, CLASSES, GRIDS[0] ** 2])

    is_positive = fixed(classes) > 0.0
    count = at_least_one(layers.reduce_sum(fixed(is_positive)))
    positives = layers.where(is_positive)  # [positives,2]: image, anchor
    positives.stop_gradient = True
    images = layers.reshape(layers.slice(positives, [1], [0], [1]), [0])
    objects = images * MOST_OBJECTS + layers.gather_nd(owners, positives)
    images.stop_gradient = objects.stop_gradient = True
    crop = inside(layers.gather(layers.reshape(true_boxes, [-1, 4]), objects))
    truth = layers.gather(layers.reshape(true_masks, [-1, MASK * MASK]), objects)

    box = layers.smooth_l1(*(layers.gather_nd(each, positives) for each in (offsets, true_offsets)))
    # By default, gather's gradient keeps only the last of the rows with a repeated index.
    bases = layers.gather(prototypes, images, overwrite=False)
    mix = layers.unsqueeze(layers.gather_nd(coefficients, positives), [2])
    masks = layers.squeeze(layers.matmul(bases, mix), [2])
    mask = layers.reduce_sum(layers.sigmoid_cross_entropy_with_logits(masks, truth) * crop, 1)
    segments = layers.reshape(conv("segment", finest, CLASSES, 1), [0, CLASSES, GRIDS[0] ** 2])
    parts = named(
        B=1.5 * layers.reduce_sum(box) / count,
        M=6.125 * layers.reduce_sum(mask / at_least_one(layers.reduce_sum(crop, 1))) / count,
        C=class_loss(logits, classes) / count,
        S=CLASSES * layers.mean(layers.sigmoid_cross_entropy_with_logits(segments, true_segments)),
        I=6.0 * overlap_loss(layers.sigmoid(masks) * crop, truth) / count,
    )
    logged = named(loss=layers.sum(parts)) + parts
    rate = layers.piecewise_decay([300], [size.rate, size.rate / 5])
    fluid.optimizer.Adam(rate).minimize(logged[0])
    return logged


def pairs(combine: Callable[[Variable, Variable], Variable], value: Variable) -> Variable:
    return combine(layers.unsqueeze(value, [2]), layers.unsqueeze(value, [1]))


def fast_nms(boxes: Variable, scores: Variable) -> tuple[Variable, Variable, Variable]:
    """From boxes [anchors,4] and scores [classes,anchors], each survivor's score, class and row."""
    scores, order = layers.topk(scores, CANDIDATES)
    ranked = layers.gather(boxes, layers.reshape(order, [-1]))
    low, high = layers.split(layers.reshape(ranked, [CLASSES, CANDIDATES, 4]), 2, 2)
    sides = pairs(layers.elementwise_min, high) - pairs(layers.elementwise_max, low)
    both = layers.reduce_prod(layers.relu(sides), 3)
    overlap = both / (pairs(layers.elementwise_add, layers.reduce_prod(high - low, 2)) - both)
    is_earlier = layers.assign(np.triu(np.ones((CANDIDATES, CANDIDATES), np.float32), 1))
    worst = layers.reduce_max(overlap * is_earlier, 1)
    kept = layers.where(layers.logical_and(worst <= MOST_OVERLAP, scores > LEAST_SCORE))
    classes = layers.slice(kept, [1], [0], [1]) + 1
    return layers.gather_nd(scores, kept), classes, layers.gather_nd(order, kept)


def inference(size: Size) -> list[Variable]:
    """A row for each detection in one image, of which there may be none."""
    prototypes, offsets, logits, coefficients = (
        layers.squeeze(value, [0]) for value in heads(1, size)[1:]
    )
    shift, stretch = layers.split(offsets * layers.assign(np.array(VARIANCES, np.float32)), 2, 1)
    centres, sizes = layers.split(layers.assign(np.array(ANCHORS, np.float32)), 2, 1)
    centres, halves = centres + shift * sizes, 0.5 * sizes * layers.exp(stretch)
    boxes = layers.concat([centres - halves, centres + halves], 1)
    scores = layers.slice(layers.softmax(logits), [1], [1], [CLASSES + 1])
    scores, classes, rows = fast_nms(boxes, layers.transpose(scores, [1, 0]))
    boxes = layers.gather(boxes, rows)
    masks = layers.matmul(layers.gather(coefficients, rows), prototypes, transpose_y=True)
    masks = upsample(layers.reshape(layers.sigmoid(masks) * inside(boxes), [0, 1, MASK, MASK]))
    return named(boxes=boxes, scores=scores, classes=classes, masks=masks)
