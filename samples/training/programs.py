"""Saves each sample's training, startup and inference programs. Run it in Paddle 1.8.5."""

from __future__ import annotations

import sys
from importlib import import_module
from pathlib import Path
from typing import Any, Callable

from paddle import fluid

import tasks

Program = Any
Variable = Any


def named(**results: Variable) -> list[Variable]:
    """Renames results for the log and the outputs. The variables passed in become invalid."""
    return [value.block._rename_var(value.name, name) for name, value in results.items()]


def construct(build: Callable[[Any], list[Variable]], size: Any) -> tuple[Program, Program, list]:
    """A program, its startup program and its results. Layers that are made in the same order get
    the same names, and so the inference program finds the parameters of the training program."""
    main, startup = fluid.Program(), fluid.Program()
    with fluid.program_guard(main, startup), fluid.unique_name.guard():
        return main, startup, [result.name for result in build(size)]


def with_feeds_and_fetches(program: Program, results: list[str]) -> Program:
    feeds = [variable.name for variable in program.list_vars() if variable.is_data]
    program = program.clone()
    fluid.io.prepend_feed_ops(program, feeds)
    fluid.io.append_fetch_ops(program, results)
    return program


def save(program: Program, path: Path) -> None:
    """Without the Python stack of each op, which is large and holds the paths of its maker."""
    for op in (op for block in program.blocks for op in block.ops):
        op.desc.remove_attr("op_callstack")
    program.desc._set_version()
    path.write_bytes(program.desc.serialize_to_string())


def save_sample(name: str) -> None:
    folder = Path(__file__).parent / name
    network, size = import_module(f"{name}.network"), import_module(f"{name}.task").SMALL
    training, startup, logged = construct(network.training, size)
    inference, _, outputs = construct(network.inference, size)
    save(with_feeds_and_fetches(training, logged), folder / "training.pdmodel")
    save(startup, folder / "startup.pdmodel")
    inference = inference.clone(for_test=True)
    save(with_feeds_and_fetches(inference, outputs), folder / "inference.pdmodel")


if __name__ == "__main__":
    for sample in sys.argv[1:] or tasks.NAMES:
        save_sample(sample)
