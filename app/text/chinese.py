"""Writes Chinese in one script, with its own punctuation."""

from functools import cache
from typing import Any

import regex

from app.core.options import ChineseScript, Options

_WIDE_MARKS = dict(zip(",.?!:;﹐﹔", "，。？！：；，；", strict=True))
# Beside a Chinese character, and not inside "3.5", "e.g." or "...".
_NARROW_MARK = regex.compile(
    r"(?<=[\p{Han}」』》”）])(?:[,?!:;﹐﹔]|\.(?![.\p{Latin}\d]))|[,?!;](?=\s?\p{Han})"
)


@cache
def _converter(script: ChineseScript) -> Any:
    from opencc import OpenCC  # only for those who need it

    return OpenCC("tw2s" if script == "simplified" else "s2tw")


def script_for(options: Options, language: str) -> ChineseScript:
    """The one asked for, or else the prompt's, or else the language's usual one."""
    if options.chinese_script:
        return options.chinese_script
    hints = options.prompt + "".join(options.keywords)
    if _converter("simplified").convert(hints) != hints:
        return "traditional"
    is_simplified = _converter("traditional").convert(hints) != hints
    return "traditional" if language == "yue" and not is_simplified else "simplified"


def in_script(text: str, script: ChineseScript) -> str:
    """Character for character, so that each word keeps its place."""
    converted = str(_converter(script).convert(text))
    if len(converted) != len(text):
        converted = "".join(_converter(script).convert(character)[0] for character in text)
    return _NARROW_MARK.sub(lambda mark: _WIDE_MARKS[mark[0]], converted)
