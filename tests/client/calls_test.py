"""A compiled model as a function of tensors."""

import collections
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import torch
from torch import nn

from client_case import ClientCase, net, spanlight

X = torch.randn(4, 32)
Rest = collections.namedtuple("Rest", ["nothing", "number", "tensors"])


class Nested(nn.Module):
    def forward(self, pair, table, scale=1, mask=None):
        total = (pair[0] + pair[1] * table["a"] - table["b"]) * scale
        return {"total": total, "rest": Rest(None, 3, [pair[0], total > 0, total.bfloat16(), total[:0]])}


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(32))

    def forward(self, x):
        self.total += x.sum(0)
        return self.total * 1


class Corner(nn.Module):
    def forward(self, image):
        return image[:, 0, :5, :200].flatten(1) + 1


class CallsTest(ClientCase):
    @classmethod
    def setUpClass(cls):
        cls.model = spanlight.open(net(), X, dynamic="x:0")
        cls.addClassCleanup(cls.model.close)

    def test_answers_like_pytorch_and_earlier_answers_stay(self):
        inputs = [torch.randn(size, 32) for size in (4, 1, 3000, 4, 7, 9, 1)]
        inputs += [torch.randn(32, 4).T, X.clone().requires_grad_()]
        answers = [self.model(x) for x in inputs]
        torch.testing.assert_close(answers, [net()(x) for x in inputs])

    def test_has_the_error_that_accuracy_measured(self):
        fast, expected = self.model.with_rules(precision="w4"), net()(X)
        error = ((fast(X) - expected).norm() / expected.norm()).item()
        self.assertGreater(error, 0.01)
        self.assertAlmostEqual(error, fast.accuracy().error, delta=1e-4)

    def test_takes_and_gives_nested_values(self):
        pair, table = [X, X + 1], {"a": X + 2, "b": X + 3}
        model = spanlight.open(Nested(), (pair, table), {"scale": 2})
        answer = model(table={"b": X + 3, "a": X + 2}, pair=pair, scale=2)
        torch.testing.assert_close(answer, Nested()(pair, table, 2))
        self.assertIsInstance(answer["rest"], Rest)
        for pattern, args in [
            ("exported with scale=2", (pair, table, 3)),
            ("lacks 'pair.1'", (pair[:1], table, 2)),
            ("has 'table.c' too", (pair, {**table, "c": X}, 2)),
            ("too many arguments", (pair, table, 2, None)),
            ("'pair.0' takes a tensor, and no float", ([1.0, X], table, 2)),
        ]:
            with self.subTest(pattern), self.refused(pattern):
                model(*args)

    def test_wrong_tensors_are_refused_and_the_model_goes_on(self):
        from_file = spanlight.open(self.model.path)
        for pattern, call in [
            ("'x' takes float32, but the call gives float64", lambda: self.model(X.double())),
            ("'x'.*32", lambda: self.model(X[:, :5])),
            ("only dense tensors", lambda: self.model(X.to_sparse())),
            ("only dense tensors", lambda: self.model(X.to("meta"))),
            ("gives 2 tensors, but the model's inputs are: x", lambda: from_file(X, X)),
            ("lacks 'x'", lambda: from_file(y=X)),
            ("cannot run on env's machine", lambda: self.model.with_rules(launcher="env")(X)),
        ]:
            with self.subTest(pattern), self.refused(pattern):
                call()
        torch.testing.assert_close([self.model(X), from_file(X)], [net()(X)] * 2)

    def test_keeps_written_buffers_until_it_is_closed(self):
        module = Counter()
        model = spanlight.open(module, X, dynamic="x:0")
        torch.testing.assert_close([model(X), model(X)], [X.sum(0), 2 * X.sum(0)])
        with self.refused("must keep their shapes"):
            model(X[:2])
        model.close()
        torch.testing.assert_close(model(X[:2]), X[:2].sum(0))
        self.assertEqual(module.total.abs().max(), 0)

    def test_threads_and_a_forked_child_get_their_own_answers(self):
        inputs = list(torch.randn(40, 4, 32))
        expected = list(map(net(), inputs))
        with ThreadPoolExecutor(4) as pool:
            torch.testing.assert_close(list(pool.map(self.model, inputs)), expected)
        if (child := os.fork()) == 0:
            status = 1
            try:
                status = int(not torch.allclose(self.model(inputs[0]), expected[0], atol=1e-5))
                self.model.close()
            finally:
                os._exit(status)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
        torch.testing.assert_close(self.model(inputs[1]), expected[1])

    def test_a_worker_that_dies_costs_one_call(self):
        others = set(psutil.Process().children())
        model = self.model.with_rules(threads=1)
        model(X)
        (worker,) = set(psutil.Process().children()) - others
        worker.kill()
        with self.refused("ended on a signal: Killed"):
            model(X)
        torch.testing.assert_close(model(X), net()(X))

    def test_a_resnets_input_and_output_cross_within_a_millisecond(self):
        image = torch.randn(1, 3, 224, 224)
        model = spanlight.open(Corner(), image)
        torch.testing.assert_close(model(image), Corner()(image))

        def median_seconds():
            times = []
            for _ in range(21):
                start = time.perf_counter()
                model(image)
                times.append(time.perf_counter() - start)
            return statistics.median(times)

        # Other tests share the cores.
        self.assertLess(min(median_seconds() for _ in range(20)), 1e-3)
