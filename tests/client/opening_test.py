"""What `spanlight.open` takes, what it refuses, and that the module stays as it was."""

import collections
import copy
import gc
import os

import torch
import transformers
from torch import nn

from client_case import ClientCase, Net, net, spanlight

X = torch.randn(4, 32)


class Meddler(nn.Module):
    """Its forward changes a weight, a buffer, an attribute and a list, and then branches on a value."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(32, 8)
        self.register_buffer("calls", torch.zeros(1))
        self.seen = {"sizes": []}

    def forward(self, x):
        self.layer.weight.data.clamp_(-0.01, 0.01)
        self.calls += 1
        self.seen["sizes"].append(x.shape[0])
        self.was_called = True
        return self.layer(x) if x.sum() > 0 else self.layer(-x)


class Branching(nn.Module):
    def forward(self, x):
        if x.sum() > 0:
            return x * 2
        return x - 1


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls, self.steps = collections.Counter(forward=3), torch.zeros(1)
        self.scripted = torch.jit.script(nn.Linear(X.shape[-1], 8))

    def forward(self, x):
        if not torch.jit.is_scripting():
            self.calls["forward"] += 1
        self.steps += 1
        return self.scripted(x if x.sum() > 0 else -x)


class OpeningTest(ClientCase):
    def assert_unchanged(self, module, action):
        before, tensors = copy.deepcopy(module.state_dict()), module.state_dict(keep_vars=True)
        modes = [layer.training for layer in module.modules()]
        names, random = set(vars(module)), torch.get_rng_state()
        result = action()
        torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
        self.assertTrue(all(x is tensors[name] for name, x in module.state_dict(keep_vars=True).items()))
        self.assertEqual([layer.training for layer in module.modules()], modes)
        self.assertEqual(set(vars(module)), names)
        self.assertTrue(torch.equal(torch.get_rng_state(), random))
        return result

    def test_a_module_in_training_opens_in_eval_mode_and_goes_on_training(self):
        module = Net()
        module.head.eval()
        model = self.assert_unchanged(module, lambda: spanlight.open(module, X))
        expected = copy.deepcopy(module).eval()(X)
        module(X).sum().backward()
        torch.optim.SGD(module.parameters(), 1).step()
        torch.testing.assert_close(model(X), expected)

    def test_a_forward_that_meddles_leaves_no_trace(self):
        module = Meddler()
        with self.assertWarnsRegex(
            spanlight.SpanlightWarning, "branch on a tensor at .*opening_test.py.*draft=True"
        ):
            self.assert_unchanged(module, lambda: spanlight.open(module, X))
        self.assertEqual(module.seen, {"sizes": []})

    def test_a_recording_leaves_the_weights(self):
        module = nn.Embedding(5, 4, max_norm=0.1)
        model = spanlight.open(nn.DataParallel(nn.Sequential(module)), torch.tensor([1, 2]))
        recording = self.assert_unchanged(module, lambda: model.record(seconds=0.01))
        self.assertIn("0", [layer["scope"] for layer in recording.json["layers"]])

    def test_counters_plain_tensors_and_scripted_layers_stay(self):
        module = Counting()
        with self.assertWarns(spanlight.SpanlightWarning):
            self.assert_unchanged(module, lambda: spanlight.open(module, X))
        self.assertEqual((module.calls, module.steps.item()), ({"forward": 3}, 0))

    def test_a_transformer_keeps_its_cache_setting_and_gives_its_own_kind_of_output(self):
        config = transformers.GPT2Config(
            n_layer=1, n_head=2, n_embd=16, vocab_size=50, bos_token_id=0, eos_token_id=0
        )
        module = transformers.GPT2LMHeadModel(config).eval()
        batch = transformers.BatchEncoding(
            {
                "input_ids": torch.arange(6)[None],
                "attention_mask": torch.ones(1, 6).long(),
                "unused": torch.ones(1, 6),
            }
        )
        model = self.assert_unchanged(module, lambda: spanlight.open(module, batch, dynamic="input_ids:1"))
        self.assertTrue(module.config.use_cache)
        shorter = {name: x[:, :4] for name, x in batch.items()}
        torch.testing.assert_close(model(**shorter).logits, module(**shorter).logits)

    def test_a_branch_on_a_value_is_scripted_with_a_warning_or_drafted(self):
        with self.assertWarnsRegex(spanlight.SpanlightWarning, "so the model is TorchScript") as caught:
            model = spanlight.open(Branching(), X.abs())
        self.assertEqual(caught.filename, __file__)
        for x in (X.abs(), -X.abs()):
            torch.testing.assert_close(model(x), Branching()(x))
        draft = spanlight.open(Branching(), X.abs(), draft=True)
        torch.testing.assert_close(draft(X.abs()), X.abs() * 2)
        with self.refused("these inputs take another"):
            draft(-X.abs())

    def test_a_program_and_its_file_give_the_same_answers(self):
        program = torch.export.export(net(), (X,), dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}])
        path = self.folder / "a net.pt2"
        model = spanlight.open(program, X[:3], save_as=path)
        self.assertEqual(repr(model), "<Model a net.pt2(x: float32[3, 32])>")
        self.assertIs(program.example_inputs[0][0], X)
        self.assertEqual(repr(spanlight.open(path, X[:2])), "<Model a net.pt2(x: float32[2, 32])>")
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        from_file = spanlight.open(path.name)
        os.chdir("/")
        for each in (model, from_file):
            torch.testing.assert_close(each(x=X), net()(X))

    def test_a_temporary_file_lasts_as_long_as_a_model_needs_it(self):
        model = spanlight.open(net(), X).with_rules(optimization=1)
        path = model.path
        gc.collect()
        self.assertTrue(path.exists())
        del model
        gc.collect()
        self.assertFalse(path.exists())

    def test_refusals_name_their_cause(self):
        (self.folder / "text.pt2").write_text("no model")
        for pattern, arguments, options in [
            ("missing.pt2", [self.folder / "missing.pt2"], {}),
            ("text.pt2", [self.folder / "text.pt2"], {}),
            ("missing a required argument: 'x'", [net()], {}),
            (r"The model fails on x=4x5:float32 \(RuntimeError", [net(), X[:, :5]], {}),
            ("lazy layers", [nn.LazyLinear(3), X], {}),
            ("has no input y", [net(), X], {"dynamic": "y:0"}),
            ("'x' is not like input_ids:1", [net(), X], {"dynamic": "x"}),
            ("int9", [net(), X], {"precision": "int9"}),
        ]:
            with self.subTest(pattern), self.refused(pattern):
                spanlight.open(*arguments, **options)
        with self.assertRaisesRegex(TypeError, "no option 'precisions'"):
            spanlight.open(net(), X, precisions="int8")
        with self.assertRaisesRegex(TypeError, "and no dict"):
            spanlight.open({})
