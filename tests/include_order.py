"""Fails if a source file includes a header from a directory that it may not depend on."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# The compiler may read the headers of what ships, for its formats and its scalar arithmetic.
STAGE = {"ir", "support", "kernels/cpu"}
MAY_INCLUDE: dict[str, set[str]] = {
    "cli": STAGE
    | {"frontend", "passes", "codegen", "views", "runner"}
    | {"runtime/core", "runtime/driver", "runtime/train"},
    "views": STAGE | {"frontend", "codegen"},
    "frontend": STAGE,
    "passes": STAGE,
    "codegen": STAGE | {"runtime/core", "runtime/bare"},
    "ir": {"support", "kernels/cpu"},
    "runner": {"support", "runtime/core", "runtime/train"},
    "support": set(),
    "kernels/simd": set(),
    "kernels/cpu": {"kernels/simd", "runtime/core"},
    "kernels/bare": {"kernels/cpu", "kernels/simd", "runtime/bare"},
    "kernels/cuda": {"kernels/cpu", "runtime/core", "runtime/cuda"},
    "runtime/core": set(),
    "runtime/bare": set(),
    "runtime/hosted": {"runtime/core"},
    "runtime/driver": {"runtime/core"},
    "runtime/train": {"runtime/core", "runtime/driver"},
    "runtime/cuda": {"runtime/core", "runtime/train"},
}


def layer(path: str) -> str:
    parts = path.split("/")
    return "/".join(parts[:2]) if parts[0] in ("kernels", "runtime") else parts[0]


def violations() -> list[str]:
    found = []
    for top in sorted({name.split("/")[0] for name in MAY_INCLUDE}):
        for path in sorted((ROOT / top).rglob("*")):
            if path.suffix not in (".c", ".h", ".cu", ".cuh"):
                continue
            name = path.relative_to(ROOT).as_posix()
            allowed = MAY_INCLUDE.get(layer(name), set()) | {layer(name)}
            for header in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE):
                if layer(header) not in allowed:
                    found.append(f"{name}: {layer(name)} may not include {header}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)
