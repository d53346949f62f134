"""Emitting CUDA, which needs no toolkit. tests/system/cuda_*test.py compile and run the result."""

import unittest

from commands import DIGITS, CommandTest, contents


class Emit(CommandTest):
    def test_the_sources_are_the_same_each_time(self):
        for name, *flags in [
            ("beam_search-1.8",),
            ("python_control_flow-3.2",),
            ("reductions-2.6",),
            ("windows-2.6",),
            ("sparse_optimizers-1.8", "--train"),
        ]:
            model, outputs = self.fixture(name) / "model", [f"{name}.a", f"{name}.b"]
            for output in outputs:
                self.pdcc("emit", model, *flags, "--target", "cuda", "-o", output, PATH="")
            first, second = (contents(self.scratch / output) for output in outputs)
            self.assertEqual(first, second)
            self.assertIn(b"MODEL_KERNEL", first["model_device_loops.cu"])

    def test_the_newest_architecture_keeps_its_ptx(self):
        self.pdcc("emit", DIGITS / "model", "--target=cuda", "--arch=sm_90,80,sm_80", "-o", "out")
        script = (self.scratch / "out/CMakeLists.txt").read_text()
        self.assertIn("set(CMAKE_CUDA_ARCHITECTURES 80-real 90)", script)

    def test_a_missing_compiler_is_named(self):
        build = ["build", DIGITS / "model", "--target", "cuda", "-o", "program"]
        self.assertIn("absent/nvcc", self.pdcc(*build, status=1, CUDACXX="absent/nvcc"))

    def test_wrong_flags(self):
        emit = ["emit", DIGITS / "model", "-o", "out"]
        self.refuses("--arch is for --target cuda", *emit, "--arch=sm_80", status=2)
        self.refuses("has cuBLAS", *emit, "--target=cuda", "--blas", status=2)
        for wrong in ["ampere", "sm_80,", "sm_8", "sm_80 sm_90", "sm_8000"]:
            self.refuses("--arch takes a list", *emit, "--target=cuda", "--arch", wrong, status=2)


if __name__ == "__main__":
    unittest.main()
