"""Texts, images and sounds as sample inputs, and the names of labels and tokens that the file carries."""

import importlib.util
import json
import sys
import unittest
import wave
from unittest import mock

import numpy
import timm
import torch
import torchvision
import transformers
from PIL import Image

from export_case import ExportCase
from spanlight_export import media

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "good", "bad", "film", "##s"]
SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}


def tone(hertz, rate, seconds=0.25):
    return numpy.sin(2 * numpy.pi * hertz * numpy.arange(int(rate * seconds)) / rate)


class RealInputsCase(ExportCase):
    def saved(self, model, *processors):
        for part in (model.eval(), *processors):
            part.save_pretrained(self.folder / "saved")
        return f"hf:{self.folder}/saved"

    def tokenizer(self):
        return transformers.BertTokenizer(vocab={word: index for index, word in enumerate(WORDS)})

    def image(self, name, size=(40, 30), colour="red", mode="RGB"):
        Image.new(mode, size, colour).save(self.folder / name)
        return self.folder / name

    def sound(self, name, channels, rate, width=2):
        levels = (numpy.stack(channels, 1) * 0.5 * 2**31).astype("<i4", order="C").view(numpy.uint8)
        stored = levels.reshape(-1, 4)[:, 4 - width :]
        with wave.open(str(self.folder / name), "w") as file:
            file.setparams((len(channels), width, rate, 0, "NONE", ""))
            file.writeframes((stored ^ 0x80 if width == 1 else stored).tobytes())
        return self.folder / name

    def inputs(self, spec, *arguments):
        args, kwargs = self.export(spec, *arguments).example_inputs
        return [*args, *kwargs.values()]

    def samples(self):
        return dict(numpy.load(self.folder / "model.samples.npz"))

    def names(self):
        files = {"spanlight_names.json": "null"}
        torch.export.load(self.output, extra_files=files)
        return json.loads(files["spanlight_names.json"])


class TextTest(RealInputsCase):
    def classifier(self, *processors):
        config = transformers.BertConfig(
            **SMALL, vocab_size=len(WORDS), max_position_embeddings=8, id2label={0: "no", 1: "yes"}
        )
        return self.saved(transformers.BertForSequenceClassification(config), *processors)

    def test_sentences_are_padded_to_the_longest(self):
        lines = self.folder / "lines.txt"
        lines.write_bytes("\ufeffbad\r\n\r\ngood\tfilm\r\n".encode())
        spec = self.classifier(self.tokenizer())
        tokens, mask, _ = self.inputs(spec, "--text", "A good films", "--texts", lines)
        self.assertEqual((tokens.tolist(), mask.tolist()), ([[2, 5, 6, 8, 9, 3]], [[1] * 6]))
        samples = self.samples()
        self.assertEqual(samples["input_ids"][1:].tolist(), [[[2, 7, 3, 0, 0, 0]], [[2, 6, 3, 8, 3, 0]]])
        self.assertEqual(samples["attention_mask"].sum(axis=(1, 2)).tolist(), [6, 3, 5])
        self.assertEqual(samples["token_type_ids"][2].tolist(), [[0, 0, 0, 1, 1, 0]])
        self.assertEqual(self.record()["made_up_inputs"], [])
        names = self.names()
        self.assertEqual((names["kind"], names["names"], names["mask_input"]), ("labels", ["no", "yes"], 1))

    def test_a_shape_pads_cuts_and_batches_and_stays_real(self):
        spec = self.classifier(self.tokenizer())
        texts = ["--text=good", "--text=a bad bad bad film"]
        tokens, mask, _ = self.inputs(spec, *texts, "--shape", "input_ids=2x5")
        self.assertEqual(tokens.tolist(), [[2, 6, 3, 0, 0], [2, 5, 7, 7, 3]])
        self.assertEqual(mask.sum(1).tolist(), [3, 5])
        self.assertEqual(self.record()["made_up_inputs"], [])
        self.assertIn("was cut from 7 tokens to 5", self.messages.getvalue())
        self.assertFalse((self.folder / "model.samples.npz").exists())

    def test_a_decoder_behind_an_encoder_reads_its_own_answer(self):
        sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
        config = transformers.T5Config(**sizes, vocab_size=12, decoder_start_token_id=4, eos_token_id=3)
        model = transformers.T5ForConditionalGeneration(config)
        program = self.export(self.saved(model, self.tokenizer()), "--text", "a film")
        args, kwargs = program.example_inputs
        answer = program.module()(*args, **kwargs)["logits"].argmax(-1)
        self.assertEqual(args[2].tolist(), [[4, *answer[0, :-1].tolist()]])
        names = self.names()
        self.assertEqual((names["kind"], names["ends"]), ("transcript", [3]))
        self.assertEqual(names["names"][8:], [" film", "s", "", ""])

    def test_a_decoding_step_continues_the_text(self):
        config = transformers.GPT2Config(vocab_size=10, n_positions=12, n_embd=8, n_layer=1, n_head=2)
        model = transformers.GPT2LMHeadModel(config)
        spec = self.saved(model, self.tokenizer())
        self.assert_refused("needs a text of 6 tokens, and one has 3", spec, "--decode=5", "--text=a")
        program = self.export(spec, "--decode=2", "--text=a good film")
        expected = model(torch.tensor([[2, 5, 6]])).logits[:, 2:]
        torch.testing.assert_close(program.module()(*program.example_inputs[0])["logits"], expected)
        self.assertEqual((self.record()["made_up_inputs"], self.names()["kind"]), ([], "next_token"))

    def test_refusals(self):
        spec, image = self.classifier(), self.image("a.png")
        self.assert_refused("has no tokenizer", spec, "--text=a")
        self.assert_refused("takes no image: give --text", spec, "--image", image)
        self.assert_refused("there is no file", spec, "--audio", self.folder / "absent.wav")
        self.assert_refused("not a text file", spec, "--texts", image)
        self.assert_refused(
            "2 for --text and 3 for --image", spec, *["--text=a"] * 2, *["--image", image] * 3
        )
        self.assert_refused(r"define preprocess\(text\)", "with_inputs", "--text=a")
        self.output = image
        self.assert_refused("would overwrite", spec, "--image", image)


class ImageTest(RealInputsCase):
    def test_files_are_read_as_a_viewer_shows_them(self):
        sideways = Image.new("RGB", (4, 2))
        sideways.putpixel((0, 0), (255, 0, 0))
        tags = Image.Exif()
        tags[0x0112] = 6  # To be turned clockwise.
        sideways.save(self.folder / "turned.png", exif=tags)
        upright = media.read_image(self.folder / "turned.png")
        self.assertEqual((upright.size, upright.getpixel((1, 0))), ((2, 4), (255, 0, 0)))
        for name, mode, stored, seen in [
            ("grey.png", "L", 90, (90, 90, 90)),
            ("deep.png", "I;16", 257 * 90, (90, 90, 90)),
            ("clear.png", "RGBA", (9, 9, 9, 0), (255, 255, 255)),
            ("print.tif", "CMYK", (0, 255, 255, 0), (255, 0, 0)),
        ]:
            with self.subTest(name):
                self.assertEqual(
                    media.read_image(self.image(name, (2, 2), stored, mode)).getpixel((0, 0)), seen
                )

    def test_timm_takes_a_folder(self):
        self.image("1.png", colour="red"), self.image("2.JPG", (20, 50), "black")
        (pixels,) = self.inputs("timm:test_resnet", "--weights=random", "--image", self.folder)
        settings = timm.get_pretrained_cfg("test_resnet")
        red = (torch.tensor([1.0, 0, 0]) - torch.tensor(settings.mean)) / torch.tensor(settings.std)
        torch.testing.assert_close(pixels, red.view(1, 3, 1, 1).expand(1, 3, 160, 160))
        self.assertEqual(self.samples()["x"].shape, (2, 1, 3, 160, 160))
        self.assertIsNone(self.names())

    def test_torchvision_names_its_classes(self):
        torch.save(torchvision.models.squeezenet1_1().state_dict(), weights := self.folder / "weights.pth")
        (pixels,) = self.inputs(
            "torchvision:squeezenet1_1", "--weights", weights, "--image", self.image("a.png")
        )
        self.assertAlmostEqual(pixels[0, 0, 5, 5].item(), (1 - 0.485) / 0.229, places=5)
        self.assertEqual(self.names()["names"][1], "goldfish")

    def test_the_processor_gives_the_usual_size_and_images_take_the_first_one(self):
        config = transformers.ConvNextConfig(num_stages=1, hidden_sizes=[4], depths=[1])
        processor = transformers.DetrImageProcessor(size={"shortest_edge": 24, "longest_edge": 40})
        spec = self.saved(transformers.ConvNextModel(config), processor)
        self.assertEqual(self.inputs(spec)[0].shape, (1, 3, 24, 32))
        self.assertEqual(self.record()["made_up_inputs"], [0])
        self.export(spec, "--image", self.image("tall.png", (30, 45)), "--image", self.image("wide.png"))
        first, second = self.samples()["pixel_values"]
        self.assertEqual(first.shape, (1, 3, 36, 24))
        numpy.testing.assert_allclose(second, first, rtol=1e-5)
        self.assertIn("cropped to the first one's 36x24", self.messages.getvalue())

    def test_one_image_goes_with_each_text(self):
        config = transformers.CLIPConfig(
            text_config={**SMALL, "vocab_size": len(WORDS), "eos_token_id": 3, "bos_token_id": 2},
            vision_config={**SMALL, "image_size": 8, "patch_size": 4},
        )
        images = transformers.CLIPImageProcessor(size={"shortest_edge": 8}, crop_size=8)
        spec = self.saved(
            transformers.CLIPModel(config), transformers.CLIPProcessor(images, self.tokenizer())
        )
        self.export(spec, "--text=good", "--text=a film", "--image", self.image("a.png"))
        shapes = {name: array.shape for name, array in self.samples().items()}
        self.assertEqual((shapes["input_ids"], shapes["pixel_values"]), ((2, 1, 4), (2, 1, 3, 8, 8)))
        self.assertEqual(self.record()["made_up_inputs"], [])
        self.export(spec, "--text=good")
        self.assertEqual(self.record()["made_up_inputs"], [1])
        self.assertIn("pixel_values are still made up", self.messages.getvalue())

    def test_a_file_brings_its_own_preprocessing(self):
        (self.folder / "own.py").write_text(
            "import torch, torchvision\n"
            "from sample_models import Branching\n"
            "LABELS = ['cat', 'dog']\n"
            "preprocess = torchvision.transforms.ToTensor()\n"
            "linear = lambda: (torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3, 2)), image)\n"
            "branching = lambda: (Branching(), image)\n"
            "image = torch.zeros(1, 3, 1, 1)\n"
        )
        dot = self.image("dot.png", (1, 1))
        (pixels,) = self.inputs(f"{self.folder}/own.py:linear", "--image", dot)
        self.assertEqual((pixels.flatten().tolist(), self.names()["names"]), ([1, 0, 0], ["cat", "dog"]))
        self.assertEqual(
            self.write(f"{self.folder}/own.py:branching", "--image", dot).name, "model.script.pt"
        )
        numpy.testing.assert_array_equal(numpy.load(self.folder / "model.inputs.npz")["x"], pixels)
        self.assertIn(f"open it with --inputs {self.folder}/model.inputs.npz", self.messages.getvalue())


class SoundTest(RealInputsCase):
    def test_channels_are_mixed_and_tones_too_high_for_the_rate_go(self):
        for width, tolerance in [(1, 1e-2), (2, 1e-4), (3, 1e-4)]:
            with self.subTest(width), mock.patch.dict(sys.modules, soundfile=None):
                path = self.sound("a.wav", [tone(440, 44100), tone(12000, 44100)], 44100, width)
                numpy.testing.assert_allclose(
                    media.read_sound(path, 16000), tone(440, 16000) / 4, atol=tolerance
                )

    @unittest.skipUnless(importlib.util.find_spec("soundfile"), "needs the package soundfile")
    def test_compressed_files_and_floats(self):
        import soundfile

        for name, form in [("a.flac", "PCM_24"), ("a.wav", "FLOAT")]:
            soundfile.write(self.folder / name, tone(440, 48000) / 2, 48000, form)
            sound = media.read_sound(self.folder / name, 16000)
            numpy.testing.assert_allclose(sound, tone(440, 16000) / 2, atol=1e-4)

    def test_sounds_reach_the_model_at_its_rate(self):
        sizes = {
            "conv_dim": [4],
            "conv_stride": [50],
            "conv_kernel": [50],
            "num_conv_pos_embedding_groups": 2,
        }
        model = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**SMALL, **sizes))
        spec = self.saved(model, transformers.Wav2Vec2FeatureExtractor(sampling_rate=8000))
        short, long = (self.sound(f"{n}.wav", [tone(400, 48000, n / 4)], 48000) for n in (1, 2))
        with mock.patch.dict(sys.modules, soundfile=None):
            self.assert_refused("install the Python package soundfile", spec, "--audio", self.image("a.png"))
        (sound,) = self.inputs(spec, "--audio", short, "--audio", long)
        expected = numpy.concatenate([tone(400, 8000) * 2**0.5, numpy.zeros(2000)])
        numpy.testing.assert_allclose(sound[0], expected, atol=1e-3)
