"""Counts the instructions and the memory of firmware under QEMU, beside emx-onnx-cgen."""

import argparse
import json
import logging
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from tiny_networks import NETWORKS

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "samples/firmware"
BOARDS = {"Cortex-M4": "mps2-an386", "Cortex-M55": "mps3-an547"}

# The rival, behind the interface that measure.c calls. It keeps its tensors on the stack.
RIVAL_HEADER = """#include <stdint.h>
#define MODEL_ARENA_BYTES 8
#define MODEL_INPUT_BYTES 8
typedef enum { MODEL_OK, MODEL_WRONG_RESULT } model_status;
typedef void model_inputs, model_outputs, model_error;
model_status model_run(void *, const model_inputs *, model_outputs *, model_error *);
model_status model_self_test(void *, void *);
"""
RIVAL_RUN = """#include "model.h"
void rival(const void *, void *);
model_status model_run(void *arena, const void *input, void *output, void *error) {
    rival(input, output);
    return MODEL_OK;
}
"""
RIVAL_TEST = """#include "model.h"
#include <math.h>
static const float input[] = {%s};
static const float expected[] = {%s};
model_status model_self_test(void *arena, void *memory) {
    float found[sizeof expected / sizeof *expected];
    model_status status = model_run(arena, input, found, 0);
    for (unsigned k = 0; k < sizeof found / sizeof *found; k++) {
        status |= !(fabsf(found[k] - expected[k]) <= %ff);
    }
    return status;
}
"""


@dataclass
class Cost:
    ram: int  # static, and the stack
    flash: int
    instructions: int


def call(*words: object) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{words[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def boot(board: str, out: Path, *variables: str) -> tuple[str, dict[str, int]]:
    settings = [f"BOARD={board}", f"OUT={out}", f"MAIN={SAMPLE}/measure.c", *variables]
    printed = call("make", "-s", "-f", SAMPLE / "Makefile", *settings)
    return printed, json.loads(printed.splitlines()[-1])


def cost_of_pdcc(program: Path, options: str, board: str, out: Path) -> Cost:
    settings = [f"PDCC={ROOT}/build/pdcc", f"MODEL={program}", f"OPTIONS={options}"]
    printed, run = boot(board, out, *settings)
    sizes = {name: int(size) for name, size in re.findall(r"(?m)^(\w+) +(\d+) B", printed)}
    return Cost(sizes["RAM"] + run["stack"], sizes["flash"], run["instructions"])


def cost_of_rival(sources: Path, board: str, out: Path, test_bytes: int) -> Cost:
    flags = "BOARD_FLAGS=-std=gnu11 -w -Wl,--defsym=STACK_BYTES=0x300000"
    _, run = boot(board, out, f"SOURCES={sources}", flags)
    stored = call("arm-none-eabi-size", out / f"{board}.elf").splitlines()[1].split()
    return Cost(run["stack"], int(stored[0]) + int(stored[1]) - test_bytes, run["instructions"])


def write_rival(peers: Path, model: Path, feed: dict[str, Any], tolerance: float) -> Path:
    """Its sources, with a test that holds them to ONNX Runtime."""
    sources = model.with_suffix("")
    sources.mkdir()
    limits = ["--large-temp-threshold", "0", "--large-weight-threshold", "0"]
    generator = peers / "emx/bin/emx-onnx-cgen"
    call(generator, "compile", "--model-name", "rival", *limits, model, sources / "rival.c")
    expected = onnxruntime.InferenceSession(model).run(None, feed)[0]
    lists = [", ".join(f"{x:.9e}f" for x in array.flat) for array in (*feed.values(), expected)]
    (sources / "model.h").write_text(RIVAL_HEADER)
    (sources / "run.c").write_text(RIVAL_RUN)
    (sources / "test.c").write_text(RIVAL_TEST % (*lists, tolerance))
    return sources


def quantise(model: Path, name: str, samples: Any) -> Path:
    class Reader(quantization.CalibrationDataReader):
        feeds = iter([{name: sample[None]} for sample in samples])

        def get_next(self) -> Any:
            return next(self.feeds, None)

    result = model.with_name("int8.onnx")
    form = quantization.QuantFormat.QOperator
    kinds = ["Conv", "MatMul", "Add", "Relu", "GlobalAveragePool"]
    quantization.quantize_static(model, result, Reader(), form, kinds, per_channel=True)
    return result


def convert(peers: Path, program: Path, scratch: Path) -> Path:
    """To ONNX, with the batch norms folded."""
    raw, folded = scratch / "raw.onnx", scratch / "float.onnx"
    files = ["--model_filename", program.name, "--params_filename", f"{program.stem}.pdiparams"]
    converter = peers / "2.6/bin/paddle2onnx"
    call(
        converter, "--model_dir", program.parent, *files, "--save_file", raw, "--opset_version", 16
    )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(raw, options)
    return folded


def multiply_adds(model: Path) -> int:
    graph = onnx.shape_inference.infer_shapes(onnx.load(model)).graph
    weights = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    shapes = {value.name: value.type.tensor_type.shape.dim for value in graph.value_info}
    total = 0
    for node in graph.node:
        if node.op_type in ("Conv", "MatMul", "Gemm"):
            positions = [dim.dim_value for dim in shapes[node.output[0]][2:]]
            total += int(np.prod(weights[node.input[1]] + positions))
    return total


def compare(name: str, program: Path, calibration: Path, peers: Path, scratch: Path) -> None:
    ((feed, samples),) = np.load(calibration).items()
    converted = convert(peers, program, scratch)
    work = multiply_adds(converted)
    kinds = {
        "float": ("", converted, 1e-3),
        "int8": (f"--int8 --calibrate {calibration}", quantise(converted, feed, samples), 0.05),
    }
    for kind, (options, model, tolerance) in kinds.items():
        ours = [cost_of_pdcc(program, options, board, scratch) for board in BOARDS.values()]
        row = [f"{name} {kind}", f"{ours[0].ram:,}", f"{ours[0].flash:,}"]
        row += [f"{cost.instructions / work:.2f}" for cost in ours]
        try:
            sources = write_rival(peers, model, {feed: samples[:1]}, tolerance)
            theirs = [
                cost_of_rival(sources, board, scratch, samples[0].nbytes)
                for board in BOARDS.values()
            ]
            ratios = [theirs[0].ram / ours[0].ram, theirs[0].flash / ours[0].flash]
            ratios += [a.instructions / b.instructions for a, b in zip(theirs, ours, strict=True)]
            row += [f"{ratio:.2f}x" for ratio in ratios]
        except RuntimeError as failure:
            print(f"emx-onnx-cgen on {name} {kind}: {failure}", file=sys.stderr)
            row += [""] * 4
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --firmware", description=__doc__)
    choices = f"{', '.join(NETWORKS)}, or FOLDER=SAMPLES.npz for a .pdmodel with one input"
    parser.add_argument("models", nargs="*", default=list(NETWORKS), help=choices)
    parser.add_argument("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # the quantiser advises on hosts
    columns = ["RAM", "flash", *BOARDS]
    print(f"| Model | {' | '.join(columns + [f'rival: {column}' for column in columns])} |")
    print("|---" * 9 + "|")
    for model in arguments.models:
        with tempfile.TemporaryDirectory() as directory:
            scratch = Path(directory)
            if model in NETWORKS:
                call(
                    arguments.peers / "2.6/bin/python",
                    "-B",
                    ROOT / "bench/tiny_networks.py",
                    model,
                    scratch,
                )
                folder, samples = scratch, scratch / "samples.npz"
            else:
                folder, samples = (Path(path).resolve() for path in model.split("="))
            program = next(folder.glob("*.pdmodel"))
            compare(model.split("=")[0], program, samples, arguments.peers, scratch)


if __name__ == "__main__":
    main()
