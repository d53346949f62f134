"""Finds and runs the pdcc command."""

import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

from pdcc._errors import CompileError, Error
from pdcc._model import Model, PathLike, load


def executable() -> str:
    """The path of the pdcc command that came with this module, or else of the one on PATH."""
    home = Path(__file__).parents[1]
    candidates = [str(home / "bin/pdcc")]  # where pip's --target puts it
    for distribution in metadata.distributions(name="pdcc", path=[str(home)]):
        candidates += [
            str(file.locate()) for file in distribution.files or [] if file.name == "pdcc"
        ]
    for candidate in [*candidates, "pdcc"]:
        if found := shutil.which(os.path.normpath(candidate)):
            return found
    raise Error("cannot find the pdcc command; install pdcc again, or put the command on PATH")


def _sizes(shape: str | Sequence[int | str | None]) -> str:
    if isinstance(shape, str):
        return shape
    return ",".join("?" if size in (None, -1) else str(size) for size in shape)


def _each(flag: str, values: str | Sequence[str]) -> list[str]:
    return [f"{flag}={value}" for value in ([values] if isinstance(values, str) else values)]


def compile(
    path: PathLike,
    *,
    params: PathLike | None = None,
    shapes: Mapping[str, str | Sequence[int | str | None]] | None = None,
    feeds: Sequence[str] = (),
    fetches: Sequence[str] = (),
    options: Sequence[str] = (),
    threads: int = 1,
    memory_limit: int | None = None,
    time_limit: float | None = None,
) -> Model:
    """Compiles the saved model at `path` for this CPU, and loads it.

    `params`, `shapes`, `feeds` and `fetches` are --params, --shape, --feed and --fetch, and
    `options` are any other words of `pdcc build`. The rest are as for `load`."""
    words = [
        *_each("--params", [] if params is None else [os.fspath(params)]),
        *_each("--shape", [f"{name}={_sizes(shape)}" for name, shape in (shapes or {}).items()]),
        *_each("--feed", feeds),
        *_each("--fetch", fetches),
        *options,
    ]
    with tempfile.TemporaryDirectory(prefix="pdcc-") as directory:
        library = os.path.join(directory, "model.so")
        command = [executable(), "build", *words, "--shared", "--name=model", "-o", library]
        done = subprocess.run([*command, "--", os.fspath(path)], stderr=subprocess.PIPE)
        said = done.stderr.decode(errors="replace").strip().removeprefix("pdcc: ")
        if done.returncode != 0:
            raise CompileError(said or f"pdcc ended with status {done.returncode}")
        if said:
            warnings.warn(said, stacklevel=2)
        return load(library, threads=threads, memory_limit=memory_limit, time_limit=time_limit)
