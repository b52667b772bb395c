"""With --weights, a torchvision model is the one that torchvision builds around its own download."""

import re
from pathlib import Path
from typing import Any
from unittest import mock

import safetensors.torch
import torch
from torch import Tensor, nn
from torchvision import models

from export_case import ExportCase
from spanlight_export import options, sources, vision, weights
from spanlight_export.report import ExportError


def as_downloaded(name: str, state: dict[str, Tensor], variant: str = "DEFAULT") -> nn.Module:
    with mock.patch("torchvision.models._api.load_state_dict_from_url", return_value=state):
        return models.get_model(name, weights=variant)


def anatomy(model: nn.Module) -> dict[str, Any]:
    return {
        path: (type(module), {key: x for key, x in vars(module).items() if isinstance(x, (int, float))})
        for path, module in model.named_modules()
    }


class VisionTest(ExportCase):
    def load(self, name: str, state: dict[str, Tensor], file_name: str = "weights.pt") -> nn.Module:
        file = self.folder / file_name
        (safetensors.torch.save_file if file.suffix == ".safetensors" else torch.save)(state, file)
        with mock.patch("torchvision.models._api.load_state_dict_from_url", side_effect=OSError("offline")):
            return sources.load(
                options.parse([f"torchvision:{name}", "-o", "unused", "--weights", str(file)])
            )[0]

    def assert_same(self, model: nn.Module, expected: nn.Module) -> None:
        self.assertEqual(anatomy(model), anatomy(expected))
        torch.testing.assert_close(model.state_dict(), expected.state_dict(), rtol=0, atol=0)

    def test_the_builder_changes_what_it_would_for_its_download(self) -> None:
        for name, arguments in [
            ("googlenet", {"init_weights": False}),
            ("quantized_googlenet", {"init_weights": False}),
            ("inception_v3", {"init_weights": False}),
            ("deeplabv3_mobilenet_v3_large", {"weights_backbone": None, "aux_loss": True}),
            ("mnasnet0_5", {}),
        ]:
            with self.subTest(name):
                state = models.get_model(name, **arguments).state_dict()
                self.assert_same(self.load(name, state), as_downloaded(name, state))
        self.assertRegex(self.messages.getvalue(), "note: .*GoogLeNet_Weights.* transform_input=True")
        self.assertNotRegex(self.messages.getvalue(), "no use for|MNASNet")

    def test_a_detector_with_old_names_gets_its_variants_epsilon(self) -> None:
        name, variants = "keypointrcnn_resnet50_fpn", models.detection.KeypointRCNN_ResNet50_FPN_Weights
        state = models.get_model(name, weights_backbone=None).state_dict()
        old = {
            re.sub(r"(_blocks\.\d)\.0", r"\1", key).replace("rpn.head.conv.0.0", "rpn.head.conv"): x
            for key, x in state.items()
            if not key.endswith("num_batches_tracked")
        }
        for variant, epsilon in [(variants.COCO_V1, 0), (variants.COCO_LEGACY, 1e-5)]:
            model = self.load(name, old, Path(variant.url).name)
            self.assertEqual(model.backbone.body.bn1.eps, epsilon)
            self.assert_same(model, as_downloaded(name, old, variant.name))

    def test_a_renamed_download_is_known_by_its_hash(self) -> None:
        file = self.folder / "renamed"
        torch.save({"x": torch.ones(1)}, file)
        other = models.ViT_B_16_Weights.IMAGENET1K_SWAG_E2E_V1
        with mock.patch.object(other.value, "url", f"vit-{vision.sha256(file)[:8]}.pth"):
            self.assertIs(vision.recipes("vit_b_16", file, vision.sha256(file))[0].official, other)

    def test_names_that_the_builder_translates(self) -> None:
        expected = models.densenet121()
        old = {
            re.sub(r"(layer\d+\.[a-z]+)(\d)", r"\1.\2", key): x for key, x in expected.state_dict().items()
        }
        old = {key: x for key, x in old.items() if not key.endswith("num_batches_tracked")}
        self.assert_same(self.load("densenet121", old), expected)

    def test_fine_tuned_heads_and_models_that_were_built_for_training(self) -> None:
        with (
            mock.patch.object(models.WeightsEnum, "get_state_dict"),
            mock.patch.object(nn.Module, "load_state_dict"),
        ):
            on_a_backbone = models.detection.ssdlite320_mobilenet_v3_large(num_classes=4)
        for name, expected in [
            ("mnasnet0_5", models.mnasnet0_5(num_classes=7)),
            ("ssdlite320_mobilenet_v3_large", on_a_backbone),
            (
                "deeplabv3_mobilenet_v3_large",
                models.get_model("deeplabv3_mobilenet_v3_large", weights_backbone=None),
            ),
        ]:
            with self.subTest(name):
                self.assert_same(self.load(name, {"model": expected.state_dict()}), expected)

    def test_a_file_without_versions_is_of_todays_modules(self) -> None:
        expected = weights.randomize(models.mnasnet0_5(), torch.randn(2, 3, 32, 32))
        self.assert_same(self.load("mnasnet0_5", expected.state_dict(), "w.safetensors").eval(), expected)

    def test_another_models_weights_are_refused(self) -> None:
        state = models.squeezenet1_0().state_dict()
        self.assertRaisesRegex(ExportError, "features.0.weight is", self.load, "squeezenet1_1", state)
