"""Usage: architectures.py NAME DIRECTORY. Saves a network with random weights, and an input for it.

It runs under Paddle 2.6, whose format every rival reads."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

# Each is named after its constructor in paddle.vision.models.
VISION = [
    "resnet18",
    "resnet50",
    "resnext50_32x4d",
    "mobilenet_v1",
    "mobilenet_v2",
    "mobilenet_v3_small",
    "shufflenet_v2_x1_0",
    "squeezenet1_1",
    "densenet121",
]


def encoder(nn: Any) -> Any:
    layer = nn.TransformerEncoderLayer(384, 12, 1536, activation="gelu")
    return nn.TransformerEncoder(layer, 6)


def perceptron(nn: Any) -> Any:
    hidden = [layer for _ in range(3) for layer in (nn.Linear(400, 400), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(400, 2), nn.Softmax())


OTHERS: dict[str, tuple[Callable[[Any], Any], list[int]]] = {
    "encoder": (encoder, [1, 128, 384]),
    "gru": (lambda nn: nn.GRU(128, 128, 2, "bidirect"), [1, 32, 128]),
    "lstm": (lambda nn: nn.LSTM(128, 128, 2), [1, 32, 128]),
    "perceptron": (perceptron, [256, 400]),
}
NAMES = [*VISION, *OTHERS]


def save(name: str, directory: Path) -> None:
    import paddle  # only here, so that the names can be listed without it

    paddle.seed(1)
    if name in VISION:
        network, shape = getattr(paddle.vision.models, name)(), [1, 3, 224, 224]
    else:
        network, shape = OTHERS[name][0](paddle.nn), OTHERS[name][1]
    sample = np.random.RandomState(1).randn(*shape).astype(np.float32)
    # Batch norms take their statistics from one batch, or activations would vanish or overflow.
    for layer in network.sublayers():
        if hasattr(layer, "_momentum"):
            layer._momentum = 0.0
    network(paddle.randn([2, *shape[1:]]))
    network.eval()
    declared = paddle.static.InputSpec([None, *shape[1:]], "float32", "x")
    paddle.jit.save(network, str(directory / "model"), [declared])
    np.savez(directory / "input.npz", x=sample)


if __name__ == "__main__":
    save(sys.argv[1], Path(sys.argv[2]))
