"""Each question about a model, as an object and as a frame."""

import torch

from client_case import BUILD, ClientCase, net, spanlight

X = torch.randn(4, 32)


class ResultsTest(ClientCase):
    @classmethod
    def setUpClass(cls):
        cls.model = spanlight.open(net(), X, dynamic="x:0")

    def test_a_profile_has_a_row_for_each_layer_under_its_rules(self):
        fast = self.model.with_rules(precision="int8", samples=torch.randn(3, 4, 32))
        profile = fast.with_rules(precision={"head": "float32"}, threads=1).profile(repeat=5)
        layers, kernels = profile.to_pandas().set_index("scope"), profile.to_pandas("kernels")
        self.assertEqual(layers.loc["head", "class"], "Linear")
        self.assertAlmostEqual(layers.own_ms.sum(), kernels.median_ms.sum())
        self.assertAlmostEqual(layers.median_ms[""], layers.median_ms["body"] + layers.median_ms["head"])
        precisions = {row.scopes[0]: row.precision for row in kernels.itertuples() if row.instructions}
        self.assertEqual(precisions, {"body.0": "int8", "head": "float32"})
        self.assertEqual((profile.threads, len(profile.json["runs_ms"])), (1, 5))
        self.assertIn(f"in {len(kernels)} kernels", repr(profile))
        with self.refused("no table 'layer'.*kernels.*role"):
            profile.to_pandas("layer")

    def test_rules_can_be_taken_away_and_a_useless_one_warns(self):
        with self.assertWarnsRegex(spanlight.SpanlightWarning, "nowhere"):
            ruled = self.model.with_rules(precision="nowhere=w8")
        self.assertEqual(repr(ruled.with_rules(precision=None)), repr(self.model))
        with self.refused(r"Sample 1 has the shapes \[\[2, 32\]\]"):
            self.model.with_rules(samples=[X, X[:2]])
        with self.refused("^--repeat: .*0"):
            self.model.profile(repeat=0)

    def test_verify_compares_each_kernel(self):
        verified = self.model.verify()
        self.assertTrue(verified)
        self.assertEqual(verified.to_pandas().set_index("scope").verdict["head"], "matches")

    def test_accuracy_finds_the_noisy_layer_and_takes_another_models_rules(self):
        noisy = self.model.with_rules(precision="head=w4")
        self.assertEqual(noisy.accuracy().to_pandas().set_index("scope").own_sqnr_db.idxmin(), "head")
        self.assertGreater(self.model.accuracy(noisy).error, 0.01)
        self.assertEqual(noisy.accuracy(noisy).error, 0)

    def test_a_diff_lists_changed_weights_and_each_side_has_its_own_rules(self):
        changed = net()
        changed.head.weight.data *= 2
        diff = self.model.diff(spanlight.open(changed, X, dynamic="x:0"))
        self.assertEqual(diff.to_pandas()[["scope", "change"]].values.tolist(), [["head", "weights"]])
        same = self.model.diff(self.model.path)
        self.assertTrue(same.same)
        self.assertEqual(list(same.to_pandas().scope), [])
        ran = self.model.with_rules(precision="head=w4").diff(self.model, run=True, seconds=0.01)
        self.assertEqual(ran.json["first_divergence"], "head")
        self.assertGreater(ran.to_pandas("times").b_ms.max(), 0)

    def test_a_sweep_has_a_row_for_each_layer_and_size(self):
        sweep = self.model.sweep("x:0", [2, 64], repeat=2)
        flops = sweep.to_pandas().set_index(["scope", "size"]).flops
        self.assertEqual(flops["head", 64], 32 * flops["head", 2])
        self.assertTrue(sweep.to_pandas("points")["memory.io_bytes"].is_monotonic_increasing)

    def test_tuning_gives_a_model_with_the_error_that_it_found(self):
        with self.assertWarnsRegex(spanlight.SpanlightWarning, "will name temporary files"):
            tuning = self.model.tune(0.05, seconds=0.5, output=self.folder / "fast.spanlight")
        self.assertIn(tuning.best["median_ms"], list(tuning.to_pandas().median_ms))
        expected = net()(X)
        error = ((tuning.model(X) - expected).norm() / expected.norm()).item()
        self.assertAlmostEqual(error, tuning.best["error"], delta=1e-4)
        self.assertEqual(spanlight.open(self.folder / "fast.spanlight").path, self.model.path)

    def test_a_launcher_runs_the_commands(self):
        profile = self.model.with_rules(launcher=f"env HOME={self.folder}").profile(repeat=2)
        self.assertIn("head", list(profile.to_pandas().scope))
        self.assertTrue(profile.json["launcher"].startswith("env"))

    def test_pytorchs_own_time_stands_beside_ours(self):
        recording = self.model.record(seconds=0.01)
        self.assertGreater(recording.to_pandas().set_index("scope").median_ms["body.1"], 0)
        beside = self.model.profile(repeat=3, baseline=recording).to_pandas("baseline").set_index("scope")
        self.assertAlmostEqual(
            beside.baseline_ms["head"], recording.to_pandas().set_index("scope").median_ms["head"]
        )

    def test_a_report_is_written_with_its_notes_and_without_this_machines_paths(self):
        path = self.folder / "net.html"
        other = self.model.with_rules(precision="head=w4")
        report = self.model.report(path, diff=other, notes={"head": "Watch this one"})
        self.assertEqual(path.read_text(), report.html)
        self.assertIn("Watch this one", report.html)
        for folder in (self.model.path.parent.parent.name, str(BUILD.parent)):
            self.assertNotIn(folder, report.html)
