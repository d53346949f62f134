"""A click model: slots of any number of ids, pooled from one sparse table, under a deep network."""

from __future__ import annotations

from paddle import fluid
from paddle.fluid import layers

from ctr_dnn.task import DENSE_FEATURES, Size
from programs import Variable, named

WIDTH = 9


def chances(size: Size) -> Variable:
    """[rows,2]: of no click, and of a click."""
    table = fluid.ParamAttr("table", fluid.initializer.Uniform(-0.5, 0.5))
    pooled = []
    for slot in range(size.slots):
        ids = fluid.data(f"slot{slot}", [None, 1], "int64", lod_level=1)
        found = layers.embedding(ids, [size.rows, WIDTH], is_sparse=True, param_attr=table)
        pooled.append(layers.sequence_pool(found, "sum"))
    features = layers.concat([*pooled, fluid.data("dense", [None, DENSE_FEATURES])], 1)
    for width in size.hidden:
        features = layers.fc(features, width, act="relu")
    return layers.fc(features, 2, act="softmax")


def training(size: Size) -> list[Variable]:
    prediction = chances(size)
    label = fluid.data("label", [None, 1], "int64", lod_level=1)
    loss = layers.reduce_mean(layers.cross_entropy(prediction, label))
    auc, recent_auc, _ = layers.auc(prediction, label, num_thresholds=4096, slide_steps=20)
    logged = named(loss=loss, AUC=auc, batch_AUC=recent_auc)
    fluid.optimizer.Adam(size.rate, lazy_mode=True).minimize(logged[0])
    return logged


def inference(size: Size) -> list[Variable]:
    return named(chances=chances(size))
