"""The benchmark networks in PyTorch. Fashion's and the ResNets' tensors are named as in Lamina."""

from collections import OrderedDict
from collections.abc import Callable

import torch
from torch import Tensor, nn


def named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=bias)


def fashion(smooth: bool = False) -> nn.Module:
    """The smooth form has SiLU, average pooling and no dropout, so that no rounding can flip a choice."""

    def activation() -> nn.Module:
        return nn.SiLU() if smooth else nn.ReLU(inplace=True)

    def unit(inputs: int, outputs: int) -> nn.Module:
        return named(conv=conv(inputs, outputs), bn=nn.BatchNorm2d(outputs), activation=activation())

    pool = nn.AvgPool2d if smooth else nn.MaxPool2d
    return named(
        stage1=nn.Sequential(unit(1, 32), unit(32, 32)),
        pool1=pool(2),
        stage2=nn.Sequential(unit(32, 64), unit(64, 64)),
        pool2=pool(2),
        flatten=nn.Flatten(),
        hidden=nn.Linear(64 * 7 * 7, 128),
        activation=activation(),
        dropout=nn.Identity() if smooth else nn.Dropout(0.3),
        head=nn.Linear(128, 10),
    )


def shortcut(inputs: int, outputs: int, stride: int) -> nn.Module:
    if outputs == inputs:
        return nn.Identity()
    return nn.Sequential(conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1 = conv(inputs, outputs, stride=stride)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = conv(outputs, outputs)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = shortcut(inputs, outputs, stride)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return y.add_(self.downsample(x)).relu_()


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        width = outputs // 4
        self.conv1 = conv(inputs, width, 1)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = conv(width, width, stride=stride)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3 = conv(width, outputs, 1)
        self.bn3 = nn.BatchNorm2d(outputs)
        self.downsample = shortcut(inputs, outputs, stride)

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())).relu_()
        y: Tensor = self.bn3(self.conv3(narrow))
        return y.add_(self.downsample(x)).relu_()


def resnet(
    stem: nn.Conv2d,
    pool: nn.Module,
    block: Callable[[int, int, int], nn.Module],
    depths: dict[int, int],
    classes: int,
) -> nn.Module:
    """`depths` gives each stage's blocks, by its width. Each stage but the first halves the map."""
    stages = {}
    inputs = stem.out_channels
    for number, (width, depth) in enumerate(depths.items(), start=1):
        first = block(inputs, width, 1 if number == 1 else 2)
        stages[f"layer{number}"] = nn.Sequential(first, *(block(width, width, 1) for _ in range(depth - 1)))
        inputs = width
    return named(
        conv1=stem,
        bn1=nn.BatchNorm2d(stem.out_channels),
        relu=nn.ReLU(inplace=True),
        pool=pool,
        **stages,
        average=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        fc=nn.Linear(inputs, classes),
    )


def imagenet_resnet(block: Callable[[int, int, int], nn.Module], depths: dict[int, int]) -> nn.Module:
    return resnet(conv(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), block, depths, classes=1000)


def resnet20() -> nn.Module:
    return resnet(conv(3, 16), nn.Identity(), BasicBlock, {16: 3, 32: 3, 64: 3}, classes=10)


def resnet18() -> nn.Module:
    return imagenet_resnet(BasicBlock, {64: 2, 128: 2, 256: 2, 512: 2})


def resnet50() -> nn.Module:
    return imagenet_resnet(Bottleneck, {256: 3, 512: 4, 1024: 6, 2048: 3})


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.body = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.body(x)
        return y.add_(x)


def edsr() -> nn.Module:
    def block() -> nn.Module:
        return Residual(conv(64, 64, bias=True), nn.ReLU(inplace=True), conv(64, 64, bias=True))

    return nn.Sequential(
        conv(3, 64, bias=True),
        Residual(*(block() for _ in range(16)), conv(64, 64, bias=True)),
        conv(64, 256, bias=True),
        nn.PixelShuffle(2),
        conv(64, 3, bias=True),
    )


def mobilenetv2() -> nn.Module:
    def unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> list[nn.Module]:
        layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        return [layer, nn.BatchNorm2d(outputs), nn.ReLU6(inplace=True)]

    def separable(width: int, outputs: int, stride: int) -> list[nn.Module]:
        return [*unit(width, width, 3, stride, width), conv(width, outputs, 1), nn.BatchNorm2d(outputs)]

    def inverted(inputs: int, outputs: int, stride: int) -> nn.Module:
        layers = [*unit(inputs, 6 * inputs), *separable(6 * inputs, outputs, stride)]
        return Residual(*layers) if inputs == outputs else nn.Sequential(*layers)

    body, inputs = [*unit(3, 32, 3, 2), *separable(32, 16, 1)], 16
    for outputs, depth, stride in [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]:
        body += [
            inverted(inputs, outputs, stride),
            *(inverted(outputs, outputs, 1) for _ in range(depth - 1)),
        ]
        inputs = outputs
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.2), nn.Linear(1280, 1000)]
    return nn.Sequential(*body, *unit(inputs, 1280), *head)


class YoloV3Tiny(nn.Module):
    """Gives its two raw heads."""

    def __init__(self) -> None:
        super().__init__()

        def unit(inputs: int, outputs: int, kernel: int = 3) -> nn.Module:
            activation = nn.LeakyReLU(0.1, inplace=True)
            return nn.Sequential(conv(inputs, outputs, kernel), nn.BatchNorm2d(outputs), activation)

        def halved(inputs: int) -> nn.Module:
            return nn.Sequential(nn.MaxPool2d(2), unit(inputs, 2 * inputs))

        self.early = nn.Sequential(unit(3, 16), *(halved(inputs) for inputs in (16, 32, 64, 128)))
        same_pool = [nn.ConstantPad2d((0, 1, 0, 1), -torch.inf), nn.MaxPool2d(2, 1)]
        self.neck = nn.Sequential(halved(256), *same_pool, unit(512, 1024), unit(1024, 256, 1))
        self.coarse = nn.Sequential(unit(256, 512), conv(512, 255, 1, bias=True))
        self.lateral = nn.Sequential(unit(256, 128, 1), nn.Upsample(scale_factor=2))
        self.fine = nn.Sequential(unit(384, 256), conv(256, 255, 1, bias=True))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        early = self.early(x)
        neck = self.neck(early)
        return self.coarse(neck), self.fine(torch.cat([self.lateral(neck), early], 1))
