"""A compiled model as a function of NumPy arrays."""

import ctypes
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdcc import _abi
from pdcc._contexts import Contexts
from pdcc._errors import Error, InputError

PathLike = str | os.PathLike[str]
Array = NDArray[Any]
INT64 = np.dtype(np.int64)


class Port(NamedTuple):
    """An input or an output. A size that may vary is None."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    lod_levels: int


class Outputs(dict[str, Array]):
    """The outputs by name, in fetch order. `lod` has each level's offsets, for those with a LoD."""

    def __init__(self) -> None:
        super().__init__()
        self.lod: dict[str, list[NDArray[np.int64]]] = {}


def _describe(port: _abi.Port) -> Port:
    shape = tuple(
        extent.least if extent.least == extent.most else None for extent in port.shape[: port.rank]
    )
    name = port.name.decode(errors="surrogateescape")
    return Port(name, _abi.ELEMENTS[port.element], shape, port.lod_levels)


def _convert(value: ArrayLike, dtype: np.dtype[Any], what: str) -> Array:
    """Reals may be rounded, but no integer may change."""
    array = np.asarray(value)
    is_numeric = array.dtype.kind in ("biuf" if dtype.kind == "f" else "biu")
    if not is_numeric and array.size > 0:
        raise InputError(f"{what} has element type {array.dtype}, expected {dtype}")
    converted: Array = np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])
    if dtype.kind != "f" and array.dtype != dtype and not np.array_equal(array, converted):
        raise InputError(f"{what} has values that {dtype} cannot hold")
    return converted


def _fill(
    tensor: _abi.Tensor, port: Port, value: ArrayLike, lod: Sequence[ArrayLike]
) -> list[Array]:
    """Returns the arrays that the tensor points into."""
    what = f"input '{port.name}'"
    array = _convert(value, port.dtype, what)
    levels = [_convert(level, INT64, f"the LoD of {what}") for level in lod]
    if array.ndim > _abi.MAX_RANK:
        raise InputError(f"{what} has rank {array.ndim}, expected {len(port.shape)}")
    if len(levels) > _abi.MAX_LOD_LEVELS or any(level.ndim != 1 for level in levels):
        raise InputError(
            f"the LoD of {what} must be {port.lod_levels} list(s) of offsets, as in [[0, 3, 5]]"
        )
    tensor.data = array.ctypes.data
    tensor.element = _abi.ELEMENTS.index(port.dtype)
    tensor.rank = array.ndim
    tensor.shape[: array.ndim] = array.shape
    tensor.lod_levels = len(levels)
    for index, level in enumerate(levels):
        tensor.lod[index] = _abi.Offsets(level.ctypes.data, level.size)
    return [array, *levels]


def _copy(address: int | None, shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    array = np.empty(shape, dtype)
    if address:
        ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array


class Model:
    """A compiled model, from `compile` or `load`. Any number of threads may call it at once."""

    def __init__(self, contexts: Contexts) -> None:
        signature = contexts.library.signature
        self.inputs = tuple(map(_describe, signature.inputs[: signature.input_count]))
        self.outputs = tuple(map(_describe, signature.outputs[: signature.output_count]))
        self._contexts: Contexts | None = contexts

    def __call__(
        self,
        /,
        *arrays: ArrayLike,
        lod: Mapping[str, Sequence[ArrayLike]] | None = None,
        **named: ArrayLike,
    ) -> Outputs:
        """Runs the model, without the GIL, on inputs that are given in order or by name.

        `lod` gives an input's offsets, as in {"words": [[0, 3, 5]]}. So do arguments that are named
        as in an .npz file, such as "words.lod0". The results are the caller's to keep."""
        contexts = self._contexts
        if contexts is None:
            raise Error("the model is closed")
        inputs = (_abi.Tensor * max(len(self.inputs), 1))()
        outputs = (_abi.Tensor * max(len(self.outputs), 1))()
        given = self._match(arrays, named, dict(lod or {}))
        held = [_fill(inputs[i], port, *given[i]) for i, port in enumerate(self.inputs)]
        results = Outputs()
        with contexts.borrow() as context:
            contexts.library.run_tensors(context, inputs, outputs)
            for index, port in enumerate(self.outputs):
                tensor = outputs[index]
                results[port.name] = _copy(tensor.data, tensor.shape[: tensor.rank], port.dtype)
                if levels := tensor.lod[: tensor.lod_levels]:
                    results.lod[port.name] = [_copy(at.values, [at.count], INT64) for at in levels]
        del held  # only now, as an output may point into an input
        return results

    def _match(
        self,
        arrays: Sequence[ArrayLike],
        named: dict[str, ArrayLike],
        lod: dict[str, Sequence[ArrayLike]],
    ) -> Sequence[tuple[ArrayLike, Sequence[ArrayLike]]]:
        """Each input's value and LoD. It empties the two dictionaries."""

        def refusal(problem: str) -> InputError:
            return InputError(f"{problem}; the inputs are {[port.name for port in self.inputs]}")

        if len(arrays) > len(self.inputs):
            raise refusal(f"{len(arrays)} arrays are given")
        given = []
        for index, port in enumerate(self.inputs):
            if (index < len(arrays)) == (port.name in named):
                fault = "given twice" if port.name in named else "missing"
                raise refusal(f"input '{port.name}' is {fault}")
            levels = list(lod.pop(port.name, ()))
            while (key := f"{port.name}.lod{len(levels)}") in named:
                levels.append(named.pop(key))
            given.append((arrays[index] if index < len(arrays) else named.pop(port.name), levels))
        if named or lod:
            raise refusal(f"'{[*named, *lod][0]}' is not expected")
        return given

    def close(self) -> None:
        """Frees the model's memory and threads, as soon as the calls in progress end."""
        self._contexts = None

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(p.name for p in ports) for ports in (self.inputs, self.outputs)
        )
        return f"<pdcc.Model ({inputs}) -> ({outputs})>"


def load(
    library: PathLike,
    *,
    name: str = "model",
    weights: PathLike | None = None,
    threads: int = 1,
    memory_limit: int | None = None,
    time_limit: float | None = None,
) -> Model:
    """Loads what `pdcc build --shared --name NAME` made, which needs no compiler.

    `weights` is a blob from `pdcc pack`, to use in place of the library's own. Each call may
    hold `memory_limit` bytes, and the model's loops may go on for `time_limit` seconds."""
    blob = None if weights is None else os.fsencode(weights)
    options = _abi.Options(
        threads=threads,
        memory_limit=memory_limit or 0,
        time_limit=math.ceil((time_limit or 0) * 1000),
    )
    return Model(Contexts(_abi.Library(os.path.abspath(library), name), blob, options))
