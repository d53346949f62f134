"""The CUDA target gives Paddle's results. These tests run on the stand-in, and on a real GPU."""

import json
import subprocess
import sys
import unittest

import numpy as np

from commands import ROOT
from cuda_commands import ON_GPU, WRAPPER, CudaTest
from mpi import mpirun

sys.path.insert(0, str(ROOT / "tests/fixtures"))
from trained import differences  # noqa: E402

# Between them they reach every hand-written kernel. `./dev gpu` replays all the others too.
FIXTURES = """
    beam_search-1.8 branches-3.2 causal_attention-2.6 classifier-3.2 drawing-2.6 gathering-2.6
    gru-1.8 lstm-1.8 quantizing-2.6 reductions-2.6 rnn-2.6 sequence_pooling-1.8
    stepping_gradients-1.8 suppression-2.6 tagger_gradients-1.8 tensor_arrays-2.6 user_ops-2.6
    wide_layers-2.6 windows-2.6 roi_pooling-2.6 unusual_layers-2.6 masked_tokens-3.2
    sparse_optimizers-2.6 staged_state-1.8
""".split()

# y = x + 1, by way of a product and of ids that only the device has.
LOOKUP = """pdcc-ir 1
symbol n
input "x" %x : f32[n,4]
%means = constant [0.25] weight=1 : f32[4,4]
%table = constant [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0] weight=1 : f32[10]
%mean = matmul %x, %means
%ids = loop : i64[n,4]
  for [n,4] {
    self[i0, i1] = i64(%mean[i0, i1])
  }
check_range %ids bounds=[0,10] message="the id {} is not in [{}, {})"
%y = loop : f32[n,4]
  for [n,4] {
    self[i0, i1] = %table[%ids[i0, i1]]
  }
output "y" %y
"""

# What ended YOLACT in Paddle when an image had no objects.
CAST_AND_ADD = """pdcc-ir 1
symbol n
input "labels" %labels : i32[n,1]
input "shifts" %shifts : f32[1,4]
%reals = loop : f32[n,1]
  for [n,1] {
    self[i0, i1] = f32(%labels[i0, i1])
  }
%sums = add %reals, %shifts
%total = reduce_add %sums axes=[0]
output "sums" %sums
output "total" %total
"""

# It visits rows x columns points, and keeps the numbers of the last row's.
MANY_POINTS = """pdcc-ir 1
symbol rows
symbol columns
input "tall" %tall : u8[rows]
input "wide" %wide : u8[columns]
%last = loop : i64[1,columns]
  for [rows,columns] {
    self[i0 - rows + 1, i1] = i0 * columns + i1 if rows - 2 < i0
  }
output "last" %last
"""

SCATTER = """pdcc-ir 1
input "ids" %ids : i64[3000]
input "rows" %rows : f32[3000,8]
%table = scatter_rows %ids, %rows height=50
output "table" %table
"""

SUMS = """pdcc-ir 1
symbol rows
symbol columns
input "x" %x : f32[rows,columns]
%across = reduce_add %x axes=[1]
%down = reduce_add %x axes=[0]
%all = reduce_add %x axes=[0,1]
output "across" %across
output "down" %down
output "all" %all
"""

CONVOLUTION = """pdcc-ir 1
symbol n
input "x" %x : f32[n,15,13,17]
input "w" %w : f32[70,17,3,3]
%y = conv %x, %w kernel=[3,3] stride=[1,2] dilation=[2,1] padding=[2,1] groups=1 : f32[n,15,7,70]
output "y" %y
"""


class Results(CudaTest):
    def test_fixtures(self):
        archives = [ROOT / f"tests/fixtures/recorded/{name}.zip" for name in FIXTURES]
        replay = [sys.executable, ROOT / "tests/fixtures/replay.py", "--level=2"]
        self.call(*replay, "--pdcc", WRAPPER, *archives)

    def test_a_caller_with_its_own_stream_and_device_memory(self):
        self.build(LOOKUP, "--shared").rename(self.scratch / "libmodel.so")
        (self.scratch / "program").symlink_to("libmodel.so")
        self.call(self.build_caller("caller.cu", "libmodel.so"), LD_LIBRARY_PATH=self.scratch)

    def test_empty_tensors(self):
        self.build(CAST_AND_ADD, "-O0")
        got = self.compute(labels=np.zeros((0, 1), np.int32), shifts=np.ones((1, 4), np.float32))
        self.assertEqual(got["sums"].shape, (0, 4))
        self.assertEqual(got["total"].tolist(), [[0, 0, 0, 0]])

    def test_more_points_than_an_int_can_count(self):
        rows, columns = 2**15 + 1, 2**16
        self.build(MANY_POINTS, CUDAFLAGS="")
        np.savez(self.scratch / "in.npz", tall=np.zeros(rows, "u1"), wide=np.zeros(columns, "u1"))
        self.call("./program", "--input", "in.npz", "--output", "out.npz")
        got = np.load(self.scratch / "out.npz")["last"]
        np.testing.assert_array_equal(got[0], 2**31 + np.arange(columns))

    def test_sums_of_any_shape_in_a_grid_that_is_too_small(self):
        self.build(SUMS, CUDAFLAGS="-DMODEL_MOST_BLOCKS=3")
        for shape in [(1, 1), (0, 5), (3, 20_011), (20_011, 3), (300, 257), (33, 64)]:
            x = np.random.RandomState(1).randint(-9, 10, shape).astype(np.float32)
            got = self.compute(x=x)
            for name, axis in [("across", 1), ("down", 0), ("all", None)]:
                np.testing.assert_array_equal(got[name], x.sum(axis, keepdims=True), str(shape))

    def test_a_convolution_by_cublas_and_by_tiles(self):
        self.build(CONVOLUTION, CUDAFLAGS="")
        generator = np.random.RandomState(1)
        w = generator.randint(-3, 4, (70, 17, 3, 3)).astype(np.float32)
        for batch in [1, 101]:
            x = generator.randint(-3, 4, (batch, 15, 13, 17)).astype(np.float32)
            padded = np.pad(x, [(0, 0), (2, 2), (1, 1), (0, 0)])
            expected = sum(
                padded[:, 2 * i : 2 * i + 15, j : j + 13 : 2] @ w[:, :, i, j].T
                for i, j in np.ndindex(3, 3)
            )
            np.testing.assert_array_equal(self.compute(x=x, w=w)["y"], expected)

    def test_rows_are_scattered_in_their_own_order(self):
        self.build(SCATTER)
        generator = np.random.RandomState(1)
        ids, rows = generator.randint(0, 40, 3000), generator.randn(3000, 8).astype(np.float32)
        expected = np.zeros((50, 8))
        np.add.at(expected, ids, rows)
        np.testing.assert_array_equal(
            self.compute(ids=ids, rows=rows)["table"], expected.astype("f4")
        )

    def test_the_memory_limit_covers_the_device(self):
        self.build(SUMS)
        np.savez(self.scratch / "in.npz", x=np.zeros((1000, 1000), np.float32))
        run = ["./program", "--input", "in.npz", "--memory-limit"]
        self.assertIn("the memory limit of 2097152 leaves", self.call(*run, 2, status=1))
        self.call(*run, 8)


def gpu_count() -> int:
    return subprocess.check_output(["nvidia-smi", "-L"]).count(b"GPU ") if ON_GPU else 2


class Training(CudaTest):
    def build_trainer(self, name):
        self.case = self.fixture(name)
        facts = json.loads((self.case / "fixture.json").read_text())
        fetches = [f"--fetch={name}" for name in facts["log"][0]]
        self.build(self.case / "model", "--train", *fetches, *facts["flags"])
        return ["./program", "--batches", self.case / "batches", "--log", "log", "--save", "saved"]

    def test_a_step_that_is_not_finite_changes_nothing(self):
        train = self.build_trainer("added_clipping-1.8")
        batches = sorted((self.case / "batches").iterdir())
        spoilt = {
            name: array * np.float32("nan") if array.dtype.kind == "f" else array
            for name, array in np.load(batches[-1]).items()
        }
        np.savez(self.case / "batches/99.npz", **spoilt)
        self.assertRegex(self.call(*train, status=1), rf"step {len(batches)}\b.* not finite")
        self.assertEqual(differences(self.case, self.scratch / "log", self.scratch / "saved"), [])

    @unittest.skipIf(gpu_count() < 2, "it needs two GPUs")
    def test_two_ranks_take_the_steps_of_one(self):
        for name in ["added_clipping-1.8", "sparse_optimizers-1.8"]:
            with self.subTest(name):
                self.call(*mpirun(2), *self.build_trainer(name))
                log, saved = self.scratch / "log", self.scratch / "saved"
                self.assertEqual(differences(self.case, log, saved), [])


if __name__ == "__main__":
    unittest.main()
