"""`spanlight report`, and its page under real clicks and keys."""

import html
import json
import os
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

from browser import Browser
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPANLIGHT_BUILD", ROOT / "build"))
MODELS = BUILD / "fixtures/report_models"
MARKED_UP = "</script><b id=intruder>@DATA@<!--"
CARDS_OVERLAP = """
    const cards = [...document.querySelectorAll('.card')].map(card => card.getBoundingClientRect());
    return cards.some((one, index) => cards.slice(0, index).some(other =>
        one.left < other.right && other.left < one.right &&
        one.top < other.bottom && other.top < one.bottom));"""


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(Browser())

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" of ada")))
        self.page = self.folder / "page.html"
        self.worker = BUILD / "bin/spanlight-worker"

    def report(self, model, *arguments, status=0):
        output = [] if "-o" in arguments else ["-o", self.page]
        command = [self.worker, "report", MODELS / model, *arguments, *output]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def show(self, model, *arguments):
        self.report(model, *arguments)
        self.browser.open(self.page)
        return self.browser

    def assert_selected(self, path):
        rows = self.browser.all("[role=treeitem][aria-selected=true]")
        self.assertIn(path, [row.get_attribute("data-path") for row in rows if self.browser.is_in_sight(row)])

    def test_the_tree_leads_to_the_graph_and_the_graph_to_the_tree(self):
        browser = self.show("net.pt2")
        self.assertEqual(browser.texts(".card.stack .repeats"), ["×4"])
        browser.row("blocks.2").find_element("css selector", ".chevron").click()
        browser.row("blocks.2.mlp").click()
        self.assertEqual(browser.texts("#details h2"), ["blocks.2.mlp"])
        self.assertEqual(browser.texts(".box.picked .title"), ["mlp"])
        self.assertTrue(browser.is_in_sight(browser.wait_for(".box.picked > .line")))
        self.assertEqual(len(browser.all(".card.lit")), 2)
        self.assertFalse(browser.execute_script(CARDS_OVERLAP))

        browser.with_text(".card .title", "head").click()
        self.assert_selected("head")
        browser.row("stem").click()
        browser.wait_for("#details .link").click()
        self.assertIn("Comes from", browser.texts("#details h3"))

    def test_boxes_open_and_close_where_they_are(self):
        browser = self.show("net.pt2")
        ActionChains(browser).double_click(browser.wait_for(".card.stack .title")).perform()
        self.assertEqual(browser.texts(".card.layer .title"), ["0", "1", "2", "3"])
        browser.all(".card.layer .chevron")[3].click()
        self.assertTrue(browser.is_in_sight(browser.with_text(".box > .line .title", "3")))
        browser.wait_for("#level").send_keys(Keys.HOME)
        self.assertEqual(browser.all(".box"), [])
        width = browser.wait_for(".card.stack").rect["width"]
        browser.wait_for("#zoom-in").click()
        self.assertAlmostEqual(browser.wait_for(".card.stack").rect["width"], 1.25 * width, delta=1)

    def test_keys_the_filter_and_the_address_select(self):
        browser = self.show("net.pt2")
        browser.row("blocks.0").click()
        ActionChains(browser).send_keys(Keys.DOWN, Keys.RIGHT, Keys.DOWN).perform()
        self.assert_selected("blocks.1.norm")
        self.assertTrue(browser.current_url.endswith("#blocks.1.norm"))
        browser.wait_for("#filter").send_keys("gelu")
        within = [name for block in "0123" for name in (block, "mlp", "1")]
        self.assertEqual(browser.texts("[role=treeitem] .own"), ["model", "blocks", *within])
        browser.open(self.page, "#blocks.3.mlp.2")
        self.assert_selected("blocks.3.mlp.2")

    def test_results_are_on_the_one_selection(self):
        rules = ["--precision=blocks.1=int8", "--offload=head=libtorch"]
        browser = self.show("net.pt2", *rules, "--profile", "--seconds=0.05", "--verify", "--accuracy")
        self.assertEqual(browser.texts("[role=tab]")[:4], ["Findings", "Kernels", "Accuracy", "Verification"])
        self.assertIn("Passed", browser.texts("#figures b"))
        self.assertIn("int8", browser.row("blocks.1").text)
        ActionChains(browser).drag_and_drop_by_offset(browser.wait_for("#tree-handle"), 100, 0).perform()
        browser.wait_until(lambda: "libtorch" in browser.texts("[data-path=head] .cell"))
        self.assertRegex(browser.row("blocks").text, r"\d [µm]s")
        browser.wait_for(".entry.is-finding .link").click()
        self.assertTrue(browser.all(".entry.picked") and browser.all(".card.lit, .card.partly-lit"))

        browser.with_text("[role=tab]", "Accuracy").click()
        browser.with_text(".table .heading button", "Own").click()
        noisiest = browser.wait_for(".table [data-position='0'] .cell")
        self.assertRegex(noisiest.text, r"^blocks\.1\.")
        noisiest.click()
        self.assert_selected(noisiest.text)
        Select(browser.wait_for("#colouring")).select_by_visible_text("own noise")
        self.assertRegex(browser.texts(".card.lit .badge.last")[0], r"^\d+\.\d dB$")

        browser.with_text("[role=tab]", "Kernels").click()
        browser.row("stem").click()
        (row,) = browser.all(".table [aria-selected=true]")
        self.assertIn("stem", row.text)

    def test_pytorchs_time_stands_beside_ours(self):
        layers = [{"scope": "stem", "median_ms": 3}, {"scope": "head", "median_ms": 1}]
        record = self.folder / "torch.json"
        record.write_text(json.dumps({"format": 1, "median_ms": 4, "layers": layers}))
        browser = self.show("net.pt2", "--baseline", record)
        self.assertIn("3.00 ms", browser.row("stem").text)
        browser.with_text(".table .cell", "head").click()
        self.assert_selected("head")
        self.assertIn("1.00 ms · 25.0%", browser.texts("#details .plain"))

    def test_a_diff_leads_to_the_layer_that_changed(self):
        browser = self.show("net.pt2", "--diff", MODELS / "retrained.pt2", "--run", "--seconds=0.05")
        self.assertIn("The values part at blocks.2.mlp.0", browser.texts(".summary")[0])
        self.assertIn("1 within", browser.row("blocks").text)
        browser.with_text(".table .cell", "blocks.2.mlp.0").click()
        self.assert_selected("blocks.2.mlp.0")
        self.assertEqual(browser.texts(".card .badge.last"), ["weights"])

    def test_notes_come_from_the_workspace_and_the_command(self):
        notes = [{"scope": "blocks.3.norm", "text": "Saved"}, {"scope": "gone", "text": "Kept"}]
        workspace = self.folder / "study.spanlight"
        workspace.write_text(json.dumps({"format": 4, "model": str(MODELS / "net.pt2"), "notes": notes}))
        browser = self.show(workspace, "--note", ".=a=b\nc")
        self.assertEqual(browser.texts("#details .note"), ["a=b\nc"])
        self.assertEqual(browser.texts(".entry.is-note p"), ["a=b\nc", "Saved", "Kept"])
        browser.with_text(".entry .link", "blocks.3.norm").click()
        self.assert_selected("blocks.3.norm")
        self.assertEqual(browser.texts("#details .note"), ["Saved"])

    def test_a_models_text_stays_text_and_its_secrets_stay_behind(self):
        model = shutil.copy(MODELS / "marked_up.pt2", self.folder / "<i>.pt2")
        for stage in ("source", "imported", "final"):
            self.report(
                model, "--stage", stage, "--diff", model, "--title", MARKED_UP, f"--note=.={MARKED_UP}"
            )
            text = self.page.read_text()
            for secret in ("of ada", "lovelace", str(ROOT), "/tests/", "7.3125", "5.8125", "334.4"):
                self.assertNotIn(secret, text)
            for kept in ("table.csv", "// 2", "default-src 'none'"):
                self.assertIn(kept, text)
        browser = self.browser
        browser.open(self.page)
        browser.all("[role=treeitem]")[1].click()
        self.assertEqual(browser.texts("h1, #details h2"), [MARKED_UP, MARKED_UP])
        self.assertIn(MARKED_UP, browser.texts("#sheet span"))
        self.assertEqual(browser.all("#intruder"), [])
        self.assertEqual(browser.execute_script("return performance.getEntriesByType('resource')"), [])

    def test_a_deep_model_has_elements_only_for_what_is_in_sight(self):
        browser = self.show("deep.pt2")
        browser.wait_for("#level").send_keys(Keys.END)
        browser.wait_for("#filter").send_keys("mlp")
        browser.wait_for("#tree").send_keys(Keys.END)
        self.assert_selected("blocks.79.mlp.2")
        self.assertTrue(browser.is_in_sight(browser.wait_for(".card.lit")))
        self.assertLess(len(browser.all("#sheet > *, [role=treeitem]")), 300)

    def test_a_checkpoint_has_a_tree_and_no_graph(self):
        browser = self.show("weights.pt")
        browser.row("stem").click()
        self.assertIn("stem.weight", browser.texts("#details .plain"))
        self.assertFalse(browser.wait_for("#graph").is_displayed())

    def test_the_portable_worker_writes_the_same_page_which_works_in_a_notebooks_frame(self):
        self.report("net.pt2")
        expected = self.page.read_text()
        (archive,) = BUILD.glob("bundle/*.tar.gz")
        with tarfile.open(archive) as packed:
            packed.extractall(self.folder, filter="data")
        self.worker = self.folder / "bin/spanlight-worker"
        printed = json.loads(self.report("net.pt2", "--json").stdout)
        self.assertEqual(printed, {"format": 1, "output": str(self.page), "bytes": self.page.stat().st_size})
        self.assertEqual(self.page.read_text(), expected)

        frame = f'<iframe sandbox="allow-scripts" width="900" height="620" srcdoc="{html.escape(expected)}">'
        self.page.write_text(f'<html data-ready><meta charset="utf-8">{frame}</iframe>')
        self.browser.open(self.page)
        self.browser.switch_to.frame(0)
        self.addCleanup(self.browser.switch_to.default_content)
        self.browser.row("head").click()
        self.assertEqual(self.browser.texts("#details h2, .card.lit .title"), ["head", "head"])

    def test_another_machine_writes_the_same_page(self):
        arguments = ["--diff", MODELS / "retrained.pt2", "--note=head=Why?"]
        self.report("net.pt2", *arguments)
        expected = self.page.read_text()
        self.page.unlink()
        launcher = shlex.join(["env", f"XDG_CACHE_HOME={self.folder}", f"PATH={BUILD}/bin:/usr/bin:/bin"])
        self.assertIn(str(self.page), self.report("net.pt2", *arguments, "--launcher", launcher).stdout)
        self.assertEqual(self.page.read_text(), expected)

    def test_refusals_name_their_cause_and_leave_files_alone(self):
        other = shutil.copy(MODELS / "retrained.pt2", self.folder)
        self.page.write_text("earlier")
        for status, cause, arguments in [
            (1, "no layer 'tail'", ["--note=tail=Why?"]),
            (2, "SCOPE=TEXT", ["--note=Why?"]),
            (2, "--diff", ["--run"]),
            (1, "retrained.pt2", ["--diff", other, "-o", other]),
            (1, "nowhere", ["-o", self.folder / "nowhere/page.html"]),
            (1, "no graph to run", ["--diff", MODELS / "weights.pt", "--run"]),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.report("net.pt2", *arguments, status=status).stderr)
        self.assertEqual(self.page.read_text(), "earlier")
        self.assertEqual(Path(other).read_bytes(), (MODELS / "retrained.pt2").read_bytes())
