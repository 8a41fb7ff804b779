"""A copy of the terminal's screen, from which the shortest update is worked out."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import ne

from rich.cells import get_character_cell_size
from rich.segment import Segment
from rich.style import Style

Cell = tuple[str, str]  # a character and its SGR parameters; the right half of a wide character has no text
Row = list[Cell]
BLANK: Cell = (" ", "")
CURSOR_JUMP_BYTES = 4
ERASE_BYTES = 10  # to erase a stretch and jump over it
SCROLL_BYTES = 40
LONGEST_SCROLL = 4
ROW_NAME_CELLS = 24  # a row that has scrolled is known by its start, since its values change meanwhile


class CellScreen:
    """Rows are sent whole or not at all, so that no number is ever half old and half new."""

    def __init__(self, width: int, height: int, *, erases_cells: bool = True) -> None:
        self.size = (width, height)
        self._erases_cells = erases_cells  # a VT100 can erase only to the end of the line
        self._wanted = [[BLANK] * width for _ in range(height)]
        self._shown: list[Row] | None = None
        self._urgent: set[int] = set()
        self._next_row = 0
        self._pen = ""

    def put(self, x: int, y: int, segments: Iterable[Segment], *, urgent: bool = False) -> None:
        width, height = self.size
        if y < height:
            cells = _cells(segments)[: max(0, width - x)]
            if urgent and self._wanted[y][x : x + len(cells)] != cells:
                self._urgent.add(y)
            self._wanted[y][x : x + len(cells)] = cells

    def forget(self) -> None:
        """Stop trusting the terminal's contents, so that the next update starts from a cleared screen."""
        self._shown = None

    @property
    def is_shown(self) -> bool:
        return self._shown == self._wanted

    @property
    def is_urgent(self) -> bool:
        return self._shown is None or bool(self._urgent)

    def cells_owed(self) -> int:
        return _difference(self._shown or [], self._wanted)

    def take_update(self, budget: float = float("inf"), *, urgent_only: bool = False) -> str:
        """What brings the terminal up to date, as far as the budget of bytes goes, and by one row at least.

        Urgent rows go first. The others take turns, so that a busy row cannot starve those below it.
        """
        width, height = self.size
        if self._shown is None:
            self._shown, self._urgent, self._pen = [[BLANK] * width for _ in range(height)], set(range(height)), ""
            output = "\x1b[m\x1b[2J"
        else:
            output = self._scroll(self._shown)
        in_turn = [] if urgent_only else [*range(self._next_row, height), *range(self._next_row)]
        spent = 0
        for y in sorted(self._urgent) + in_turn:
            if self._shown[y] != self._wanted[y]:
                text, pen = self._row_update(y, self._shown[y])
                if spent and spent + len(text.encode()) > budget:
                    break
                output, spent, self._pen = output + text, spent + len(text.encode()), pen
                self._shown[y] = self._wanted[y].copy()
                if y not in self._urgent:
                    self._next_row = y + 1
            self._urgent.discard(y)
        if self.is_shown:
            self._next_row = 0
        return output

    def _row_update(self, y: int, shown: Row) -> tuple[str, str]:
        """The sequence, and the pen that it leaves."""
        wanted, pen = self._wanted[y], self._pen
        output, cursor = [], None
        for start, end in _changed_runs(shown, wanted):
            if cursor is None:
                output.append(f"\x1b[{y + 1};{start + 1}H" if start else f"\x1b[{y + 1}H")
            else:
                output.append(f"\x1b[{start - cursor}C")
            x = cursor = start
            while x < end:
                text, look = wanted[x]
                blanks = _blanks_from(wanted, x)
                if look != pen and (not blanks or _shows_on_blanks(pen)):
                    output.append(f"\x1b[{'0;' if pen and look else ''}{look}m")
                    pen = look
                if x + blanks == len(wanted) and end - x > len("\x1b[K"):
                    return "".join(output) + "\x1b[K", pen
                blanks = min(blanks, end - x)
                if self._erases_cells and blanks > (ERASE_BYTES // 2 if x + blanks == end else ERASE_BYTES):
                    output.append(f"\x1b[{blanks}X")
                    if x + blanks == end:
                        break
                    output.append(f"\x1b[{blanks}C")
                else:
                    output.append(" " * blanks or text)
                x = cursor = x + max(1, blanks)
        return "".join(output), pen

    def _scroll(self, shown: list[Row]) -> str:
        """Have the terminal move the rows that have moved, if that is cheaper than writing them again."""
        wanted, (width, height) = self._wanted, self.size
        old, new = ([row[:ROW_NAME_CELLS] for row in rows] for rows in (shown, wanted))
        changed = [y for y in range(height) if old[y] != new[y]]
        for shift in (sign * rows for rows in range(1, LONGEST_SCROLL + 1) for sign in (1, -1)):
            moved = [y for y in changed if 0 <= y + shift < height and new[y] == old[y + shift]]
            if len(moved) < max(3, len(changed) // 2):
                continue
            top, end = moved[0] + min(0, shift), moved[-1] + max(0, shift) + 1
            after = [shown[y + shift] if top <= y + shift < end else [BLANK] * width for y in range(top, end)]
            if _difference(after, wanted[top:end]) + SCROLL_BYTES < _difference(shown[top:end], wanted[top:end]):
                shown[top:end], self._pen = after, ""
                self._urgent.update(y for y in range(top, end) if not top <= y + shift < end)
                steps = f"\x1b[{end}H" + "\x1bD" * shift if shift > 0 else f"\x1b[{top + 1}H" + "\x1bM" * -shift
                return f"\x1b[m\x1b[{top + 1};{end}r{steps}\x1b[r"
        return ""


def _difference(shown: list[Row], wanted: list[Row]) -> int:
    return sum(sum(map(ne, old, new)) for old, new in zip(shown, wanted, strict=False) if old != new)


def _blanks_from(row: Row, start: int) -> int:
    end = start
    while end < len(row) and row[end] == BLANK:
        end += 1
    return end - start


def _changed_runs(shown: Row, wanted: Row) -> Iterator[tuple[int, int]]:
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


def _cells(segments: Iterable[Segment]) -> Row:
    cells: Row = []
    for text, style, _ in segments:
        look = _sgr(style)
        space = (" ", look) if _shows_on_blanks(look) else BLANK
        for character in text:
            if character == " ":
                cells.append(space)
            elif (size := get_character_cell_size(character)) == 1:
                cells.append((character, look))
            elif size == 2:
                cells += [(character, look), ("", look)]
            elif cells:
                base = -1 if cells[-1][0] else -2
                cells[base] = (cells[base][0] + character, cells[base][1])
    return cells


@lru_cache(maxsize=2048)
def _shows_on_blanks(look: str) -> bool:
    """Underline, reverse or a background. Part of a long colour code may pass for one, which only costs bytes."""
    return any(code == "7" or code.startswith(("4", "10")) for code in look.split(";"))


@lru_cache(maxsize=2048)
def _sgr(style: Style | None) -> str:
    if style is None:
        return ""
    attributes = (("1", style.bold), ("2", style.dim), ("4", style.underline), ("7", style.reverse))
    codes = [code for code, is_set in attributes if is_set]
    for colour, foreground in ((style.color, True), (style.bgcolor, False)):
        if colour and not colour.is_default:
            codes += colour.get_ansi_codes(foreground)
    return ";".join(codes)
