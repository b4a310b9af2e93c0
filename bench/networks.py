"""The benchmark networks in PyTorch. The classifiers' tensors have the names that Lamina's configs give."""

from collections import OrderedDict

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


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        """A block that widens also halves the map, and projects its shortcut."""
        super().__init__()
        widens = outputs != inputs
        self.conv1 = conv(inputs, outputs, stride=2 if widens else 1)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = conv(outputs, outputs)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = (
            nn.Sequential(conv(inputs, outputs, 1, 2), nn.BatchNorm2d(outputs)) if widens else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return y.add_(self.downsample(x)).relu_()


def resnet(stem: nn.Conv2d, pool: nn.Module, widths: list[int], depth: int, classes: int) -> nn.Module:
    stages = {
        f"layer{number}": nn.Sequential(
            BasicBlock(inputs, width), *(BasicBlock(width, width) for _ in range(depth - 1))
        )
        for number, (inputs, width) in enumerate(zip([widths[0], *widths], widths, strict=False), start=1)
    }
    return named(
        conv1=stem,
        bn1=nn.BatchNorm2d(widths[0]),
        relu=nn.ReLU(inplace=True),
        pool=pool,
        **stages,
        average=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        fc=nn.Linear(widths[-1], classes),
    )


def resnet20() -> nn.Module:
    return resnet(conv(3, 16), nn.Identity(), [16, 32, 64], depth=3, classes=10)


def resnet18() -> nn.Module:
    return resnet(conv(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), [64, 128, 256, 512], depth=2, classes=1000)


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
