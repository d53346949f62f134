"""--target baremetal on this machine. tests/system/boards_test.py boots it on others."""

import os
import unittest

from commands import DIGITS, ROOT, STRICT, CommandTest, checked_against
from odd_layers import write_odd_layers
from tensors import read_npz

BARE = ["--target", "baremetal"]
ONE_DIGIT = [DIGITS / "model", *BARE, "--shape", "image=1,1,8,8"]

LOOP = """pdcc-ir 1
input "x" %x : f32[1,11,9,3]
%start = constant [0] : i64[]
%one = constant [1] : i64[]
%three = constant [3] : i64[]
%yes = less %start, %one
%turns, %y = while %yes, %start, %x : i64[], f32[1,11,9,3] (%i : i64[], %z : f32[1,11,9,3]) {
  %next = add %i, %one
  %again = less %next, %three
  %chosen = if %again : f32[1,11,9,3] {
    %rows = reduce_add %z axes=[1]
    %mixed = add %z, %rows
    yield %mixed
  } {
    %squashed = tanh %z
    yield %squashed
  }
  yield %again, %next, %chosen
}
%rounded = floor %y
%best = call %rounded kernel="top_k" rows=11 length=27 kept=4 key_type=0 largest=1 : i64[11,4]
output "y" %y
output "best" %best
"""

SIZED_BY_DATA = """pdcc-ir 1
symbol k
input "x" %x : f32[1]
input "count" %count : i64[1]
bind %count index=0 defines k
%y = broadcast %x : f32[k]
output "y" %y
"""

TWO_FREE_INPUTS = """pdcc-ir 1
symbol n
symbol m
input "a" %a : f32[n,2]
input "b" %b : f32[m]
output "y" %a
"""

TWO_MODELS = """#include "digits.h"
#include "layers.h"

#define WORDS(a, b) (((a) > (b) ? (a) : (b)) / sizeof(uint64_t))
static uint64_t arena[WORDS(DIGITS_ARENA_BYTES, LAYERS_ARENA_BYTES)];
static uint64_t inputs[WORDS(DIGITS_INPUT_BYTES, LAYERS_INPUT_BYTES)];

int main(void) {
    return digits_self_test(arena, inputs) || layers_self_test(arena, inputs);
}
"""


class Firmware(CommandTest):
    def check_equals_hosted(self, model, batches, *flags, tolerance):
        for batch in batches:
            self.pdcc("run", model, *flags, "--input", f"{batch}.npz", "--output", "hosted.npz")
            arrays = ["--input", f"{batch}.npz", "--expect", "hosted.npz", "--rtol", tolerance]
            self.pdcc("verify", model, *BARE, *flags, *arrays)

    def test_recurrent_layers_give_paddles_results(self):
        for name in ["gru-1.8", "lstm-1.8", "viterbi-2.6"]:
            fixture = self.fixture(name)
            inputs = read_npz(fixture / "0.in.npz")
            bounds = [
                f"--shape={feed}={','.join([f'0..{2 * shape[0]}', *map(str, shape[1:])])}"
                for feed, (_, shape, _) in inputs.items()
                if ".lod" not in feed
            ]
            self.pdcc("verify", *checked_against(fixture), *BARE, *bounds)

    def test_layers_that_overwrite_their_inputs(self):
        write_odd_layers(self.scratch)
        self.check_equals_hosted("layers.pdir", [0, 1, 3], tolerance=1e-5)

    def test_integer_layers_have_the_hosts_bits(self):
        write_odd_layers(self.scratch)
        self.check_equals_hosted(
            "layers.pdir", [0, 1, 3], "--int8", "--calibrate", "4.npz", tolerance=0
        )

    def test_loops_branches_and_selection(self):
        write_odd_layers(self.scratch)
        (self.scratch / "loop.pdir").write_text(LOOP)
        self.check_equals_hosted("loop.pdir", [1], tolerance=1e-5)

    def test_the_api_and_the_sources(self):
        shape = ["--shape", "image=2..6/2,1,8,8"]
        self.pdcc("emit", DIGITS / "model", *BARE, *shape, "--name", "net", "-o", "net", CFLAGS="")
        for path in (self.scratch / "net").glob("*.[ch]"):
            self.assertNotRegex(path.read_text(), r"double|alloc|stdio|pthread|_Alignas", path.name)
        compiler = [os.environ.get("CC", "cc"), *os.environ.get("CFLAGS", "").split(), "-std=c99"]
        sources = [ROOT / "tests/cli/firmware_caller.c", *(self.scratch / "net").glob("*.c")]
        self.call(*compiler, *STRICT, "-Wvla", "-Inet", *sources, "-lm", "-o", "caller")
        expected = [
            "6 digits",
            "status 2: input {}: axis {} must be from {} to {}",
            "status 2: input {}: axis {} must be {} plus a multiple of {}",
            *["status 1: input {} is null, misaligned or in the arena"] * 2,
            "status 1: the arena is null or misaligned",
            "2 digits",
            "self-test 0",
        ]
        self.assertEqual(self.call("./caller").splitlines(), expected)

    def test_two_models_share_an_image_and_an_arena(self):
        write_odd_layers(self.scratch)
        self.pdcc("emit", *ONE_DIGIT, "--name", "digits", "-o", "both", CFLAGS="-O0")
        self.pdcc("emit", "layers.pdir", *BARE, "--name", "layers", "-o", "both", CFLAGS="-O0")
        (self.scratch / "main.c").write_text(TWO_MODELS)
        compiler = [os.environ.get("CC", "cc"), "-std=c99", *STRICT, "-Iboth"]
        self.call(*compiler, "main.c", *(self.scratch / "both").glob("*.c"), "-lm", "-o", "main")
        self.call("./main")
        complaint = self.call(*compiler, "-ffast-math", "-c", "both/digits_steps.c", status=1)
        self.assertIn("relies on IEEE arithmetic", complaint)

    def test_budgets_name_the_largest_tensors(self):
        largest = r"the largest tensors:\n +"
        self.refuses(
            rf"B of RAM, and --ram allows 4096; {largest}4096 B .*conv2d",
            "emit",
            *ONE_DIGIT,
            "--ram",
            "4K",
            "-o",
            "net",
        )
        self.refuses(
            rf"weights alone, and --flash allows 9000; {largest}10240 B  fc_0.w_0",
            "emit",
            *ONE_DIGIT,
            "--flash",
            "9000",
            "-o",
            "net",
        )

    def test_refusals(self):
        self.refuses(
            "axis 0 of the input image.*--shape image=1,1,8,8",
            "emit",
            DIGITS / "model",
            *BARE,
            "-o",
            "net",
        )
        self.refuses("--train does not apply", "emit", *ONE_DIGIT, "--train", "-o", "net", status=2)
        self.refuses("reads no blob", "pack", *ONE_DIGIT, "-o", "net", status=2)
        self.refuses("--ram takes a size", "emit", *ONE_DIGIT, "--ram", "4X", "-o", "net", status=2)
        self.refuses(
            "are for --target baremetal",
            "emit",
            DIGITS / "model",
            "--ram",
            "4K",
            "-o",
            "net",
            status=2,
        )
        for text, message in [
            (TWO_FREE_INPUTS, r"as in --shape a=1,2 --shape b=1\n"),
            (SIZED_BY_DATA, r"that of .*f32\[k\] depends on values that only a run knows"),
        ]:
            (self.scratch / "model.pdir").write_text(text)
            self.refuses(message, "emit", "model.pdir", *BARE, "-o", "net")
        for statement, message in [
            ("%y = cast %x : f64[2]", r"no float64: .*f64\[2\]"),
            (
                '%y = call %x kernel="nms" : f32[2] from "multiclass_nms"',
                "no kernel for multiclass_nms",
            ),
        ]:
            text = f'pdcc-ir 1\ninput "x" %x : f32[2]\n{statement}\noutput "y" %y\n'
            (self.scratch / "model.pdir").write_text(text)
            self.refuses(message, "emit", "model.pdir", *BARE, "-o", "net")


if __name__ == "__main__":
    unittest.main()
