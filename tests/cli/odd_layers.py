"""A network in the IR's text form, whose layers take every path of the firmware kernels."""

import math
import random
from pathlib import Path

from tensors import FLOAT32, Tensor, write_npz

INPUT = (11, 9, 3)
# Filters, kernel, stride, dilation, padding, groups, and what follows. 0 is one per channel.
LAYERS = [
    (8, (3, 3), 1, 1, 1, 1, "relu"),
    (0, (3, 3), 1, 1, 1, 0, "relu"),
    (32, (1, 1), 1, 1, 0, 1, "residual"),
    (21, (1, 1), 1, 1, 0, 1, "relu"),
    (0, (2, 3), 1, 2, 3, 0, ""),
    (12, (3, 2), 2, 1, 1, 3, "relu"),
    (24, (3, 3), 1, 1, 1, 0, "output"),
    (19, (3, 2), 1, 2, 1, 1, "sigmoid"),
    (0, (3, 3), 2, 1, 1, 0, "tanh"),
    (10, (1, 1), 2, 1, 0, 1, "output"),
]


class Network:
    def __init__(self, batch: str) -> None:
        self.random = random.Random(1)
        self.batch = batch
        self.lines: list[str] = []

    def add(self, op: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {op}")
        return f"%v{len(self.lines) - 1}"

    def weight(self, shape: list[int], size: float) -> str:
        values = ", ".join(f"{self.random.gauss(0, size):.4f}" for _ in range(math.prod(shape)))
        return self.add(f"constant [{values}] weight=1 : f32{shape}")

    def convolve(self, x: str, shape: list[int], layer: tuple) -> tuple[str, list[int]]:
        filters, kernel, stride, dilation, padding, groups = layer[:6]
        filters, groups = filters or shape[2], groups or shape[2]
        sizes = [
            (n + 2 * padding - dilation * (k - 1) - 1) // stride + 1
            for n, k in zip(shape, kernel, strict=False)
        ]
        depth = shape[2] // groups
        weight = self.weight([filters, depth, *kernel], (2 / depth / math.prod(kernel)) ** 0.5)
        window = f"kernel={list(kernel)} stride={[stride] * 2} dilation={[dilation] * 2}"
        window += f" padding={[padding] * 2}"
        kind = f"f32[{self.batch},{sizes[0]},{sizes[1]},{filters}]"
        sums = self.add(f"conv {x}, {weight} {window} groups={groups} : {kind}")
        return self.add(f"add {sums}, {self.weight([1, 1, 1, filters], 0.2)}"), [*sizes, filters]


def write_odd_layers(directory: Path, batch: str = "n") -> None:
    """Writes layers.pdir, whose batch is 0 to 3 or else fixed, and N.npz with a batch of each N."""
    network = Network(batch)
    zero = network.add("constant [0.0] : f32[]")
    x, shape, outputs = "%x", list(INPUT), []
    for layer in LAYERS:
        x, shape = network.convolve(x, shape, layer)
        if layer[6] == "residual":
            branch, _ = network.convolve(x, shape, (0, (1, 1), 1, 1, 0, 1))
            x = network.add(f"add {x}, {branch}")
        elif layer[6] == "output":
            outputs.append(x)
        elif layer[6]:
            x = network.add(f"max {x}, {zero}" if layer[6] == "relu" else f"{layer[6]} {x}")
    lines = ["pdcc-ir 1", "symbol n in [0, 3]" if batch == "n" else ""]
    lines += [f'input "x" %x : f32[{batch},{",".join(map(str, INPUT))}]', *network.lines]
    lines += [f'output "y{k}" {value}' for k, value in enumerate(outputs)]
    (directory / "layers.pdir").write_text("\n".join(lines) + "\n")
    for rows in range(5):
        values = [network.random.uniform(-1, 1) for _ in range(rows * math.prod(INPUT))]
        write_npz(directory / f"{rows}.npz", {"x": Tensor(FLOAT32, (rows, *INPUT), values)})
