"""Runs a saved model once in real Paddle, and records its outputs and intermediate variables.

    python record.py PROGRAM --input IN.npz --output ALL.npz
    pdcc verify MODEL --input IN.npz --expect ALL.npz

It needs NumPy, and a Paddle that can run the model: 1.8, 2.x or 3.x. Each variable of the main
block that an op reads is kept under the name that pdcc knows it by, with its LoD as NAME.lod0 and
so on. A variable that is assigned more than once has its last value."""

import argparse
import json
import os
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Dict, List, Optional

try:
    import numpy as np
except ImportError:
    sys.exit(f"record: {sys.executable} cannot import NumPy; use a Python that has Paddle")

Arrays = Dict[str, np.ndarray]
Tensors = Dict[str, Any]  # Paddle's, by name

COMBINED_NAMES = ["__params__", "params", "__variables__"]


def import_paddle(uses_pir: bool) -> Any:
    """Returns the module that has Executor and core, which was renamed in 2.6."""
    os.environ["FLAGS_enable_pir_api"] = str(int(uses_pir))
    try:
        import paddle
    except ImportError as error:
        sys.exit(f"record: {sys.executable} cannot import Paddle ({error}); use another Python")
    major = int(paddle.__version__.split(".")[0])
    if uses_pir and major in (1, 2):
        sys.exit(f"record: a .json program needs Paddle 3, and this is {paddle.__version__}")
    if major != 1:
        paddle.enable_static()
    return getattr(paddle, "base", None) or paddle.fluid


def find_weights(program: Path, given: Optional[Path]) -> Path:
    """A combined file, or else the directory that has a file for each variable."""
    combined = [program.with_suffix(".pdiparams")] + [program.parent / n for n in COMBINED_NAMES]
    return given or next((path for path in combined if path.is_file()), program.parent)


def make_feeds(base: Any, arrays: Arrays, dtypes: Dict[str, Any]) -> Tensors:
    """As in a built program, reals of any width suit an input of reals, and integers likewise."""
    feeds = {}
    for name, dtype in dtypes.items():
        if name not in arrays:
            sys.exit(f"record: the input {name!r} is missing; the file has {sorted(arrays)}")
        tensor = (getattr(base.core, "DenseTensor", None) or base.core.LoDTensor)()
        given, wanted = arrays[name], np.dtype(base.data_feeder.convert_dtype(dtype))
        array = given.astype(wanted if given.dtype.kind == wanted.kind else given.dtype, order="C")
        if given.dtype.kind != "f" and (array != given).any():
            sys.exit(f"record: the input {name!r} has values that do not fit {wanted}")
        tensor.set(array, base.CPUPlace())
        levels = [key for key in sorted(arrays) if key.startswith(f"{name}.lod")]
        tensor.set_lod([arrays[key].tolist() for key in levels])
        feeds[name] = tensor
    return feeds


def load_weights(base: Any, variables: List[Any], weights: Path) -> None:
    loader = base.Program()
    block = loader.global_block()
    copies = [
        block.create_var(name=v.name, shape=v.shape, dtype=v.dtype, persistable=True)
        for v in sorted(variables, key=lambda variable: variable.name)
    ]
    if weights.is_dir():
        for copy in copies:
            path = f"{weights}/{copy.name}"
            if "/../" not in f"/{copy.name}/" and os.path.isfile(path):
                block.append_op(type="load", outputs={"Out": copy}, attrs={"file_path": path})
    elif copies:
        block.append_op(
            type="load_combine", outputs={"Out": copies}, attrs={"file_path": str(weights)}
        )
    base.Executor(base.CPUPlace()).run(loader)


def is_dense(variable: Any) -> bool:
    return str(variable.type).endswith(("LOD_TENSOR", "DENSE_TENSOR"))


def run_program_desc(path: Path, weights: Path, arrays: Arrays) -> Tensors:
    """Paddle neither frees nor reuses a persistable variable, so all are made so."""
    base = import_paddle(uses_pir=False)
    program = base.Program.parse_from_string(path.read_bytes())
    block = program.global_block()
    stored = {v.name: v for v in program.list_vars() if v.persistable and is_dense(v)}
    load_weights(base, list(stored.values()), weights)
    read = {name for inner in program.blocks for op in inner.ops for name in op.input_arg_names}
    fed = [op.output("Out")[0] for op in block.ops if op.type == "feed"]
    fed = fed or [name for name in arrays if block.has_var(name)]
    for index in reversed(range(len(block.ops))):
        if block.ops[index].type in ("feed", "fetch"):
            block._remove_op(index)
    written = dict.fromkeys(name for op in block.ops for name in op.output_arg_names)
    kept = [n for n in written if n in read and block.has_var(n) and is_dense(block.var(n))]
    for name in kept:
        block.var(name).desc.set_persistable(True)
    feeds = make_feeds(base, arrays, {name: block.var(name).dtype for name in fed})
    base.Executor(base.CPUPlace()).run(program, feed=feeds)
    found = {name: base.global_scope().find_var(name) for name in kept}
    return {name: variable.get_tensor() for name, variable in found.items() if variable}


def is_read_and_kept(value: Any) -> bool:
    """A loop overwrites the values that it starts from."""
    users = [op.name() for op in value.all_used_ops()]
    return bool(users) and "pd_op.while" not in users


def run_pir(path: Path, weights: Path, arrays: Arrays) -> Tensors:
    """Only the file has the ids of values, so its ops are walked beside the loaded ones."""
    base = import_paddle(uses_pir=True)
    from paddle.static import load_inference_model

    executor = base.Executor(base.CPUPlace())
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "model.json").symlink_to(path.resolve())
        if weights.is_file():
            Path(directory, "model.pdiparams").symlink_to(weights.resolve())
        program, fed, _ = load_inference_model(f"{directory}/model", executor)
    saved = json.loads(path.read_bytes())["program"]["regions"][0]["blocks"][0]["ops"]
    block = program.global_block()
    ops = list(block.ops)
    if len(ops) != len(saved):
        sys.exit(
            "record: this Paddle changed the program as it loaded it; use the one that saved it"
        )
    inputs = [op for op in ops if op.name() in ("pd_op.data", "pd_op.feed")]
    dtypes = {op.attrs()["name"]: op.result(0).dtype for op in inputs}
    values = {}
    for op, entry in zip(ops, saved):
        if op.name() == "pd_op.fetch":
            values[op.attrs()["name"]] = op.operand_source(0)
            block.remove_op(op)
        elif op.name() not in ("builtin.parameter", "pd_op.data", "pd_op.feed"):
            for value, result in zip(op.results(), entry["O"]):
                if result["TT"]["#"] == "0.t_dtensor" and is_read_and_kept(value):
                    values[f"%{result['%']}"] = value
    feeds = make_feeds(base, arrays, {name: dtypes[name] for name in fed})
    return dict(
        zip(values, executor.run(program, feeds, list(values.values()), return_numpy=False))
    )


def to_arrays(tensors: Tensors) -> Arrays:
    """Leaves out what no op set, and the element types that pdcc does not give."""
    arrays = {}
    for name, tensor in tensors.items():
        if not hasattr(tensor, "lod") or not tensor._is_initialized():
            continue
        array = np.array(tensor)
        if array.dtype.kind in "bif" or array.dtype == np.uint8:
            arrays[name] = array.astype(np.float32) if array.dtype == np.float16 else array
            for level, offsets in enumerate(tensor.lod()):
                arrays[f"{name}.lod{level}"] = np.array(offsets, np.int64)
    return arrays


def write(path: Path, arrays: Arrays) -> None:
    """Not by np.savez, whose own parameters a variable could be named as."""
    draft = Path(f"{path}.{os.getpid()}.part")
    try:
        with zipfile.ZipFile(draft, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                    np.lib.format.write_array(member, array)
        draft.replace(path)
    finally:
        if draft.exists():
            draft.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path, help="__model__, NAME.pdmodel or NAME.json")
    parser.add_argument("--params", type=Path, help="the weights, if they are not beside it")
    parser.add_argument("--input", type=Path, required=True, metavar="IN.npz")
    parser.add_argument("--output", type=Path, required=True, metavar="ALL.npz")
    options = parser.parse_args()
    try:
        is_pir = options.program.read_bytes().startswith(b"{")
        with np.load(options.input) as given:
            arrays = dict(given)
    except (OSError, ValueError, TypeError, AttributeError, zipfile.BadZipFile) as error:
        sys.exit(f"record: cannot read the program, or {options.input} as an .npz file: {error}")
    run = run_pir if is_pir else run_program_desc
    try:
        tensors = run(options.program, find_weights(options.program, options.params), arrays)
    except Exception as error:  # Paddle raises every kind
        sys.exit(f"record: Paddle could not run {options.program}: {type(error).__name__}: {error}")
    recorded = to_arrays(tensors)
    try:
        write(options.output, recorded)
    except OSError as error:
        sys.exit(f"record: cannot write {options.output}: {error.strerror}")
    print(f"{options.output}: {sum(name in recorded for name in tensors)} variables")


if __name__ == "__main__":
    main()
