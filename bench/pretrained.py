"""Runs timm's pretrained ResNets on photos, in the shipped configs and in PyTorch.

The photos are the JPEG files in $LAMINA_TEST_DATA/photos.
"""

import json
import os
import sys
from pathlib import Path

import torch
import torchvision
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torchvision.transforms import v2

from parity import report
from program import CONFIGS, Lamina
from published import logits_of

PREPARE = v2.Compose(
    [
        v2.Resize(256),
        v2.CenterCrop(224),
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
)


def check_network(lamina: Lamina, name: str, photos: list[Path]) -> bool:
    weights = Path(hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors"))
    model = torchvision.models.get_model(name).eval()
    model.load_state_dict(load_file(weights))
    inputs = torch.stack([PREPARE(Image.open(photo).convert("RGB")) for photo in photos])
    theirs = model(inputs)
    difference = float((logits_of(lamina, name, weights, inputs) - theirs).abs().max())

    lines = lamina.call(
        "predict", CONFIGS / f"models/{name}.yaml", *photos, "--weights", weights
    ).splitlines()
    best = torch.tensor([json.loads(line)["classes"][0]["class_id"] for line in lines])
    others = int((best != theirs.argmax(1)).sum())
    return report(f"{name}, largest difference of a logit", difference, 1e-4) & report(
        f"{name}, other top classes in {len(photos)} photos", others, 0
    )


def check(lamina: Lamina) -> bool:
    photos = sorted((Path(os.environ.get("LAMINA_TEST_DATA", ".")) / "photos").glob("*.jpg"))
    if not photos:
        sys.exit("set LAMINA_TEST_DATA to a folder that has photos/*.jpg")
    torch.set_grad_enabled(False)
    agreements = [check_network(lamina, name, photos) for name in ("resnet18", "resnet50")]
    return all(agreements)
