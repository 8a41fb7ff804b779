"""Which colours and characters the terminal has, and what stands in for the rest."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.segment import Segment
from rich.style import Style

Family = Literal["xterm", "linux", "vt100"]

_STAND_INS = str.maketrans(
    {
        glyph: stand_in
        for glyphs, stand_ins in (
            ("─│┌┐└┘├┤┬┴┼╭╮╰╯", "-|+++++++++++++"),
            ("━┃┏┓┗┛┣┫┳┻╋╱╲╳", "=|+++++++++/\\X"),
            ("═║╔╗╚╝╠╣╦╩╬", "=|+++++++++"),
            ("╒╓╕╖╘╙╛╜╞╟╡╢╤╥╧╨╪╫", "+" * 18),
            ("┄┈╌┅┉╍┆┊╎┇┋╏╴╶╵╷", "......::::::--||"),
            ("▶◀▲▼►◄▸◂▾▴→←↑↓", "><^v><><v^><^v"),
            ("↗↘↖↙", ">><<"),
            ("…↺°µ·•●○◆◇■□", "~@ou.**o#o#o"),
            ("✓✗×±≥≤–—", "+xx~><--"),
            ("▁▂▃▄▅▆▇█▀░▒▓", '__.--^^#".:#'),
        )
        for glyph, stand_in in zip(glyphs, stand_ins, strict=True)
    }
)
# Lines and blocks take three bytes each, and say no more than their stand-ins.
_CHEAP_STAND_INS = {code: stand_in for code, stand_in in _STAND_INS.items() if "─" <= chr(code) <= "▟"}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


@dataclass(frozen=True)
class Abilities:
    colour: bool = True
    unicode: bool = True
    slow_link: bool = False
    family: Family = "xterm"  # which control sequences it knows
    colour_system: ColorSystem = ColorSystem.STANDARD

    def adapt(self, segment: Segment) -> Segment:
        """The same cells, in what this terminal can show."""
        text, style, _ = segment
        if not self.unicode:
            text = text.replace("± ", "+-").translate(_STAND_INS)
            text = _NOT_ASCII.sub(lambda match: "?" * cell_len(match[0]), text)
        elif self.slow_link:
            text = text.translate(_CHEAP_STAND_INS)
        return Segment(text, style and _adapt_style(style, self))


@lru_cache(maxsize=2048)  # the map has a style for each pair of its 32 shades
def _adapt_style(style: Style, abilities: Abilities) -> Style:
    colour, background = (
        it.downgrade(abilities.colour_system) if it and abilities.colour else None
        for it in (style.color, style.bgcolor)
    )
    return Style(
        color=colour,
        bgcolor=background,
        bold=style.bold,
        dim=style.dim and abilities.family != "vt100",
        underline=style.underline,
        reverse=style.reverse or bool(style.bgcolor and not background),  # a theme's highlight must still show
    )


def detect_abilities(environ: Mapping[str, str] = os.environ, *, slow_link: bool = False) -> Abilities:
    term = environ.get("TERM", "")
    family: Family = "vt100" if re.match(r"vt\d|dumb", term) else "linux" if term.startswith("linux") else "xterm"
    colour_system = ColorSystem.EIGHT_BIT if "256color" in term else ColorSystem.STANDARD
    if family == "xterm" and environ.get("COLORTERM") in ("truecolor", "24bit"):
        colour_system = ColorSystem.TRUECOLOR
    return Abilities(
        colour=family != "vt100" and not environ.get("NO_COLOR"),
        # The Linux console decodes UTF-8, but its fonts lack most of the blocks and arrows.
        unicode=family == "xterm" and "utf8" in _locale(environ).lower().replace("-", ""),
        slow_link=slow_link,
        family=family,
        colour_system=colour_system,
    )


def _locale(environ: Mapping[str, str]) -> str:
    character_type = environ.get("LC_CTYPE")
    # Started in the C locale, Python turns on its UTF-8 mode and exports this LC_CTYPE itself (PEP 538 and 540).
    if character_type == "C.UTF-8" and sys.flags.utf8_mode and not environ.get("PYTHONUTF8"):
        character_type = None
    return environ.get("LC_ALL") or character_type or environ.get("LANG", "")
