"""Compares the Darknet importer with OpenCV's on generated networks, and AP with pycocotools'."""

import contextlib
import io
import json
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from parity import report
from program import Lamina

WIDTH, HEIGHT, CLASSES = 96, 64, 3
ANCHORS = "8,10, 20,14, 24,36, 50,40"


class Darknet:
    """A network's text, and random weights for it."""

    def __init__(self) -> None:
        self.random = numpy.random.default_rng(0)
        self.text = ""
        self.weights = numpy.array([0, 2, 0, 0, 0], numpy.int32).tobytes()
        self.add("net", width=WIDTH, height=HEIGHT, channels=3)

    def add(self, section: str, **keys: object) -> None:
        self.text += f"[{section}]\n" + "".join(f"{key.rstrip('_')}={value}\n" for key, value in keys.items())

    def draw(self, count: int, low: float, high: float) -> None:
        self.weights += self.random.uniform(low, high, count).astype(numpy.float32).tobytes()

    def conv(self, inputs: int, filters: int, activation: str, size: int = 1, **keys: int) -> None:
        self.add("convolutional", filters=filters, size=size, activation=activation, **keys)
        self.draw(filters, -0.5, 0.5)
        if keys.get("batch_normalize"):
            for low in (0.5, -0.5, 0.5):
                self.draw(filters, low, low + 1)
        fan_in = inputs // keys.get("groups", 1) * size * size
        self.draw(filters * fan_in, -2 / fan_in**0.5, 2 / fan_in**0.5)

    def save(self, folder: Path) -> Any:
        """Returns OpenCV's reading of the files."""
        (folder / "net.cfg").write_text(self.text)
        (folder / "net.weights").write_bytes(self.weights)
        return cv2.dnn.readNet(str(folder / "net.weights"), str(folder / "net.cfg"))


def backbone() -> Darknet:
    """It ends in 16 channels at an eighth of the size. Layer 4 has 16 at a quarter."""
    net = Darknet()
    net.conv(3, 16, "leaky", 3, stride=2, pad=1, batch_normalize=1)
    net.add("maxpool", size=2, stride=2)
    net.conv(16, 16, "mish", 5, padding=2, groups=4, batch_normalize=1)
    net.conv(16, 16, "swish", 3, pad=1, groups=16)
    net.add("shortcut", from_=-3, activation="leaky")
    net.add("route", layers=-1, groups=2, group_id=1)
    net.add("maxpool", size=2, stride=1)
    net.add("route", layers="-1,-2")
    net.add("maxpool", size=3, stride=2)
    net.add("avgpool")
    net.conv(16, 16, "logistic")
    net.add("scale_channels", from_=-3)
    net.add("dropout", probability=0.3)
    net.conv(16, 16, "logistic")
    net.add("sam", from_=-2)
    return net


def detector(activation: str = "linear", **keys: float) -> Darknet:
    net = backbone()
    yolo = {"anchors": ANCHORS, "num": 4, "classes": CLASSES, **keys}
    net.conv(16, 2 * (5 + CLASSES), activation)
    net.add("yolo", mask="2,3", **yolo)
    net.add("route", layers=-3)
    net.add("upsample", stride=2)
    net.add("route", layers="-1,4")
    net.conv(32, 2 * (5 + CLASSES), activation)
    net.add("yolo", mask="0,1", **yolo)
    return net


def run_both(lamina: Lamina, net: Darknet, folder: Path, *options: object) -> tuple[dict[str, Any], Any]:
    pixels = net.random.random((1, 3, HEIGHT, WIDTH), numpy.float32)
    numpy.save(folder / "x.npy", pixels)
    theirs = net.save(folder)
    theirs.setInput(pixels)
    outputs = theirs.forward(theirs.getUnconnectedOutLayersNames())
    return lamina.run("predict", folder / "net.cfg", folder / "x.npy", *options), numpy.concatenate(outputs)


def classifier_error(lamina: Lamina, folder: Path) -> float:
    net = Darknet()
    net.conv(3, 16, "relu", 3, stride=4, pad=1)
    net.add("maxpool", size=2, stride=2)
    net.add("connected", output=5, activation="tanh")
    net.draw(5 + 5 * 16 * WIDTH * HEIGHT // 64, -0.05, 0.05)
    net.add("softmax")
    ours, theirs = run_both(lamina, net, folder)
    return float(max(abs(one["score"] - theirs.flat[one["class_id"]]) for one in ours["classes"]))


def detector_error(lamina: Lamina, net: Darknet, folder: Path) -> float:
    """Without suppression, each box on either side must have its like on the other."""
    result, rows = run_both(lamina, net, folder, "--conf", 0.3, "--iou", 1)
    size = numpy.array([WIDTH, HEIGHT] * 2)
    ours = numpy.array(
        [[one["class_id"], one["score"], *(one["box"] / size)] for one in result["detections"]]
    )
    boxes = numpy.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2]).clip(0, 1)
    kept = zip(*numpy.nonzero(rows[:, 5:] > 0.3), strict=True)
    theirs = numpy.array([[label, rows[row, 5 + label], *boxes[row]] for row, label in kept])
    theirs = theirs[(theirs[:, 4:] > theirs[:, 2:4]).all(axis=1)]
    distances = abs(ours[:, None] - theirs[None]).max(axis=2)
    return float(max(distances.min(axis=0).max(), distances.min(axis=1).max()))


def coco_of(pictures: int, boxes: list[dict[str, Any]]) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": picture} for picture in range(pictures)],
        "categories": [{"id": label} for label in range(CLASSES)],
        "annotations": [
            {"id": place + 1, "iscrowd": 0, "area": box["bbox"][2] * box["bbox"][3], **box}
            for place, box in enumerate(boxes)
        ],
    }
    coco.createIndex()
    return coco


def precision_error(lamina: Lamina, folder: Path) -> float:
    """The labels are some of a random detector's own boxes, moved by random amounts."""
    pictures = 20
    net = detector()
    net.save(folder)
    for part in ("images", "labels"):
        (folder / part).mkdir()
    (folder / "data.yaml").write_text("train: images\nval: images\nnames: [a, b, c]\n")
    for picture in range(pictures):
        pixels = net.random.integers(0, 256, (HEIGHT, WIDTH, 3), numpy.uint8)
        cv2.imwrite(str(folder / f"images/{picture:02}.png"), pixels)
    lines = lamina.call(
        "predict", folder / "net.cfg", folder / "images", "--conf", 0.005, "task.max_boxes=100"
    )

    found: list[dict[str, Any]] = []
    wanted: list[dict[str, Any]] = []
    size = numpy.array([WIDTH, HEIGHT] * 2)
    for picture, line in enumerate(lines.splitlines()):
        labels = ""
        for one in json.loads(line)["detections"]:
            box, label = numpy.array(one["box"]), one["class_id"]
            entry = {"image_id": picture, "category_id": label, "score": one["score"]}
            found.append({**entry, "bbox": [*box[:2], *(box[2:] - box[:2])]})
            if net.random.random() < 0.3:
                box += numpy.tile(box[2:] - box[:2], 2) * net.random.uniform(0, 0.25, 4) * [1, 1, -1, -1]
                wanted.append({**entry, "bbox": [*box[:2], *(box[2:] - box[:2])]})
                shares = numpy.array([*(box[:2] + box[2:]) / 2, *(box[2:] - box[:2])]) / size
                labels += f"{label} {' '.join(map(str, shares))}\n"
        (folder / f"labels/{picture:02}.txt").write_text(labels)

    with contextlib.redirect_stdout(io.StringIO()):
        theirs = COCOeval(coco_of(pictures, wanted), coco_of(pictures, found), "bbox")
        theirs.evaluate()
        theirs.accumulate()
        theirs.summarize()
    ours = lamina.run("eval", folder / "net.cfg", "--data", folder / "data.yaml")
    return float(max(abs(ours["ap"] - theirs.stats[0]), abs(ours["ap50"] - theirs.stats[1])))


def check(lamina: Lamina) -> bool:
    detectors = {
        "detector": detector(),
        "detector with scale_x_y": detector(scale_x_y=1.2),
        "detector with new_coords": detector("logistic", scale_x_y=2, new_coords=1),
    }
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        errors = {f"{name}, boxes": detector_error(lamina, net, folder) for name, net in detectors.items()}
        errors["classifier, probabilities"] = classifier_error(lamina, folder)
        errors["AP and AP50"] = precision_error(lamina, folder)
    agreements = [report(what, error, 1e-4) for what, error in errors.items()]
    return all(agreements)
