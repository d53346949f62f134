"""Writes lac/ with Paddle 1.8: a tiny segmenter with the layout and the layers of Baidu's LAC.

It learns its few sentences by heart. expected.txt is how Paddle segments text.txt with it."""

import sys
from pathlib import Path
from typing import Any, List

import numpy as np
from paddle import fluid
from paddle.fluid import layers

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "fixtures"))
from saving import without_call_stacks  # noqa: E402

SENTENCES = [
    "今天/t 天气/n 很/d 好/a",
    "我们/r 编译/v 模型/n",
    "编译器/n 很/d 快/a",
    "他们/r 今天/t 学习/v 中文/n",
    "中文/n 模型/n 有/v 32/m 个/q 线程/n",
]
TRADITIONAL = {"氣": "气", "們": "们", "編": "编", "譯": "译", "３": "3", "２": "2"}
OTHER_TEXT = ["", "我們編譯模型", "有３２个线程", "好", "他们学习😀模型", "今天天气很好" * 20]
SIZE = 16


def tags_of(sentence: str) -> List[str]:
    words = [word.split("/") for word in sentence.split()]
    return [f"{kind}-{'I' if i else 'B'}" for text, kind in words for i in range(len(text))]


def text_of(sentence: str) -> str:
    return "".join(word.split("/")[0] for word in sentence.split())


def sequences(rows: List[List[int]]) -> Any:
    ids = np.array([[i] for row in rows for i in row], np.int64)
    return fluid.create_lod_tensor(ids, [[len(row) for row in rows]], fluid.CPUPlace())


def train(model: Path, characters: List[str], tags: List[str]) -> None:
    fluid.default_startup_program().random_seed = 1
    vectors = layers.embedding(fluid.data("words", [None, 1], "int64", 1), [len(characters), SIZE])
    states = [
        layers.dynamic_gru(layers.fc(vectors, 3 * SIZE), SIZE, is_reverse=r) for r in (False, True)
    ]
    emission = layers.fc(layers.concat(states, axis=1), len(tags))
    transition = fluid.ParamAttr("crfw")
    loss = layers.linear_chain_crf(emission, fluid.data("tags", [None, 1], "int64", 1), transition)
    decoded = layers.crf_decoding(emission, transition)
    fluid.optimizer.Adam(0.02).minimize(layers.mean(loss))
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    feed = {
        "words": sequences([[characters.index(c) for c in text_of(s)] for s in SENTENCES]),
        "tags": sequences([[tags.index(tag) for tag in tags_of(s)] for s in SENTENCES]),
    }
    for _ in range(100):
        executor.run(feed=feed)
    fluid.io.save_inference_model(
        str(model), ["words"], [decoded], executor, params_filename="params"
    )
    (model / "__model__").write_bytes(without_call_stacks((model / "__model__").read_bytes()))


def segment(model: Path, characters: List[str], tags: List[str], line: str) -> str:
    if not line:
        return ""
    executor = fluid.Executor(fluid.CPUPlace())
    program, _, targets = fluid.io.load_inference_model(str(model), executor, None, "params")
    known = [TRADITIONAL.get(character, character) for character in line]
    feed = {
        "words": sequences([[characters.index(c if c in characters else "OOV") for c in known]])
    }
    (result,) = executor.run(program, feed, targets, return_numpy=False)
    words: List[List[str]] = []
    for character, (tag,) in zip(line, np.array(result)):
        kind, place = tags[tag].split("-")
        if place == "B" or not words:
            words.append(["", kind])
        words[-1][0] += character
    return " ".join("/".join(word) for word in words)


def main() -> None:
    folder = HERE / "lac"
    characters = [*sorted({c for s in SENTENCES for c in text_of(s)}), "OOV"]
    tags = sorted({tag for sentence in SENTENCES for tag in tags_of(sentence)})
    train(folder / "model", characters, tags)
    lines = [*map(text_of, SENTENCES), *OTHER_TEXT]
    files = {
        "conf/word.dic": [f"{i}\t{character}" for i, character in enumerate(characters)],
        "conf/tag.dic": [f"{i}\t{tag}" for i, tag in enumerate(tags)],
        "conf/q2b.dic": ["\t".join(pair) for pair in TRADITIONAL.items()],
        "text.txt": lines,
        "expected.txt": [segment(folder / "model", characters, tags, line) for line in lines],
    }
    (folder / "conf").mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in content), "utf-8")


if __name__ == "__main__":
    main()
