"""Past each limit of docs/limits.md, pdcc says so, within 1 GB of address space and little time."""

import json
import os
import struct
import unittest
import zipfile
from pathlib import Path

from commands import DIGITS, PDCC, CommandTest
from written_program import Program, field, npy, residual_network

# A refusal takes under a second of CPU time, which other work on the machine does not lengthen.
CAPPED = ["sh", "-c", 'ulimit -v 976562 && ulimit -t 20 && exec "$@"', "sh"]


def pir(ops: str) -> str:
    block = f'{{"#":"block_0","args":[],"ops":[{ops}]}}'
    return f'{{"base_code":{{"magic":"pir"}},"program":{{"regions":[{{"blocks":[{block}]}}]}}}}'


class Limits(CommandTest):
    def refuses_capped(self, message: str, *words: object) -> None:
        self.assertRegex(self.call(*CAPPED, PDCC, *words, status=1), message)

    def refuses_program(self, message: str, data: bytes | str) -> None:
        (self.scratch / "program").write_bytes(data.encode() if isinstance(data, str) else data)
        for command in ("inspect", "ir"):
            self.refuses_capped(message, command, "program")

    def saved(self, program: Program) -> Path:
        return program.save(self.scratch / f"model_{len(list(self.scratch.iterdir()))}")

    def test_the_size_of_a_program(self):
        path = self.saved(residual_network(5)) / "__model__"
        os.truncate(path, 512 * 2**20 + 1)
        self.refuses_capped("too large.*the limit is 512 MiB", "inspect", path)

    def test_the_number_of_ops(self):
        program = Program()
        program.append("relu", "y", X="x", **{f"a{k}": k for k in range(12)})
        block = field(1, 0) + field(2, -1) + field(4, program.ops[0]) * 500001
        self.refuses_program("500001 ops, and the limit is 500000", field(1, block))
        op = '{"#":"1.relu","A":[],"I":[{"%":1}],"O":[{"%":2,"TT":{"#":"0.t_dtensor","D":[]}}]}'
        self.refuses_program("500001 ops, and the limit is 500000", pir(",".join([op] * 500001)))

    def test_memory_that_runs_out_below_the_limits(self):
        self.refuses_program("out of memory", pir(",".join(["{}"] * 6000000)))

    def test_nesting(self):
        blocks = [field(1, field(1, index) + field(2, index - 1)) for index in range(66)]
        self.refuses_program("inside more than 64 others, which is the limit", b"".join(blocks))
        ops: list[object] = []
        for _ in range(66):
            ops = [{"#": "1.while", "regions": [{"blocks": [{"ops": ops}]}]}]
        self.refuses_program("more than 64 deep, which is the limit", pir(json.dumps(ops[0])))
        self.refuses_program("maximum parsing depth", pir("[" * 1000000))

    def test_rank(self):
        for rank, message in [(11, "rank 11, and the limit is 10"), (100000, "limit for each")]:
            program = Program()
            program.fetch(program.op("relu", "y", X=program.feed("x", [1] * rank)))
            self.refuses_capped(message, "ir", self.saved(program))
        program = Program()
        program.fetch(program.op("relu", "y", X=program.weight("w", [1] * 11, 1)))
        self.refuses_capped("more than 10 axes", "ir", self.saved(program))
        program = Program()
        program.fetch(program.op("reshape2", "y", X=program.feed("x", [1]), shape=[1] * 11))
        self.refuses_capped("reshape2.*more than 10 axes", "ir", self.saved(program))

    def test_extents(self):
        program = Program()
        program.fetch(program.op("relu", "y", X=program.feed("x", [2**31])))
        self.refuses_capped("the limit is 2147483647", "ir", self.saved(program))

    def test_decompressed_size(self):
        """Only the archive's list claims the size, as nothing else may be read."""
        with zipfile.ZipFile(self.scratch / "in.npz", "w", zipfile.ZIP_DEFLATED) as archive:
            for name in ("image", "other"):
                archive.writestr(f"{name}.npy", npy([1], [0]))
                archive.getinfo(f"{name}.npy").file_size = 2**31 + 1
        words = ["verify", DIGITS / "model", "--input", "in.npz", "--expect", "in.npz"]
        self.refuses_capped("in.npz: it decompresses to more than the limit of 4 GiB", *words)

    def test_constants_that_would_grow_without_end(self):
        program = Program()
        y = program.weight("w", [1], 1)
        for step in range(30):
            y = program.op("concat", f"doubled_{step}", X=(y, y), axis=0)
        program.fetch(y)
        self.call(*CAPPED, PDCC, "emit", self.saved(program), "-o", "sources")

    def test_what_is_not_folded_is_computed_at_run_time(self):
        program = Program()
        y = program.weight("w", [1], 0)
        for step in range(20):
            y = program.op("concat", f"doubled_{step}", X=(y, y), axis=0)
        for step in range(300):
            y = program.op("scale", f"raised_{step}", X=y, scale=1.0, bias=1.0)
        program.fetch(program.op("slice", "end", Input=y, axes=[0], starts=[-1], ends=[2**20]))
        program.fetch(program.op("reduce_max", "most", X=y, dim=[0]))
        self.call(*CAPPED, PDCC, "emit", model := self.saved(program), "-o", "sources")
        self.pdcc("run", model, "--output", "out.npz")
        with zipfile.ZipFile(self.scratch / "out.npz") as result:
            values = [struct.unpack("<f", result.read(name)[-4:]) for name in result.namelist()]
        self.assertEqual(values, [(300,), (300,)])

    def test_twenty_thousand_ops_fit(self):
        self.call(*CAPPED, PDCC, "emit", self.saved(residual_network(20000)), "-o", "sources")


if __name__ == "__main__":
    unittest.main()
