"""ReqIF's formatted text as plain text that says the same."""

import re

from lxml.etree import _Element

_LINES: tuple[str, ...] = (
    "p",
    "div",
    "br",
    "hr",
    "tr",
    "ul",
    "ol",
    "dl",
    "dt",
    "dd",
    "table",
    "caption",
    "pre",
    "blockquote",
)
_LINES += ("address", "h1", "h2", "h3", "h4", "h5", "h6")
_AROUND = dict.fromkeys(_LINES, ("\n", "\n"))
# Without its mark, 10<sup>3</sup> would read as 103.
_AROUND |= {"li": ("\n- ", "\n"), "td": ("", " | "), "th": ("", " | "), "sup": ("^", ""), "sub": ("_", "")}
_AROUND |= dict.fromkeys(("object", "img"), ("[attachment] ", ""))
_STRUCK = ("del", "s", "strike")
_SPACE = re.compile(r"\s+")


def plain_text(value: _Element) -> str:
    pieces: list[str] = []
    _gather(value, pieces)
    lines = (" ".join(line.split()).removesuffix(" |") for line in "".join(pieces).split("\n"))
    return "\n".join(line for line in lines if line not in ("", "|"))


def _gather(element: _Element, pieces: list[str]) -> None:
    name = element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""
    if not name or name in _STRUCK or "line-through" in element.get("style", ""):
        return
    before, after = _AROUND.get(name, ("", ""))
    pieces += before, _SPACE.sub(" ", element.text or "")
    for child in element:
        _gather(child, pieces)
        pieces.append(_SPACE.sub(" ", child.tail or ""))
    pieces.append(after)
