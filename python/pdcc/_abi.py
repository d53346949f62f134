"""The C API of a compiled model, as runtime/core/api.h declares it."""

import ctypes
import os
import tempfile
from collections.abc import Callable
from ctypes import POINTER, Structure, byref, c_char, c_char_p, c_int, c_int64, c_void_p
from functools import partial
from typing import Any

import numpy as np

from pdcc._errors import Error, InputError

MAX_RANK = 10
MAX_LOD_LEVELS = 4
ELEMENTS = [np.dtype(code) for code in ("?", "i1", "u1", "i2", "i4", "i8", "f4", "f8")]
# By status.
EXCEPTIONS: dict[int, type[Exception]] = {2: InputError, 4: MemoryError, 8: TimeoutError}


class Failure(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 1024)]


class Offsets(Structure):
    _fields_ = [("values", c_void_p), ("count", c_int64)]


class Tensor(Structure):
    _fields_ = [
        ("data", c_void_p),
        ("element", c_int),
        ("rank", c_int),
        ("shape", c_int64 * MAX_RANK),
        ("lod_levels", c_int),
        ("lod", Offsets * MAX_LOD_LEVELS),
    ]


class Extent(Structure):
    _fields_ = [("least", c_int64), ("most", c_int64), ("step", c_int64)]


class Port(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("element", c_int),
        ("rank", c_int),
        ("shape", POINTER(Extent)),
        ("lod_levels", c_int),
    ]


class Signature(Structure):
    _fields_ = [
        ("inputs", POINTER(Port)),
        ("outputs", POINTER(Port)),
        ("input_count", c_int),
        ("output_count", c_int),
    ]


class Options(Structure):
    """Zero is the default of every option, so those that are not used need only room."""

    _fields_ = [
        ("threads", c_int),
        ("profile", c_int),
        ("callbacks", c_void_p * 5),
        ("memory_limit", c_int64),
        ("time_limit", c_int64),
        ("others", c_int64 * 32),
    ]


def _open(path: str) -> ctypes.CDLL:
    """Through a new name, or the loader would return a library that has since been replaced."""
    with tempfile.TemporaryDirectory(prefix="pdcc-") as directory:
        link = os.path.join(directory, "library")
        os.symlink(path, link)
        try:
            return ctypes.CDLL(link)
        except OSError as error:
            raise Error(f"cannot load {str(error).replace(link, repr(path))}") from None


class Library:
    """A library from `pdcc build --shared`. ctypes releases the GIL around each call."""

    def __init__(self, path: str, name: str) -> None:
        library = _open(path)

        def find(function: str, result: Any) -> Any:
            try:
                found = library[f"{name}_{function}"]
            except AttributeError:
                raise Error(f"'{path}' holds no model named '{name}'; give its --name") from None
            found.restype = result
            return found

        def fallible(function: str) -> Callable[..., None]:
            found = find(function, c_int)

            def call(*arguments: Any) -> None:
                failure = Failure()
                if status := found(*arguments, byref(failure)):
                    raise EXCEPTIONS.get(status, Error)(failure.message.decode(errors="replace"))

            return call

        self.signature: Signature = find("get_signature", POINTER(Signature))().contents
        self.model_open = fallible("model_open")
        self.model_open_embedded = fallible("model_open_embedded")
        self.model_check = fallible("model_check")
        self.model_close = find("model_close", None)
        self.context_create = fallible("context_create")
        self.context_destroy = find("context_destroy", None)
        self.run_tensors = fallible("run_tensors")
        # Frees the code and the weights. Nothing of the library may be used afterwards.
        self.unload = partial(ctypes.CDLL(None).dlclose, c_void_p(library._handle))
