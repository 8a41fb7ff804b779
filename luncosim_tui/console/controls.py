"""What a key does now, and the lines at the foot of the screen that say so."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from rich.segment import Segment

from luncosim_core.commands import Command, Exit, RereadTwin
from luncosim_core.commands.scenes import RestartScene
from luncosim_tui.console.bars.footer import footer_line
from luncosim_tui.console.command_line.prompt import Prompt
from luncosim_tui.console.command_line.questions import question_for
from luncosim_tui.console.keys import Key, KeyBinding, dispatch
from luncosim_tui.console.options import Outcome
from luncosim_tui.console.run import transport
from luncosim_tui.console.run.feed import Feed
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, fit, one_line, shorten, wrap
from luncosim_tui.console.workspace import Workspace

_PAUSE_LABELS = {"running": "pause", "paused": "play", "finished": "continue"}
_QUESTION_LINES = 6


class Controls:
    def __init__(
        self, run: Mirror, feed: Feed, workspace: Workspace, finish: Callable[[Outcome, bool], None], redraw: KeyBinding
    ) -> None:
        """`finish` closes the console. If told to, it first stops the run."""
        self._run, self._feed, self._workspace, self._finish, self._redraw = run, feed, workspace, finish, redraw
        self._mode: Literal["browsing", "filtering", "leaving"] = "browsing"
        self._prompt: Prompt | None = None
        self._unconfirmed: Command[Any] | None = None

    def press(self, key: str, typed: str | None) -> None:
        self._run.refusal = self._run.result = ""
        is_text = typed and (self._prompt or self._mode == "filtering")
        if is_text or not dispatch(self._offers(), key, typed):
            self._type(key, typed)
        if self._workspace.typed is not None:
            self._prompt, self._workspace.typed = Prompt(self._run, self._workspace.typed), None

    def paste(self, text: str) -> None:
        """Pasted text never acts as keys."""
        if text and not self._unconfirmed:
            self._type("", one_line(text))

    def leave(self, _: str = "") -> None:
        run = self._run
        self._cancel()
        if run.status.state == "stopped" or run.contact == "lost":
            self._finish(self._ending(), False)
        elif run.browsing or run.seat.readonly or run.is_record or run.status.state == "refused":
            self._finish("detach", False)
        else:
            self._mode = "leaving"

    def lines(self, width: int) -> list[Line]:
        if self._unconfirmed:
            question = wrap(question_for(self._run, self._unconfirmed), width - 2)[-_QUESTION_LINES:]
            asked = [[Segment(fit(f" {text}", width), palette.WARNING + palette.SELECTED)] for text in question]
            return [*asked, footer_line("Send it?", self._offers(), width)]
        if self._prompt:
            return self._prompt.lines(width)
        if self._run.result and self._mode == "browsing":
            return [[Segment(f" {shorten(self._run.result, width - 2, 'middle')}", palette.GOOD)]]
        prompts = {"filtering": f"/{self._workspace.active.filter_text}_", "leaving": "Leave?"}
        alone = self._workspace.shows_one_pane
        return [footer_line(prompts.get(self._mode, ""), self._offers(), width, for_one_pane=alone)]

    def _type(self, key: str, typed: str | None) -> None:
        if self._unconfirmed:
            self._cancel()
            self._run.result = "Not sent"
        elif self._prompt:
            self._prompt.press(key, typed)
        elif self._mode == "filtering":
            self._workspace.active.edit_filter(key, typed)

    def _offers(self) -> list[KeyBinding]:
        if command := self._unconfirmed:
            return [
                KeyBinding(Key.YES, "send", lambda _: self._send(command)),
                KeyBinding(Key.BACK, "cancel", self._cancel),
            ]
        if prompt := self._prompt:
            ways_out = (KeyBinding(key, "", self._cancel) for key in (Key.BACK, Key.LEAVE))
            return [KeyBinding(Key.OPEN, "", lambda _: self._submit(prompt)), *ways_out]
        if self._mode == "filtering":
            return [KeyBinding(Key.OPEN, "keep", self._cancel), KeyBinding(Key.BACK, "clear", self._drop_filter)]
        if self._mode == "leaving":
            return [
                KeyBinding(Key.DETACH, "detach (it goes on)", lambda _: self._finish(self._ending(), False)),
                KeyBinding(Key.STOP, "stop the run", lambda _: self._send(Exit())),
                KeyBinding(Key.BACK, "stay", self._cancel),
            ]
        offers = [
            *self._transport_offers(),
            *self._workspace.offers(),
            self._redraw,
            KeyBinding(Key.LEAVE, "leave", self.leave),
        ]
        if not self._workspace.shows_page:
            offers.append(KeyBinding(Key.FILTER, "filter", lambda _: setattr(self, "_mode", "filtering")))
        if not self._run.browsing:
            offers.append(KeyBinding(Key.COMMAND, "command", lambda _: setattr(self._workspace, "typed", "")))
        return offers

    def _transport_offers(self) -> list[KeyBinding]:
        run, send = self._run, self._feed.send
        if run.contact != "live" or run.seat.readonly:
            return []
        if run.browsing:
            return [KeyBinding(Key.REREAD, "reread", lambda _: send(lambda _: RereadTwin()))]
        if run.status.state in ("refused", "fault") and not run.is_record:
            return [KeyBinding(Key.REREAD, "reload", lambda _: self._consider(RestartScene()))]
        if not (label := _PAUSE_LABELS.get(run.status.state)):
            return []
        tick_s = run.wiring.description.tick_s
        scrub = KeyBinding(Key.SCRUB, "scrub", lambda press: send(partial(transport.scrub, press, tick_s)))
        return [
            KeyBinding(Key.PAUSE, label, lambda _: send(transport.toggle_pause)),
            KeyBinding(Key.STEP, "step", lambda _: send(transport.step)),
            KeyBinding(Key.RATE, "rate", lambda press: send(partial(transport.change_rate, press, tick_s))),
            *[scrub] * run.is_record,
        ]

    def _submit(self, prompt: Prompt) -> None:
        if not prompt.editor.text.strip():
            self._cancel()
        elif meaning := prompt.submit():
            self._cancel()
            if isinstance(meaning, Command):
                self._consider(meaning)
            else:
                self._workspace.jump(meaning)

    def _consider(self, command: Command[Any]) -> None:
        if question_for(self._run, command) and self._run.takes_commands:
            self._unconfirmed = command
        else:
            self._send(command)

    def _send(self, command: Command[Any]) -> None:
        self._cancel()
        if isinstance(command, Exit):
            self._finish("stop", True)
        elif self._run.contact == "live":
            self._run.send(command)
        else:  # by the time that the link is back, it may no longer be wanted
            self._run.result = "Not sent, since the run is not answering"

    def _cancel(self, _: str = "") -> None:
        self._mode, self._prompt, self._unconfirmed = "browsing", None, None

    def _drop_filter(self, _: str) -> None:
        self._workspace.active.set_filter("")
        self._cancel()

    def _ending(self) -> Outcome:
        return "stop" if self._run.status.state == "stopped" else "lost" if self._run.contact == "lost" else "detach"
