"""Real nvcc compiles and links what the CUDA target emits. No GPU is needed."""

import re
import subprocess
import unittest

from commands import DIGITS, ROOT, STRICT
from cuda_commands import NVCC, CudaTest

FLAGS = ["-Werror=all-warnings", "-Xptxas=-Werror,-warn-spills", "-Xcompiler=-Wall,-Wextra,-Werror"]
ARCHITECTURES = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (80, 90)]

PROJECT = """cmake_minimum_required(VERSION 3.18)
project(caller C)
add_subdirectory(net)
add_executable(caller caller.c)
target_link_libraries(caller net)
"""

CALLER = """#include "net.h"
#include <stdio.h>
int main(void) {
    net_model *model = NULL;
    net_error error;
    puts(net_model_open("net/net.weights", &model, &error) == NET_OK ? "opened" : error.message);
    net_model_close(model);
}
"""


@unittest.skipUnless(NVCC, "there is no nvcc")
class Nvcc(CudaTest):
    def test_hand_written_kernels_keep_to_their_registers(self):
        """They are compiled as one file, as nvcc takes a second to start on each."""
        sources = sorted((ROOT / "kernels/cuda").glob("*.cu"))
        (self.scratch / "all.cu").write_text("".join(f'#include "{path}"\n' for path in sources))
        command = [str(NVCC), *FLAGS, *ARCHITECTURES, "-Xptxas=-v", f"-I{ROOT}", "-c", "all.cu"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.scratch)
        self.assertEqual(done.returncode, 0, done.stderr)
        spills = re.findall(r"(\d+) bytes spill", done.stderr)
        self.assertGreater(len(spills), 4 * len(sources))
        self.assertEqual(set(spills), {"0"})

    def test_a_trainer_builds_and_says_when_it_has_no_gpu(self):
        case = self.fixture("added_clipping-1.8")
        flags = {"CUDAFLAGS": " ".join(FLAGS), "CFLAGS": " ".join(["-O0", *STRICT])}
        target = ["--target", "cuda", "--arch", "sm_80,sm_90"]
        self.pdcc("build", case / "model", "--train", *target, "-o", "train", CUDACXX=NVCC, **flags)
        train = ["./train", "--batches", case / "batches"]
        self.assertIn("no NVIDIA GPU", self.call(*train, status=1, CUDA_VISIBLE_DEVICES=""))

    def test_the_emitted_project_builds(self):
        self.pdcc("emit", DIGITS / "model", "--target=cuda", "--arch=80", "--name=net", "-o", "net")
        (self.scratch / "CMakeLists.txt").write_text(PROJECT)
        (self.scratch / "caller.c").write_text(CALLER)
        self.call("cmake", "-GNinja", "-Bbuild", CUDACXX=NVCC, CUDAFLAGS="", CFLAGS="")
        self.call("cmake", "--build", "build")
        self.assertIn("no NVIDIA GPU", self.call("build/caller", CUDA_VISIBLE_DEVICES=""))


if __name__ == "__main__":
    unittest.main()
