"""Changes to images. The model is given the paths of altered copies in a temporary folder."""

import base64
import io
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.random import Generator

from weakspot.errors import OptionError

if TYPE_CHECKING:
    from PIL.Image import Image

_THUMBNAIL = 128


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

    return Image.open(io.BytesIO(_jpeg(image, min(round(30 / strength), 95))))


def _patch(image: "Image", strength: float, rng: Generator) -> "Image":
    side = max(round(min(image.size) * min(0.2 * strength, 1)), 1)
    left, top = (round(rng.random() * (length - side)) for length in image.size)
    patched = image.copy()
    patched.paste("gray", (left, top, left + side, top + side))
    return patched


IMAGE_CHANGES: dict[str, tuple[str, Callable[["Image", float, Generator], "Image"]]] = {
    "rotation": ("Turned by 10 degrees.", _rotation),
    "noise": ("Gaussian noise of 8 levels in 255.", _noise),
    "blur": ("Gaussian blur of 1% of the shorter side, and at least half a pixel.", _blur),
    "compression": ("Saved as JPEG of quality 30.", _compression),
    "patch": ("A grey square, a fifth of the shorter side, in a random place.", _patch),
}


class Darkroom:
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
                f"Cannot write an altered image to {self._folder} ({error}). Make room there, "
                "set TMPDIR, or use fewer rows with `sample`."
            ) from error
        return str(copy)

    def clear(self) -> None:
        for copy in self._folder.iterdir():
            copy.unlink()


def located(column: pl.Series, data: object) -> pl.Series:
    """Each readable image's path, and None for the rest. Paths may start at the table's folder."""
    try:
        import PIL  # noqa: F401
    except ImportError as error:
        raise OptionError(
            'Images need the extra `vision`. In a clone of weakspot, run: pip install ".[vision]"'
        ) from error
    home = Path(os.fsdecode(data)).parent if isinstance(data, str | os.PathLike) else Path()

    def find(name: str | None) -> str | None:
        for path in () if name is None else (name, str(home.expanduser() / name)):
            try:
                if os.path.isfile(path) and _opened(path):
                    return path
            except Exception:  # Each decoder has errors of its own.
                continue
        return None

    return pl.Series(column.name, [find(name) for name in column.cast(pl.String)], pl.String)


def thumbnail(path: str) -> str:
    from PIL import ImageOps

    try:
        image = ImageOps.exif_transpose(_opened(path))
    except Exception:  # The user's own function may name any file.
        return ""
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    return base64.b64encode(_jpeg(image, 90)).decode()


def _opened(path: str) -> "Image":
    from PIL import Image

    with Image.open(path) as image:
        if image.mode.startswith("I;16"):
            return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return image.convert("L" if image.mode in ("1", "L") else "RGB")


def _opened_exif(path: str) -> bytes:
    """The copy is turned as the original is, whether or not the model heeds that tag."""
    from PIL import Image

    with Image.open(path) as image:
        return bytes(image.info.get("exif", b""))


def _jpeg(image: "Image", quality: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=max(quality, 1))
    return buffer.getvalue()
