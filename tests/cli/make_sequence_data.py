"""Records data/sequences-RELEASE.zip: Paddle fine-tuning taggers by a CRF, and readers by CTC.

Run it with the Pythons of Paddle 1.8, for LoD, and of 3.2, for padding. Each case has the model as
saved for inference, a batch, the losses of a few steps on it, and the outputs after those."""

import json
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import Any, Callable, Dict, Tuple

import numpy as np
import paddle

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "fixtures"))
from saving import MAJOR, RELEASE, Variable, base, evaluate, save, static, train  # noqa: E402

STEPS, RATE, CLASSES = 4, 0.3, 5
OFFSETS = np.array([0, 4, 5, 11])
RANDOM = np.random.RandomState(1)
Arrays = Dict[str, Any]
# The inputs, the output, what adds the loss, and the batch.
Case = Tuple[Dict[str, Variable], Variable, Callable[[], Variable], Arrays]


def noise(*shape: int) -> Any:
    return RANDOM.uniform(-1, 1, shape).astype("float32")


def lod_scores() -> Tuple[Variable, Variable, Arrays]:
    x = static.data("x", [None, 3], "float32", 1)
    hidden = base.layers.dynamic_gru(base.layers.fc(x, 12), 4)
    return x, base.layers.fc(hidden, CLASSES), {"x": noise(11, 3), "x.lod0": OFFSETS}


def lod_tagger() -> Case:
    x, scores, batch = lod_scores()
    moves = base.layers.create_parameter([CLASSES + 2, CLASSES], "float32", "moves")
    tags = base.layers.crf_decoding(scores, base.ParamAttr("moves"))

    def loss() -> Variable:
        label = static.data("label", [None, 1], "int64", 1)
        shared = base.ParamAttr(moves.name)
        return base.layers.mean(base.layers.linear_chain_crf(scores, label, shared))

    batch.update({"label": RANDOM.randint(0, CLASSES, (11, 1)), "label.lod0": OFFSETS})
    return {"x": x}, tags, loss, batch


def lod_reader() -> Case:
    """Its blank is the last class, as in Fluid's CRNN."""
    x, scores, batch = lod_scores()
    text = base.layers.ctc_greedy_decoder(scores, CLASSES - 1)

    def loss() -> Variable:
        label = base.layers.cast(static.data("label", [None, 1], "int64", 1), "int32")
        return base.layers.mean(base.layers.warpctc(scores, label, CLASSES - 1))

    batch.update({"label": np.array([[0], [2], [1], [3], [3], [0]]), "label.lod0": [0, 2, 3, 6]})
    return {"x": x}, text, loss, batch


def padded_scores() -> Tuple[Variable, Variable, Arrays]:
    x = static.data("x", [None, None, 3])
    hidden = paddle.tanh(paddle.nn.Linear(3, 4)(x))
    return x, paddle.nn.Linear(4, CLASSES)(hidden), {"x": noise(3, 6, 3)}


def padded_tagger(has_ends: bool) -> Case:
    """Paddle 3 has no CRF loss, so the forward algorithm is written out for this batch."""
    x, scores, batch = padded_scores()
    lengths = static.data("lengths", [None], "int64")
    moves = static.create_parameter([CLASSES, CLASSES], "float32")
    best, _ = paddle.text.viterbi_decode(scores, moves, lengths, has_ends)
    batch.update({"lengths": np.array([4, 1, 6]), "label": RANDOM.randint(0, CLASSES, (3, 6))})

    def loss() -> Variable:
        first, last = (moves[-1], moves[-2]) if has_ends else [moves[0] * 0] * 2
        terms = []
        for row, length in enumerate(batch["lengths"].tolist()):
            path = batch["label"][row, :length].tolist()
            alpha, score = first + scores[row, 0], first[path[0]] + scores[row, 0, path[0]]
            for step in range(1, length):
                alpha = paddle.logsumexp(alpha.unsqueeze(1) + moves, 0) + scores[row, step]
                score += moves[path[step - 1], path[step]] + scores[row, step, path[step]]
            terms.append(paddle.logsumexp(alpha + last) - score - last[path[-1]])
        return paddle.add_n(terms) / len(terms)

    return {"x": x, "lengths": lengths}, best, loss, batch


def padded_reader() -> Case:
    """As PaddleOCR has it: probabilities come out, and class 0 is the blank and pads the labels."""
    x, scores, batch = padded_scores()
    batch["label"] = np.array([[1, 2, 2, 0], [4, 0, 0, 0], [3, 1, 4, 2]])

    def loss() -> Variable:
        label = paddle.assign(batch["label"].astype("int32"))
        steps, lengths = (paddle.assign(np.array(row)) for row in ([6, 6, 6], [3, 1, 4]))
        logits = scores.transpose([1, 0, 2])
        return paddle.nn.functional.ctc_loss(logits, label, steps, lengths, 0, "none").mean()

    return {"x": x}, paddle.nn.functional.softmax(scores), loss, batch


def record(make: Callable[[], Case], directory: Path) -> None:
    inputs, output, add_loss, batch = make()
    parameters = static.default_main_program().global_block().all_parameters()
    weights = {parameter.name: noise(*parameter.shape) for parameter in parameters}
    for name in "model", "tuned", "batches", "training":
        (directory / name).mkdir(parents=True)
    save(directory / "model", inputs, [output], weights)
    np.savez(directory / "batches/0.npz", **batch)
    loss = add_loss()
    (base if MAJOR == 1 else paddle).optimizer.SGD(RATE).minimize(loss)
    fed = {name: np.array(batch[name]) for name in batch if MAJOR == 1 or name in inputs}
    log = train(directory / "training", [loss], weights, [fed] * STEPS)
    (directory / "losses.json").write_text(json.dumps([[*step.values()][0][0] for step in log]))
    tuned = {name: np.array(base.global_scope().find_var(name).get_tensor()) for name in weights}
    with static.program_guard(static.Program(), static.Program()), base.unique_name.guard():
        inputs, output, _, _ = make()
        save(directory / "tuned", inputs, [output], tuned)
    outputs: Arrays = evaluate(directory / "tuned", fed, 1)
    np.savez(directory / "tuned.npz", **outputs)


CASES: Dict[str, Callable[[], Case]] = (
    {"lod_tagger": lod_tagger, "lod_reader": lod_reader}
    if MAJOR == 1
    else {
        "tagger": partial(padded_tagger, True),
        "tagger_without_ends": partial(padded_tagger, False),
        "reader": padded_reader,
    }
)

with tempfile.TemporaryDirectory() as scratch:
    for name, make in CASES.items():
        with static.program_guard(static.Program(), static.Program()), base.unique_name.guard():
            record(make, Path(scratch, name))
    with zipfile.ZipFile(HERE / f"data/sequences-{RELEASE}.zip", "w") as archive:
        for path in sorted(Path(scratch).rglob("*")):
            place = path.relative_to(scratch)
            if path.is_file() and place.parts[1] not in ("training", "tuned"):
                archive.writestr(
                    zipfile.ZipInfo(str(place)), path.read_bytes(), zipfile.ZIP_DEFLATED
                )
