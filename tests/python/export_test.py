"""The export helper, offline."""

import argparse
import io
import json
import resource
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy
import safetensors.torch
import torch
import transformers

import sample_models
from export_case import ROOT, SAMPLES, ExportCase
from spanlight_export import options, sources
from spanlight_export.report import ExportError


class Call:
    """Once pickled, a call of `function` that a careless reader would make."""

    def __init__(self, function, *arguments):
        self.call = (function, arguments)

    def __reduce__(self):
        return self.call


class FactoryTest(ExportCase):
    def test_exports_in_eval_mode(self):
        program = self.export("with_inputs")
        torch.manual_seed(0)
        self.assert_answers_like(program, sample_models.with_inputs()[0])

    def test_keywords_follow_the_signature(self):
        args, kwargs = self.export("with_keywords").example_inputs
        self.assertEqual((len(args), list(kwargs)), (1, ["mask", "scale"]))

    def test_one_tensor_given_twice_is_two_inputs(self):
        program = self.export("with_one_tensor_twice", "--dynamic", "terms_0:0")
        self.assertEqual(program.module()(torch.ones(4), torch.zeros(4)).tolist(), [1] * 4)

    def test_a_file_in_a_package_imports_its_neighbours(self):
        package = self.folder / "user_package"
        package.mkdir()
        (package / "__init__.py").touch()
        (package / "sizes.py").write_text("WIDTH = 3")
        (package / "net.py").write_text(
            "import torch\nfrom .sizes import WIDTH\nnet = torch.nn.Linear(WIDTH, 1)"
        )
        program = self.export(f"{package}/net.py:net", "--shape", "0=2x3")
        self.assertEqual(program.state_dict["weight"].shape, (1, 3))

    def test_shape_keeps_values_valid_and_takes_the_mask_along(self):
        args, kwargs = self.export("with_keywords", "--shape", "tokens=1x7").example_inputs
        self.assertEqual(args[0].tolist(), [[0, 1, 2, 3, 4, 0, 1]])
        self.assertEqual(kwargs["mask"].shape, (1, 7))

    def test_inputs_from_a_file_by_position_and_name(self):
        numpy.savez(self.folder / "in.npz", numpy.array([[9, 8]]), mask=numpy.array([[True, False]]))
        args, kwargs = self.export("Masked", "--inputs", self.folder / "in.npz").example_inputs
        self.assertEqual((args[0].tolist(), kwargs["mask"].tolist()), ([[9, 8]], [[True, False]]))

    def test_unsigned_token_ids_become_signed_where_they_fit(self):
        file = self.folder / "in.npz"
        for dtype in (numpy.uint16, numpy.uint32, numpy.uint64):
            numpy.savez(file, tokens=numpy.array([[9, 8]], dtype))
            tokens = self.export("Masked", "--inputs", file).example_inputs[0][0]
            self.assertEqual((tokens.dtype, tokens.tolist()), (torch.int64, [[9, 8]]))
        self.output.unlink()
        numpy.savez(file, tokens=numpy.array([[2**63]], numpy.uint64))
        self.assert_refused(
            f"takes int64, which cannot hold its value {2**63}", "with_keywords", "--inputs", file
        )

    def test_the_file_records_which_inputs_were_made_up(self):
        file = self.folder / "in.npz"
        numpy.savez(file, tokens=numpy.array([[9, 8]]))
        for made_up, arguments in [
            ([], ["with_keywords"]),
            ([], ["Masked", "--inputs", file]),
            ([0], ["Masked", "--shape", "tokens=1x2:int64"]),
            ([1], ["with_keywords", "--inputs", file]),
            ([0, 1], ["with_keywords", "--shape", "tokens=1x7"]),
        ]:
            with self.subTest(arguments):
                self.write(*arguments)
                self.assertEqual(self.record(), {"made_up_inputs": made_up, "draft_branch": None})

    def test_dtype_reaches_weights_and_float_inputs_only(self):
        program = self.export("with_keywords", "--dtype", "bf16")
        args, kwargs = program.example_inputs
        found = [x.dtype for x in (program.state_dict["head.weight"], kwargs["mask"], args[0])]
        self.assertEqual(found, [torch.bfloat16, torch.bfloat16, torch.int64])

    def test_dynamic_axes_even_of_size_one(self):
        program = self.export("with_keywords", "--dynamic", "tokens:0", "--dynamic", "tokens:-1")
        self.assertEqual(program.example_inputs[0][0].shape, (1, 5))
        scores = program.module()(torch.ones(3, 8).long(), mask=torch.ones(3, 8), scale=2)
        self.assertEqual(scores.shape, (3, 8, 10))

    def test_scripts_what_cannot_be_exported(self):
        path = self.write("Branching", "--shape", "x=2")
        self.assertEqual(list(self.folder.iterdir()), [self.folder / "model.script.pt"])
        self.assertRegex(self.messages.getvalue(), r"(?m)^note: .*TorchScript.* --shape x=2:float32$")
        self.assertRegex(
            self.messages.getvalue(), r"sample_models.py:\d+ \(`return x \+ self.calls if .*--draft"
        )
        script = torch.jit.load(path)
        self.assertEqual([script(torch.tensor([x])).item() for x in (1.0, -3.0)], [2, 3])

    def test_refusals_name_their_cause(self):
        self.assert_refused("there is no file absent.py", "absent.py:build")
        self.assert_refused("defines no absent", "absent")
        self.assert_refused(r"broken\(\) .* \(ValueError: no such layer\)$", "broken")
        self.assert_refused("returned a int", "not_a_model")
        self.assert_refused("give --shape tokens=", "Masked")
        self.assert_refused("no input y; it takes input", "with_inputs", "--shape", "y=1")
        self.assert_refused("fails on input=1x5:float32", "with_inputs", "--shape", "input=1x5")
        self.assert_refused("has 2 axes", "with_inputs", "--dynamic", "input:2")
        self.assert_refused("fixes the size", "with_inputs", "--dynamic", "input:1")
        self.assert_refused("is not an .npz", "with_inputs", "--inputs", SAMPLES)
        self.assert_refused("decoder-only", "with_inputs", "--decode", 4)
        self.assert_refused("torch.export refuses .* so does TorchScript", "ThroughNumpy", "--shape", "x=3")

    def test_a_failed_write_keeps_the_old_file(self):
        self.output.write_text("old")
        with mock.patch("torch.export.save", side_effect=OSError("disk full")):
            self.assertRaisesRegex(ExportError, "disk full", self.write, "with_inputs")
        self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["old"])

    def test_a_full_disk_is_named_and_keeps_the_old_file(self):
        self.output.write_text("old")
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
        try:
            self.assertRaisesRegex(ExportError, "model.pt2: File too large", self.write, "with_inputs")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["old"])

    def test_the_old_file_keeps_its_links_and_permissions(self):
        target = self.folder / "target"
        target.touch(0o640)
        self.output.symlink_to(target)
        self.export("with_inputs")
        self.assertTrue(self.output.is_symlink())
        self.assertEqual(target.stat().st_mode & 0o777, 0o640)


class DraftTest(ExportCase):
    def test_a_draft_answers_on_its_path_and_refuses_the_other(self):
        for name in ("Branching", "Comparing"):
            with self.subTest(name):
                numpy.savez(self.folder / "in.npz", numpy.ones(2, numpy.float32))
                program = self.export(name, "--inputs", self.folder / "in.npz", "--draft").module()
                self.assertRegex(self.record()["draft_branch"], r"sample_models.py:\d+ \(`return x")
                self.assertEqual(program(torch.tensor([2.0, 3])).tolist(), [3, 4])
                self.assertRaisesRegex(RuntimeError, "these inputs take another", program, -torch.ones(2))

    def test_a_float_that_the_draft_fixes_is_guarded(self):
        numpy.savez(self.folder / "in.npz", numpy.full(2, 3, numpy.float32))
        program = self.export("ScalingByAFloat", "--inputs", self.folder / "in.npz", "--draft").module()
        self.assertEqual(program(torch.tensor([1.0, 3])).tolist(), [3, 9])
        self.assertRaisesRegex(RuntimeError, "these inputs take another", program, -torch.ones(2))

    def test_a_model_without_a_branch_is_no_draft(self):
        self.write("with_inputs", "--draft")
        self.assertIsNone(self.record()["draft_branch"])

    def test_axes_stay_dynamic_or_are_refused(self):
        arguments = ["--draft", "--shape", "x=3:int64", "--dynamic", "x:0"]
        self.assert_refused("draft fails too .*Constraints violated", "BranchingOnThree", *arguments)
        self.assertEqual(
            self.export("Comparing", *arguments).module()(torch.ones(5).long()).tolist(), [2] * 5
        )


class OverwritingTest(ExportCase):
    def assert_kept(self, file, spec, *arguments):
        before = file.read_bytes()
        self.assertRaisesRegex(ExportError, "would overwrite .* an input", self.write, spec, *arguments)
        self.assertEqual(file.read_bytes(), before)

    def test_an_input_under_another_name(self):
        file = self.folder / "in.npz"
        numpy.savez(file, numpy.ones((1, 4), numpy.float32))
        for link in (self.output.symlink_to, self.output.hardlink_to):
            link(file)
            self.assert_kept(file, "with_inputs", "--inputs", file)
            self.output.unlink()

    def test_the_scripted_file(self):
        file = self.folder / "model.script.pt"
        torch.save(sample_models.Branching().state_dict(), file)
        self.assert_kept(file, "Branching", "--shape", "x=2", "--weights", file)

    def test_what_the_factory_opens_or_imports(self):
        factory, neighbour, saved = (self.folder / name for name in ("loader.py", "widths.py", "best.pt"))
        torch.save(torch.nn.Linear(3, 1).state_dict(), saved)
        neighbour.write_text("WIDTH = 3")
        factory.write_text(
            "import torch, widths\nnet = torch.nn.Linear(widths.WIDTH, 1)\n"
            f"net.load_state_dict(torch.load({str(saved)!r}))"
        )
        for self.output in (saved, neighbour, factory):
            self.assert_kept(self.output, f"{factory}:net", "--shape", "0=1x3")


class WeightsTest(ExportCase):
    def setUp(self):
        super().setUp()
        torch.manual_seed(1)
        self.file = self.folder / "weights"

    def test_checkpoint_is_searched_and_nothing_in_it_is_called(self):
        model, marker = sample_models.with_inputs()[0], self.folder / "marker"
        state = {f"module._orig_mod.{name}": value for name, value in model.state_dict().items()}
        extras = {"arguments": argparse.Namespace(rate=0.1), "call": Call(numpy.save, str(marker), 1)}
        torch.save({"epoch": 3, "best": numpy.float64(1), "state_dict": state, **extras}, self.file)
        self.assert_answers_like(self.export("with_inputs", "--weights", self.file), model)
        self.assertEqual(list(self.folder.glob("marker*")), [])

    def test_safetensors_with_tied_weights(self):
        model = sample_models.Masked()
        safetensors.torch.save_model(model, self.file)
        self.assert_answers_like(self.export("with_keywords", "--weights", self.file), model)

    def test_shards_are_read_through_their_index_and_kept(self):
        model = sample_models.with_inputs()[0]
        shards = {name: f"part{name[0]}.safetensors" for name in model.state_dict()}
        for shard in set(shards.values()):
            tensors = {name: x for name, x in model.state_dict().items() if shards[name] == shard}
            safetensors.torch.save_file(tensors, self.folder / shard)
        self.file.write_text(json.dumps({"weight_map": shards}))
        self.assert_answers_like(self.export("with_inputs", "--weights", self.file), model)
        self.output.unlink()
        self.output = self.folder / "part1.safetensors"
        self.assert_refused("would overwrite", "with_inputs", "--weights", self.file)
        self.output.unlink()
        self.assert_refused(
            "the shard .*part1.safetensors, which is missing", "with_inputs", "--weights", self.file
        )
        self.file.write_text("{}")
        self.assert_refused("not the index of a sharded", "with_inputs", "--weights", self.file)

    def test_unused_weights_are_noted(self):
        torch.save({"head.weight": torch.ones(10, 4), "extra": torch.ones(1)}, self.file)
        self.export("with_keywords", "--weights", self.file)
        self.assertIn("note: the model has no use for extra", self.messages.getvalue())

    def test_wrong_weights_are_refused(self):
        for content, pattern in [
            ({"other": torch.ones(1)}, "no weights for embedding.weight"),
            ({"head.weight": torch.ones(3)}, r"head.weight is \[3\] in .*\[10, 4\] in the model"),
            (sample_models.Masked(), "holds no state_dict"),
        ]:
            torch.save(content, self.file)
            self.assert_refused(pattern, "with_keywords", "--weights", self.file)
        self.assert_refused("is not a state_dict", "with_keywords", "--weights", SAMPLES)
        self.output = self.file
        self.assert_refused("would overwrite", "with_keywords", "--weights", self.file)


class LibraryTest(ExportCase):
    def saved_decoder(self, **saving):
        sizes = {"vocab_size": 50, "n_positions": 12, "n_embd": 8, "n_layer": 2, "n_head": 2}
        config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
        model = transformers.GPT2LMHeadModel(config).eval()
        model.save_pretrained(self.folder / "decoder", **saving)
        return model, f"hf:{self.folder}/decoder"

    def test_decoder_keeps_its_head_and_loses_its_cache(self):
        model, spec = self.saved_decoder()
        program = self.export(spec)
        args, kwargs = program.example_inputs
        outputs = program.module()(*args, **kwargs)
        self.assertEqual(list(outputs), ["logits"])
        torch.testing.assert_close(outputs["logits"], model(*args, **kwargs).logits)
        self.assertEqual(self.record()["made_up_inputs"], [0, 1])

    def test_a_sharded_folder_by_its_configuration(self):
        model, spec = self.saved_decoder(max_shard_size="4KB")
        index = self.folder / "decoder/model.safetensors.index.json"
        for arguments in ([f"{spec}/config.json"], [spec, "--weights", index]):
            weights = self.export(*arguments).state_dict
            torch.testing.assert_close(
                {name: weights[name] for name in model.state_dict()}, model.state_dict()
            )
        self.output = next(index.parent.glob("*.safetensors"))
        self.assertRaisesRegex(ExportError, "would overwrite", self.write, spec)

    def test_decoding_steps_continue_a_sequence(self):
        model, spec = self.saved_decoder()
        program = self.export(spec, "--decode", 3, "--dynamic", "past_keys:2")
        self.assertIn("transformer.h.0.ln_1.weight", program.state_dict)
        tokens = torch.randint(50, (1, 6))
        layers = model(tokens[:, :4]).past_key_values.layers
        step = {"keys": [layer.keys for layer in layers], "values": [layer.values for layer in layers]}
        for index in (4, 5):
            step = program.module()(tokens[:, index : index + 1], step["keys"], step["values"])
        torch.testing.assert_close(step["logits"][:, 0], model(tokens).logits[:, 5])
        self.output.unlink()
        self.assert_refused("12 positions", spec, "--decode", 12)

    def test_a_static_step_writes_its_cache_where_the_position_says(self):
        model, spec = self.saved_decoder()
        program = self.export(spec, "--decode", 3, "--static-cache", "--dynamic", "input_ids:1")
        cache = program.state_dict["transformer.h.0.attn.key_cache"]
        self.assertEqual(cache.shape[2], 12)
        tokens, step = torch.randint(50, (1, 7)), program.module()
        step(tokens[:, :5], torch.tensor(0))
        logits = step(tokens[:, 5:], torch.tensor(5))["logits"]
        torch.testing.assert_close(logits, model(tokens).logits[:, 5:])
        self.output.unlink()
        self.assert_refused("no room.* cache of 4", spec, "--decode", 4, "--static-cache", "--capacity", 4)
        self.assert_refused("12 positions", spec, "--decode", 3, "--static-cache", "--capacity", 13)

    def test_a_configuration_alone_gives_a_step_without_weights(self):
        sizes = {"hidden_size": 1 << 16, "intermediate_size": 1 << 18, "num_attention_heads": 64}
        transformers.LlamaConfig(
            **sizes, num_hidden_layers=1, architectures=["LlamaForCausalLM"], dtype="bfloat16"
        ).save_pretrained(self.folder / "huge")
        self.write(f"hf:{self.folder}/huge", "--weights", "none", "--decode", 9, "--static-cache")
        self.assertLess(self.output.stat().st_size, 10_000_000)
        with zipfile.ZipFile(self.output) as archive:
            members = {Path(name).name: name for name in archive.namelist()}
            weights = json.loads(archive.read(members["model_weights_config.json"]))["config"]
            samples = next(name for name in archive.namelist() if "sample_inputs" in name)
            (_, position), _ = torch.load(io.BytesIO(archive.read(samples)))
        sizes = weights["model.layers.0.mlp.up_proj.weight"]["tensor_meta"]["sizes"]
        self.assertEqual([size["as_int"] for size in sizes], [1 << 18, 1 << 16])
        self.assertEqual(position, 9)

    def test_image_libraries_fall_back_to_random_weights_and_say_so(self):
        for spec, download, size in [
            ("torchvision:squeezenet1_1", "torchvision.models._api.load_state_dict_from_url", 224),
            ("timm:test_resnet", "timm.models._builder.load_pretrained", 160),
        ]:
            with self.subTest(spec), mock.patch(download, side_effect=OSError(f"no route to {spec}")):
                model, example, *_ = sources.load(options.parse([spec, "-o", "unused"]))
                self.assertRegex(self.messages.getvalue(), f"note: the weights are random.*{spec}")
                self.assertEqual(example["x"].shape, (1, 3, size, size))
                self.assertGreater(model(**example).std(), 0.01)
            self.assert_refused("no model named absent", spec.split(":")[0] + ":absent")

    def test_examples_are_repeatable_and_depend_on_their_input(self):
        for name in ("resnet18", "small_bert"):
            with self.subTest(name), torch.no_grad():
                parsed = options.parse([f"{ROOT}/resources/examples/{name}.py:build", "-o", "unused"])
                (model, example, *_), (again, *_) = sources.load(parsed), sources.load(parsed)
                torch.testing.assert_close(model.state_dict(), again.state_dict(), rtol=0, atol=0)
                answer = model(**example)[0]
                mirrored = model(**{key: x.flip(-1) for key, x in example.items()})[0]
                self.assertTrue(0.1 < answer.std() < 10)
                self.assertGreater((answer - mirrored).abs().max(), 0.01)


class ProcessTest(ExportCase):
    def start(self, *arguments, python=()):
        words = [sys.executable, *python, ROOT / "importer/python/export.py", "-o", self.output, *arguments]
        result = subprocess.run(words, capture_output=True, text=True, check=False)
        return result.returncode, result.stdout, result.stderr.splitlines()[-1]

    def test_standard_output_is_the_path_alone(self):
        self.assertEqual(self.start(f"{SAMPLES}:chatty")[:2], (0, f"{self.output}\n"))

    def test_failures_end_in_one_error_line(self):
        self.assertEqual(self.start("absent.py:build"), (1, "", "error: there is no file absent.py"))
        status, _, line = self.start("timm:resnet18", python=["-S"])  # Without site-packages.
        self.assertRegex(f"{status} {line}", "^1 error: .* cannot import torch.*--python")

    def test_wrong_usage(self):
        for option in (["--shape", "x=1,2"], ["--dtype", "int8"], ["--dynamic", "x"], ["--decode", "0"]):
            status, _, line = self.start("timm:resnet18", *option)
            self.assertRegex(f"{status} {line}", f"^2 error: argument {option[0]}: .* is not ")
        self.assertEqual(self.start("resnet18")[0], 2)
