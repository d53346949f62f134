"""Renders the pages in ocr/, and records what RapidOCR reads on them, in batches of one.

Run it with Paddle 3.2's Python, from `./dev peers`. It needs Debian's fonts-dejavu-core and
fonts-wqy-microhei. `make_ocr.py DIRECTORY SEED` makes other pages, for a wider comparison.
"""

import json
import random
import sys
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

import ocr_sample

FONTS = Path("/usr/share/fonts/truetype")
LATIN = ["DejaVuSans", "DejaVuSerif", "DejaVuSans-Bold", "DejaVuSansMono"]
WORDS = """Invoice total 1,284.50 due before March 2031 quick brown fox parcel No.7740 weighs 3.2kg
Platform 9 departs 14:35 (late) river garden "quoted" window price $19.99 Room B-204 bridge"""
HANZI = "今天 天气 很好 发票 号码 合计 金额 北京 上海 列车 时间 请勿 吸烟 图书馆 欢迎 光临 地址"


@dataclass
class Page:
    width: int
    height: int
    size: int  # of the type
    lines: int
    tilt: float = 0  # in degrees
    columns: int = 1
    is_chinese: bool = False
    is_vertical: bool = False
    ink: str = "black"
    paper: str = "white"
    suffix: str = "png"


PAGES = {
    "plain": Page(641, 479, 24, 5),
    "chinese": Page(517, 389, 28, 4, is_chinese=True),
    "portrait": Page(353, 501, 19, 6),
    "columns": Page(803, 611, 21, 4, columns=2),
    "small_type": Page(419, 307, 12, 4),
    "large_type": Page(733, 539, 71, 2),
    "tilted_left": Page(601, 457, 25, 3, tilt=4),
    "tilted_right": Page(563, 521, 27, 3, tilt=-11, is_chinese=True),
    "steep": Page(499, 503, 27, 2, tilt=31),
    "upside_down": Page(587, 433, 26, 3, tilt=180),
    "sideways": Page(421, 557, 26, 3, tilt=-90),
    "vertical": Page(311, 397, 31, 2, is_chinese=True, is_vertical=True),
    "dark": Page(547, 401, 23, 4, ink="white", paper="midnightblue"),
    "coloured": Page(479, 367, 27, 3, is_chinese=True, ink="darkred", paper="khaki"),
    "photo": Page(523, 379, 25, 3, ink="navy", paper="wheat", suffix="jpg"),
    "tilted_photo": Page(457, 371, 26, 3, tilt=7, is_chinese=True, suffix="jpg"),
    "strip": Page(613, 47, 25, 1),
    "tiny": Page(97, 23, 15, 1),
    "unscaled": Page(991, 757, 33, 3, is_chinese=True),
    "oversized": Page(2311, 877, 83, 2),
    "blank": Page(333, 277, 20, 0),
}


def write_line(draw: ImageDraw.ImageDraw, page: Page, x: float, y: float, room: float) -> None:
    name = "wqy/wqy-microhei.ttc" if page.is_chinese else f"dejavu/{random.choice(LATIN)}.ttf"
    font = ImageFont.truetype(FONTS / name, page.size)
    words, gap = (HANZI.split(), "") if page.is_chinese else (WORDS.split(), " ")
    text = random.choice(words)
    while font.getlength(longer := text + gap + random.choice(words)) < room:
        text = longer
    if page.is_vertical:
        draw.multiline_text((y, x), "\n".join(text), page.ink, font, spacing=2)
    else:
        draw.text((x, y), text, page.ink, font, anchor="lm")


def render(page: Page) -> Image.Image:
    is_turned = page.is_vertical or abs(page.tilt) == 90
    along, across = (page.height, page.width) if is_turned else (page.width, page.height)
    size = (page.width, page.height) if page.is_vertical else (along, across)
    image = Image.new("RGB", size, page.paper)
    share = along / page.columns
    for column in range(page.columns):
        for line in range(page.lines):
            x = share * (column + random.uniform(0.05, 0.15))
            y = across * (line + 1) / (page.lines + 1)
            write_line(ImageDraw.Draw(image), page, x, y, share * random.uniform(0.5, 0.8))
    expands = abs(page.tilt) == 90
    return image.rotate(page.tilt, Image.Resampling.BICUBIC, expands, fillcolor=page.paper)


def save(image: Image.Image, page: Page, path: Path) -> None:
    if page.suffix == "jpg":
        image.save(path, quality=70, optimize=True, progressive=page.tilt != 0)
    elif page.paper == "white":  # fewer shades make smaller files
        image.convert("L").point(lambda shade: round(shade / 17) * 17).save(path, optimize=True)
    else:
        image.quantize(16).convert("RGB").save(path, optimize=True)


def main() -> None:
    directory = Path(sys.argv[1]) if len(sys.argv) > 1 else ocr_sample.PAGES
    directory.mkdir(exist_ok=True)
    random.seed(int(sys.argv[2]) if len(sys.argv) > 2 else 0)
    sys.path.insert(0, str(ocr_sample.install_pipeline()))
    from rapidocr_paddle import RapidOCR

    pipeline = RapidOCR(cls_batch_num=1, rec_batch_num=1)
    assert pipeline.text_cls.cls_batch_num == pipeline.text_rec.rec_batch_num == 1
    entries = []
    for name, page in PAGES.items():
        path = directory / f"{name}.{page.suffix}"
        save(render(page), page, path)
        lines = [
            {
                "text": text,
                "score": round(score, 4),
                "box": [[round(x, 1), round(y, 1)] for x, y in box],
            }
            for box, text, score in pipeline(path)[0] or []
        ]
        rows = ",".join(f"\n  {json.dumps(line, ensure_ascii=False)}" for line in lines)
        entries.append(f'"{path.name}": [{rows}]')
    (directory / "expected.json").write_text("{\n" + ",\n".join(entries) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
