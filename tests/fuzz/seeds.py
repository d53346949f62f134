"""Each target's first inputs, from the files of the other tests, and the models that they name."""

import ast
import gzip
import itertools
import json
import os
import re
import subprocess
import zipfile
from array import array
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

TESTS = Path(__file__).resolve().parents[1]
PDCC = os.environ.get("PDCC", str(TESTS.parent / "build/pdcc"))
QUICK_MODELS = ("bag_of_words-1.8", "sequence_rows-1.8")
DATASET_OPTIONS = b"  <<: [&a {shuffle: true, padding: -1}, *a]\n  drop_last: no\n"
# For the slots of runner.c.
ROWS = b"""\xef\xbb\xbfclick:1 dense:0.00497512437811 dense:-3e-7 1:825 1:9223372036854775807
real:16777217.0000000001\tother:x real:.5 real:3.4028235E+38\r

a_name_of_over_sixteen_bytes:-000000000000000000012 click:+0
real:1.00000005960464477539 real:7. 1:12345678"""


def members(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def split_npy(contents: bytes) -> tuple[tuple[int, ...], bytes]:
    start = contents.index(b"\n", 10) + 1
    return ast.literal_eval(contents[10:start].decode())["shape"], contents[start:]


def encode_run(names: list[str], path: Path) -> bytes:
    """An .npz in the form that run.c describes."""
    arrays = {name.removesuffix(".npy"): split_npy(data) for name, data in members(path).items()}
    encoded = bytearray(4)
    for name in names:
        shape, data = arrays[name]
        levels = [array("q", arrays[key][1]) for key in arrays if key.startswith(f"{name}.lod")]
        encoded += bytes([*(min(extent, 249) for extent in shape), len(levels) + 128])
        for offsets in levels:
            lengths = [(end - start) % 256 for start, end in itertools.pairwise(offsets)][:255]
            encoded += bytes([len(lengths), *lengths])
        encoded += len(data[:256]).to_bytes(2, "little") + data[:256]
    return bytes(encoded)


class Seeds:
    """Has a method for each target. A quick set has only small programs and two compiled models."""

    def __init__(self, models: Path, is_quick: bool, archives: list[Path]) -> None:
        self.models, self.is_quick = models, is_quick
        self.largest = 3600 if is_quick else 16000
        self.fixtures = sorted(TESTS.glob("fixtures/recorded/*.zip"))
        self.archives = self.fixtures + archives

    def programs(self, pattern: str) -> Iterator[bytes]:
        for path in self.archives:
            with zipfile.ZipFile(path) as archive:
                for member in archive.infolist():
                    if re.search(pattern, member.filename) and member.file_size <= self.largest:
                        yield archive.read(member)

    def program_desc(self) -> Iterator[bytes]:
        return self.programs(r"(__model__|\.pdmodel)$")

    def pir(self) -> Iterator[bytes]:
        return self.programs(r"model/[^/]*\.json$")

    def ir_text(self) -> Iterator[bytes]:
        for path in sorted(TESTS.glob("*/*.pdir")):
            for case in re.split(r"(?m)^// -----$", path.read_text()):
                yield re.sub(r"(?m)^//.*\n", "", case).strip().encode() + b"\n"

    def name_model(self, name: str, program: bytes) -> bytes:
        """Returns the line that starts its inputs."""
        (self.models / name).mkdir(parents=True, exist_ok=True)
        (self.models / name / "__model__").write_bytes(program)
        return f"{name}\n".encode()

    def tensors(self) -> Iterator[bytes]:
        for path in self.fixtures:
            files = members(path)
            program = files.get("model/model.pdmodel", b"")
            weights = files.get("model/model.pdiparams", b"")
            if program and 0 < len(weights) <= 4000 and len(program) <= 8000:
                yield self.name_model(path.stem, program) + weights

    def pickle(self) -> Iterator[bytes]:
        files = members(TESTS / "cli/data/checkpoints.zip")
        line = self.name_model("checkpointed", files["net.pdmodel"])
        (self.models / "checkpointed/state.pdopt").write_bytes(files["net.pdopt"])
        return (line + data for name, data in files.items() if name.endswith(("params", "opt")))

    def checkpoint(self) -> Iterator[bytes]:
        yield b"pdcc checkpoint 1\nseed 0\nstep 12\nfiles 2\n27394 1 w\n914 1 b\nextra 6 line 4\n"
        files = members(TESTS / "fixtures/recorded/staged_state-1.8.zip")
        yield from (data for name, data in files.items() if name.startswith("final/"))

    def npy(self) -> Iterator[bytes]:
        for path in sorted(TESTS.glob("runtime/fixtures/*.npz")):
            yield from members(path).values()

    def npz(self) -> Iterator[bytes]:
        yield from (path.read_bytes() for path in sorted(TESTS.glob("runtime/fixtures/*.npz")))
        for path in self.fixtures[:10]:
            yield from (data for name, data in members(path).items() if name.endswith(".in.npz"))

    def config(self) -> Iterator[bytes]:
        config = (TESTS / "runner/project/config.yaml").read_bytes()
        yield config
        yield config.replace(b"  type: DataLoader\n", DATASET_OPTIONS).replace(
            b"  thread_num: 1\n", b"  metrics: {AUC: auc_0.tmp_0}\n  shuffle_filelist: true\n"
        )

    def slots(self) -> Iterator[bytes]:
        for shuffle in (b"\0", b"\x60"):
            yield from (shuffle + rows for rows in (ROWS, gzip.compress(ROWS, mtime=0)))

    def compiled(self) -> list[Path]:
        """Builds one release of each fixture that only predicts, and returns their directories."""
        chosen: dict[str, Path] = {}
        for path in self.fixtures:
            facts = json.loads(members(path)["fixture.json"])
            family = path.stem.rpartition("-")[0]
            is_plain = "log" not in facts and not (facts["flags"] or facts["refusal"])
            is_wanted = path.stem in QUICK_MODELS or not self.is_quick
            if is_plain and is_wanted and "0.in.npz" in members(path):
                chosen.setdefault(family, path)
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(self.compile, chosen.values()))

    def compile(self, fixture: Path) -> Path:
        directory = self.models / f"{fixture.stem}.built"
        with zipfile.ZipFile(fixture) as archive:
            archive.extractall(directory)
        library = directory / "model.so"
        if not library.exists() or library.stat().st_mtime < Path(PDCC).stat().st_mtime:
            subprocess.run(
                [PDCC, "build", directory / "model", "--shared", "-o", library], check=True
            )
        return directory

    def run(self) -> Iterator[bytes]:
        for directory in self.compiled():
            facts: Any = json.loads(
                subprocess.check_output([PDCC, "inspect", directory / "model", "--json"])
            )
            names = [port["name"] for port in facts["inputs"]]
            for path in sorted(directory.glob("*.in.npz")):
                yield f"{directory.name}\n\0".encode() + encode_run(names, path)

    def blob(self) -> Iterator[bytes]:
        for fixture in self.fixtures:
            if fixture.stem in QUICK_MODELS:
                directory = self.compile(fixture)
                weights = directory / "model.weights"
                subprocess.run([PDCC, "pack", directory / "model", "-o", weights], check=True)
                yield f"{directory.name}\n".encode() + weights.read_bytes()
