"""A GRU encoder and decoder with additive attention, and its beam search."""

from __future__ import annotations

from paddle import fluid
from paddle.fluid import layers

from programs import Variable, named
from seq2seq.task import END, Size

BEAM = 3


def dense(name: str, value: Variable, width: int, act: str | None = None) -> Variable:
    """With a bias only under an activation."""
    bias = f"{name}.b" if act else False
    return layers.fc(value, width, param_attr=f"{name}.w", bias_attr=bias, act=act)


def embed(name: str, ids: Variable, size: Size) -> Variable:
    table = fluid.ParamAttr(name, fluid.initializer.Normal(scale=0.5))
    return layers.embedding(ids, [size.vocabulary, size.width], param_attr=table)


def sentences(name: str) -> Variable:
    return fluid.data(name, [None, 1], "int64", lod_level=1)


def encode(size: Size) -> tuple[Variable, Variable, Variable]:
    """The decoder's first state, and the attention's values and keys."""
    words = embed("source_table", sentences("source"), size)

    def gru(name: str, is_reverse: bool) -> Variable:
        gates = dense(f"{name}_input", words, 3 * size.width)
        return layers.dynamic_gru(gates, size.width, f"{name}.w", f"{name}.b", is_reverse)

    forward, backward = gru("forward", False), gru("backward", True)
    values = layers.concat([forward, backward], 1)
    state = dense("boot", layers.sequence_first_step(backward), size.width, "tanh")
    return state, values, dense("key", values, size.width)


def advance(word: Variable, state: Variable, values: Variable, keys: Variable) -> Variable:
    width = word.shape[-1]
    query = layers.sequence_expand(dense("query", state, width), keys)
    weights = layers.sequence_softmax(dense("energy", layers.tanh(keys + query), 1))
    weighted = layers.elementwise_mul(values, layers.reshape(weights, [-1]), axis=0)
    context = layers.sequence_pool(weighted, "sum")
    gates = dense("from_context", context, 3 * width) + dense("from_word", word, 3 * width)
    return layers.gru_unit(gates, state, 3 * width, "decoder.w", "decoder.b")[0]


def training(size: Size) -> list[Variable]:
    first_state, values, keys = encode(size)
    words, label = embed("target_table", sentences("target"), size), sentences("label")
    decoder = layers.DynamicRNN()
    with decoder.block():
        word = decoder.step_input(words)
        live_values, live_keys = decoder.static_input(values), decoder.static_input(keys)
        state = decoder.memory(init=first_state, need_reorder=True)
        new_state = advance(word, state, live_values, live_keys)
        decoder.update_memory(state, new_state)
        decoder.output(new_state)
    prediction = dense("output", decoder(), size.vocabulary, "softmax")

    loss = layers.mean(layers.cross_entropy(prediction, label))
    logged = named(loss=loss, error=1 - layers.accuracy(prediction, label))
    decay, clip = fluid.regularizer.L2Decay(2e-4), fluid.clip.GradientClipByGlobalNorm(0.5)
    fluid.optimizer.Adam(size.rate, regularization=decay, grad_clip=clip).minimize(logged[0])
    return logged


def inference(size: Size) -> list[Variable]:
    """Words and running log-probabilities. Level 0 groups hypotheses, and level 1 their words."""
    first_ids = fluid.data("first_ids", [None, 1], "int64", lod_level=2)
    first_scores = fluid.data("first_scores", [None, 1], lod_level=2)
    step = layers.zeros([1], "int64")
    limit = layers.fill_constant([1], "int64", size.lengths[1] + 2)
    arrays = [layers.array_write(value, step) for value in (first_ids, first_scores, *encode(size))]
    running = layers.less_than(step, limit)
    with layers.While(running).block():
        ids, scores, *of_parents = (layers.array_read(array, step) for array in arrays)
        state, values, keys = (layers.sequence_expand(value, scores) for value in of_parents)
        state = advance(embed("target_table", ids, size), state, values, keys)
        prediction = dense("output", state, size.vocabulary, "softmax")
        best, best_ids = layers.topk(layers.lod_reset(prediction, scores), BEAM)
        totals = layers.elementwise_add(layers.log(best), layers.reshape(scores, [-1]), axis=0)
        ids, scores = layers.beam_search(ids, scores, best_ids, totals, BEAM, END)
        layers.increment(step)
        for value, array in zip((ids, scores, state, values, keys), arrays):
            layers.array_write(value, step, array)
        alive = layers.logical_not(layers.is_empty(ids))
        layers.logical_and(layers.less_than(step, limit), alive, out=running)
    ids, scores = layers.beam_search_decode(arrays[0], arrays[1], BEAM, END)
    return named(ids=ids, scores=scores)
