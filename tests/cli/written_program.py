"""Writes a ProgramDesc without Paddle, for programs whose names, size or faults are the point."""

import math
import struct
from collections.abc import Sequence
from pathlib import Path

FLOAT32, DENSE_TENSOR, FEED_LIST, FETCH_LIST = 5, 7, 9, 10
Attribute = int | float | list[int]
RESULT_SLOTS = {"batch_norm": "Y", "conv2d": "Output", "layer_norm": "Y"}  # all others have Out


class Longs(list[int]):
    """An attribute of 64-bit integers."""


def varint(number: int) -> bytes:
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | float | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def description(shape: Sequence[int]) -> bytes:
    return field(1, FLOAT32) + b"".join(field(2, extent) for extent in shape)


def attribute(name: str, value: Attribute) -> bytes:
    if isinstance(value, Longs):
        return field(1, name) + field(2, 11) + b"".join(field(15, item) for item in value)
    if isinstance(value, list):
        return field(1, name) + field(2, 3) + b"".join(field(6, item) for item in value)
    is_real = isinstance(value, float)
    return field(1, name) + field(2, int(is_real)) + field(3 + is_real, value)


def npy(shape: Sequence[int], values: Sequence[float]) -> bytes:
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {tuple(shape)}}}\n".encode()
    start = b"\x93NUMPY\1\0" + struct.pack("<H", len(header))
    return start + header + struct.pack(f"<{len(values)}f", *values)


class Program:
    """One block of float32 variables. Each method returns the name that it defines."""

    def __init__(self) -> None:
        self.variables = [
            field(1, name) + field(2, field(1, code)) + field(3, 1)
            for name, code in [("feed", FEED_LIST), ("fetch", FETCH_LIST)]
        ]
        self.ops: list[bytes] = []
        self.weights: dict[str, bytes] = {}
        self.columns = {"feed": 0, "fetch": 0}

    def declare(self, name: str, shape: Sequence[int], is_persistable: bool = False) -> str:
        kind = field(1, DENSE_TENSOR) + field(3, field(1, description(shape)))
        self.variables.append(field(1, name) + field(2, kind) + field(3, is_persistable))
        return name

    def append(self, kind: str, output: str, **rest: Attribute | str | tuple[str, ...]) -> str:
        """A string or a tuple of them is an input, and anything else an attribute."""
        parts = [field(2, field(1, RESULT_SLOTS.get(kind, "Out")) + field(2, output))]
        parts.append(field(3, kind))
        for name, value in rest.items():
            if isinstance(value, str | tuple):
                names = [value] if isinstance(value, str) else value
                parts.append(field(1, field(1, name) + b"".join(field(2, n) for n in names)))
            else:
                parts.append(field(4, attribute(name, value)))
        self.ops.append(b"".join(parts))
        return output

    def op(
        self,
        kind: str,
        output: str,
        declared: Sequence[int] = (-1,),
        **rest: Attribute | str | tuple[str, ...],
    ) -> str:
        return self.append(kind, self.declare(output, declared), **rest)

    def _column(self, kind: str) -> int:
        self.columns[kind] += 1
        return self.columns[kind] - 1

    def feed(self, name: str, shape: Sequence[int]) -> str:
        return self.op("feed", name, shape, X="feed", col=self._column("feed"))

    def fetch(self, name: str) -> None:
        self.append("fetch", "fetch", X=name, col=self._column("fetch"))

    def weight(self, name: str, shape: Sequence[int], value: float) -> str:
        head = description(shape)
        elements = struct.pack("<f", value) * math.prod(shape)
        self.weights[name] = struct.pack("<IQIi", 0, 0, 0, len(head)) + head + elements
        return self.declare(name, shape, is_persistable=True)

    def save(self, directory: Path) -> Path:
        directory.mkdir(parents=True)
        block = field(1, 0) + field(2, -1) + b"".join(field(3, item) for item in self.variables)
        block += b"".join(field(4, item) for item in self.ops)
        (directory / "__model__").write_bytes(field(1, block) + field(4, field(1, 1008005)))
        if self.weights:
            names = sorted(self.weights, key=lambda name: name.encode(errors="surrogateescape"))
            (directory / "__params__").write_bytes(b"".join(self.weights[n] for n in names))
        return directory


def residual_network(ops: int) -> Program:
    """Blocks of a product, a bias, two activations and a skip: five ops each."""
    program = Program()
    x = program.feed("x", [-1, 8])
    for block in range(ops // 5):
        stem = f"block_{block}"
        y = program.op("mul", f"{stem}.product", X=x, Y=program.weight(f"{stem}.w", [8, 8], 0.01))
        y = program.op(
            "elementwise_add", f"{stem}.biased", X=y, Y=program.weight(f"{stem}.b", [8], 0.1)
        )
        y = program.op("tanh", f"{stem}.bent", X=y)
        y = program.op("elementwise_add", f"{stem}.sum", X=x, Y=y)
        x = program.op("relu", f"{stem}.out", X=y)
    program.fetch(x)
    return program


# Each would do harm if it were taken for C, a format, a path, a command, markup or a terminal's
# escape. The last five collide as identifiers.
HOSTILE_NAMES = [
    "*/ #include <absent.h> /*",
    '"); exit(7); ("',
    "line\n#error injected\\",
    "??/ %n%s {0} {{model}}",
    "../escaped",
    "$(touch made) `touch made`; touch made",
    "</script><script>window.injected = 1</script>",
    "<!--<script><img src=x onerror='window.injected = 1'>&amp;",
    "\x1b[2J\r",
    "__proto__",
    "pdrt_step(context, 99999);",
    "\u6743\u91cd",
    "int",
    "a.b",
    "a_b",
    "a/b",
    "A_B",
    "a_b_2",
]


def hostile_network() -> Program:
    """For name K, a feed, a weight and an output, whose value is the feed plus K."""
    program = Program()
    for number, name in enumerate(HOSTILE_NAMES):
        x = program.feed(f"{name}:", [-1, 2])
        bias = program.weight(f"{name} ", [2], number)
        program.fetch(program.op("elementwise_add", name, [-1, 2], X=x, Y=bias))
    return program
