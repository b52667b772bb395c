"""`spanlight record` and `run --baseline`, on models and traces whose answers are planted."""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import torch
from torch import nn

import record_models
from export_case import ExportCase, spanlight
from spanlight_export.record import clocks, command, load, measure, modules, places, summary
from spanlight_export.report import ExportError


def record(model, *args, **options):
    return measure.record_module(model, args, **{"threads": 1, "seconds": 0.02, **options})


def layers_of(result):
    return {layer["scope"]: layer for layer in result["layers"]}


class RecordCase(ExportCase):
    def assert_finds_the_slow_block(self, result):
        layers = layers_of(result)
        others = [layers[scope]["median_ms"] for scope in ("encoder.0", "encoder.1", "decoder.0")]
        self.assertGreater(layers["decoder.1"]["median_ms"], 3 * max(others))
        self.assertGreater(layers["decoder.1.up"]["median_ms"], 3 * layers["encoder.1.up"]["median_ms"])
        self.assertAlmostEqual(layers["decoder"]["median_ms"], layers["decoder.1"]["median_ms"] + others[2])
        self.assertLess(result["own_ms"], layers["decoder.1"]["median_ms"] / 3)


class LiveModuleTest(RecordCase):
    def test_each_pause_is_found_where_it_was_planted(self):
        result = record(record_models.Pauses(), torch.randn(4))
        layers = layers_of(result)
        self.assertEqual(set(layers), {"blocks", "blocks.0", "blocks.0.0", "blocks.1", "blocks.1.0", "again"})
        found = [layers["blocks.1.0"]["own_ms"], result["own_ms"], *layers["again"]["calls_ms"]]
        for milliseconds, planted in zip(found, (10, 5, 2, 2, 2), strict=True):
            self.assertGreaterEqual(milliseconds, planted)
        # A pause may last longer on a busy machine, and no other layer has any of it.
        self.assertLess(layers["blocks.0"]["median_ms"] + layers["blocks.1"]["own_ms"], 2)
        self.assertGreaterEqual(result["median_ms"], 21)
        claimed = layers["blocks"]["median_ms"] + layers["again"]["median_ms"]
        self.assertEqual(
            round(result["unclaimed_ms"], 6), round(max(result["recorded_ms"] - claimed, found[1]), 6)
        )
        self.assertAlmostEqual(result["overhead_ms"], result["recorded_ms"] - result["median_ms"])

    def test_the_cost_of_marks_is_reported_and_is_not_in_the_median(self):
        mark = clocks.HostClock.mark

        def slow_mark(clock, place):
            record_models.Pause(0.003)(None)
            mark(clock, place)

        with mock.patch.object(clocks.HostClock, "mark", slow_mark):
            result = record(nn.Sequential(nn.ReLU()), torch.randn(4), seconds=1e-6)
        self.assertGreater(result["overhead_ms"], 10)
        self.assertLess(result["median_ms"], 3)

    def test_a_busy_machine_is_told_of(self):
        for waited, notes in ((0.001, 0), (60, 1)):
            with mock.patch.object(load, "seconds_waited", side_effect=(0, waited)):
                result = record(record_models.Pauses(), torch.randn(4))
            self.assertEqual(sum("waited for a core" in note for note in result["notes"]), notes)

    def test_the_module_and_its_inputs_stay_as_they_were(self):
        model, offset = record_models.Counter(), torch.zeros(1, dtype=torch.int64)
        attributes = [dict(vars(module)) for module in model.modules()]
        random, threads = torch.get_rng_state(), torch.get_num_threads()
        result = record(model, offset)
        self.assertIn("writes position", result["notes"][0])
        self.assertEqual((model.position.item(), offset.item(), torch.get_num_threads()), (0, 0, threads))
        self.assertEqual([vars(module) for module in model.modules()], attributes)
        self.assertTrue(torch.equal(torch.get_rng_state(), random))
        with self.assertRaisesRegex(ExportError, r"the model fails in PyTorch \(IndexError"):
            record(model, offset + 1)
        self.assertEqual([vars(module) for module in model.modules()], attributes)

    def test_a_fast_path_stays_and_a_shared_module_has_each_of_its_names(self):
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.assertEqual(set(layers_of(record(nn.Sequential(layer), torch.randn(1, 3, 8)))), {"0"})
        block = nn.Sequential(nn.ReLU())
        shared = layers_of(record(nn.Sequential(block, nn.Sequential(block), block), torch.randn(4)))
        self.assertEqual(list(shared), ["0", "0.0", "1", "1.0", "1.0.0", "2", "2.0"])

    def test_an_exported_program_and_both_kinds_of_script_name_the_same_layers(self):
        model, x = record_models.net()
        program = torch.export.export(model, (x,))
        for form in (model, program, torch.jit.script(model), torch.jit.trace(model, x)):
            with self.subTest(type(form).__name__):
                result = record(form, x)
                self.assert_finds_the_slow_block(result)
                self.assertEqual(len(result["layers"]), 18)
                first, second = layers_of(result)["decoder.1.act"]["calls_ms"]
                self.assertGreater(first, second)

    def test_the_layers_within_a_branch_and_a_block_without_gradients_are_found(self):
        class Branch(record_models.Net):
            def forward(self, x):
                with torch.no_grad():
                    x = self.encoder[0](x)
                return torch.cond(x.sum() >= 0, self.decoder[1], self.decoder[0], (x,))

        layers = layers_of(record(torch.export.export(Branch(), (torch.randn(2, 32),), strict=False)))
        self.assertIn("encoder.0.up", layers)
        self.assertNotIn("decoder.0", layers)

    def test_what_cannot_be_recorded_is_refused(self):
        model, x = record_models.net()
        for pattern, arguments, options in (
            ("neither a torch.nn.Module", (len, x), {}),
            ("not on opencl:0", (model, x), {"device": "opencl:0"}),
            ("finds no GPU|there is no cuda:99", (model, x), {"device": "cuda:99"}),
            ("has no weights", (nn.Linear(2, 2, device="meta"), x), {}),
            ("does not take TorchScript", (torch.jit.script(nn.ReLU()), x), {"compile": True}),
            (r"takes a tensor of \[256, 32\]", (torch.export.export(nn.ReLU(), (x,)), x[:1]), {}),
        ):
            with self.subTest(pattern), self.assertRaisesRegex(ExportError, pattern):
                record(*arguments, **options)


class CompiledTest(RecordCase):
    def setUp(self):
        super().setUp()
        from torch._inductor import config

        # Vector code would take each kernel far longer to compile.
        compiler = str(Path(sys.executable).resolve().with_name("x86_64-conda-linux-gnu-g++"))
        self.enterContext(config.patch({"cpp.cxx": (compiler,), "cpp.simdlen": 1, "compile_threads": 1}))
        self.enterContext(config.patch({"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False}))
        self.enterContext(mock.patch.dict(os.environ, TORCHINDUCTOR_CACHE_DIR=str(self.folder)))

    def test_kernels_go_to_their_layers_and_a_fused_one_is_an_estimate(self):
        model, x = record_models.net()
        for form in (model, torch.export.export(model, (x,))):
            with self.subTest(type(form).__name__):
                result = record(form, x, compile=True)
                self.assert_finds_the_slow_block(result)
                self.assertFalse(layers_of(result)["decoder.1"]["estimated"])
                self.assertTrue(layers_of(result)["encoder.0.act"]["estimated"])
                self.assertIn(
                    {"encoder.0", "encoder.0.act"},
                    [set(k) - {"encoder.0.down"} for k in result["fused_kernels"]],
                )

    def test_a_graph_that_serves_several_modules_is_charged_to_each(self):
        result = record(
            nn.Sequential(record_models.Broken(), record_models.Broken()), torch.randn(4, 32), compile=True
        )
        self.assertEqual(list(layers_of(result)), ["0", "0.first", "0.second", "1", "1.first", "1.second"])
        self.assertRegex(result["notes"][-1], r"made \d graphs")


class GpuTraceTest(ExportCase):
    """The events have the form in which PyTorch's profiler writes those of CUDA."""

    @staticmethod
    def trace(start):
        def mark(place, at, category="user_annotation"):
            return {
                "ph": "X",
                "cat": category,
                "name": f"{clocks.MARK_PREFIX}{place}",
                "ts": start + at,
                "dur": 1,
            }

        def work(at, runs_at, length, launcher="cuda_runtime", kind="kernel"):
            common = {"ph": "X", "name": "", "args": {"correlation": start + at}}
            return [
                {**common, "cat": launcher, "ts": start + at, "dur": 2},
                {**common, "cat": kind, "ts": start + runs_at, "dur": length},
            ]

        return [
            *work(-5, -4, 900, kind="gpu_memcpy"),  # It puts the state back, before the run.
            *(mark(place, at) for place, at in ((clocks.START, 0), (1, 10), (2, 20), (3, 40), (0, 50))),
            mark(clocks.END, 5000),
            mark(3, 5, "gpu_user_annotation"),
            *work(12, 25, 100),  # It runs while the host is in later layers.
            *work(22, 125, 3000, launcher="cuda_driver"),
            *work(30, 3125, 200, kind="gpu_memset"),
            *work(42, 3325, 400),
            {"ph": "X", "cat": "cuda_runtime", "name": "cudaDeviceSynchronize", "ts": start + 55, "args": {}},
            {"ph": "s", "cat": "ac2g", "name": "ac2g", "ts": start + 12},
            {"ph": "M", "name": "process_name", "args": {}},
        ]

    def test_a_kernel_belongs_to_the_layer_that_launched_it(self):
        runs = clocks.gpu_runs([*self.trace(20_000), *self.trace(10_000)])
        self.assertEqual(runs, [{1: 0.1, 2: 3.2, 3: 0.4}] * 2)
        table = places.Places()
        table.number_of_stack(())
        conv, norm = (places.Call("block.conv", 0),), (places.Call("block.norm", 0),)
        table.number_of_stack(conv)
        table.number(((conv, 0.25), (norm, 0.75)))
        result = summary.summarise(table.all, runs, 5.0)
        found = {
            layer["scope"]: (round(layer["median_ms"], 6), layer["estimated"]) for layer in result["layers"]
        }
        self.assertEqual(found, {"block": (3.6, False), "block.conv": (3.3, True), "block.norm": (0.3, True)})
        self.assertAlmostEqual(result["unclaimed_ms"], 1.4)
        self.assertAlmostEqual(result["own_ms"], 0.1)

    def test_kernels_that_are_planted_in_the_real_profilers_trace_reach_their_layers(self):
        read = clocks.gpu_runs

        def with_a_kernel_for_each_product(events):
            for number, op in enumerate([event for event in events if event.get("name") == "aten::addmm"]):
                launch = {**op, "cat": "cuda_runtime", "args": {"correlation": number}}
                events += [launch, {**launch, "cat": "kernel", "ts": op["ts"] + 1e6, "dur": 7}]
            return read(events)

        model, table = record_models.Block(8), places.Places()
        timer = measure.Timer(((torch.randn(2, 32),), {}), torch.device("cuda", 0), None)
        self.enterContext(mock.patch.object(torch.cuda, "synchronize"))
        self.enterContext(mock.patch.object(clocks, "gpu_runs", with_a_kernel_for_each_product))
        result = measure.measure(modules.subject_of(model, table, []), table, timer, 0.01, len, [])
        self.assertEqual({x["scope"]: x["median_ms"] for x in result["layers"]}, {"up": 0.007, "down": 0.007})
        self.assertAlmostEqual(result["unclaimed_ms"], max(result["median_ms"] - 0.014, 0))

    def test_a_profiler_that_saw_no_gpu_is_refused(self):
        clock, runs = clocks.GpuClock(), []
        with self.assertRaisesRegex(ExportError, "saw no work on the GPU"), clock.recording(runs):
            for place in (clocks.START, 1, clocks.END) * 3:
                clock.mark(place)
        self.assertEqual(runs, [{}] * 3)


class CommandTest(RecordCase):
    def setUp(self):
        super().setUp()
        self.record = self.folder / "record.json"

    def save_net(self):
        model, x = record_models.net()
        rows = {0: torch.export.Dim("rows")}
        torch.export.save(torch.export.export(model, (x,), dynamic_shapes=(rows,)), self.output)

    def test_a_file_is_recorded_on_our_inputs_and_shown_beside_our_times(self):
        self.save_net()
        model = (self.output, "--shape", "x=300x32", "--seconds", "0.05", "--threads", "1")
        result = spanlight("record", *model, "-o", self.record, "--python", sys.executable)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(
            result.stdout, r"\n.* decoder\.1\.(up|down|act)\n(?s:.*)No layer could claim .* Recording added"
        )
        recorded = json.loads(self.record.read_text())
        self.assertEqual(
            (recorded["format"], recorded["inputs"]), (1, [{"dtype": "float32", "shape": [300, 32]}])
        )
        self.assert_finds_the_slow_block(recorded)

        ours = json.loads(spanlight("run", *model, "--baseline", self.record, "--json").stdout)["baseline"]
        self.assertEqual((ours["median_ms"], ours["differences"]), (recorded["median_ms"], []))
        slow = layers_of(ours)["decoder.1"]
        self.assertEqual(slow["baseline_ms"], layers_of(recorded)["decoder.1"]["median_ms"])
        self.assertGreater(slow["median_ms"], layers_of(ours)["encoder"]["median_ms"])
        other = spanlight(
            "run", self.output, "--seconds", "0.05", "--threads", "2", "--baseline", self.record
        )
        self.assertIn("an input of float32[300,32]", other.stderr)
        self.assertIn("PyTorch ran on 1 thread, and Spanlight on 2", other.stderr)
        self.assertRegex(other.stdout, r" decoder\.1\.up\n(?s:.*)against PyTorch .*, eager, on 1 thread: ")

    def test_a_spec_is_built_and_a_script_gets_its_nested_inputs(self):
        def run(*words):
            return command.run(*command.parse([*map(str, words), "--seconds=0.02", "--threads=1"]))

        spec = f"{record_models.__file__}:net"
        self.assert_finds_the_slow_block(run(spec, "-o", self.record, "--shape=x=512x32"))
        with self.assertRaisesRegex(ExportError, "would overwrite"):
            run(spec, "-o", record_models.__file__)

        class Nested(nn.Module):
            def forward(self, pair, batch):
                return pair[0] @ pair[1] + batch["bias"]

        example = ((torch.ones(1, 2), torch.ones(2, 3)), {"bias": torch.ones(3)})
        torch.jit.trace(Nested(), example).save(script := self.folder / "nested.pt")
        (values := self.folder / "values").write_bytes(bytes(4 * 11))
        types = [f"--input={name}:float32" for name in ("pair.0=1x2", "pair.1=2x3", "batch.bias=3")]
        result = run("--file", script, "--values", values, *types)
        self.assertEqual([x["shape"] for x in result["inputs"]], [[1, 2], [2, 3], [3]])

    def test_wrong_files_and_options_are_refused_and_nothing_is_lost(self):
        self.save_net()
        self.record.write_text(json.dumps({"median_ms": 1, "layers": [{"scope": "stem", "median_ms": 1}]}))
        kept = self.record.read_text()
        (wrong := self.folder / "wrong.json").write_text('{"median_ms": -1, "layers": []}')
        for words, cause in (
            (("run", self.output, "--baseline", self.record), "of another model"),
            (("run", self.output, "--baseline", wrong), "a time of -1"),
            (("run", self.output, "--baseline", self.output), "is not a record"),
            (("run", self.output, "--baseline", self.folder / "none"), "No such file"),
            (("run", self.output, "--baseline", self.record, "--csv", self.record), "--baseline"),
            (("record", self.output, "-o", self.output), "the model"),
            (("record", self.output, "--dtype", "float16", "-o", self.record), "--dtype is for a SPEC"),
            (("record", self.output, "--python", self.folder / "none", "-o", self.record), "needs a Python"),
        ):
            with self.subTest(cause):
                result = spanlight(*words)
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertIn(cause, result.stderr)
                self.assertEqual(self.record.read_text(), kept)
