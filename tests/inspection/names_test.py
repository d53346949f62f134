"""No name in a model can alter emitted C, a path, a command, a drawing or the terminal."""

import json
import re
import struct
import unittest
import zipfile

from commands import PDCC, STRICT, CommandTest, contents
from written_program import HOSTILE_NAMES, Program, hostile_network, npy


class Names(CommandTest):
    def setUp(self):
        super().setUp()
        self.model = hostile_network().save(self.scratch / "model")

    def assert_printable(self, text: str) -> None:
        self.assertNotRegex(text, r"[\x00-\x09\x0b-\x1f\x7f]|(?m:^#error)")

    def test_each_output_keeps_its_name_and_its_value(self):
        with zipfile.ZipFile(self.scratch / "in.npz", "w") as given:
            for number, name in enumerate(HOSTILE_NAMES):
                given.writestr(f"{name}:.npy", npy([1, 2], [100 * number, 0.5]))
        self.pdcc("build", self.model, "-o", "program")
        self.call("./program", "--input", "in.npz", "--output", "out.npz")
        with zipfile.ZipFile(self.scratch / "out.npz") as result:
            self.assertEqual(result.namelist(), [f"{name}.npy" for name in HOSTILE_NAMES])
            values = [struct.unpack("<2f", result.read(name)[-8:]) for name in result.namelist()]
        self.assertEqual(values, [(101 * k, k + 0.5) for k in range(len(HOSTILE_NAMES))])
        self.assert_printable(self.call("./program", "--help"))
        profile = self.call("./program", "--input", "in.npz", "--profile")
        self.assert_printable(profile)
        (self.scratch / "profile.txt").write_text(profile)
        page = self.pdcc("ir", self.model, "--format", "html", "--profile", "profile.txt")
        self.assertIn("as profiled", page)
        made = {path.name for path in self.scratch.iterdir()}
        self.assertEqual(made, {"model", "program", "in.npz", "out.npz", "profile.txt"})

    def test_the_files_are_those_of_any_model_and_the_header_suits_cpp(self):
        plain = Program()
        x = plain.feed("x", [-1, 2])
        plain.fetch(plain.op("elementwise_add", "y", X=x, Y=plain.weight("w", [2], 1)))
        self.pdcc("emit", plain.save(self.scratch / "plain"), "-o", "ordinary")
        self.pdcc("emit", self.model, "-o", "sources")
        ordinary, sources = (contents(self.scratch / name) for name in ("ordinary", "sources"))
        self.assertEqual(set(sources), set(ordinary))
        self.assertEqual(sources["CMakeLists.txt"], ordinary["CMakeLists.txt"])
        self.call("g++", *STRICT, "-fsyntax-only", "-xc++", "sources/model.h")

    def test_other_targets(self):
        shapes = [f"--shape={name}:=1,2" for name in HOSTILE_NAMES]
        self.pdcc("emit", self.model, "--target", "baremetal", *shapes, "-o", "firmware")
        self.call("gcc", *STRICT, "-fsyntax-only", *(self.scratch / "firmware").glob("*.c"))
        self.pdcc("emit", self.model, "--target", "cuda", "-o", "cuda")
        for name, data in contents(self.scratch / "cuda").items():
            if not name.endswith(".weights"):
                code = re.sub(r'(?s)/\*.*?\*/|"(\\.|[^"\\\n])*"', "", data.decode())
                self.assertNotRegex(
                    code, r"absent\.h|[. ]injected|touch made|exit\(7|99999\)", name
                )

    def test_names_that_are_the_same_in_c_or_taken_there(self):
        names = ["\u7532", "\u4e59", "tensor", "tensor_2", "context", "weights", "inputs", "NULL"]
        names += ["model_run", "memory_0", "shape.0", "1", "v1", "x" * 300 + "a", "x" * 300 + "b"]
        program = Program()
        x = program.feed("x", [1])
        for number, name in enumerate(names):
            weight = program.weight(f"{name}.", [1], number)
            program.fetch(program.op("elementwise_add", name, X=x, Y=weight))
        (self.scratch / "x.npy").write_bytes(npy([1], [0.5]))
        model = program.save(self.scratch / "alike")
        self.pdcc("run", model, "--input", "x=x.npy", "--output", "out.npz")
        with zipfile.ZipFile(self.scratch / "out.npz") as result:
            values = [struct.unpack("<f", result.read(f"{name}.npy")[-4:]) for name in names]
        self.assertEqual(values, [(number + 0.5,) for number in range(len(names))])

    def test_a_trainer_saves_nothing_outside_its_directory(self):
        program = Program()
        weight = program.weight("../escaped", [1], 1)
        program.fetch(program.op("elementwise_mul", "y", [1], X=program.feed("x", [1]), Y=weight))
        model = program.save(self.scratch / "trained")
        self.pdcc("build", model, "--train", "--loss", "mse", "-o", "trainer")
        (self.scratch / "batches").mkdir()
        with zipfile.ZipFile(self.scratch / "batches/0.npz", "w") as batch:
            for name in ("x", "label"):
                batch.writestr(f"{name}.npy", npy([1], [1]))
        for flag in ("--save", "--checkpoint"):
            complaint = self.call("./trainer", "--batches", "batches", flag, "saved", status=1)
            self.assertIn("../escaped", complaint)
        self.assertEqual(list(self.scratch.rglob("escaped*")), [])

    def test_dumps(self):
        facts = json.loads(self.pdcc("inspect", self.model, "--json"))
        self.assertEqual([port["name"] for port in facts["outputs"]], HOSTILE_NAMES)
        self.assert_printable(self.pdcc("inspect", self.model))
        self.assert_printable(self.pdcc("ir", self.model, "--after", "saved"))
        text = self.pdcc("ir", self.model)
        self.assert_printable(text)
        (self.scratch / "dump.pdir").write_text(text)
        self.assertEqual(self.pdcc("ir", "dump.pdir"), text)

    def test_dot(self):
        text = self.pdcc("ir", self.model, "--format", "dot")
        self.assert_printable(text)
        shapes = {line.strip() for line in re.sub(r'"(\\.|[^"\\])*"', "S", text).splitlines()[2:]}
        self.assertEqual(shapes, {"S [label=S, fillcolor=S];", "S -> S;", "}"})

    def test_the_page(self):
        page = self.pdcc("ir", self.model, "--format", "html")
        model = page.split('type="application/json">')[1].split("</script>")[0]
        self.assertNotIn("<", model)
        self.assertLessEqual(set(HOSTILE_NAMES), set(json.loads(model)["strings"]))

    def test_the_type_of_an_op(self):
        program = Program()
        program.fetch(program.op("\x1b[2J\n#error", "y", X=program.feed("x", [1])))
        model = program.save(self.scratch / "odd")
        self.assert_printable(self.pdcc("inspect", model))
        self.assertNotIn("\x1b", self.call(PDCC, "ir", model, status=1))

    def test_a_weight_is_never_read_from_outside_its_directory(self):
        for number, name in enumerate(["../outside", "a/../../outside", f"{self.scratch}/outside"]):
            program = Program()
            program.fetch(program.op("relu", "y", X=program.weight(name, [1], 1)))
            model = program.save(self.scratch / f"model_{number}")
            (model / "a").mkdir()
            (model / "__params__").rename(self.scratch / "outside")
            self.refuses("no weights", "ir", model)


if __name__ == "__main__":
    unittest.main()
