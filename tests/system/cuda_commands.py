"""What the CUDA tests share. Programs run on the stand-in, or under PDCC_ON_GPU=1 on a real GPU."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from commands import PDCC, ROOT, CommandTest

SUITE = ROOT / "tests/cuda"
ON_GPU = os.environ.get("PDCC_ON_GPU") == "1"
WRAPPER = SUITE / ("pdcc-on-gpu" if ON_GPU else "pdcc-on-host")
NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")

os.environ.update(PDCC_ITSELF=PDCC, OPENBLAS_NUM_THREADS="1")
if not ON_GPU:
    # A GPU faults on a misaligned address, which the host would let pass.
    os.environ.update(
        CFLAGS="-O0 -Wall -Wextra -Wpedantic -Werror",
        CUDAFLAGS="-O0 -Werror -fsanitize=alignment,bounds -fsanitize-trap=all",
    )


def toolkit() -> Path:
    if ON_GPU:
        return Path(str(NVCC)).resolve().parents[1]
    return Path(subprocess.check_output([SUITE / "make-toolkit"], text=True).strip())


class CudaTest(CommandTest):
    def build(self, model: Path | str, *flags: object, **variables: Any) -> Path:
        """`model` is a path, or IR text."""
        if isinstance(model, str):
            (self.scratch / "model.pdir").write_text(model)
            model = self.scratch / "model.pdir"
        self.call(WRAPPER, "build", model, *flags, "-o", "program", **variables)
        return self.scratch / "program"

    def compute(self, **inputs: Any) -> dict[str, Any]:
        """Runs the last program three times: plainly, then captured, then replayed."""
        np.savez(self.scratch / "in.npz", **inputs)
        self.call("./program", "--input", "in.npz", "--output", "out.npz", "--repeat", 3)
        return dict(np.load(self.scratch / "out.npz"))

    def build_caller(self, source: str, *libraries: str) -> Path:
        """Compiles a .cu file of the suite as a program."""
        root = toolkit()
        self.call(root / "bin/nvcc", "-std=c++17", "-I.", "-c", SUITE / source, "-o", "caller.o")
        runtime = [f"-L{root}/lib64", f"-Wl,-rpath,{root}/lib64", "-lcudart_static"]
        system = ["-ldl", "-lpthread", "-lrt"]
        self.call("c++", "caller.o", *libraries, *runtime, *system, "-o", "caller")
        return self.scratch / "caller"
