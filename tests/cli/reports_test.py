"""Faults that people have met in deploying Paddle models. Each test links to the report."""

import json
import os
import platform
import re
import shutil
import unittest
from typing import Any

from commands import DIGITS, PLAIN, ROOT, CommandTest, checked_against
from tensors import FLOAT32, Tensor, dense, ragged, read_npz, rows, write_npz
from written_program import Longs, Program

ON_X86 = platform.machine() == "x86_64"


class Reports(CommandTest):
    def outputs(self, model, inputs, *flags):
        write_npz(self.scratch / "in.npz", inputs)
        self.pdcc("run", model, *flags, "--input", "in.npz", "--output", "out.npz")
        return read_npz(self.scratch / "out.npz")

    def complaint(self, model, inputs, *flags):
        write_npz(self.scratch / "in.npz", inputs)
        return self.pdcc("run", model, *flags, "--input", "in.npz", status=1)


class Formats(Reports):
    def one_op(self, name, kind, attributes):
        program = Program()
        program.fetch(program.op(kind, "y", X=program.feed("x", [1, 1, 4, 6]), **attributes))
        return program.save(self.scratch / name)

    def test_integers_of_either_width(self):
        """github.com/PaddlePaddle/Paddle/issues/17559"""
        window = {"ksize": [2, 3], "strides": [2, 1], "paddings": [1, 0]}
        narrow = self.pdcc("ir", self.one_op("narrow", "pool2d", window))
        window = {name: Longs(items) for name, items in window.items()}
        self.assertEqual(self.pdcc("ir", self.one_op("wide", "pool2d", window)), narrow)
        for message, kind, attributes in [
            ("strides holds 4294967298", "pool2d", {**window, "strides": Longs([2**32 + 2, 1])}),
            ("no axis 4294967299", "transpose", {"axis": Longs([0, 1, 2**32 + 3, 2])}),
            ("must fit in 32 bits", "roll", {"shifts": Longs([2**32 + 1]), "axis": [3]}),
        ]:
            self.refuses(message, "ir", self.one_op(kind, kind, attributes))

    def test_pir_attributes_of_either_width(self):
        """github.com/PaddlePaddle/PaddleOCR/issues/16327, and Paddle/issues/77757"""
        for name in "windows-3.2", "priors-3.2":
            program = self.fixture(name) / "model/model.json"
            saved, expected = program.read_text(), self.pdcc("ir", program)
            for narrow, wide in ('"0.a_i32"', '"0.a_i64"'), ('"0.a_f32"', '"0.a_f64"'):
                # Only the items of arrays have changed between releases.
                for old, new in (narrow, wide), (wide, narrow):
                    program.write_text(re.sub(r'(?<=[\[,]\{"#":)' + old, new, saved))
                    self.assertEqual(self.pdcc("ir", program), expected, (name, new))

    def test_a_folder_named_in_chinese(self):
        """github.com/PaddlePaddle/PaddleOCR/issues/5580"""
        home = self.scratch / "模型 目录"
        shutil.copytree(DIGITS, home)
        self.pdcc("build", home / "model", "-o", home / "识别", TMPDIR=home)
        self.pdcc("pack", home / "model", "-o", home / "权重")
        printed = self.call(
            home / "识别", "--weights", home / "权重", "--input", home / "pictures.npz"
        )
        self.assertIn("values: 4 3 1 0 5 3 9 5", printed)


class Results(Reports):
    def test_the_outputs_are_the_fetches_in_order(self):
        """github.com/PaddlePaddle/Paddle/issues/28337"""
        program = Program()
        x, weight = program.feed("x", [-1, 2]), program.weight("weight", [2], 3)
        bent, twin = program.op("relu", "bent", X=x), program.op("relu", "twin", X=x)
        copy = program.op("scale", "copy", X=bent, scale=1.0)
        total = program.op("elementwise_add", "total", X=copy, Y=weight)
        view = program.op("reshape", "view", X=total, shape=[-1])
        expected = [(total, [4, 3]), (bent, [1, 0]), (weight, [3, 3]), (x, [1, -2])]
        expected += [(twin, [1, 0]), (view, [4, 3]), (copy, [1, 0])]
        for name, _ in expected:
            program.fetch(name)
        model = program.save(self.scratch / "model")
        for level in "-O0", "-O1", "-O2":
            found = self.outputs(model, {"x": dense(FLOAT32, [[1, -2]])}, level)
            self.assertEqual([(name, list(found[name].values)) for name in found], expected)

    def test_equal_rows_give_equal_bits(self):
        """github.com/PaddlePaddle/Paddle/issues/24811"""
        fixture = self.fixture("classifier-2.6")
        _, (_, *shape), _ = image = read_npz(fixture / "0.in.npz")["image"]
        for level in "-O0", "-O2":
            found = []
            for count in 1, 13:
                batch = Tensor(FLOAT32, (count, *shape), rows(image)[0] * count)
                (result,) = self.outputs(fixture / "model", {"image": batch}, level).values()
                found += rows(result)
            self.assertEqual(found, found[:1] * 14)

    def test_empty_sentences_keep_their_places(self):
        """github.com/baidu/lac/issues/210"""

        def tag(sentences):
            found = self.outputs(ROOT / "tests/samples/lac/model", ragged("words", sentences))
            return [list(tensor.values) for tensor in found.values()]

        tags, _ = tag([[5], [7], [9]])
        self.assertEqual(tag([[], [5], [7], [], [9]]), [tags, [0, 0, 1, 2, 2, 3]])
        self.assertEqual(tag([[], []]), [[], [0, 0, 0]])

    def test_a_bad_id_is_located(self):
        """github.com/PaddlePaddle/Paddle/issues/26974"""
        model = self.fixture("bag_of_words-1.8") / "model"
        for bad in 18000, -5:
            self.assertRegex(
                self.complaint(model, ragged("words", [[1], [2, bad]])),
                f"is {bad}, .* at least 0 and below 10; it is at position 2 of input 'words'",
            )

    def test_a_range_of_any_length_up_to_a_bound_needs_no_heap(self):
        """github.com/kraiskil/onnx2c/issues/37"""
        program = Program()
        start = program.op("fill_constant", "start", shape=[1], value=0.0, dtype=5)
        step = program.op("fill_constant", "step", shape=[1], value=1.0, dtype=5)
        program.fetch(
            program.op("range", "y", Start=start, End=program.feed("end", [1]), Step=step)
        )
        model = program.save(self.scratch / "model")
        self.refuses("give --max-size", "emit", model, "--target", "baremetal", "-o", "sources")
        flags = ["--target", "baremetal", "--max-size", 100]
        for end in 0, 7, 100:
            found = self.outputs(model, {"end": dense(FLOAT32, [end])}, *flags)
            self.assertEqual(list(found["y"].values), list(range(end)))
        complaint = self.complaint(model, {"end": dense(FLOAT32, [101])}, *flags)
        self.assertIn("a size of 101, past the --max-size of 100", complaint)

    def test_three_missing_ops_are_listed_at_once_and_can_be_supplied(self):
        """github.com/PaddlePaddle/Paddle2ONNX/issues/471"""
        program, flags = Program(), []
        x = program.feed("x", [-1])
        for kind, formula in ("twice", "2 * x[i]"), ("next", "x[i] + 1"), ("flipped", "-x[i]"):
            x = program.op(kind, f"{kind}_out", X=x)
            (self.scratch / f"{kind}.c").write_text(USER_OP.replace("FORMULA", formula))
            flags += ["--op", f"{kind}={kind}.c"]
        program.fetch(x)
        model = program.save(self.scratch / "model")
        self.refuses("(?=.*twice)(?=.*next)(?=.*flipped)", "build", model, "-o", "program")
        found = self.outputs(model, {"x": dense(FLOAT32, [1, 5])}, *flags)
        self.assertEqual(list(found[x].values), [-3, -11])


USER_OP = """#pragma pdcc input X: f32[n]
#pragma pdcc output Out: f32[n]
static pdrt_status op_run(pdrt_context *context, const op_shape *shape, const float *x, float *y) {
    (void)context;
    for (int64_t i = 0; i < shape->n; i++) {
        y[i] = FORMULA;
    }
    return PDRT_OK;
}
"""


class Serving(Reports):
    def serve(self, model, shape, requests):
        """Returns the number of allocations after the largest request."""
        flags = [model, "--shape", shape]
        self.pdcc("build", *flags, "--shared", "-o", "libserved.so")
        self.pdcc("pack", *flags, "-o", "weights")
        caller = [ROOT / "tests/cli/varied_caller.c", "-I.", "./libserved.so", "-lpthread"]
        compiler = [os.environ.get("CC", "cc"), *os.environ.get("CFLAGS", "").split()]
        self.call(*compiler, *caller, "-Wl,-rpath,$ORIGIN", "-o", "server")
        return int(self.call("./server", "weights", requests))

    def test_images_of_every_size(self):
        """github.com/PaddlePaddle/Paddle/issues/25506 and 42607"""
        model = self.fixture("classifier-3.2") / "model"
        self.assertEqual(self.serve(model, "image=0..2,3,4..12,4..12", 1000), 0)

    def test_sentences_of_every_length(self):
        """github.com/baidu/lac/issues/94"""
        model = ROOT / "tests/samples/lac/model"
        self.assertEqual(self.serve(model, "words=0..30,1", 200), 0)
        complaint = self.complaint(model, ragged("words", [[1] * 31]), "--shape=words=0..30,1")
        self.assertIn("[31,1], expected [0..30,1]", complaint)

    def test_frames_with_and_without_objects(self):
        """github.com/PaddlePaddle/PaddleDetection/issues/4106"""
        program = Program()
        x = program.feed("x", [1, -1, 5])
        boxes = program.op("slice", "boxes", Input=x, axes=[2], starts=[0], ends=[4])
        scores = program.op("slice", "column", Input=x, axes=[2], starts=[4], ends=[5])
        scores = program.op("transpose", "scores", X=scores, axis=[0, 2, 1])
        rule: dict[str, Any] = {
            "score_threshold": 0.7,
            "background_label": -1,
            "nms_top_k": -1,
            "keep_top_k": -1,
        }
        program.fetch(program.op("multiclass_nms", "found", BBoxes=boxes, Scores=scores, **rule))
        self.serve(program.save(self.scratch / "model"), "x=1,1..9,5", 100)

    def test_the_time_of_each_layer(self):
        """github.com/PaddlePaddle/Paddle/issues/41336"""
        fixture = self.fixture("classifier-3.2")
        program = fixture / "model/model.json"
        scope = '{"AT":{"#":"0.a_str","D":"/Net/%s/"},"N":"struct_name"},'
        text = program.read_text()
        for kind, layer in ("pool2d", "Neck/Pool"), ("softmax", "Head"):
            text = text.replace(f'"1.{kind}","A":[', f'"1.{kind}","A":[' + scope % layer)
        program.write_text(text)

        def layers(model, inputs):
            printed = self.pdcc("run", model, "-O0", "--input", inputs, "--profile")
            (self.scratch / "profile").write_text(printed)
            root = json.loads(self.pdcc("inspect", model, "--profile", "profile", "--json"))
            total = float(printed.splitlines()[-1].split()[0])
            self.assertAlmostEqual(root["milliseconds"], total, delta=printed.count("\n") * 1e-4)
            return outline(root)

        def outline(layer):
            return {part["name"]: outline(part) for part in layer["parts"]}

        found = layers(program, fixture / "0.in.npz")
        self.assertEqual(found["Net"], {"Neck": {"Pool": {}}, "Head": {}})
        found = layers(DIGITS / "model", DIGITS / "pictures.npz")
        self.assertEqual(found["batch_norm"], {"batch_norm_0": {}, "batch_norm_1": {}})
        table = self.pdcc("inspect", DIGITS / "model", "--profile", "profile")
        self.assertRegex(table, r"layer\n +[\d.]+ 100.0%  total\n")
        self.refuses("profile of another model", "inspect", program, "--profile", "profile")


class Building(Reports):
    @unittest.skipUnless(ON_X86, "it needs another architecture than this one")
    def test_naming_a_cross_compiler_is_enough(self):
        """github.com/PaddlePaddle/Paddle/issues/71967, and Paddle-Lite/issues/10666"""
        runner = "qemu-aarch64 -L /usr/aarch64-linux-gnu"
        checked = checked_against(self.fixture("classifier-3.2"))
        self.pdcc(
            "verify",
            *checked,
            CC="aarch64-linux-gnu-gcc",
            CFLAGS="-O0 -Wall -Werror",
            LDFLAGS="",
            PDCC_RUNNER=runner,
        )

    @unittest.skipUnless(ON_X86, "it emulates other x86 CPUs")
    def test_a_native_program_never_meets_an_illegal_instruction(self):
        """github.com/PaddlePaddle/PaddleDetection/issues/9488"""
        self.pdcc("build", DIGITS / "model", "-o", "digits", **PLAIN)
        for cpu in "qemu64", "SandyBridge", "Haswell,-bmi1,-bmi2,-movbe,-abm":
            command = f"qemu-x86_64 -cpu {cpu} digits --input '{DIGITS}/pictures.npz' 2>&1 || true"
            self.assertRegex(self.call("sh", "-c", command), "4 3 1 0 5 3 9 5|this CPU lacks")

    def test_a_header_from_elsewhere_stops_the_build(self):
        """github.com/PaddlePaddle/Paddle-Lite/issues/10606"""
        self.pdcc("emit", DIGITS / "model", "-o", "one", "--fetch", "fc_0.tmp_2")
        self.pdcc(
            "emit", DIGITS / "model", "-o", "two", "--fetch", "fc_0.tmp_2", "--fetch", "image"
        )
        shutil.copy(self.scratch / "two/model.h", self.scratch / "one")
        api = self.scratch / "two/model_api.h"
        api.write_text(api.read_text().replace("API_VERSION ", "API_VERSION 1 + "))
        for folder, message in ("one", "another model"), ("two", "another version of pdcc"):
            self.assertIn(message, self.call("cc", "-fsyntax-only", f"{folder}/model.c", status=1))


if __name__ == "__main__":
    unittest.main()
