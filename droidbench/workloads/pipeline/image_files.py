"""Decode a pipeline's images on the host, so that the runner needs no image library."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from droidbench.errors import UsageError
from droidbench.workloads.pipeline.steps import MAX_SIDE

MAX_PIXELS = 120_000_000  # of all a pipeline's images together
# Pillow reads more, some of them by starting other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF", "PPM")


def check_size(name: object, width: int, height: int) -> None:
    if not 0 < min(width, height) <= max(width, height) <= MAX_SIDE or width * height > MAX_PIXELS:
        raise UsageError(
            f"{name} is {width:,} by {height:,} pixels.",
            f"A side is from 1 to {MAX_SIDE:,}, and the whole at most {MAX_PIXELS // 1_000_000} megapixels.",
        )


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as stored:
            check_size(path, *stored.size)
            yield stored
    except UnidentifiedImageError:
        raise UsageError(f"{path} is not an image that droidbench reads.", "Save it as JPEG or PNG.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Paths are relative to the TOML file.") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UsageError(f"{path} cannot be decoded: {str(error).rstrip('.')}.", "Save it again, or smaller.") from None


def stored_pixels(path: Path) -> int:
    """From the header alone."""
    with _opened(path) as stored:
        return stored.width * stored.height


def load(path: Path) -> Image.Image:
    """The image in RGB, the right way up."""
    with _opened(path) as stored:
        image = ImageOps.exif_transpose(stored) or stored
        if image.mode.startswith("I"):  # 16 bits, which `convert` would clip to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return image.convert("RGB")


def pixels(path: Path, color: str) -> bytes:
    """Rows of 8-bit pixels, with their channels together."""
    image = load(path)
    return image.convert("L").tobytes() if color == "gray" else image.tobytes("raw", color.upper())
