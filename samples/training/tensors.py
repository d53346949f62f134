"""Tensors in plain Python, and the .npz files in which pdcc's programs take and give them."""

from __future__ import annotations

import ast
import struct
import zipfile
from array import array
from itertools import accumulate
from pathlib import Path
from typing import Any, Dict, NamedTuple, Sequence

FLOAT32, INT32, INT64 = "<f4", "<i4", "<i8"
ARRAY_CODES = {FLOAT32: "f", INT32: "i", INT64: "q"}
NPY_MAGIC = b"\x93NUMPY\x01\x00"


class Tensor(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    values: Sequence[Any]  # row-major


Tensors = Dict[str, Tensor]  # the offsets of NAME's sequences are NAME.lod0 and NAME.lod1


def dense(dtype: str, nested: Sequence[Any]) -> Tensor:
    """From lists of lists, to any depth."""
    shape = [len(nested)]
    while nested and isinstance(nested[0], (list, tuple)):
        shape.append(len(nested[0]))
        nested = [value for row in nested for value in row]
    return Tensor(dtype, tuple(shape), nested)


def ragged(name: str, sequences: Sequence[Sequence[int]]) -> Tensors:
    """Sequences of ids, end to end with one id in each row."""
    ids = [value for sequence in sequences for value in sequence]
    offsets = [0, *accumulate(map(len, sequences))]
    return {name: Tensor(INT64, (len(ids), 1), ids), f"{name}.lod0": dense(INT64, offsets)}


def split(values: Sequence[Any], offsets: Sequence[int]) -> list[list[Any]]:
    return [list(values[begin:end]) for begin, end in zip(offsets, offsets[1:])]


def rows(tensor: Tensor) -> list[list[Any]]:
    """Each row, flattened."""
    count = len(tensor.values)
    return split(tensor.values, range(0, count + 1, count // tensor.shape[0])) if count else []


def write_npz(path: Path, tensors: Tensors) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, (dtype, shape, values) in tensors.items():
            header = f"{ {'descr': dtype, 'fortran_order': False, 'shape': shape} }\n".encode()
            data = array(ARRAY_CODES[dtype], values).tobytes()
            size = struct.pack("<H", len(header))
            archive.writestr(f"{name}.npy", NPY_MAGIC + size + header + data)


def parse_npy(content: bytes) -> Tensor:
    begin = len(NPY_MAGIC) + 2
    end = begin + struct.unpack_from("<H", content, len(NPY_MAGIC))[0]
    header = ast.literal_eval(content[begin:end].decode())
    dtype = header["descr"]
    return Tensor(dtype, header["shape"], array(ARRAY_CODES[dtype], content[end:]))


def read_npz(path: Path) -> Tensors:
    with zipfile.ZipFile(path) as archive:
        return {name[: -len(".npy")]: parse_npy(archive.read(name)) for name in archive.namelist()}
