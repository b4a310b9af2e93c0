"""Small networks whose exports hold what those of detectors, segmenters and restorers do."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


def unit(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.SiLU()
    )


def cell_centres(height: int, width: int) -> Tensor:
    rows, columns = torch.meshgrid(torch.arange(height).float(), torch.arange(width).float(), indexing="ij")
    return torch.stack((columns, rows), -1) + 0.5


class Pyramid(nn.Module):
    """Maps at strides 4 and 8, through space-to-depth slices, a split, chained pools and upsampling."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = unit(12, 16, 2)
        self.down = unit(16, 16, 2)
        self.branch = unit(8, 8)
        self.mix = unit(24, 16)

    def forward(self, x: Tensor) -> dict[int, Tensor]:
        fine = self.stem(torch.cat([x[..., i::2, j::2] for j in (0, 1) for i in (0, 1)], 1))
        kept, changed = self.down(fine).chunk(2, 1)
        coarse = self.mix(torch.cat([kept, self.branch(changed), functional.max_pool2d(kept, 5, 1, 2)], 1))
        return {4: fine + functional.interpolate(coarse, scale_factor=2.0), 8: coarse}


class AnchorDetector(nn.Module):
    """Decodes in the graph, to [batch, boxes, 5 + classes], as YOLOv5 does."""

    def __init__(self) -> None:
        super().__init__()
        self.pyramid = Pyramid()
        self.head = nn.Conv2d(16, 3 * 7, 1)
        self.anchors = nn.Buffer(torch.rand(1, 3, 1, 1, 2) * 30)

    def forward(self, x: Tensor) -> Tensor:
        boxes = []
        for stride, features in self.pyramid(x).items():
            batch, _, height, width = features.shape
            cells = self.head(features).view(batch, 3, 7, height, width).permute(0, 1, 3, 4, 2)
            centre, size, scores = cells.sigmoid().split((2, 2, 3), 4)
            centre = (centre * 2 - 1 + cell_centres(height, width).expand(1, 3, height, width, 2)) * stride
            size = (size * 2) ** 2 * self.anchors.expand(1, 3, height, width, 2)
            boxes.append(torch.cat((centre, size, scores), 4).view(batch, 3 * height * width, 7))
        return torch.cat(boxes, 1)


class DistanceDetector(nn.Module):
    """Decodes distributions of distances, to [batch, 4 + classes, boxes], as YOLOv8 does."""

    def __init__(self) -> None:
        super().__init__()
        self.pyramid = Pyramid()
        self.head = nn.Conv2d(16, 4 * 8 + 2, 1)
        self.expectation = nn.Conv2d(8, 1, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        batch, maps = x.shape[0], self.pyramid(x)
        centres = torch.cat([cell_centres(*each.shape[2:]).view(-1, 2) for each in maps.values()]).T
        strides = [torch.full((each.shape[2] * each.shape[3],), float(step)) for step, each in maps.items()]
        cells = torch.cat([self.head(each).view(batch, 34, -1) for each in maps.values()], 2)
        bins, scores = cells.split((32, 2), 1)
        distances = self.expectation(bins.view(batch, 4, 8, -1).transpose(2, 1).softmax(1))
        before, after = distances.view(batch, 4, -1).chunk(2, 1)
        box = torch.cat((centres + (after - before) / 2, before + after), 1) * torch.cat(strides)
        return torch.cat((box, scores.sigmoid()), 1)


class Segmenter(nn.Module):
    """A U-Net that pads its way back to the skip's size, with attention at the bottom."""

    def __init__(self) -> None:
        super().__init__()
        self.top = nn.Sequential(nn.Conv2d(3, 8, 3), nn.GroupNorm(2, 8), nn.Mish())
        self.bottom = nn.Sequential(nn.MaxPool2d(4), nn.Conv2d(8, 8, 3, padding=2, dilation=2), nn.ELU())
        self.up = nn.ConvTranspose2d(8, 8, 4, 4)
        self.head = nn.Conv2d(16, 5, 1)

    def forward(self, x: Tensor) -> Tensor:
        skip = self.top(x)
        low = self.bottom(skip)
        rows = functional.normalize(low.flatten(2), dim=2)
        up = self.up(((rows @ rows.transpose(1, 2)).softmax(-1) @ low.flatten(2)).view_as(low))
        down, across = skip.shape[2] - up.shape[2], skip.shape[3] - up.shape[3]
        up = functional.pad(up, [across // 2, across - across // 2, down // 2, down - down // 2])
        scores = self.head(torch.cat([skip, up], 1))
        return functional.interpolate(scores, x.shape[2:], mode="bilinear", align_corners=True).log_softmax(1)


class Restorer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.PixelUnshuffle(2),
            nn.Conv2d(12, 16, 3, padding=1, padding_mode="reflect"),
            nn.InstanceNorm2d(16, affine=True),
            nn.PReLU(16),
            nn.Conv2d(16, 16, 3, padding=1, padding_mode="replicate"),
            nn.GELU("tanh"),
            nn.Conv2d(16, 48, 1),
            nn.PixelShuffle(4),
        )

    def forward(self, x: Tensor) -> Tensor:
        grey = x.mean(1, keepdim=True).repeat(1, 3, 1, 1)
        base = functional.interpolate(torch.where(x > 0, x, grey), scale_factor=2.0, mode="bicubic")
        return (base + self.body(x) * 0.2).clamp(-1, 1)


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "anchor detector": AnchorDetector,
    "distance detector": DistanceDetector,
    "segmenter": Segmenter,
    "restorer": Restorer,
}
