"""Asking the operator."""

from typing import cast

from luncosim_runtime.policy.decisions import Ask, Asker
from luncosim_runtime.policy.functions.registry import Caller, expect, host, number
from luncosim_runtime.rhai import RhaiError, Value


@host
def ask(_caller: Caller, name: Value, question: Value, choices: Value, seconds: Value, default: Value) -> Ask:
    offered = tuple(expect(choice, str, "a choice as text") for choice in expect(choices, list, "an array of choices"))
    if expect(default, str, "the default choice") not in offered:
        raise RhaiError(f"the default {default} is not one of the choices; use one of {', '.join(offered)}")
    return Ask(
        "ask",
        seconds=number(seconds, "the time-out in seconds"),
        name=expect(name, str, "the question's name"),
        question=expect(question, str, "the question"),
        choices=offered,
        default=default,
    )


@host
def answer(caller: Caller, name: Value) -> str | None:
    return cast(Asker, caller).decisions.answers.get(expect(name, str, "the question's name"))
