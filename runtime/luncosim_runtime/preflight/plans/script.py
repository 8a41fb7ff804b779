"""Writes a plan as Rhai. A cell's text reaches it only inside a string literal."""

import re
from collections.abc import Iterable, Iterator, Sequence

from luncosim_core.diagnostics import place
from luncosim_runtime.preflight.plans.places import Drive
from luncosim_runtime.preflight.plans.schedule import Activity, Plan
from luncosim_runtime.preflight.plans.terms import Comparison
from luncosim_runtime.scene.mission import PortAddress

_ESCAPED = re.compile(r'["\\\x00-\x1f]')


def script_of(plan: Plan) -> str:
    rows = sorted(plan.activities, key=lambda it: it.row.at.line)
    lines = ["fn task(me) { let rows = [", *[""] * (rows[-1].row.at.line - 1)]
    for it in rows:
        names = f"{_text(it.row.name)}, {_text(place(it.row.at))}"
        lines[max(0, it.row.at.line - 1)] += f"plan_activity({names}, {_list(_steps(it))}),"
    numbers = {it.row.name: index for index, it in enumerate(rows)}
    chains = (_list(f"rows[{numbers[name]}]" for name in chain) for chain in _chains(plan.activities))
    return "\n".join(lines) + f"]; par_all({_list(f'seq({it})' for it in chains)}) }}"


def _chains(activities: Sequence[Activity]) -> list[list[str]]:
    """Only the first unfinished activity of a chain costs a tick anything. One that awaits an event listens at once."""
    chains: list[list[str]] = []
    by_last: dict[str, list[str]] = {}
    for it in activities:
        earlier = () if it.row.start.event else (*it.row.start.after, *it.follows)
        if not (chain := next((by_last.pop(name) for name in earlier if name in by_last), [])):
            chains.append(chain)
        chain.append(it.row.name)
        by_last[it.row.name] = chain
    return chains


def _steps(activity: Activity) -> Iterator[str]:
    row, work, start = activity.row, activity.work, activity.row.start

    def emit(moment: str) -> str:
        return f"emit({_text(f'{row.name}.{moment}')});"

    def suspendable(task: str, stop: str, go: str) -> str:
        if not work.during:
            return task
        pause = _once(stop, emit("suspended")), _until([*work.during, *work.resume]), _once(emit("resumed"), go)
        return f"plan_while({_test(work.during)}, {task}, seq({_list(pause)}))"

    if start.event:
        yield f"wait_for({_text(start.event)})"
        yield from [f"wait({start.time!r})"] * bool(start.time)
    lags = dict.fromkeys(activity.follows, 0.0) | dict.fromkeys(start.after, start.time)
    time = 0.0 if start.after or start.event else start.time
    if time or lags:
        yield f"plan_due({time!r}, {_list(f'[{_text(name)}, {lag!r}]' for name, lag in lags.items())})"
    if gates := [*work.when, *work.during]:
        yield _until(gates)
    kept = {port: f"this[{_text(f'before {port}')}]" for port in work.settings}
    keep = "".join(f"{kept[port]} = get({_address(port)});" for port in kept)
    on = "".join(f"set({_address(port)}, {value!r});" for port, value in work.settings.items())
    off = "".join(f"set({_address(port)}, {kept[port]});" for port in kept)
    drives_with_them = row.seconds is None
    yield _once(emit("start"), *([keep, on] if drives_with_them or not activity.drive else []))
    if activity.drive:
        stop, go = (off, on) if drives_with_them else ("", "")
        yield suspendable(_drive(activity.drive), f"brake(me);{stop}", go)
        yield from [_once(keep, on)] * bool(on and not drives_with_them)
    if row.seconds:
        yield suspendable(f"wait({row.seconds!r})", off, on)
    own = f"emit({_text(row.cells['event'])}, {_text(row.cells['place'] or row.name)});" if row.cells["event"] else ""
    yield _once("" if row.seconds == 0 else off, emit("end"), own)


def _drive(drive: Drive) -> str:
    route, how = _text(drive.route), f"{drive.speed!r}, {drive.radius!r}"
    join = f"drive_to(me, route_station({route}, {drive.first}), {how})"
    along = f"drive_between(me, {route}, {drive.first}, {drive.last}, {how})"
    return f"seq([{join}, {along}])" if drive.joins else along


def _once(*statements: str) -> str:
    return f"once(|me| {{ {''.join(statements)} }})"


def _until(conditions: Sequence[Comparison]) -> str:
    return f"wait_until({_test(conditions)})"


def _test(conditions: Sequence[Comparison]) -> str:
    return "|me| " + " && ".join(f"get({_address(it.port)}) {it.sign} {it.value!r}" for it in conditions)


def _address(port: PortAddress) -> str:
    return f"find({_text(port.prim)}), {_text(port.name)}"


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _text(text: str) -> str:
    return '"' + _ESCAPED.sub(lambda it: f"\\x{ord(it[0]):02x}", text) + '"'
