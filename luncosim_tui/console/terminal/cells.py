"""A copy of the terminal's screen, from which the shortest update is worked out."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from rich.cells import get_character_cell_size
from rich.segment import Segment
from rich.style import Style

Cell = tuple[str, str]  # a character and its SGR parameters; the right half of a wide character has no text
BLANK: Cell = (" ", "")
CURSOR_JUMP_BYTES = 4


class CellScreen:
    def __init__(self, width: int, height: int) -> None:
        self.size = (width, height)
        self._wanted = [[BLANK] * width for _ in range(height)]
        self._shown: list[list[Cell]] | None = None

    def put(self, x: int, y: int, segments: Iterable[Segment]) -> None:
        width, height = self.size
        if y < height:
            cells = _cells(segments)[: max(0, width - x)]
            self._wanted[y][x : x + len(cells)] = cells

    def forget(self) -> None:
        """Stop trusting the terminal's contents, so that the next update starts from a cleared screen."""
        self._shown = None

    def take_update(self) -> str:
        """What to write to bring the terminal up to date; nothing if it is."""
        output = []
        if self._shown is None:
            self._shown = [[BLANK] * len(row) for row in self._wanted]
            output.append("\x1b[m\x1b[2J")
        pen = ""
        for y, (shown, wanted) in enumerate(zip(self._shown, self._wanted, strict=True)):
            if shown == wanted:
                continue
            cursor = None
            for start, end in _changed_runs(shown, wanted):
                output.append(f"\x1b[{y + 1};{start + 1}H" if cursor is None else f"\x1b[{start - cursor}C")
                for text, look in wanted[start:end]:
                    if look != pen:
                        output.append(f"\x1b[{'0;' if pen and look else ''}{look}m")
                        pen = look
                    output.append(text)
                cursor = end
            shown[:] = wanted
        return "".join(output) + ("\x1b[m" if pen else "")


def _changed_runs(shown: list[Cell], wanted: list[Cell]) -> Iterator[tuple[int, int]]:
    start = end = -1
    for x, (old, new) in enumerate(zip(shown, wanted, strict=True)):
        if old == new or not new[0]:
            continue
        if start < 0:
            start = x
        elif x - end > CURSOR_JUMP_BYTES:
            yield start, end
            start = x
        end = x + max(1, get_character_cell_size(new[0][0]))
    if start >= 0:
        yield start, end


def _cells(segments: Iterable[Segment]) -> list[Cell]:
    cells: list[Cell] = []
    for text, style, _ in segments:
        look = _sgr(style)
        for character in text:
            size = get_character_cell_size(character)
            if size == 1:
                cells.append((character, look))
            elif size == 2:
                cells += [(character, look), ("", look)]
            elif cells:
                base = -1 if cells[-1][0] else -2
                cells[base] = (cells[base][0] + character, cells[base][1])
    return cells


@lru_cache(maxsize=256)
def _sgr(style: Style | None) -> str:
    if style is None:
        return ""
    attributes = (("1", style.bold), ("2", style.dim), ("4", style.underline), ("7", style.reverse))
    codes = [code for code, is_set in attributes if is_set]
    for colour, foreground in ((style.color, True), (style.bgcolor, False)):
        if colour and not colour.is_default:
            codes += colour.get_ansi_codes(foreground)
    return ";".join(codes)
