"""The tagger of LAC: two bidirectional GRU layers and a CRF."""

from __future__ import annotations

from paddle import fluid
from paddle.fluid import layers

from programs import Variable, named
from tagger.task import Size

TRANSITIONS = fluid.ParamAttr("transitions", learning_rate=0.2)


def emissions(size: Size) -> Variable:
    bound = 1.2 / size.width**0.5
    uniform = fluid.initializer.Uniform(-bound, bound)
    decayed = fluid.ParamAttr(initializer=uniform, regularizer=fluid.regularizer.L2Decay(1e-4))

    def gru(features: Variable, is_reverse: bool) -> Variable:
        gates = layers.fc(features, 3 * size.width, param_attr=decayed)
        return layers.dynamic_gru(gates, size.width, param_attr=decayed, is_reverse=is_reverse)

    words = fluid.data("words", [None, 1], "int64", lod_level=1)
    table = fluid.ParamAttr("table", uniform, learning_rate=2.0)
    shape = [size.vocabulary, size.width]
    features = layers.embedding(words, shape, is_sparse=True, param_attr=table)
    for _ in range(2):
        features = layers.concat([gru(features, False), gru(features, True)], 1)
    return layers.fc(features, 2 * size.types + 1, param_attr=decayed)


def training(size: Size) -> list[Variable]:
    scores = emissions(size)
    targets = fluid.data("targets", [None, 1], "int64", lod_level=1)
    loss = layers.mean(layers.linear_chain_crf(scores, targets, TRANSITIONS))
    tags = layers.crf_decoding(scores, TRANSITIONS)
    precision, recall, f1, *_ = layers.chunk_eval(tags, targets, "IOB", size.types)
    logged = named(loss=loss, precision=precision, recall=recall, F1=f1)
    fluid.optimizer.Adam(size.rate).minimize(logged[0])
    return logged


def inference(size: Size) -> list[Variable]:
    scores = emissions(size)
    tags = scores.shape[1]
    layers.create_parameter([tags + 2, tags], "float32", attr=TRANSITIONS)
    return named(tags=layers.crf_decoding(scores, TRANSITIONS))
