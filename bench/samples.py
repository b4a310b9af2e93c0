"""Generated models and pictures, of a size that the caller scales. Each is made once."""

import io
import struct
from pathlib import Path

import numpy
from PIL import Image

from program import CONFIGS, Lamina

CLASSES = 10
SIDE = 32


def photo(width: int, height: int) -> bytes:
    """A JPEG with detail at every scale, which takes about as many bits a pixel as a camera's."""
    generator = numpy.random.default_rng(0)
    pixels = numpy.full((height, width, 3), 128, numpy.int16)
    for coarseness, amount in [(128, 70), (16, 30), (2, 14)]:
        shape = (height // coarseness + 1, width // coarseness + 1, 3)
        noise = Image.fromarray(generator.integers(0, 2 * amount, shape, numpy.uint8))
        pixels += (
            numpy.asarray(noise.resize((width, height), Image.Resampling.BILINEAR), numpy.int16) - amount
        )
    file = io.BytesIO()
    Image.fromarray(pixels.astype(numpy.uint8)).save(file, "JPEG", quality=90)
    return file.getvalue()


def write_darknet(file: Path, blocks: int, channels: int) -> None:
    """A classifier of residual blocks, with its weights."""
    generator = numpy.random.default_rng(0)
    sections = [f"[net]\nwidth={SIDE}\nheight={SIDE}\nchannels=3"]
    weights = [struct.pack("<iiiq", 0, 2, 0, 0)]

    def convolution(inputs: int, outputs: int, stride: int = 1, scale: float = 1) -> None:
        options = f"batch_normalize=1\nfilters={outputs}\nsize=3\nstride={stride}\npad=1\nactivation=leaky"
        sections.append(f"[convolutional]\n{options}")
        bias_scale_mean_variance = numpy.repeat([0, scale, 0, 1], outputs)
        filters = generator.standard_normal(9 * inputs * outputs, numpy.float32) / (9 * inputs) ** 0.5
        weights.extend(each.astype("<f4").tobytes() for each in (bias_scale_mean_variance, filters))

    convolution(3, channels, stride=4)
    for _ in range(blocks):
        convolution(channels, channels)
        convolution(channels, channels, scale=1 / blocks)
        sections.append("[shortcut]\nfrom=-3\nactivation=linear")
    convolution(channels, CLASSES)
    file.write_text("\n\n".join([*sections, "[avgpool]", "[softmax]"]) + "\n")
    file.with_suffix(".weights").write_bytes(b"".join(weights))


class Samples:
    def __init__(self, lamina: Lamina, folder: Path) -> None:
        self.lamina = lamina
        self.folder = folder
        self.outputs = 0

    def output(self, suffix: str = "") -> Path:
        """A name that is not taken."""
        self.outputs += 1
        return self.folder / f"output-{self.outputs}{suffix}"

    def exported(self, source: Path, suffix: str) -> Path:
        file = (self.folder / source.name).with_suffix(suffix)
        if not file.exists():
            self.lamina.export(source, file)
        return file

    def resnet18(self, suffix: str = ".safetensors") -> Path:
        return self.exported(CONFIGS / "models/resnet18.yaml", suffix)

    def model(self, blocks: int, channels: int, suffix: str = ".safetensors") -> Path:
        source = self.folder / f"model-{blocks}x{channels}.cfg"
        if not source.exists():
            write_darknet(source, blocks, channels)
        return self.exported(source, suffix)

    def pictures(self, count: int, width: int, height: int) -> Path:
        """A folder of class folders."""
        folder = self.folder / f"pictures-{count}-{width}x{height}"
        if not folder.exists():
            contents = photo(width, height)
            for number in range(count):
                (folder / str(number % CLASSES)).mkdir(parents=True, exist_ok=True)
                (folder / f"{number % CLASSES}/{number}.jpg").write_bytes(contents)
        return folder
