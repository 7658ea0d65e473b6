"""Image directories: layouts, formats, conversions and notes."""

import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from luroth.datasets.readers.images import (
    compute_path_checksum,
    is_image,
    read_image_directory,
    read_unlabelled_images,
)
from luroth.utils.errors import LurothError
from tests.helpers.paths import SOURCE_DIRECTORY

PIXELS = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
IMAGE = Image.fromarray(PIXELS)


def save_image(path, image=IMAGE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def create_layout(root, directories):
    """Save one image in each of the space-separated `directories`, and return `root`."""
    for directory in directories.split():
        save_image(root / directory / "1.png")
    return root


def read_for_training_and_prediction(root):
    """Read `root` for training, and assert that prediction has the same pixels and notes."""
    dataset = read_image_directory(root)
    batch = read_unlabelled_images(root, dataset.image_shape.tolist())
    np.testing.assert_array_equal(batch.pixels.reshape(len(batch.files), -1), dataset.values)
    assert batch.notes == dataset.notes.tolist()
    return batch


@pytest.mark.parametrize(
    "directories",
    [
        "train/cat train/dog test/cat test/dog",
        "fold1/0 fold1/1 fold2/0 fold2/1 fold3/0 fold3/1",
        "train/a train/b train/c train/d train/e test/A test/B",
        "train/cat train/dog val/cat val/dog test",
        "train/images/cat train/images/dog test/images/cat test/images/dog",
        "train/cat/s1 train/dog/s2 test/cat/s3 test/dog/s4",
    ],
)
def test_split_directories_rejected(tmp_path, directories):
    """Top-level directories that look like train/test splits or folds are not taken as classes."""
    with pytest.raises(LurothError, match="classes are ambiguous"):
        read_image_directory(create_layout(tmp_path, directories))


@pytest.mark.parametrize(
    "directories",
    [
        "a/s1 a/s2 b/s3 b/s4",
        "a/images b/images",
        "a/s1 a/s2 a/s3 a/s4 b/s3 b/s4 b/s5 b/s6",
        "a/s1/left a/s1/right b/s2/left b/s2/right",
        "a/s1 a/s2 b",
        "test train",
    ],
)
def test_top_level_classes(tmp_path, directories):
    dataset = read_image_directory(create_layout(tmp_path, directories))
    expected = [directory.split("/")[0] for directory in directories.split()]
    assert dataset.classes[dataset.labels].tolist() == expected


@pytest.mark.parametrize(
    ("name", "format"),
    [("1.jfif", "JPEG"), ("1.pgm", "PPM"), ("1.tga", "TGA"), ("1", "PNG"), ("1.dat", "BMP")],
)
def test_pillow_formats(tmp_path, name, format):
    previous_checksum = compute_path_checksum(create_layout(tmp_path, "a"))
    save_image(tmp_path / "b" / name, format=format, quality=100)
    batch = read_for_training_and_prediction(tmp_path)
    np.testing.assert_allclose(batch.pixels, [PIXELS, PIXELS], atol=format == "JPEG")
    assert batch.notes == []
    assert compute_path_checksum(tmp_path) != previous_checksum


def test_image_or_table(tmp_path):
    assert is_image(save_image(tmp_path / "image.pgm"))
    (tmp_path / "table.txt").write_text("P1 5 3\nP2 4 1\n")
    (tmp_path / "table.fit").write_text("x,y\n1,2\n")
    assert not is_image(tmp_path / "table.txt")
    assert not is_image(tmp_path / "table.fit")


def test_skipped_files_note(tmp_path):
    create_layout(tmp_path, "a b")
    save_image(tmp_path / "c/1.eps")
    save_image(tmp_path / "c/nested/2.eps")
    for name in ("README.txt", "a/.DS_Store"):
        (tmp_path / name).write_text("BMI")
    assert read_for_training_and_prediction(tmp_path).notes == [
        "Skipped 3 file(s) in no supported image format: 'c/*.eps', '*.txt'."
    ]
    with pytest.raises(LurothError, match=r"holds no images.*Skipped 2 file"):
        read_unlabelled_images(tmp_path / "c", (4, 6))


def test_misnamed_eps_rejected(tmp_path):
    save_image(create_layout(tmp_path, "a b") / "b/2.png", format="EPS")
    with pytest.raises(LurothError, match=r"2\.png cannot be read as an image \(unsupported"):
        read_image_directory(tmp_path)


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_alpha_composited(tmp_path, mode):
    image = Image.new(mode, IMAGE.size)
    image.putalpha(IMAGE)
    for label in "ab":
        save_image(tmp_path / label / "1.png", image)
    batch = read_for_training_and_prediction(tmp_path)
    assert (np.atleast_3d(batch.pixels[0]) == 255 - PIXELS[..., None]).all()
    assert batch.notes == ["Composited every image on a white background."]


@pytest.mark.parametrize(("mode", "suffix"), [("P", "png"), ("P", "gif"), ("L", "png")])
def test_transparent_colour_composited(tmp_path, mode, suffix):
    save_image(create_layout(tmp_path, "b") / f"a/1.{suffix}", IMAGE.convert(mode), transparency=0)
    actual = np.atleast_3d(read_for_training_and_prediction(tmp_path).pixels[0])
    assert (actual == np.where(PIXELS == 0, 255, PIXELS)[..., None]).all()


@pytest.mark.parametrize("suffix", ["tif", "gif", "png"])
def test_multi_page_note(tmp_path, suffix):
    path = create_layout(tmp_path, "b") / f"a/1.{suffix}"
    save_image(path, save_all=True, append_images=[Image.new("L", IMAGE.size)])
    batch = read_for_training_and_prediction(tmp_path)
    assert (np.atleast_3d(batch.pixels[0]) == PIXELS[..., None]).all()
    assert batch.notes == ["Read only the first page or frame of 1 image(s)."]


def encode_16_bit_png(pixels):
    # Width, height, bit depth 16, colour type 2 (RGB), and default encoding options.
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 16, 2, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + data, b"IEND")
    )


def encode_16_bit_ppm(pixels):
    return b"P6 %d %d 65535\n" % (pixels.shape[1], pixels.shape[0]) + pixels.tobytes()


def encode_16_bit_tiff(pixels):
    height, width, _ = pixels.shape
    # Tags: width, height, bits per sample, RGB, data offset, channel count, byte count.
    tags = {256: width, 257: height, 258: 16, 262: 2, 273: 8, 277: 3, 279: pixels.nbytes}
    entries = b"".join(struct.pack(">HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    header = b"MM\0*" + struct.pack(">I", 8 + pixels.nbytes)
    return header + pixels.tobytes() + struct.pack(">H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize("encode", [encode_16_bit_png, encode_16_bit_ppm, encode_16_bit_tiff])
def test_16_bit_colour_note(tmp_path, encode):
    expected = np.dstack([PIXELS] * 3)
    content = encode((expected.astype(int) * 257).astype(">u2"))
    (create_layout(tmp_path, "a b") / "a/1.png").write_bytes(content)
    batch = read_for_training_and_prediction(tmp_path)
    np.testing.assert_array_equal(batch.pixels[0], expected)
    assert batch.notes == ["Reduced 1 image(s) from 16 to 8 bits per channel."]


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_16_bit_greyscale_precision(tmp_path, suffix):
    image = Image.fromarray(PIXELS.astype(np.uint16) * 256 + 64)
    save_image(create_layout(tmp_path, "b") / f"a/1.{suffix}", image)
    batch = read_for_training_and_prediction(tmp_path)
    np.testing.assert_array_equal(batch.pixels, [PIXELS + 0.25, PIXELS])
    assert batch.notes == []


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_exif_rotation_precedes_size(tmp_path, suffix):
    exif = Image.Exif()
    # Orientation 6 means "rotate 90 degrees clockwise to display".
    exif[ExifTags.Base.Orientation] = 6
    rotated = Image.fromarray(np.rot90(PIXELS))
    save_image(create_layout(tmp_path, "b") / f"a/1.{suffix}", rotated, exif=exif)
    batch = read_for_training_and_prediction(tmp_path)
    np.testing.assert_allclose(batch.pixels, [PIXELS, PIXELS], atol=8 * (suffix == "jpg"))
    assert batch.notes == []


@pytest.mark.parametrize("sizes", [[(4, 6), (6, 4)], [(65, 64), (65, 64)]])
def test_resize_note(tmp_path, sizes):
    for label, size in zip("ab", sizes, strict=True):
        save_image(tmp_path / label / "1.png", IMAGE.resize(size))
    batch = read_for_training_and_prediction(tmp_path)
    assert batch.pixels.shape == (2, 32, 32)
    assert batch.notes == ["Resized every image to 32 x 32 pixels."]


def test_prediction_greyscale_note(tmp_path):
    batch = read_unlabelled_images(save_image(tmp_path / "1.png", IMAGE.convert("RGB")), (4, 6))
    np.testing.assert_array_equal(batch.pixels, [PIXELS])
    assert batch.notes == ["Converted every image to greyscale."]


def test_no_pandas_import():
    code = "import sys, luroth.datasets.readers.dispatch; print('pandas' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=SOURCE_DIRECTORY, text=True)
    assert output == "False\n"
