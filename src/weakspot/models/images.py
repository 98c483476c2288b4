"""Measure, embed and shrink the images that a column of paths names."""

import base64
import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.errors import OptionError
from weakspot.models import image_encoder
from weakspot.models.vector_cache import cached_vectors

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_MEASURES = ("brightness", "contrast", "sharpness", "saturation", "width", "height")
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM")
_MEASURED_SIDE = 256
_THUMBNAIL_SIDE = 112
_COLOURS = ("red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "grey")
_HUE_EDGES = (15, 45, 70, 165, 195, 260, 300, 345)
_LEAST_CHROMA = 0.04
_LUMA = np.array([299, 587, 114])

Size = tuple[int, int]
_folder: ContextVar[Path] = ContextVar("folder", default=Path())


@contextmanager
def images_beside(data: object) -> Iterator[None]:
    """Meanwhile, a relative path is looked for in the folder of `data`, if that is a file."""
    is_file = isinstance(data, str | os.PathLike)
    token = _folder.set(Path(data).expanduser().parent if is_file else _folder.get())  # type: ignore[arg-type]
    try:
        yield
    finally:
        _folder.reset(token)


def measures(paths: pl.Series) -> pl.DataFrame:
    """Each of `IMAGE_MEASURES`, and `colour`. All are null where a file cannot be read."""
    names = [*IMAGE_MEASURES, "colour"]
    values = _for_each_file(paths, "image measures 1", len(names), _measured, "Measuring images")
    frame = pl.DataFrame(values.astype(np.float64).round(4), names, orient="row").fill_nan(None)
    return frame.with_columns(
        pl.col("width", "height").cast(pl.Int64),
        pl.col("colour").cast(pl.Int64).replace_strict(dict(enumerate(_COLOURS)), default=None),
    )


def readable_files(paths: pl.Series) -> pl.Series:
    """The whole path of each image that can be read, and null for the rest."""
    is_read = measures(paths)["width"].is_not_null()
    files = (
        _located(p, _folder.get())[0] if ok else None for p, ok in zip(paths, is_read, strict=True)
    )
    return pl.Series(paths.name, [file and str(file) for file in files], pl.String)


def image_vectors(paths: pl.Series) -> NDArray[np.float32]:
    """A unit vector for each path, or NaN."""
    from threadpoolctl import threadpool_limits

    encoder, side = image_encoder.load_image_encoder(), image_encoder.SIDE

    def embedded(image: "Image", _size: Size) -> NDArray[np.float32]:
        return encoder.embed(np.asarray(image.resize((side, side))))

    maker = f"{image_encoder.IMAGE_ENCODER} at {side}"
    with threadpool_limits(1):
        return _for_each_file(paths, maker, image_encoder.DIMENSIONS, embedded, "Embedding images")


def thumbnail(path: str | None) -> str | None:
    """A small JPEG in base 64, without the file's metadata."""
    file = _located(path, _folder.get())[0] if path else None
    if file is None or (opened := _opened(file)) is None:
        return None
    image, content = opened[0], io.BytesIO()
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    image.info.clear()
    image.save(content, "JPEG", quality=80)
    return base64.b64encode(content.getvalue()).decode()


def _for_each_file(
    paths: pl.Series,
    maker: str,
    width: int,
    describe: Callable[["Image", Size], NDArray[np.float32]],
    label: str,
) -> NDArray[np.float32]:
    try:
        import PIL  # noqa: F401
    except ImportError as error:
        raise OptionError(
            "Images need weakspot's optional vision packages. In a clone of weakspot, run: pip "
            'install ".[vision]"'
        ) from error
    distinct = paths.fill_null("").unique().sort()
    files = [_located(path, _folder.get()) for path in distinct]

    def compute(batch: list[int]) -> NDArray[np.float32]:
        vectors = np.full((len(batch), width), np.nan, np.float32)
        for row, at in enumerate(batch):
            if (file := files[at][0]) and (opened := _opened(file)):
                vectors[row] = describe(*opened)
        return vectors

    vectors = cached_vectors(maker, [key for _, key in files], width, compute, label)
    return vectors.take(distinct.search_sorted(paths.fill_null("")).to_numpy(), axis=0)


def _located(path: str, folder: Path) -> tuple[Path | None, str]:
    """The file, beside the table or else in the working folder, and a key to its present state."""
    for base in (folder, Path()):
        try:
            file = (base / os.path.expanduser(path)).absolute()
            status = file.stat()
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode):
            return file, f"{file} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return None, ""


def _opened(file: Path) -> "tuple[Image, Size] | None":
    """Upright, in RGB and no larger than needed; and its full size."""
    from PIL import ExifTags, Image, ImageOps

    try:
        with Image.open(file, formats=FORMATS) as stored:
            is_turned = stored.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            size = (stored.height, stored.width) if is_turned else stored.size
            stored.draft("RGB", (2 * _MEASURED_SIDE, 2 * _MEASURED_SIDE))
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, and not scale them.
                image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            image = image.convert("RGB")
            image.thumbnail((_MEASURED_SIDE, _MEASURED_SIDE))
    except Exception:  # Pillow's decoders raise errors of many kinds.
        return None
    return image, size


def _measured(image: "Image", size: Size) -> NDArray[np.float32]:
    from scipy.ndimage import laplace

    pixels = np.asarray(image)
    luma = (pixels @ _LUMA) / 255_000
    contrast = luma.std()
    # Relative to the contrast, so that a dark image does not count as blurred.
    sharpness = laplace(luma).std() / contrast if contrast > 1e-9 else 0.0
    hue, saturation, value = np.moveaxis(np.asarray(image.convert("HSV")) / 255, -1, 0)
    chroma = saturation * value
    sectors = np.digitize(hue * 360, _HUE_EDGES) % len(_HUE_EDGES)
    colour = int(np.bincount(sectors.ravel(), chroma.ravel()).argmax())
    colour = colour if chroma.mean() >= _LEAST_CHROMA * max(value.mean(), 0.1) else len(_HUE_EDGES)
    return np.array(
        [luma.mean(), contrast, sharpness, saturation.mean(), *size, colour], np.float32
    )
