"""Just enough of a terminal to replay what the console writes. Any other escape sequence fails the test."""

import re

from rich.cells import cell_len

TOKEN = re.compile(r"\x1b\[([0-9;]*)([HCJm])|(.)", re.DOTALL)


class Emulator:
    def __init__(self):
        self.cells = {}
        self.written = ""
        self._x = self._y = 0
        self._look = ""

    def write(self, output):
        self.written += output
        for parameters, command, character in TOKEN.findall(output):
            if command == "H":
                self._y, self._x = (int(part) - 1 for part in parameters.split(";"))
            elif command == "C":
                self._x += int(parameters)
            elif command == "J":
                self.cells.clear()
            elif command == "m":
                self._look = parameters.removeprefix("0;")
            else:
                self._put(character)

    def _put(self, character):
        assert character.isprintable(), f"{character!r} reached the terminal"
        x, y, size = self._x, self._y, cell_len(character)
        if not size:
            base = x - 1 if self.cells[y, x - 1][0] else x - 2
            self.cells[y, base] = (self.cells[y, base][0] + character, self._look)
            return
        # Writing over half of a wide character erases the other half.
        for edge, orphan in ((x, x - 1), (x + size, x + size)):
            if self.cells.get((y, edge), " ")[0] == "":
                self.cells[y, orphan] = (" ", "")
        self.cells[y, x] = (character, self._look)
        if size == 2:
            self.cells[y, x + 1] = ("", self._look)
        self._x += size

    def lines(self, width, height):
        return ["".join(self.cells.get((y, x), " ")[0] for x in range(width)) for y in range(height)]
