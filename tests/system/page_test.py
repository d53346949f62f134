"""The page of `pdcc ir --format html`, as someone uses it in Chromium.

With PDCC_SCREENSHOTS=DIR, each test leaves a picture there."""

import os
import re
import unittest
from pathlib import Path

from browser import CONTROL, Browser
from commands import DIGITS, CommandTest
from written_program import HOSTILE_NAMES, Program, hostile_network, residual_network

MODEL = DIGITS / "model"
TABS = ["Graph", "Changes", "Code", "Memory", "Profile"]


class Page(CommandTest):
    browser: Browser

    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.assertEqual(self.browser.complaints(), [])
        if directory := os.environ.get("PDCC_SCREENSHOTS"):
            self.browser.screenshot(Path(directory, f"{self._testMethodName}.png"))

    def open(self, *words: object, address: str = "") -> Browser:
        self.pdcc("ir", *words, "--format", "html", "-o", "page.html")
        self.browser.open(self.scratch / "page.html", address)
        return self.browser

    def find(self, query: str) -> str:
        """Searches, and returns the details of the first match."""
        self.browser.press("/")
        self.browser.type(query)
        self.browser.press("Enter")
        return self.browser.text("#details")

    def painted_share(self, canvas: str) -> float:
        script = """(canvas => {
            const pen = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
            pen.drawImage(canvas, 0, 0);
            const bytes = pen.getImageData(0, 0, canvas.width, canvas.height).data;
            return bytes.filter((alpha, at) => at % 4 == 3 && alpha).length / (bytes.length / 4);
        })"""
        return float(self.browser.evaluate(f"{script}(byId('{canvas}'))"))

    def test_a_variable_that_was_fused_away_leads_to_its_step(self):
        page = self.open(MODEL)
        self.assertIn("1.8.5", page.text("#facts"))
        details = self.find("conv2d_1.tmp_0")
        self.assertRegex(details, r"(?s)PADDLE OPS.*conv2d_1.tmp_0.*batch_norm_1.tmp_3.*EMITTED C")
        self.assertIn("weights->conv2d_1_w_0", details)
        page.click("#details .link", "batch_norm")
        self.assertRegex(page.text("#stages [aria-current=true]"), "^saved")
        self.assertIn("Scale=batch_norm_1.w_0", page.text("#details"))

    def test_zooming_clicking_and_the_keys(self):
        page = self.open(MODEL, address="stage=saved")
        near = self.painted_share("drawing")
        for _ in range(3):
            page.wheel("#drawing", 100, CONTROL)
        self.assertTrue(0 < self.painted_share("drawing") < near * 0.7)
        page.click("#drawing")
        self.assertIn("READ BY", page.text("#details"))
        page.click("#zoom-fit")
        self.find("image")
        page.press("ArrowDown")
        self.assertIn("Output=conv2d_0.tmp_0", page.text("#details"))
        self.assertIn("find=conv2d_0.tmp_0", page.evaluate("location.hash"))

    def test_the_changes_are_those_between_the_dumps(self):
        page = self.open(MODEL, address="view=changes")
        page.click("#stages button", "affine")
        before, after = (self.pdcc("ir", MODEL, "--after", name) for name in ("refold", "affine"))
        for change, has, lacks in [("added", after, before), ("removed", before, after)]:
            lines = page.evaluate(
                f"[...document.querySelectorAll('.{change} pre')].map(line => line.textContent)"
            )
            ops = [line for line in lines if "weight=1" not in line]
            self.assertGreater(len(ops), 1)
            self.assertEqual([op for op in ops if op not in has or op in lacks], [])

    def test_the_code_is_what_emit_writes(self):
        model = self.fixture("loops-1.8") / "model"
        page = self.open(model, "--name", "net", address="view=code")
        self.pdcc("emit", model, "--name", "net", "-o", "sources")
        source = re.sub(r"\s+", " ", (self.scratch / "sources/net_steps.c").read_text())
        for _ in range(30):
            page.wheel("#code", 900)
        pieces = page.evaluate(
            "[...document.querySelectorAll('.step > div > pre')].map(piece => piece.textContent)"
        )
        self.assertEqual([p for p in pieces if re.sub(r"\s+", " ", p) not in source], [])
        for pattern in (r"net_step\(context, \d+\)", r"static void \w+"):
            shown = re.findall(pattern, "".join(pieces))
            self.assertEqual(set(shown), set(re.findall(pattern, source)))

    def test_a_check_is_shown_with_its_condition(self):
        program = Program()
        x, y = (program.feed(name, [-1, 2]) for name in "xy")
        program.fetch(program.op("concat", "joined", X=(x, y), axis=1))
        page = self.open(program.save(self.scratch / "model"), address="view=code")
        self.assertRegex(page.text(".step > div > pre"), r"(?s)^if \(.*model_fail.*\n}$")

    def test_buffers_that_live_together_never_overlap(self):
        for model in (self.fixture("loops-1.8") / "model", MODEL):
            page = self.open(model, address="view=memory")
            buffers = page.evaluate("data.memory.buffers")
            self.assertGreater(len(buffers), 3)
            for index, (first, last, offset, size) in enumerate(buffers):
                for other in buffers[:index]:
                    if other[0] <= last and first <= other[1]:
                        self.assertTrue(offset + size <= other[2] or sum(other[2:]) <= offset)
        self.assertGreater(self.painted_share("timeline"), 0.1)
        page.click("#memory-summary button")
        self.assertIn("conv2d", page.text("#details h3"))

    def test_a_profile(self):
        profile = self.pdcc(
            "run", MODEL, "--input", DIGITS / "pictures.npz", "--profile", CFLAGS="-O0"
        )
        (self.scratch / "profile.txt").write_text(profile)
        rows = re.findall(r"(?m)^ +([\d.]+) +[\d.]+% .*?\d  (\w.* = .*)$", profile)
        _, slowest = max(rows, key=lambda row: float(row[0]))
        page = self.open(MODEL, "--profile", "profile.txt", address="view=profile")
        self.assertEqual(page.text("button.cost").splitlines()[0], slowest)
        page.click("button.cost")
        self.assertIn("GFLOP/s", page.text("#details"))

    def test_names_stay_text(self):
        page = self.open(hostile_network().save(self.scratch / "<img src=x>"))
        for name in HOSTILE_NAMES[:8]:
            self.assertIn(name.split("\n")[-1], self.find(name.split("\n")[-1]))
        for tab in TABS:
            page.click("#tabs button", tab)
        self.assertIn("<img src=x>", page.text("h1"))
        self.assertEqual(page.evaluate("document.querySelectorAll('script, img').length"), 2)
        self.assertIsNone(page.evaluate("window.injected"))

    def test_an_unsupported_op(self):
        program = Program()
        program.fetch(program.op("mystery", "y", X=program.feed("x", [3])))
        page = self.open(program.save(self.scratch / "model"))
        self.assertIn("unsupported ops: mystery", page.text("#problem"))
        self.assertIn("does not support", self.find("mystery"))

    def test_a_model_with_no_steps(self):
        program = Program()
        program.fetch(program.feed("x", [3]))
        page = self.open(program.save(self.scratch / "model"))
        for tab in TABS:
            page.click("#tabs button", tab)
        self.assertIn("no profile", page.text("#profile"))

    def test_five_thousand_ops(self):
        """Only what is in sight is built, so the count of elements stands for the page's speed."""
        page = self.open(residual_network(5000).save(self.scratch / "model"))
        self.assertIn("5,000 ops", page.text("#stages"))
        self.assertIn("block_987.out", self.find("block_987.bent"))
        for stage in ("saved", "import", "fuse"):
            page.click("#stages button", stage)
            self.assertIn("block_987.out", page.text("#details"))
            self.assertGreater(self.painted_share("drawing"), 0.1)
        for tab in reversed(TABS):
            page.click("#tabs button", tab)
            page.settle()
            if tab in ("Changes", "Code"):
                self.assertIn("block_987.out", page.text(f"#{tab.lower()} .chosen"))
        self.assertLess(page.evaluate("document.querySelectorAll('*').length"), 40000)


if __name__ == "__main__":
    unittest.main()
