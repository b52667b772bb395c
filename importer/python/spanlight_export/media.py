"""The texts, images and sounds that the command line gives, and reading them as people save them."""

from __future__ import annotations

import wave
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .options import Options
from .report import ExportError, failing_as, require, summary

IMAGE_SUFFIXES = (".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp")
SOUND_SUFFIXES = (".aif", ".aiff", ".flac", ".mp3", ".ogg", ".opus", ".wav")


@dataclass(frozen=True)
class Sample:
    """What one run of the model reads."""

    text: str | None = None
    image: Path | None = None
    audio: Path | None = None

    @property
    def kinds(self) -> list[str]:
        return [kind for kind, given in vars(self).items() if given is not None]


def lines_of(path: Path) -> list[str]:
    if not path.exists():
        raise ExportError(f"there is no file {path}")
    with failing_as(f"{path} is not a text file in UTF-8"):
        lines = [line for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]
    if not lines:
        raise ExportError(f"{path} holds no text")
    return lines


def files_in(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The file itself, or those of a folder in the order of their names."""
    if not path.exists():
        raise ExportError(f"there is no file {path}")
    if not path.is_dir():
        return [path]
    with failing_as(f"cannot read {path}"):
        visible = [file for file in sorted(path.iterdir()) if not file.name.startswith(".")]
    files = [file for file in visible if file.suffix.lower() in suffixes]
    if not files:
        raise ExportError(f"the folder {path} holds no file that ends in {', '.join(suffixes)}")
    return files


def samples_of(options: Options) -> list[Sample]:
    """Texts, images and sounds pair up in their order. A single one goes with each of the others."""
    given: dict[str, list[Any]] = {
        "text": [*options.texts, *(line for path in options.text_files for line in lines_of(path))],
        "image": [file for path in options.images for file in files_in(path, IMAGE_SUFFIXES)],
        "audio": [file for path in options.sounds for file in files_in(path, SOUND_SUFFIXES)],
    }
    given = {kind: items for kind, items in given.items() if items}
    count = max(map(len, given.values()), default=0)
    if any(len(items) not in (1, count) for items in given.values()):
        counts = " and ".join(f"{len(items)} for --{kind}" for kind, items in given.items())
        raise ExportError(f"the inputs do not pair up, with {counts}: give as many of each, or just one")
    return [
        Sample(**{kind: items[index % len(items)] for kind, items in given.items()}) for index in range(count)
    ]


def read_image(path: Path, channels: int = 3) -> Any:
    """As a viewer shows it: upright, and on white where it is transparent."""
    pillow, operations = require("PIL.Image"), require("PIL.ImageOps")
    with failing_as(f"{path} cannot be read as an image"), pillow.open(path) as stored:
        image = operations.exif_transpose(stored)
        if image.mode.startswith("I"):  # Pillow would clip 16 bits of grey to 8, not scale them.
            image = image.convert("I").point(lambda level: level / 257).convert("L")
        opaque = pillow.alpha_composite(pillow.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return opaque.convert("L" if channels == 1 else "RGB")


def read_plain_wave(path: Path) -> tuple[Any, int]:
    """Frames by channels, and their rate. Python itself reads only WAV files of integers."""
    numpy = require("numpy")
    with wave.open(str(path)) as file:
        channels, width, rate, frames, *_ = file.getparams()
        stored = numpy.frombuffer(file.readframes(frames), numpy.uint8).reshape(-1, width)
    # Each becomes the high bytes of an int32. Only those of one byte are stored without a sign.
    widened = numpy.pad(stored ^ 0x80 if width == 1 else stored, ((0, 0), (4 - width, 0)))
    return widened.view("<i4").reshape(-1, channels) / 2**31, rate


def read_frames(path: Path) -> tuple[Any, int]:
    try:
        soundfile = require("soundfile")
    except ExportError:
        try:
            return read_plain_wave(path)
        except (wave.Error, EOFError) as error:
            raise ExportError(
                f"{path} is not a WAV file of integers ({summary(error)}); for other sound files, install "
                f"the Python package soundfile, or name another Python with --python"
            ) from error
    return soundfile.read(path, always_2d=True)


def read_sound(path: Path, rate: int) -> Any:
    """One channel of float32, with `rate` values a second."""
    numpy = require("numpy")
    with failing_as(f"{path} cannot be read as sound"):
        frames, stored_rate = read_frames(path)
    sound, length = frames.mean(axis=1), round(len(frames) * rate / stored_rate)
    if length == 0:
        raise ExportError(f"{path} holds no sound")
    if rate != stored_rate:
        # Cutting the spectrum also takes out the tones that are too high for the new rate.
        sound = numpy.fft.irfft(numpy.fft.rfft(sound), length) * length / len(sound)
    return sound.astype(numpy.float32)
