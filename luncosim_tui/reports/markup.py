"""HTML and SVG elements. A plain string is always escaped, so users' text cannot become markup."""

from html import escape

from luncosim_core.text import printable


class Markup(str):
    __slots__ = ()


def tag(name: str, /, *children: str, **attributes: str | float) -> Markup:
    """In an attribute's name, a last underscore is dropped and the others become hyphens."""
    given = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(value) if isinstance(value, str) else f"{value:.5g}"}"'
        for key, value in attributes.items()
    )
    return Markup(f"<{name}{given}>{joined(*children)}</{name}>")


def joined(*children: str) -> Markup:
    return Markup("".join(map(_escaped, children)))


def _escaped(text: str) -> str:
    return text if isinstance(text, Markup) else escape(printable(text))
