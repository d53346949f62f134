#!/usr/bin/env python3
"""Runs `pdcc ir` on a .pdir file, and has LLVM's FileCheck match the result with its CHECK lines.

Lines of `// -----` divide the file into cases. A case is a module with comments:

    // RUN: --passes fold     the arguments of `pdcc ir`; they hold until another case gives its own
    // CHECK: ...             and FileCheck's other directives, for what is printed
    // ERROR: ...             instead: pdcc must end with status 1, and its message must match

What is printed must also parse, and print the same again."""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def find_filecheck() -> str:
    names = ["FileCheck", *(f"FileCheck-{version}" for version in range(30, 10, -1))]
    return next(filter(shutil.which, names), "FileCheck")


def find_problem(pdcc: Path, case: Path, arguments: list[str]) -> str | None:
    must_fail = "// ERROR" in case.read_text()
    done = subprocess.run([pdcc, "ir", case, *arguments], capture_output=True, text=True)
    if done.returncode != (1 if must_fail else 0):
        return f"pdcc ended with status {done.returncode}\n{done.stdout}{done.stderr}"
    matched = subprocess.run(
        [find_filecheck(), case, "--check-prefix", "ERROR" if must_fail else "CHECK"],
        input=done.stderr if must_fail else done.stdout,
        capture_output=True,
        text=True,
    )
    if matched.returncode != 0:
        return matched.stderr
    if must_fail or "all" in arguments:
        return None
    case.write_text(done.stdout)
    again = subprocess.run([pdcc, "ir", case], capture_output=True, text=True)
    if again.returncode != 0 or again.stdout != done.stdout:
        return f"this does not print back:\n{done.stdout}\n{again.stdout}{again.stderr}"
    return None


def count_failures(pdcc: Path, path: Path, scratch: Path) -> int:
    failures, line = 0, 0
    arguments: list[str] = []
    for text in re.split(r"(?m)^// -----$", path.read_text()):
        if run := re.search(r"(?m)^// RUN:(.*)$", text):
            arguments = shlex.split(run[1])
        case = scratch / path.name
        case.write_text("\n" * line + text)  # so that messages give the file's own line numbers
        if problem := find_problem(pdcc, case, arguments):
            print(f"{path}:{line + 1}: FAILED\n{problem}")
            failures += 1
        line += text.count("\n")
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--pdcc", type=Path, default=ROOT / "build/pdcc")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        failures = sum(count_failures(options.pdcc, path, Path(scratch)) for path in options.files)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
