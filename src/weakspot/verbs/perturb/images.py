"""Changes to images. The model is given the paths of altered copies in a temporary folder."""

import io
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from weakspot.errors import OptionError
from weakspot.models.images import FORMATS

if TYPE_CHECKING:
    from PIL.Image import Image


def _rotation(image: "Image", strength: float, rng: Generator) -> "Image":
    from PIL import Image

    # Mirrored edges fill the corners, where black ones would be a second change.
    pixels, margin = np.asarray(image), max(image.size) // 2
    widths = [(margin, margin)] * 2 + [(0, 0)] * (pixels.ndim - 2)
    padded = Image.fromarray(np.pad(pixels, widths, "symmetric"))
    turned = padded.rotate(10 * strength * rng.choice([-1, 1]), Image.Resampling.BICUBIC)
    return turned.crop((margin, margin, margin + image.width, margin + image.height))


def _noise(image: "Image", strength: float, rng: Generator) -> "Image":
    from PIL import Image

    pixels = np.asarray(image)
    noisy = pixels + 8 * strength * rng.standard_normal(pixels.shape, np.float32)
    return Image.fromarray(np.rint(noisy).clip(0, 255).astype(np.uint8))


def _blur(image: "Image", strength: float, _: Generator) -> "Image":
    from PIL import ImageFilter

    return image.filter(ImageFilter.GaussianBlur(max(min(image.size) / 100, 0.5) * strength))


def _compression(image: "Image", strength: float, _: Generator) -> "Image":
    from PIL import Image

    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=min(max(round(30 / strength), 1), 95))
    return Image.open(saved)


def _patch(image: "Image", strength: float, rng: Generator) -> "Image":
    side = max(round(min(image.size) * min(0.2 * strength, 1)), 1)
    left, top = (round(rng.random() * (length - side)) for length in image.size)
    patched = image.copy()
    patched.paste("gray", (left, top, left + side, top + side))
    return patched


IMAGE_CHANGES: dict[str, tuple[str, Callable[["Image", float, Generator], "Image"]]] = {
    "rotation": ("The image is rotated by 10 degrees.", _rotation),
    "noise": (
        "Random noise is added to each pixel, with a standard deviation of 8 on a scale of 0 to "
        "255.",
        _noise,
    ),
    "blur": (
        "The image is blurred, with a radius of 1% of its shorter side (at least half a pixel).",
        _blur,
    ),
    "compression": ("The image is compressed as a JPEG of quality 30.", _compression),
    "patch": (
        "A grey square, a fifth as long as the image's shorter side, covers a random place.",
        _patch,
    ),
}


class AlteredImages:
    def __init__(self, folder: str) -> None:
        self._folder, self._numbers = Path(folder), itertools.count()

    def altered(self, path: str, change: str, strength: float, seed: int) -> str:
        """The same seed gives the same direction, noise or place at every strength."""
        image = IMAGE_CHANGES[change][1](_opened(path), strength, np.random.default_rng(seed))
        copy = self._folder / f"{next(self._numbers)}.png"
        try:
            image.save(copy, compress_level=1, exif=_opened_exif(path))
        except OSError as error:
            raise OptionError(
                f"Cannot write an altered image to {self._folder} ({error}). Free some space "
                "there, set TMPDIR to another folder, or use fewer rows with the sample option."
            ) from error
        return str(copy)

    def clear(self) -> None:
        for copy in self._folder.iterdir():
            copy.unlink()


def _opened(path: str) -> "Image":
    from PIL import Image

    with Image.open(path, formats=FORMATS) as image:
        if image.mode.startswith("I;16"):
            return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return image.convert("L" if image.mode in ("1", "L") else "RGB")


def _opened_exif(path: str) -> bytes:
    """The copy is turned as the original is, whether or not the model heeds that tag."""
    from PIL import Image

    with Image.open(path, formats=FORMATS) as image:
        return bytes(image.info.get("exif", b""))
