"""Records data/: checkpoints in each pickle protocol, and Paddle's own fine-tuning of the digits.

Run it with the Python of Paddle 2.6."""

import json
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import paddle

HERE = Path(__file__).resolve().parent
DIGITS = HERE.parents[1] / "samples/digits"
sys.path.append(str(HERE.parent / "fixtures"))
from saving import PLACE, static, without_call_stacks  # noqa: E402

STEPS = 4


def checkpoints(directory: Path) -> None:
    """A linear layer under Adam, saved after one step, and its weight after a second."""
    x = static.data("x", [None, 3])
    y = paddle.nn.Linear(3, 2)(x)
    static.default_main_program().global_block()._rename_var(y.name, "y")
    loss = paddle.mean(static.default_main_program().global_block().var("y") ** 2)
    paddle.optimizer.Adam(0.1).minimize(loss)
    program, executor = static.default_main_program(), static.Executor(PLACE)
    executor.run(static.default_startup_program())
    feed = {"x": np.linspace(-1, 2, 12, dtype=np.float32).reshape(4, 3)}
    executor.run(feed=feed)
    static.save(program, str(directory / "net"), protocol=4)
    (directory / "net.pdmodel").write_bytes(without_call_stacks(program.desc.serialize_to_string()))
    startup = static.default_startup_program().desc.serialize_to_string()
    (directory / "startup").write_bytes(without_call_stacks(startup))
    arrays = pickle.loads((directory / "net.pdparams").read_bytes())
    weight, bias = arrays["linear_0.w_0"], arrays["linear_0.b_0"]
    np.savez(directory / "in.npz", x=feed["x"])
    np.savez(directory / "saved.npz", y=feed["x"] @ weight + bias)
    executor.run(feed=feed)
    stepped = static.global_scope().find_var("linear_0.w_0").get_tensor()
    np.savez(directory / "stepped.npz", **{"linear_0.w_0": stepped})

    for protocol in 0, 2, 3, 5:
        (directory / f"protocol{protocol}.pdparams").write_bytes(pickle.dumps(arrays, protocol))
    names = {"fc.weight": "linear_0.w_0", "fc.bias": "linear_0.b_0"}
    slices = {"OriginShape": weight.shape, "slices": ["linear_0.w_0@@.0", "linear_0.w_0@@.1"]}
    variants = {
        "layers": {"fc.weight": weight, "fc.bias": bias, "StructuredToParameterName@@": names},
        "columns": {**arrays, "linear_0.w_0": np.asfortranarray(weight)},
        "named": {name: (name, array) for name, array in arrays.items()},
        "sliced": {
            **dict(zip(slices["slices"], np.split(weight.ravel(), [4]), strict=True)),
            "linear_0.b_0": bias,
            "UnpackBigParamInfor@@": {"linear_0.w_0": slices},
        },
    }
    for name, variant in variants.items():
        (directory / f"{name}.pdparams").write_bytes(pickle.dumps(variant, 2))
    (directory / "turned.pdparams").write_bytes(pickle.dumps({**arrays, "linear_0.w_0": weight.T}))


def tuning(directory: Path) -> None:
    """The losses of the digits' model as it is taught to say that each picture is another digit."""
    feed = {"image": np.load(DIGITS / "pictures.npz")["image"], "label": np.arange(8).reshape(8, 1)}
    (directory / "batches").mkdir()
    np.savez(directory / "batches/0.npz", **feed)
    optimizers = {
        "adam": lambda: paddle.optimizer.Adam(0.001),
        "momentum": lambda: paddle.optimizer.Momentum(0.01, 0.9),
    }
    losses = {}
    for name, optimizer in optimizers.items():
        executor, startup = static.Executor(PLACE), static.Program()
        with static.scope_guard(static.Scope()):
            program = paddle.static.io.load_from_file(str(DIGITS / "model/__model__"))
            program = static.deserialize_program(program)
            block = program.global_block()
            for index in reversed(range(len(block.ops))):
                if block.ops[index].type in ("feed", "fetch"):
                    block._remove_op(index)
                elif block.ops[index].type == "batch_norm":
                    block.ops[index]._set_attr("use_global_stats", True)
                    block.ops[index]._set_attr("is_test", False)
            saved = [block.var(p.name) for p in (DIGITS / "model").iterdir() if p.name[0] != "_"]
            static.io.load_vars(executor, str(DIGITS / "model"), program, saved)
            trained = [v for v in saved if v.name.endswith("_0") and "conv2d_0" not in v.name]
            with static.program_guard(program, startup):
                label = static.data("label", [None, 1], "int64")
                loss = paddle.nn.functional.cross_entropy(block.var("fc_0.tmp_1"), label)
                for variable in trained:
                    variable.trainable, variable.regularizer = True, None
                    variable.optimize_attr = {"learning_rate": 1.0}
                optimizer().minimize(loss, parameters=trained)
            executor.run(startup)
            losses[name] = [float(executor.run(program, feed, [loss])[0]) for _ in range(STEPS)]
    (directory / "losses.json").write_text(json.dumps(losses))


for record in checkpoints, tuning:
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
        with zipfile.ZipFile(HERE / f"data/{record.__name__}.zip", "w") as archive:
            for path in sorted(path for path in Path(scratch).rglob("*") if path.is_file()):
                entry = zipfile.ZipInfo(str(path.relative_to(scratch)))
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
