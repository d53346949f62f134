"""The Python module, and the shared libraries that it rests on. It needs NumPy."""

import os
import shutil
import struct
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from commands import DIGITS, PDCC, ROOT, STRICT, CommandTest
from run_limits_test import MODEL as GREEDY_MODEL

sys.path.insert(0, str(ROOT / "python"))
os.environ["PATH"] = f"{Path(PDCC).parent}{os.pathsep}{os.environ['PATH']}"
os.environ["CFLAGS"] = " ".join([*STRICT, "-O0"])

import pdcc  # noqa: E402

PICTURES = np.load(DIGITS / "pictures.npz")["image"]
ANSWERS = [4, 3, 1, 0, 5, 3, 9, 5]


def digits_in(outputs: pdcc.Outputs) -> list[int]:
    return list(next(iter(outputs.values())).ravel())


class ModelTest(CommandTest):
    def assert_as_paddle(self, outputs: pdcc.Outputs, recorded: Path) -> None:
        got = dict(outputs)
        for name, levels in outputs.lod.items():
            got |= {f"{name}.lod{level}": offsets for level, offsets in enumerate(levels)}
        with np.load(recorded) as expected:
            self.assertEqual(set(got), set(expected))
            for name, array in expected.items():
                self.assertEqual((got[name].dtype, got[name].shape), (array.dtype, array.shape))
                np.testing.assert_allclose(got[name], array, rtol=1e-4, atol=1e-6)


class Calls(ModelTest):
    model: pdcc.Model

    @classmethod
    def setUpClass(cls):
        cls.model = pdcc.compile(DIGITS / "model", threads=2)

    def test_the_results_are_paddles(self):
        self.assertEqual(self.model.inputs, (("image", np.float32, (None, 1, 8, 8), 0),))
        outputs = self.model(image=PICTURES)
        self.assertEqual(list(outputs), [port.name for port in self.model.outputs])
        self.model(PICTURES[::-1])
        self.assert_as_paddle(outputs, DIGITS / "paddle.npz")

    def test_arrays_as_people_have_them(self):
        unaligned = np.frombuffer(b"\0" + PICTURES.tobytes(), np.float32, offset=1)
        for pictures in (
            PICTURES.tolist(),
            PICTURES.astype(">f8"),
            np.asfortranarray(PICTURES),
            np.repeat(PICTURES, 2, axis=0)[::2],
            unaligned.reshape(PICTURES.shape),
        ):
            self.assertEqual(digits_in(self.model(pictures)), ANSWERS)
        self.assertEqual(digits_in(self.model(PICTURES[:0])), [])

    def test_bad_input_is_named_and_does_no_harm(self):
        for message, arrays, named in [
            (r"'image' is missing; the inputs are \['image'\]", [], {"picture": PICTURES}),
            ("'image' is given twice", [PICTURES], {"image": PICTURES}),
            ("2 arrays", [PICTURES, PICTURES], {}),
            ("'label' is not expected", [PICTURES], {"label": 1}),
            (r"has shape \[8,1,8,4\], expected", [PICTURES[..., :4]], {}),
            ("has rank 11", [np.zeros([1] * 11)], {}),
            ("complex64, expected float32", [PICTURES.astype(np.complex64)], {}),
            ("object, expected float32", [None], {}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(pdcc.InputError, message):
                self.model(*arrays, **named)
        self.assertEqual(digits_in(self.model(PICTURES)), ANSWERS)

    def test_threads_share_a_model(self):
        def answer(index: int) -> list[int]:
            return digits_in(self.model(PICTURES[index % 8 :]))

        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(answer, range(64)))
        self.assertEqual(answers, [ANSWERS[index % 8 :] for index in range(64)])

    def test_python_goes_on_during_a_call(self):
        """With forced switches off, a thread can be seen only where it has given up the GIL."""
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        seen: set[tuple[str, str]] = set()
        in_the_model = ("__call__", "call")

        def call_until_seen() -> None:
            for _ in range(1000):
                if in_the_model not in seen:
                    self.model(PICTURES)

        worker = threading.Thread(target=call_until_seen)
        worker.start()
        while frame := sys._current_frames().get(worker.ident or 0):
            seen.add((frame.f_back.f_code.co_name if frame.f_back else "", frame.f_code.co_name))
            worker.join(0.001)
        self.assertIn(in_the_model, seen)

    def test_a_child_of_fork_calls_it_too(self):
        self.model(PICTURES)
        if (child := os.fork()) == 0:
            os._exit(digits_in(self.model(PICTURES)) != ANSWERS)
        self.assertEqual(os.waitpid(child, 0)[1], 0)


class Compiling(ModelTest):
    def test_lod_goes_in_and_comes_out(self):
        fixture = self.fixture("nested_rnn-1.8")
        given = dict(np.load(fixture / "0.in.npz"))
        model = pdcc.compile(fixture / "model")
        self.assert_as_paddle(model(**given), fixture / "0.out.npz")
        lod = [given["x.lod0"].tolist(), given["x.lod1"].astype(np.int32)]
        self.assert_as_paddle(model(given["x"], lod={"x": lod}), fixture / "0.out.npz")
        for message, wrong in [
            ("LoD", []),
            ("list.s. of offsets", [0, 12]),
            ("LoD", [[0, 1], [0, 99]]),
            ("cannot hold", [[0, 1], np.array([0, 2**63], np.uint64)]),
            ("float64, expected int64", [[0, 1], [0, 11.5]]),
        ]:
            with self.subTest(wrong), self.assertRaisesRegex(pdcc.InputError, message):
                model(given["x"], lod={"x": wrong})  # type: ignore[dict-item]

    def test_the_options_reach_the_compiler_and_closing_frees_the_library(self):
        def mappings() -> int:
            return Path("/proc/self/maps").read_text().count("/model.so")

        before = mappings()
        with pdcc.compile(
            DIGITS / "model", shapes={"image": ["2..8/2", 1, 8, 8]}, fetches=["conv2d_0.tmp_0"]
        ) as model:
            self.assertRaisesRegex(pdcc.InputError, "multiple of 2", model, PICTURES[:3])
            self.assertEqual(model(PICTURES)["conv2d_0.tmp_0"].shape, (8, 16, 8, 8))
            self.assertGreater(mappings(), before)
        self.assertEqual(mappings(), before)
        self.assertRaisesRegex(pdcc.Error, "closed", model, PICTURES)

    def test_a_call_is_held_to_its_limits(self):
        (self.scratch / "model.pdir").write_text(GREEDY_MODEL)
        model = pdcc.compile(self.scratch / "model.pdir", memory_limit=1 << 20, time_limit=0.02)
        self.assertRaisesRegex(MemoryError, "limit of 1048576", model, size=[300_000], turns=[0])
        self.assertRaisesRegex(TimeoutError, "limit of 20 ms", model, size=[1], turns=[-1])
        self.assertEqual(model(size=[3], turns=[0])["floats"].tolist(), [0, 1, 2])

    def test_a_refusal_is_an_exception(self):
        self.assertRaisesRegex(pdcc.CompileError, "no model at '-x'", pdcc.compile, "-x")
        self.assertRaisesRegex(pdcc.Error, "cannot load '.*/absent.so'", pdcc.load, "absent.so")


class SharedLibraries(ModelTest):
    def test_c_links_with_one_that_exports_only_the_api(self):
        self.pdcc("build", DIGITS / "model", "--shared", "-o", "a, b/libdigits.so")
        (self.scratch / "main.c").write_text(
            '#include "model.h"\n'
            "int main(void) { model_model *model; return model_model_open_embedded(&model, 0); }\n"
        )
        self.call(os.getenv("CC", "cc"), "main.c", "-Ia, b", "a, b/libdigits.so", "-o", "main")
        (self.scratch / "a, b").rename(self.scratch / "lib")
        self.call("./main", LD_LIBRARY_PATH="lib")
        headers = "".join(path.read_text() for path in self.scratch.glob("lib/*.h"))
        exported = self.call("nm", "-D", "--defined-only", "-j", "lib/libdigits.so").split()
        self.assertIn("model_run", exported)
        self.assertEqual([name for name in exported if f"{name}(" not in headers], [])

    def test_a_users_header_is_not_replaced(self):
        (self.scratch / "model.h").write_text("int mine;\n")
        self.refuses(
            "would replace './model.h'", "build", DIGITS / "model", "--shared", "-o", "a.so"
        )

    def test_a_saved_one_is_loaded_rebuilt_and_given_other_weights(self):
        library, weights = self.scratch / "digits.so", self.scratch / "weights"
        self.pdcc("build", DIGITS / "model", "--shared", "-o", library)
        self.pdcc("pack", DIGITS / "model", "-o", weights)
        first = pdcc.load(library)
        bias = shutil.copytree(DIGITS / "model", self.scratch / "retrained") / "fc_0.b_0"
        bias.write_bytes(bias.read_bytes()[:-12] + struct.pack("<3f", 100, 0, 0))
        self.pdcc("build", bias.parent, "--shared", "-o", library)
        self.assertEqual(digits_in(pdcc.load(library)(PICTURES)), [7] * 8)
        self.assertEqual(digits_in(first(PICTURES)), ANSWERS)
        self.assertEqual(digits_in(pdcc.load(library, weights=weights)(PICTURES)), ANSWERS)
        self.assertRaisesRegex(pdcc.Error, "no model named 'net'", pdcc.load, library, name="net")
        self.assertRaisesRegex(pdcc.Error, "blob|weights", pdcc.load, library, weights=library)


if __name__ == "__main__":
    unittest.main()
