"""DeepFM: a factorisation machine and a deep network that share a sparse table."""

from __future__ import annotations

from paddle import fluid
from paddle.fluid import layers

from deepfm.task import MISSING, Size
from programs import Variable, named

FACTORS = 9


def click_chance(size: Size) -> Variable:
    ids = fluid.data("ids", [None, 1], "int64", lod_level=1)
    values = layers.reshape(fluid.data("values", [None, size.fields]), [-1, size.fields, 1])

    def scaled_rows(width: int) -> Variable:
        table = fluid.ParamAttr(initializer=fluid.initializer.TruncatedNormal(0, 0.1 / width**0.5))
        found = fluid.embedding(
            ids, [size.rows, width], is_sparse=True, padding_idx=MISSING, param_attr=table
        )
        return layers.reshape(found, [-1, size.fields, width]) * values

    first_order = layers.reduce_sum(scaled_rows(1), 1)
    factors = scaled_rows(FACTORS)
    squares = layers.reduce_sum(layers.square(factors), 1)
    pairs = layers.square(layers.reduce_sum(factors, 1)) - squares
    second_order = 0.5 * layers.reduce_sum(pairs, 1, keep_dim=True)
    deep = layers.reshape(factors, [-1, size.fields * FACTORS])
    for width in size.hidden:
        deep = layers.fc(deep, width, act="relu")
    return layers.sigmoid(first_order + second_order + layers.fc(deep, 1))


def training(size: Size) -> list[Variable]:
    chance = click_chance(size)
    label = fluid.data("label", [None, 1], "int64", lod_level=1)
    loss = layers.reduce_sum(layers.log_loss(chance, layers.cast(label, "float32")))
    both = layers.concat([1 - chance, chance], 1)
    auc, _, _ = layers.auc(both, label, slide_steps=1)
    logged = named(loss=loss, AUC=auc, error=1 - layers.accuracy(both, label))
    fluid.optimizer.Adam(size.rate, lazy_mode=True).minimize(logged[0])
    return logged


def inference(size: Size) -> list[Variable]:
    return named(chance=click_chance(size))
