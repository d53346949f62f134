"""--int8 as a user meets it. tests/kernels holds each kernel to its definition."""

import re
import unittest

from commands import DIGITS, PDCC, CommandTest
from odd_layers import write_odd_layers
from tensors import FLOAT32, INT64, Tensor, read_npz, write_npz

PICTURES = DIGITS / "pictures.npz"
CALIBRATED = [DIGITS / "model", "--int8", "--calibrate", PICTURES]
ROW = re.compile(r"^(\S+) +(\w+) +(.+?) +([\d.]+)% +[\d.]+ dB$", re.MULTILINE)

FOUND_ROWS = """pdcc-ir 1
symbol n in [0, 2]
input "x" %x : f32[2,2]
input "size" %size : f32[]
input "count" %count : i64[]
%w = constant [1, 2, 3, 4] weight=1 : f32[2,2]
%y = matmul %x, %w : f32[2,2]
bind %count index=0 defines n
%found = loop : f32[n,2]
  for [n,2] self[i0, i1] = %y[i0, i1] * %size[]
output "y" %y
output "found" %found
"""


class Int8(CommandTest):
    def messages(self, *words):
        """What `pdcc ir` says beside its dump."""
        return self.call("sh", "-c", '"$@" 2>&1 >/dev/null', "sh", PDCC, "ir", *words)

    def report(self, *words):
        """The layer, the range and the error in percent, by tensor."""
        printed = self.messages(*words)
        return {row[0]: (row[1], row[2], float(row[3])) for row in ROW.findall(printed)}

    def test_a_calibrated_model_reads_the_digits(self):
        arrays = ["--input", PICTURES, "--expect", DIGITS / "paddle.npz"]
        self.pdcc("verify", *CALIBRATED, *arrays, "--rtol", 0.02, "--threads", 2)

    def test_the_report_has_each_layer(self):
        rows = list(self.report(*CALIBRATED).values())
        self.assertEqual([row[0] for row in rows], ["conv", "conv", "dense", "output"])
        self.assertRegex(rows[0][1], r"^0 to \d")
        self.assertTrue(all(0 < row[2] < 3 for row in rows[:-1]), rows)
        self.assertLess(rows[-1][2], 0.1)  # the probabilities, which are all but 1

    def test_a_layer_can_stay_in_floats(self):
        first, *others = self.report(*CALIBRATED)
        self.assertEqual(list(self.report(*CALIBRATED, "--keep-float", first)), others)
        text = self.pdcc("ir", *CALIBRATED, "--keep-float", first, "--after", "plan")
        self.assertRegex(text, r'(?s)kernel="conv2d.*kernel="int_conv2d')
        self.refuses("'absent' matches no convolution", "ir", *CALIBRATED, "--keep-float", "absent")

    def test_weights_take_about_a_quarter(self):
        self.pdcc("pack", DIGITS / "model", "-o", "reals")
        self.pdcc("pack", *CALIBRATED, "-o", "levels")
        reals, levels = ((self.scratch / name).stat().st_size for name in ("reals", "levels"))
        self.assertLess(levels, 0.4 * reals)

    def test_kernels_give_the_bits_of_the_loops_that_define_them(self):
        write_odd_layers(self.scratch)
        model = ["layers.pdir", "--int8", "--calibrate", "4.npz", "--input", "3.npz"]
        self.pdcc("run", *model, "--skip-pass", "kernels", "--output", "loops.npz")
        self.pdcc("verify", *model, "--expect", "loops.npz", "--rtol", 0, "--threads", 3)

    def test_paddles_scales_need_no_samples(self):
        """tests/fixtures compares their results."""
        for name in ["frozen_fake_quantization-1.8", "linear_quantization-2.6"]:
            text = self.pdcc("ir", self.fixture(name) / "model", "--int8", "--after", "plan")
            kernels = re.findall(r'kernel="(\w+)"', text)
            self.assertEqual(len(kernels), 2, kernels)
            self.assertEqual(kernels[0], "int_conv2d")
            self.assertRegex(kernels[1], "^int_.*_real$")

    def test_an_api_in_levels(self):
        self.pdcc("emit", *CALIBRATED, "--int8-io", "--name", "net", "-o", "net")
        header = (self.scratch / "net/net.h").read_text()
        self.assertRegex(header, r"#define NET_INPUT_IMAGE_ZERO_POINT \(-128\)")
        scale = re.findall(r"#define NET_INPUT_IMAGE_SCALE (\S+)f", header)[0]
        self.assertAlmostEqual(255 * float(scale), max(read_npz(PICTURES)["image"].values), 5)

    def test_ports_of_mixed_quantities_stay_in_floats(self):
        (self.scratch / "found.pdir").write_text(FOUND_ROWS)
        x = Tensor(FLOAT32, (2, 2), [1, -2, 3, 4])
        size, count = Tensor(FLOAT32, (), [640]), Tensor(INT64, (), [1])
        write_npz(self.scratch / "samples.npz", {"x": x, "size": size, "count": count})
        flags = ["found.pdir", "--int8", "--int8-io", "--calibrate", "samples.npz"]
        text = self.messages(*flags)
        floats = re.findall(r"the \w+ '(\w+)' stays float32", text)
        self.assertEqual(floats, ["size", "found"])

    def test_blank_samples_are_warned_of(self):
        write_npz(self.scratch / "blank.npz", {"image": Tensor(FLOAT32, (1, 1, 8, 8), [0] * 64)})
        self.assertIn("no value but 0", self.messages(*CALIBRATED[:-1], "blank.npz"))

    def test_refusals(self):
        model = ["emit", DIGITS / "model", "-o", "net"]
        self.refuses("--int8 needs --calibrate", *model, "--int8")
        self.refuses("--calibrate needs --int8", *model, "--calibrate", PICTURES, status=2)
        self.refuses("--int8-io needs --int8", *model, "--int8-io", status=2)
        self.refuses("missing.npz", *model, "--int8", "--calibrate", "missing.npz")
        picture = (1, 1, 8, 8)
        for name, tensor, message in [
            ("picture", Tensor(FLOAT32, picture, [0] * 64), "no samples for the input 'image'"),
            ("image", Tensor(FLOAT32, (0, 1, 8, 8), []), "no samples for the input 'image'"),
            ("image", Tensor(INT64, picture, [0] * 64), "expected samples of float32"),
            ("image", Tensor(FLOAT32, (1, 64), [0] * 64), "stacked along axis 0"),
            ("image", Tensor(FLOAT32, picture, [float("nan")] * 64), "an infinity or a NaN"),
        ]:
            write_npz(self.scratch / "samples.npz", {name: tensor})
            self.refuses(message, *model, "--int8", "--calibrate", "samples.npz")


if __name__ == "__main__":
    unittest.main()
