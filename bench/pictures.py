"""Compares the decoding and preprocessing of pictures with Pillow, torchvision and OpenCV."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps
from safetensors.numpy import save_file
from torchvision import transforms

from parity import report
from program import Lamina

ORIENTATION = 0x0112
Resampling = Image.Resampling


def photo(width: int, height: int) -> Any:
    """Noise at every scale, with as much in each octave as photos have."""
    random = np.random.default_rng(0)
    total = np.zeros((height, width, 3), np.float32)
    for octave in range(9):
        noise = random.standard_normal((2 + (height >> octave), 2 + (width >> octave), 3), np.float32)
        total += cv2.resize(noise, (width, height), interpolation=cv2.INTER_LINEAR)
    return Image.fromarray(np.clip(128 + 22 * total, 0, 255).astype(np.uint8))


def write_kinds(folder: Path) -> list[Path]:
    """A file of each kind that people have."""
    rgb = photo(75, 53)
    rgba = rgb.copy()
    rgba.putalpha(rgb.getchannel("G"))
    kinds: dict[str, tuple[Any, dict[str, object]]] = {
        "baseline.JPG": (rgb, {}),
        "full colour.jpg": (rgb, {"subsampling": 0}),
        "progressive.jpg": (rgb, {"progressive": True}),
        "grey.jpg": (rgb.convert("L"), {}),
        "cmyk.jpg": (rgb.convert("CMYK"), {}),
        "png in disguise.jpg": (rgb, {"format": "PNG"}),
        "webp déguisé.jpg": (rgb, {"format": "WEBP"}),
        "grey png.png": (rgb.convert("L"), {}),
        "one bit.png": (rgb.convert("1"), {}),
        "palette.png": (rgb.convert("P"), {"transparency": 3}),
        "alpha.png": (rgba, {}),
        "grey and alpha.png": (rgba.convert("LA"), {}),
        "webp with alpha.webp": (rgba, {"lossless": True}),
        "bitmap.bmp": (rgb, {}),
        "palette bitmap.bmp": (rgb.convert("P"), {}),
    }
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        for extension in ("jpg", "png", "webp") if orientation == 6 else ("jpg",):
            kinds[f"{extension} in orientation {orientation}.{extension}"] = (rgb, {"exif": exif})
    for name, (picture, options) in kinds.items():
        picture.save(folder / name, **options)
    return [folder / name for name in kinds]


def upright(file: Path) -> Any:
    return ImageOps.exif_transpose(Image.open(file)).convert("RGB")


def letterbox(picture: Any) -> Any:
    """Of a 500x375 picture, as YOLOv5's does it."""
    small = cv2.resize(np.asarray(picture), (224, 168), interpolation=cv2.INTER_LINEAR)
    return cv2.copyMakeBorder(small, 28, 28, 0, 0, cv2.BORDER_CONSTANT, value=(114, 114, 114))


def resize_and_crop(side: int, interpolation: Any) -> Any:
    return transforms.Compose([transforms.Resize(side, interpolation), transforms.CenterCrop(224)])


TIMM = {"resize": {"fit": "crop", "filter": "bicubic", "crop_share": 0.95}}

# A name, Lamina's `data` section for an input of 224x224, the same steps by a peer, and the levels allowed.
RECIPES: list[tuple[str, dict[str, Any], Callable[[Any], Any], int]] = [
    ("bilinear", {}, lambda picture: picture.resize((224, 224), Resampling.BILINEAR), 0),
    (
        "bicubic",
        {"resize": {"filter": "bicubic"}},
        lambda picture: picture.resize((224, 224), Resampling.BICUBIC),
        0,
    ),
    (
        "plain",
        {"resize": {"filter": "plain"}},
        lambda picture: cv2.resize(np.asarray(picture), (224, 224)),
        1,
    ),
    ("crop", {"resize": {"fit": "crop"}}, resize_and_crop(256, Resampling.BILINEAR), 0),
    ("timm's crop", TIMM, resize_and_crop(235, Resampling.BICUBIC), 0),
    ("letterbox", {"resize": {"fit": "letterbox", "filter": "plain", "fill": 114 / 255}}, letterbox, 1),
    (
        "region and turn",
        {"region": [30, 20, 150, 300], "rotate": 90},
        lambda picture: (
            picture.crop((30, 20, 150, 300)).rotate(-90, expand=True).resize((224, 224), Resampling.BILINEAR)
        ),
        0,
    ),
]


def check(lamina: Lamina) -> bool:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        save_file({}, folder / "none.safetensors")

        def agrees(what: str, file: Path, side: int | None, data: object, wanted: Any, levels: int) -> bool:
            """Through a model that gives its input back."""
            model = {"input": [3, side, side], "layers": [{"type": "pad", "padding": 0}]}
            (folder / "model.yaml").write_text(json.dumps({"model": model, "data": data}))
            lamina.run(
                "predict",
                folder / "model.yaml",
                file,
                "--weights",
                folder / "none.safetensors",
                "--out",
                folder,
            )
            given = np.rint(255 * np.load(folder / "output_0.npy")[0].transpose(1, 2, 0))
            return report(what, float(np.abs(given - np.asarray(wanted)).max()), levels)

        print("The largest difference, in levels of 255:")
        agreements = [agrees(file.name, file, None, {}, upright(file), 0) for file in write_kinds(folder)]

        # Pillow would clip these, or cut their low bytes off.
        deep = np.random.default_rng(0).integers(0, 65536, (9, 13, 3), np.uint16)
        for name, stored in {"16-bit colour.png": deep, "16-bit grey.png": deep[..., :1]}.items():
            cv2.imwrite(str(folder / name), stored[..., ::-1])
            agreements.append(agrees(name, folder / name, None, {}, np.rint(stored / 257), 0))

        file = folder / "photo.jpg"
        photo(500, 375).save(file)
        for name, data, peer, levels in RECIPES:
            agreements.append(agrees(name, file, 224, data, peer(upright(file)), levels))
        photo(4032, 3024).save(file, quality=92)
        wanted = resize_and_crop(235, Resampling.BICUBIC)(upright(file))
        agreements.append(agrees("12 megapixels, decoded at a quarter", file, 224, TIMM, wanted, 3))
    return all(agreements)
