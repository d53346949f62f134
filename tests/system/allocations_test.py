"""Fails each allocation of generated code in turn, through the caller's allocator."""

import ctypes
import itertools
import json
import sys
import unittest
from ctypes import CFUNCTYPE, POINTER, byref, c_size_t, c_void_p

import numpy as np

from commands import ROOT, CommandTest

sys.path.insert(0, str(ROOT / "python"))
from pdcc._abi import ELEMENTS, Offsets, Options, Signature, Tensor  # noqa: E402

OUT_OF_MEMORY = 4


class Allocator:
    """It refuses request number `failing`, counting from 1."""

    def __init__(self, failing: int) -> None:
        self.failing, self.requests = failing, 0
        self.live: dict[int, np.ndarray] = {}
        self.functions = [
            CFUNCTYPE(c_void_p, c_void_p, c_size_t)(self.allocate),
            CFUNCTYPE(None, c_void_p, c_void_p)(self.release),
        ]
        self.options = Options()
        self.options.callbacks[:2] = [ctypes.cast(each, c_void_p) for each in self.functions]

    def allocate(self, _: object, size: int) -> int | None:
        self.requests += 1
        if self.requests == self.failing:
            return None
        memory = np.full(size + 1, 0xFF, np.uint8)
        self.live[memory.ctypes.data] = memory
        return memory.ctypes.data

    def release(self, _: object, address: int) -> None:
        del self.live[address]


def tensor_of(arrays: dict[str, np.ndarray], name: str) -> Tensor:
    array = arrays[name]
    levels = [arrays[key] for key in sorted(arrays) if key.startswith(f"{name}.lod")]
    lod = tuple(Offsets(level.ctypes.data, len(level)) for level in levels)
    element = ELEMENTS.index(array.dtype)
    return Tensor(array.ctypes.data, element, array.ndim, array.shape, len(levels), lod)


def bytes_of(tensor: Tensor) -> bytes:
    count = int(np.prod(tensor.shape[: tensor.rank]))
    return ctypes.string_at(tensor.data, count * ELEMENTS[tensor.element].itemsize)


class Allocations(CommandTest):
    def load(self, fixture: str) -> None:
        case = self.fixture(fixture)
        facts = json.loads((case / "fixture.json").read_text())
        log = facts.get("log")
        flags = ["--train", *(f"--fetch={name}" for name in log[0])] if log else []
        self.pdcc("build", case / "model", *flags, "--shared", "-o", "model.so", CFLAGS="-O0")
        self.library = ctypes.CDLL(str(self.scratch / "model.so"))
        self.step = self.library["model_train_tensors" if log else "model_run_tensors"]
        self.library.model_get_signature.restype = POINTER(Signature)
        self.signature = self.library.model_get_signature().contents
        names = [f"batches/{step:02}.npz" for step in range(3)] if log else []
        names += [run["input"] for run in facts["runs"] if "expect" in run]
        self.batches = [dict(np.load(case / name)) for name in names]
        self.model = c_void_p()
        self.assertEqual(self.library.model_model_open_embedded(byref(self.model), None), 0)
        self.addCleanup(self.library.model_model_close, self.model)

    def results(self, allocator: Allocator) -> list[bytes]:
        """Of all the batches in one context. A call that runs out of memory is made again."""

        def call(function, *arguments):
            status = function(*arguments, None)
            self.assertEqual(function(*arguments, None) if status == OUT_OF_MEMORY else status, 0)

        ports = self.signature.inputs[: self.signature.input_count]
        context, outputs = c_void_p(), (Tensor * self.signature.output_count)()
        call(
            self.library.model_context_create, self.model, byref(allocator.options), byref(context)
        )
        results: list[bytes] = []
        for batch in self.batches:
            inputs = (Tensor * len(ports))(*(tensor_of(batch, p.name.decode()) for p in ports))
            call(self.step, context, inputs, outputs)
            results += map(bytes_of, outputs)
        self.library.model_context_destroy(context)
        self.assertEqual(list(allocator.live), [])
        return results

    def fail_each(self, fixture: str) -> None:
        self.load(fixture)
        expected = self.results(Allocator(0))
        for request in itertools.count(1):
            allocator = Allocator(request)
            self.assertEqual(self.results(allocator), expected, request)
            if allocator.requests < request:
                self.assertGreater(request, 5)
                break

    def test_loops_and_arrays(self):
        self.fail_each("beam_search-1.8")

    def test_sizes_that_depend_on_the_data(self):
        self.fail_each("suppression-2.6")

    def test_training(self):
        self.fail_each("summed_clicks-1.8")


if __name__ == "__main__":
    unittest.main()
