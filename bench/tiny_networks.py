"""Usage: tiny_networks.py NAME DIRECTORY. Saves an architecture of MLPerf Tiny with random weights,
and samples to calibrate it. It runs under Paddle 2.6."""

import sys
from pathlib import Path
from typing import Any

import numpy as np


def stage(
    nn: Any, channels: int, filters: int, kernel: Any, stride: int = 1, groups: int = 1
) -> Any:
    convolution = nn.Conv2D(channels, filters, kernel, stride, "SAME", groups=groups)
    return nn.Sequential(convolution, nn.BatchNorm2D(filters, momentum=0.0), nn.ReLU())


def separable(nn: Any, channels: int, filters: int, stride: int) -> Any:
    depthwise = stage(nn, channels, channels, 3, stride, channels)
    return nn.Sequential(depthwise, stage(nn, channels, filters, 1))


def classifier(nn: Any, layers: list[Any], channels: int, classes: int) -> Any:
    head = [nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(channels, classes), nn.Softmax()]
    return nn.Sequential(*layers, *head)


def ds_cnn(nn: Any) -> Any:
    blocks = [separable(nn, 64, 64, 1) for _ in range(4)]
    return classifier(nn, [stage(nn, 1, 64, (10, 4), 2), *blocks], 64, 12)


def resnet8(nn: Any) -> Any:
    class Block(nn.Layer):
        def __init__(self, channels: int, filters: int) -> None:
            super().__init__()
            stride = filters // channels
            second = stage(nn, filters, filters, 3)[:2]
            self.branch = nn.Sequential(stage(nn, channels, filters, 3, stride), second)
            self.shortcut = nn.Conv2D(channels, filters, 1, stride) if stride > 1 else nn.Identity()
            self.relu = nn.ReLU()

        def forward(self, x: object) -> object:
            return self.relu(self.branch(x) + self.shortcut(x))

    blocks = [Block(16, 16), Block(16, 32), Block(32, 64)]
    return classifier(nn, [stage(nn, 3, 16, 3), *blocks], 64, 10)


def mobilenet(nn: Any) -> Any:
    widths = [8, 16, 32, 32, 64, 64, *[128] * 6, 256, 256]
    blocks = [
        separable(nn, a, b, 2 if 8 < a < b else 1) for a, b in zip(widths, widths[1:], strict=False)
    ]
    return classifier(nn, [stage(nn, 3, 8, 3, 2), *blocks], 256, 2)


NETWORKS = {
    "kws": (ds_cnn, [1, 49, 10]),
    "resnet8": (resnet8, [3, 32, 32]),
    "vww": (mobilenet, [3, 96, 96]),
}


def save(name: str, directory: Path) -> None:
    import paddle  # only here, so that the names can be listed without it

    paddle.seed(1)
    make, shape = NETWORKS[name]
    network = make(paddle.nn)
    samples = np.random.RandomState(1).randn(8, *shape).astype(np.float32)
    network(paddle.to_tensor(samples))  # gives the batch norms their statistics
    network.eval()
    declared = paddle.static.InputSpec([1, *shape], "float32", "x")
    paddle.jit.save(network, str(directory / "model"), [declared])
    np.savez(directory / "samples.npz", x=samples)


if __name__ == "__main__":
    save(sys.argv[1], Path(sys.argv[2]))
