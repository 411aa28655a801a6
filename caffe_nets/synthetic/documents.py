"""Documents drawn from a corpus, fonts and backgrounds, with ICDAR's quadrilateral-and-text labels."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from caffe_nets.augment.resample import Size, resample
from caffe_nets.augment.warp import corners_of, moved, warp
from caffe_nets.data.folder import IMAGE_SUFFIXES, Folder
from caffe_nets.data.fonts import bundled, check_font, covers, fonts_for
from caffe_nets.data.images import read_image
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, read_text
from caffe_nets.log import log
from caffe_nets.readers.detection.quads import Drawn, write_quad_set

PAGE = (480, 640)
MAX_CORPUS_BYTES = 2**26  # of one file

_SIDES = (128, 4096)
_FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "DejaVuSerif-Italic", "STIXGeneral")
_FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
_WORDS = """account address amount balance before between branch cash change city copy customer date delivery
department description discount due each enclosed following from invoice item letter meeting member month notice number
office order page paid payment period please price quantity receipt reference report return road service signed
statement street subject tax terms thank the this total unit until weight with year you a and at by for in of on to"""
_LONGEST_WORD = 12  # characters; a longer run, as in a script with no spaces, is taken in pieces
_MAX_TILT = 8  # degrees, on half of the pages


@dataclass(frozen=True)
class Materials:
    words: list[str]  # in the order of the corpus; each has a space after it if it had one there
    fonts: list[str]
    backgrounds: list[Path]

    @classmethod
    def of(cls, corpus: Sequence[PathLike], fonts: Sequence[PathLike], backgrounds: Sequence[PathLike]) -> "Materials":
        """Each is files or folders. Where there are none, the built-in ones serve."""
        words = [word for file in _files(corpus, (".txt",)) for word in _words(file)] if corpus else _usual_words()
        if not words:
            raise UserError(f"There are no words in {', '.join(map(str, corpus))}.")
        faces = [check_font(str(file)) for file in _files(fonts, _FONT_SUFFIXES)] or list(map(bundled, _FONTS))
        kinds = dict.fromkeys(words)
        lacking = [word for word in kinds if not any(covers(face, word) for face in faces)]
        if lacking and not fonts:
            absent = Counter(character for word in lacking for character in word if not covers(faces[0], character))
            faces += fonts_for(absent.most_common(1)[0][0])
            lacking = [word for word in lacking if not any(covers(face, word) for face in faces)]
        if len(lacking) == len(kinds):
            raise UserError(f"No font has the characters of the corpus, such as '{lacking[0].strip()}'. Give --fonts.")
        if left_out := set(lacking):
            log.warning(f"{len(lacking):,} words are left out, since no font has them, such as '{lacking[0].strip()}'.")
        pictures = _files(backgrounds, IMAGE_SUFFIXES)
        for picture in pictures:  # so that a bad one is named before anything is written
            read_image(picture, cv2.IMREAD_REDUCED_GRAYSCALE_8)
        return cls([word for word in words if word not in left_out], faces, pictures)


def _files(given: Sequence[PathLike], suffixes: tuple[str, ...]) -> list[Path]:
    files = []
    for path in map(Path, given):
        if not (found := Folder(path).with_suffix(*suffixes) if path.is_dir() else [path]):
            raise UserError(f"{path} has no {', '.join(suffixes)} files.")
        files += found
    return files


def _words(file: Path) -> Iterator[str]:
    for run in unicodedata.normalize("NFC", read_text(file, MAX_CORPUS_BYTES)).split():
        if "\0" in run:
            raise UserError(f"{file} is not UTF-8 text. If it is text, save it as UTF-8.")
        if run.strip("#"):  # which would mark a line as unreadable
            *pieces, last = (run[at : at + _LONGEST_WORD] for at in range(0, len(run), _LONGEST_WORD))
            yield from (*pieces, last + " ")


def _usual_words() -> list[str]:
    rng, words = np.random.default_rng(0), _WORDS.split()
    plain = [style(word) for word in words for style in (str.lower, str.lower, str.title, str.upper)]
    numbers = [text for a, b in rng.integers(1, 99, (30, 2)) for text in (f"{a}.{b:02d}", f"{a * b}", f"{a}/{b:02d}")]
    return [f"{word} " for word in rng.permutation(plain + numbers)]


def write_documents(
    root: Path,
    count: int,
    seed: int = 0,
    corpus: Sequence[PathLike] = (),
    fonts: Sequence[PathLike] = (),
    backgrounds: Sequence[PathLike] = (),
    size: Size = PAGE,
) -> None:
    """`count` training pages, and a quarter as many each for validation and for testing."""
    if not all(_SIDES[0] <= side <= _SIDES[1] for side in size):
        raise UserError(f"A page's sides must be from {_SIDES[0]} to {_SIDES[1]} pixels.")
    draw = functools.partial(_document, Materials.of(corpus, fonts, backgrounds), size)
    write_quad_set(root, {"train": count} | dict.fromkeys(("val", "test"), max(count // 4, 1)), seed, draw)


def _document(materials: Materials, size: Size, rng: np.random.Generator) -> Drawn:
    angle = rng.uniform(-_MAX_TILT, _MAX_TILT) * (rng.random() < 0.5)
    turn = np.vstack([cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), angle, 1), [0, 0, 1]])
    sheet, quads, texts = Image.new("L", size), [], []
    for place, text, font in _layout(materials, size, rng):
        ascent, descent = font.getmetrics()
        left, top, right, bottom = np.add(font.getbbox(text, anchor="ls"), place * 2)
        box = left - 2, min(top - 1, place[1] - 0.9 * ascent), right + 2, max(bottom + 1, place[1] + 0.9 * descent)
        if (((quad := moved(corners_of(box), turn)) >= 0) & (quad <= size)).all():
            ImageDraw.Draw(sheet).text(place, text, 255, font, anchor="ls")
            quads.append(quad)
            texts.append(text)
    cover = warp(np.asarray(sheet)[..., None], turn, size, [0]).astype(np.float32) / 255
    paper = _paper(materials.backgrounds, size, rng)
    ink = rng.uniform(0, 70, 3) if paper.mean() > 110 else rng.uniform(215, 255, 3)
    page = cv2.GaussianBlur(paper + cover * (ink.astype(np.float32) - paper), (0, 0), rng.uniform(0.3, 0.9))
    page += rng.uniform(0, 6) * rng.standard_normal(cover.shape, np.float32)
    return page.clip(0, 255).astype(np.uint8), np.reshape(quads, (-1, 4, 2)), texts


_loaded = functools.lru_cache(maxsize=256)(ImageFont.truetype)


def _layout(
    materials: Materials, size: Size, rng: np.random.Generator
) -> Iterator[tuple[tuple[int, int], str, ImageFont.FreeTypeFont]]:
    """Rows of one to three fields, each as the start of its baseline, its text and its font."""
    usual, y = rng.uniform(16, 26), int(rng.integers(4, 30))
    while y < size[1]:
        height, x = round(usual * (1.5 if rng.random() < 0.1 else 1)), int(rng.integers(8, size[0] // 6))
        for _ in range(rng.integers(1, 4)):
            first = int(rng.integers(len(materials.words)))
            words = materials.words[first : first + rng.integers(1, 7)]
            face = str(rng.choice([face for face in materials.fonts if covers(face, words[0])]))
            font, runs = _loaded(face, height), ("".join(words[:count]).strip() for count in range(len(words), 0, -1))
            if text := next((run for run in runs if covers(face, run) and font.getlength(run) < size[0] - 8 - x), ""):
                yield (x, y + height), text, font
                x += round(font.getlength(text) + height * rng.uniform(2, 5))
        y += round(height * rng.uniform(1.35, 1.7) * (2 if rng.random() < 0.15 else 1))


def _paper(backgrounds: Sequence[Path], size: Size, rng: np.random.Generator) -> np.ndarray:
    """A window of one of the backgrounds, or else tinted paper in uneven light with a few creases."""
    if backgrounds:
        image = read_image(backgrounds[int(rng.integers(len(backgrounds)))])
        extent = np.multiply(size, np.divide(image.shape[1::-1], size).min() * rng.uniform(0.6, 1))
        corner = rng.random(2) * (image.shape[1::-1] - extent)
        return resample(image, np.hstack([corner, corner + extent]), size, [255])[0].astype(np.float32)
    tints = rng.uniform(200, 245) + rng.uniform(-10, 10, 3) + rng.uniform(-18, 10, (4, 4, 1))
    paper = cv2.resize(tints.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    for start, end in rng.integers(size, size=(rng.integers(4), 2, 2)).tolist():
        cv2.line(paper, start, end, [rng.uniform(150, 210)] * 3)
    return paper
