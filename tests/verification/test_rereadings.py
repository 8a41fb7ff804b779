"""A take or a window that is narrower than the words ask for, each beside its sound twin."""

import pytest

from verification.rig import judge, requirement

PORTS = {"bump m": [1, 3, 1, 1, 1, 1, 1, 1], "falling m": [4, 3, 2, 1, 1, 1, 1, 1], "late m": [1, 1, 1, 1, 3, 1, 1, 1]}
PORTS |= {"blip": [0, 1, 0, 0, 0, 0, 0, 0], "gap": [1, 0, 1, 1, 1, 1, 1, 1], "on": [0, 1, 0, 0, 1, 0, 0, 0]}
PORTS |= {"p W": [5] * 8, "low": [0] * 8}
PORTS |= {
    "v_x m": [0] * 8,
    "v_y m": [1] * 8,
    "v_z m": [0, 1, -3, 0, 0, 0, 0, 0],
    "roll rad": [0] * 8,
    "pitch rad": [1] * 8,
}
PORTS |= {"position_x m": [0] * 8, "position_y m": [1] * 8, "position_z m": range(8), "flow_x W": [-5] * 8}
PORTS |= {"odd_x m": [0] * 8, "odd_z W": [9] * 8, "ratio": [0, 0.5] * 4, "percent": [0, 0.5, 20, 20] * 2}
PORTS |= {"level m": [5, 6] * 4, "gained m": [0, 3] * 4}
EVENTS = [
    (1, "pump_on"),
    (2, "pump_off"),
    (2, "valve_on"),
    (2, "valve_off"),
    (2, "touchdown"),
    (3, "pump_on"),
    (4, "pump_on"),
    (7, "pump_off"),
]
UNDER, OVER = "s.x <= 2 [m]", "s.x >= 2 [m]"
SPAN = "s.t: {take: duration, from: pump_on, to: pump_off}"
USED = "s.used: {port: /A.p, take: integral, while: /A.on}"
TIMES = "R.a: {time_of: pump_on}; R.b: {time_of: pump_off}"


def of(name, port, keys):
    return f"s.{name}: {{port: /A.{port}, {keys}}}"


@pytest.mark.parametrize(
    ("text", "constraint", "measures", "why"),
    [
        ("It shall never trip.", "not s.flag", of("flag", "blip", "take: last"), "says 'never'"),
        ("It shall never trip.", "not s.flag", of("flag", "low", "take: last"), ""),
        ("It shall be clear at the end.", "not s.flag", of("flag", "blip", "take: last"), ""),
        ("Prose.", "not s.flag", of("flag", "blip", "take: min"), "start value alone"),
        ("Prose.", "s.flag", of("flag", "gap", "take: max"), "start value alone"),
        ("It shall always be up.", "s.flag", of("flag", "blip", "take: max"), "says 'always'"),
        ("It shall fire.", "s.flag", of("flag", "blip", "take: max"), ""),
        (
            "It shall never trip and shall stay below 4 m.",
            "not s.flag and s.x <= 4 [m]",
            f"{of('flag', 'blip', 'take: first')}; {of('x', 'bump', 'take: max')}",
            "says 'never'",
        ),
        ("Prose.", "s.n == 0", of("n", "blip", "take: min"), "start value alone"),
        ("Prose.", "s.n == 1", of("n", "gap", "take: max"), "start value alone"),
        ("It shall enter its mode.", "s.n == 1", of("n", "blip", "take: max"), ""),
        ("It shall not exceed 2 m.", UNDER, of("x", "falling", "take: min"), "'take: min' hides"),
        ("Once out, it shall never reach 2 m.", UNDER, of("x", "falling", "take: min"), "'take: min' hides"),
        ("It shall not be less than 2 m.", OVER, of("x", "bump", "take: max"), ""),
        ("It shall reach 2 m or less.", UNDER, of("x", "falling", "take: min"), ""),
        ("It shall not fall below 2 m.", OVER, of("x", "bump", "take: max"), "'take: max' hides"),
        ("Its peak shall not fall below 2 m.", OVER, of("x", "bump", "take: max"), ""),
        ("It shall not exceed 2 m.", UNDER, of("x", "bump", "take: last"), "says 'shall not exceed'"),
        ("At the end, it shall not exceed 2 m.", UNDER, of("x", "bump", "take: last"), ""),
        ("It shall be at least 2 m at the end.", OVER, of("x", "falling", "take: first"), "take the last"),
        ("It shall be at least 2 m at the start.", OVER, of("x", "falling", "take: first"), ""),
        ("It shall be at most 2 m at the start.", UNDER, of("x", "falling", "take: last"), "take the first"),
        ("It shall never exceed 2 m.", UNDER, of("x", "bump", "take: max, from: 3"), "only a part"),
        ("After 3 s it shall never exceed 2 m.", UNDER, of("x", "bump", "take: max, from: 3"), ""),
        ("While the pump is on it shall be under 2 m.", UNDER, of("x", "late", "to: pump_on"), "only before"),
        ("Until the pump is on it shall be under 2 m.", UNDER, of("x", "late", "to: pump_on"), ""),
        ("While the pump is on, its mean shall be under 2 m.", UNDER, of("x", "late", "take: mean"), "whole case"),
        ("Its mean shall be under 2 m.", UNDER, of("x", "late", "take: mean"), ""),
        (
            "Whenever it is on it shall be under 2 m.",
            f"s.flag implies {UNDER}",
            f"{of('flag', 'on', 'take: max')}; {of('x', 'late', 'take: last')}",
            "says 'Whenever'",
        ),
        ("The total shall not exceed 4.5 s.", "s.t <= 4.5 [s]", SPAN, "their sum"),
        ("The total shall not exceed 5.5 s.", "s.t <= 5.5 [s]", SPAN, ""),
        ("It shall use at most 8 J over the whole mission.", "s.used <= 8 [J]", USED, "their sum"),
        ("It shall use at most 8 J in each burst.", "s.used <= 8 [J]", USED, ""),
        ("It shall stop within 2 s.", "b - a <= 2 [s]", TIMES, "comes again"),
        ("It shall stop within 5 s.", "b - a <= 5 [s]", TIMES, ""),
        ("Its first run shall stop within 2 s.", "b - a <= 2 [s]", TIMES, ""),
        ("It shall use at most 8 J per mission.", "s.used <= 8 [J]", USED, "their sum"),
        ("It shall use at most 8 J per burst.", "s.used <= 8 [J]", USED, ""),
        ("It shall not exceed 2 m.", UNDER, of("x", "bump", "take: max, from: 3"), "only a part"),
        ("It shall not exceed 4 m.", "s.x <= 4 [m]", of("x", "bump", "take: max, from: 3"), ""),
        (
            "Its mean shall be at most 1.1 m.",
            "s.x <= 1.1 [m]",
            of("x", "bump", "take: mean, from: touchdown"),
            "a part",
        ),
        ("While pumping it shall be under 2 m.", UNDER, of("x", "late", "to: pump_on"), "only before"),
        ("While the pump is off it shall be under 2 m.", UNDER, of("x", "late", "to: pump_on"), ""),
        ("The landing shall not load it above 2 m.", UNDER, of("x", "late", "to: touchdown"), "only before"),
        ("Before landing its load shall be under 2 m.", UNDER, of("x", "late", "to: touchdown"), ""),
        ("It shall be no more than 2 m.", UNDER, of("x", "bump", "take: mean"), "'take: mean' hides"),
        ("It shall be no more than 2 m on average.", UNDER, of("x", "bump", "take: mean"), ""),
        ("It shall be on at most 40 % of the time.", "s.ratio <= 0.4", of("ratio", "on", "take: mean"), ""),
        ("It shall not exceed 2 m.", UNDER, of("x", "v_z", "take: max"), "has a sign"),
        ("It shall not exceed a positive 2 m.", UNDER, of("x", "v_z", "take: max"), ""),
        ("It shall use 8 J or less.", "s.used <= 8 [J]", of("used", "flow_x", "take: integral"), "has a sign"),
        ("It shall use 80 J or less.", "s.used <= 80 [J]", of("used", "flow_x", "take: integral"), ""),
        ("It shall not exceed 2 m.", "s.y <= 2 [m]", of("y", "v_x", "abs: true"), "leaves out /A.v_z"),
        ("It shall not exceed 2 m sideways.", "s.y <= 2 [m]", of("y", "v_x", "abs: true"), ""),
        ("It shall not exceed 2 m.", "s.y <= 2 [m]", of("y", "odd_x", "abs: true"), ""),
        ("It shall not exceed 2 m.", UNDER, of("x", "v_y", "abs: true"), "leaves out"),
        ("It shall not exceed 2 m vertically.", UNDER, of("x", "v_y", "abs: true"), ""),
        ("It shall stay within 2 m.", "s.y <= 2 [m]", of("y", "position_x", "abs: true"), "leaves out"),
        ("It shall stay within 2 m.", UNDER, "s.x: {port: [/A.position_x, /A.position_y]}", "leaves out"),
        ("It shall stay within 9 m.", "s.x <= 9 [m]", "s.x: {port: [/A.position_x, /A.position_y]}", ""),
        ("It shall hardly pitch.", "s.tilt <= 0.5 [rad]", of("tilt", "roll", "abs: true"), "leaves out /A.pitch"),
        ("It shall hardly roll.", "s.tilt <= 0.5 [rad]", of("tilt", "roll", "abs: true"), ""),
        ("It shall not exceed 30 %.", "s.ratio <= 30", "s.ratio: {port: /A.ratio}", "looks like a ratio"),
        ("It shall not exceed 30 %.", "s.ratio <= 30", "s.ratio: {port: /A.percent}", ""),
        ("It shall end above 30 %.", "s.ratio >= 0.3", of("ratio", "percent", "take: last"), "like a percentage"),
        ("It shall end above 30 %.", "s.ratio >= 0.3", of("ratio", "ratio", "take: last"), ""),
        ("It shall rise by at least 2 m.", OVER, of("x", "level", "take: max"), "is a level"),
        ("It shall rise by at least 2 m.", OVER, of("x", "gained", "take: max"), ""),
        ("It shall drop by at most 2 m.", UNDER, of("x", "falling", "take: last"), "is a level"),
        ("It shall take at least 1.5 s from pump_on.", "s.t >= 1.5 [s]", "s.t: {time_of: pump_off}", "counts from"),
        ("It shall take at least 1.5 s from the start.", "s.t >= 1.5 [s]", "s.t: {time_of: pump_off}", ""),
        ("Prose.", "s.t <= 9 [s]", "s.t: {take: duration, from: valve_on, to: touchdown}", ""),
        ("Prose.", "s.t <= 9 [s]", "s.t: {take: duration, from: valve_on, to: valve_off}", "at one instant"),
    ],
)
def test_a_pass_holds_under_the_reading_that_the_words_ask_for(tmp_path, text, constraint, measures, why):
    times = "attribute a : DurationValue; attribute b : DurationValue;" * (measures == TIMES)
    model = requirement(constraint).replace("subject s : Rover;", f"doc /* {text} */ subject s : Rover; {times}")
    row = judge(
        tmp_path, model, measures, PORTS, EVENTS, ["pump_on", "pump_off", "valve_on", "valve_off", "touchdown"]
    )["R"]
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason
