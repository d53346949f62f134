#!/usr/bin/env python3
"""Fuzzes pdcc's readers and its compiled models, one target after another."""

import argparse
import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from seeds import Seeds

KEPT = Path(__file__).resolve().parent / "findings"
# Each target, and how many changed inputs a quick run tries.
TARGETS = {
    "program_desc": 300,
    "pir": 300,
    "ir_text": 500,
    "tensors": 300,
    "pickle": 300,
    "npy": 2000,
    "npz": 1000,
    "config": 300,
    "slots": 500,
    "blob": 300,
    "checkpoint": 2000,
    "run": 500,
}
LIBRARY_FLAGS = "-O1 -g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
# A request for more memory fails, as it would under a limit, and must then be handled.
SANITIZER_OPTIONS = "allocator_may_return_null=1:max_allocation_size_mb=64:malloc_context_size=0"
SEARCH_OPTIONS = f"{SANITIZER_OPTIONS}:symbolize=0:quarantine_size_mb=16"  # for speed
SEARCH_FLAGS = ["-entropic=0", "-reload=0", "-print_funcs=0", "-print_final_stats=1"]
MOST_FINDINGS = 20  # in one search of a target


class Campaign:
    def __init__(self, fuzzer: Path, work: Path, target: str, scratch: str) -> None:
        self.target, self.folder = target, work / target
        self.corpus, self.findings = self.folder / "corpus", self.folder / "findings"
        self.command = [str(fuzzer), f"--target={target}", f"--models={work}/models"]
        self.command += [f"--scratch={scratch}", f"-artifact_prefix={self.findings}/"]
        self.environment = {**os.environ, "ASAN_OPTIONS": SANITIZER_OPTIONS, "TMPDIR": scratch}
        self.corpus.mkdir(parents=True, exist_ok=True)
        self.findings.mkdir(exist_ok=True)

    def sow(self, seeds: Seeds) -> None:
        kept = [path.read_bytes() for path in KEPT.glob(f"{self.target}/*")]
        for seed in [*getattr(seeds, self.target)(), *kept]:
            (self.corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)

    def call(self, *words: object) -> tuple[int, str]:
        done = subprocess.run(
            [*self.command, *map(str, words)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self.environment,
        )
        return done.returncode, done.stdout.decode(errors="replace")

    def sample(self) -> bool:
        """Checks that the seeds reach past the refusals, then tries the same changes each time."""
        seeds = sorted(self.corpus.iterdir())
        status, log = self.call("--verbose", *seeds)
        if status == 0 and "accepted\n" not in log:
            status, log = 1, f"{log}\nevery seed was refused"
        if status == 0:
            runs = len(seeds) + TARGETS[self.target]
            status, log = self.call("-seed=1", "-keep_seed=1", f"-runs={runs}", self.corpus)
        print(f"{self.target}: {log[-6000:] if status else 'ok'}", flush=True)
        return status == 0

    def search_once(self, seconds: float) -> tuple[float, int]:
        """Fuzzes until a finding, or for that much CPU time. Returns the time and the inputs."""
        command = [*self.command, *SEARCH_FLAGS, str(self.corpus)]
        environment = {**self.environment, "ASAN_OPTIONS": SEARCH_OPTIONS}
        log, spent = self.folder / "log", 0.0
        with log.open("w") as output:
            with subprocess.Popen(command, stdout=output, stderr=output, env=environment) as fuzzer:
                while fuzzer.poll() is None:
                    if (spent := cpu_seconds(fuzzer.pid)) >= seconds:
                        fuzzer.send_signal(signal.SIGINT)
                    time.sleep(0.5)
        runs = re.search(rb"number_of_executed_units: (\d+)", log.read_bytes())
        if not runs:
            sys.exit(f"{self.target}: the fuzzer did not work; see {log}")
        return spent, int(runs[1])

    def search(self, seconds: float) -> None:
        """Goes on past each finding, and adds to the tally of all searches."""
        path = self.folder / "tally.json"
        tally = json.loads(path.read_text()) if path.exists() else {"seconds": 0, "runs": 0}
        for _ in range(MOST_FINDINGS):
            for finding in self.findings.iterdir():  # both are named by their digests
                (self.corpus / finding.name.rpartition("-")[2]).unlink(missing_ok=True)
            spent, runs = self.search_once(seconds)
            tally = {"seconds": tally["seconds"] + spent, "runs": tally["runs"] + runs}
            path.write_text(json.dumps(tally))
            if (seconds := seconds - spent) <= 0:
                break
        print(f"{self.target}: {tally['runs']} inputs in {tally['seconds']:.0f} CPU-seconds so far")

    def report(self) -> bool:
        """Prints a command that repeats each kind of finding."""
        kinds: dict[str, Path] = {}
        for path in sorted(self.findings.iterdir(), key=lambda path: path.stat().st_size):
            status, log = self.call(path)
            if status == 0:
                path.unlink()  # fixed since
            else:
                kinds.setdefault(summary(log), path)
        for kind, path in kinds.items():
            print(f"  {kind}\n    {' '.join(self.command[:3])} {path}")
        return not kinds


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def summary(log: str) -> str:
    cause = re.search(r"(?m)^.*(Assertion .* failed|broken promise).*|(?<=^SUMMARY: ).*", log)
    return cause[0] if cause else "no report"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help=f"default: all of {', '.join(TARGETS)}")
    add("--fuzzer", type=Path, required=True, help="the program that CMake builds")
    add("--seconds", type=int, default=600, help="of CPU time; 0 only retries the findings")
    add("--work", type=Path, metavar="DIR", help="for the corpora; default: beside the fuzzer")
    add("--seeds", type=Path, nargs="+", default=[], metavar="ZIP", help="more saved programs")
    add("--quick", action="store_true", help="a short run that is the same each time")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    if not options.quick:
        os.environ.update(CC="clang", CFLAGS=LIBRARY_FLAGS)

    results = []
    with tempfile.TemporaryDirectory() as scratch:
        kept = (options.work or options.fuzzer.parent / "fuzzing").resolve()
        work = Path(scratch) if options.quick else kept
        seeds = Seeds(work / "models", options.quick, options.seeds)
        for target in options.targets or TARGETS:
            campaign = Campaign(options.fuzzer, work, target, scratch)
            if options.quick or options.seconds > 0:
                campaign.sow(seeds)
            if not options.quick and options.seconds > 0:
                campaign.search(options.seconds)
            results.append(campaign.sample() if options.quick else campaign.report())
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
