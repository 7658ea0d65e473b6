"""Decode image files into pixel arrays of one shape."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from luroth.datasets.readers.limits import check_limit
from luroth.datasets.readers.options import raise_for_problems
from luroth.utils.arrays import Array

MAX_PIXEL_COUNT, RESIZED_SIDE = 64 * 64, 32
# EPS runs Ghostscript, and IPTC can embed EPS. Pillow identifies the others but cannot decode them.
_EXCLUDED_FORMATS = {"EPS", "IPTC", "BUFR", "GRIB", "HDF5", "MPEG", "WMF"}


@cache
def list_formats() -> tuple[str, ...]:
    """Return the Pillow formats that Luroth reads."""
    Image.init()
    return tuple(name for name in Image.ID if name not in _EXCLUDED_FORMATS)


def has_image_suffix(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in list_formats()


def has_image_header(path: Path) -> bool:
    """Return whether `path` is a regular file whose header Pillow accepts."""
    if not path.is_file():  # a pipe can be read only once
        return False
    try:
        with _open_image(path):
            return True
    except Exception as error:  # a plugin can raise any exception type for another format
        return isinstance(error, Image.DecompressionBombError)


def select_shape(files: Sequence[Path]) -> tuple[int, ...]:
    """Return the images' common shape if they have one and it is small, or else a square one."""
    sizes, modes, problems = set(), set(), list[str]()
    for file in files:
        with _collect_error(file, problems), _open_image(file) as image:
            modes.add(Image.getmodebase(image.mode))
            # Rotation decodes the image, and cannot affect the result for a large one.
            is_small = image.width * image.height <= MAX_PIXEL_COUNT
            sizes.add(ImageOps.exif_transpose(image).size if is_small else None)
    raise_for_problems(problems)
    common_size = sizes.pop() if len(sizes) == 1 else None
    width, height = common_size or (RESIZED_SIDE, RESIZED_SIDE)
    return (height, width) if modes == {"L"} else (height, width, 3)


def decode_images(files: Sequence[Path], shape: Sequence[int]) -> tuple[Array, list[str]]:
    """Return pixels from 0 to 255, and a note for each kind of conversion.

    `shape` is (height, width) or (height, width, 3). The dtype is uint8, or float64 if any image
    is 16-bit greyscale.
    """
    check_limit(files[0].parent, "bytes once unpacked", len(files) * int(np.prod(shape)))
    pixels: Array = np.empty((len(files), *shape), dtype=np.uint8)
    note_counts, problems = Counter[str](), list[str]()
    for index, file in enumerate(files):
        with _collect_error(file, problems), _open_image(file) as image:
            image_pixels, note_templates = _decode_image(image, shape)
            pixels = pixels.astype(np.result_type(pixels, image_pixels), copy=False)
            pixels[index] = image_pixels
            note_counts.update(note_templates)
        check_limit(files[0].parent, "bytes once unpacked", pixels.nbytes)
    raise_for_problems(problems)
    return pixels, [
        template.format("every image" if count == len(files) else f"{count:,} image(s)")
        for template, count in note_counts.items()
    ]


def _decode_image(source: ImageFile.ImageFile, shape: Sequence[int]) -> tuple[Array, list[str]]:
    """Return the pixels, and note templates with a placeholder for the number of images."""
    size, is_colour, notes = (shape[1], shape[0]), len(shape) == 3, []
    # Pillow opens 16-bit PGM in its 32-bit mode.
    is_16_bit_grey = source.mode.startswith("I;16") or (source.mode, source.format) == ("I", "PPM")
    if source.mode in ("I", "F") and not is_16_bit_grey:
        raise ValueError("its pixels have 32 bits")
    if not is_16_bit_grey and _has_16_bit_channels(source):
        notes.append("Reduced {} from 16 to 8 bits per channel.")
    # A Photoshop file's frames are layers, and Pillow reads their composite.
    if getattr(source, "is_animated", False) and source.format != "PSD":
        notes.append("Read only the first page or frame of {}.")
    if not is_colour and Image.getmodebase(source.mode) != "L":
        notes.append("Converted {} to greyscale.")
    image = ImageOps.exif_transpose(source)
    if image.size != size:
        notes.append(f"Resized {{}} to {size[0]} x {size[1]} pixels.")
    if image.has_transparency_data:
        notes.append("Composited {} on a white background.")
    if is_16_bit_grey:  # Pillow's conversion would clip these values at 255
        values = np.asarray(image)
        values = np.where(values == image.info.get("transparency", -1), 65535, values)
        scaled = Image.fromarray(values.astype(np.float32) / 256).resize(size)
        grey = np.asarray(scaled, np.float64)
        return grey[..., None] if is_colour else grey, notes
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB" if is_colour else "L").resize(size)), notes


def _has_16_bit_channels(image: ImageFile.ImageFile) -> bool:
    """Inspect the decoder's arguments, which are available only before `image` is loaded."""
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 1)) > 8)
    return any(
        arguments[-1] > 255  # the maximum value
        if decoder in ("ppm", "ppm_plain") and isinstance(arguments, tuple)
        else re.search(";16[BLN]|SGI16", f"{decoder} {arguments}")
        for decoder, _, _, arguments in image.tile
    )


@contextmanager
def _open_image(path: Path) -> Iterator[ImageFile.ImageFile]:
    # Given a path, Pillow memory-maps an uncompressed TIFF, and scrambles it if it is rotated.
    with path.open("rb") as file, Image.open(file, formats=list_formats()) as image:
        yield image


@contextmanager
def _collect_error(file: Path, problems: list[str]) -> Iterator[None]:
    """Suppress an exception from reading `file`, and append its message to `problems`."""
    try:
        yield
    except Exception as error:  # a damaged file can make a decoder raise any exception type
        reason = "unsupported format" if isinstance(error, UnidentifiedImageError) else error
        problems.append(f"{file} cannot be read as an image ({reason}). Replace or remove it.")
