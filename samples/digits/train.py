"""Trains the demo's model in Paddle 1.8, and records what Paddle says of eight unseen digits.

Usage: train.py digits.csv.gz    (the file is in scikit-learn, under sklearn/datasets/data)"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from paddle import fluid
from paddle.fluid import layers

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests/fixtures"))
from saving import without_call_stacks  # noqa: E402

TRAINED_ON, BATCH, EPOCHS, SHOWN = 1472, 32, 30, 8


def network(image: Any) -> Any:
    hidden = layers.batch_norm(layers.conv2d(image, 16, 3, padding=1), act="relu")
    hidden = layers.batch_norm(layers.conv2d(hidden, 16, 3, padding=1), act="relu")
    return layers.fc(layers.pool2d(hidden, 2, "max", 2), 10, act="softmax")


def draw(images: np.ndarray) -> str:
    """Side by side, with a character to a pixel."""
    rows = images[:, 0].transpose(1, 0, 2)
    lines = [" ".join("".join(" .+#@"[int(4 * p + 0.5)] for p in part) for part in r) for r in rows]
    return "".join(line.rstrip() + "\n" for line in lines)


def main() -> None:
    random = np.random.RandomState(0)
    table = random.permutation(np.loadtxt(sys.argv[1], np.int64, delimiter=","))
    images, labels = (table[:, :-1] / 16).astype(np.float32).reshape(-1, 1, 8, 8), table[:, -1:]

    fluid.default_startup_program().random_seed = 1
    probabilities = network(fluid.data("image", [None, 1, 8, 8]))
    results = [layers.argmax(probabilities, axis=1), layers.reduce_max(probabilities, dim=1)]
    loss = layers.cross_entropy(probabilities, fluid.data("label", [None, 1], "int64"))
    fluid.optimizer.Adam(0.002).minimize(layers.mean(loss))
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    for _ in range(EPOCHS):
        for batch in random.permutation(TRAINED_ON).reshape(-1, BATCH):
            executor.run(feed={"image": images[batch], "label": labels[batch]})

    model = HERE / "model"
    fluid.io.save_inference_model(str(model), ["image"], results, executor)
    (model / "__model__").write_bytes(without_call_stacks((model / "__model__").read_bytes()))

    program, _, targets = fluid.io.load_inference_model(str(model), executor)
    outputs = executor.run(program, {"image": images[TRAINED_ON:]}, targets)
    right = (outputs[0] == labels[TRAINED_ON:, 0]).sum()
    print(f"{right} of {len(outputs[0])} unseen digits are right")
    np.savez_compressed(HERE / "pictures.npz", image=images[TRAINED_ON:][:SHOWN])
    np.savez(HERE / "paddle.npz", **{t.name: value[:SHOWN] for t, value in zip(targets, outputs)})
    (HERE / "pictures.txt").write_text(draw(images[TRAINED_ON:][:SHOWN]))


if __name__ == "__main__":
    main()
