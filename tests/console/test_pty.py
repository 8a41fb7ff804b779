"""The bytes that reach a real pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager
from pathlib import Path

import pytest

from console.console_pilot import PATIENCE_S
from console.emulator import Emulator

ASK = b"\x1b[6n"
MODES = re.compile(rb"\x1b\[\?\d+[hl]|\x1b\[6n")
PROGRAM = """
import sys
from console.fake_run import FakeRun
from luncosim_tui.console import open_console
from luncosim_tui.console.options import ConsoleOptions
assert "textual" not in sys.modules
outcome = open_console(FakeRun(), ConsoleOptions())
print(outcome, sorted({"numpy", "pxr", "casadi", "pint", "pymunk", "luncosim_runtime"} & set(sys.modules)))
"""


class Terminal:
    def __init__(self, descriptor, answers):
        self.descriptor, self.answers = descriptor, answers
        self.written, self.answered = b"", 0
        self.program = None

    def resize(self, width, height):
        self.size = width, height
        fcntl.ioctl(self.descriptor, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))

    def read(self):
        self.written += os.read(self.descriptor, 65536)
        while self.answers and self.answered < self.written.count(ASK):
            self.answered += 1
            self.type(b"\x1b[5;5R")

    def type(self, keys):
        os.write(self.descriptor, keys)

    def lines(self):
        screen = Emulator()
        whole = re.sub(rb"\x1b(\[[?\d;]*)?\Z", b"", self.written)
        screen.write(MODES.sub(b"", whole).decode(errors="ignore"))
        return screen.lines(*self.size)

    def sees(self, text, row=slice(None)):
        while text not in "".join(self.lines()[row]):
            assert select.select([self.descriptor], [], [], PATIENCE_S)[0], "\n".join(self.lines())
            self.read()

    def outcome(self):
        while self.descriptor in (
            ready := select.select([self.descriptor, self.program.stdout], [], [], PATIENCE_S)[0]
        ):
            self.read()
        assert ready, self.written
        return self.program.stdout.read()


@contextmanager
def on_pty(config, answers=True, **environ):
    ours, theirs = pty.openpty()
    terminal = Terminal(ours, answers)
    terminal.resize(80, 24)
    environ |= {"PYTHONPATH": Path(__file__).parents[1], "XDG_CONFIG_HOME": config}
    # Textual asks standard output for the size, and that is a pipe here.
    command = [sys.executable, "-c", f"import sys; sys.__stdout__ = sys.stderr{PROGRAM}"]
    with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, stderr=theirs, env=environ) as program:
        terminal.program = program
        try:
            terminal.sees("softLanding")
            yield terminal
        finally:
            program.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize(
    ("term", "known"),
    [
        ("vt100", rb"\[[\d;]*[HCr]|\[2J|\[K|\[6n|\[([0147];?)*m|\[\?7[hl]|[DM]"),
        ("linux", rb"\[[\d;]*[HCXr]|\[2J|\[K|\[6n|\[(([01247]|3[0-7]);?)*m|\[\?(7|25)[hl]|[DM]"),
    ],
    ids=["vt100", "linux"],
)
def test_an_old_terminal_is_sent_only_what_it_knows(tmp_path, term, known):
    with on_pty(tmp_path, TERM=term, LANG="C.UTF-8") as terminal:
        terminal.type(b"3")
        terminal.sees("[Ports")
        terminal.type(b"qs")
        assert terminal.outcome() == b"stop []\n"
    assert re.fullmatch(rb"[ -~]*", re.sub(rb"\x1b(" + known + rb")", b"", terminal.written))


def test_in_the_c_locale_it_is_ascii_bears_any_byte_and_needs_no_receipts(tmp_path):
    with on_pty(tmp_path, answers=False, TERM="xterm", LANG="C") as terminal:
        terminal.type(b"/caf\xe9!")
        terminal.sees("/caf!")
        terminal.type(b"\x1b")
        terminal.sees("leave")
        terminal.resize(60, 18)
        terminal.program.send_signal(signal.SIGWINCH)
        terminal.sees("leave", row=slice(17, 18))
        terminal.type(b"qs")
        assert terminal.outcome() == b"stop []\n"
    assert terminal.written.isascii()
    assert terminal.written.count(ASK) == 1
    assert set(re.findall(rb"\x1b\[\?(\d+)", terminal.written)) == {b"7", b"25", b"1049", b"2004"}  # no mouse
