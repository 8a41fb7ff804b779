"""A script that only observes may not miss what it watches. A box is at 290 + 30 sin(pi t) K, so 320 K at 0.5 s."""

from twins import program
from verdicts.test_measure_trials import check, event, on_tick, row

BOX = """model Box
  parameter Real A(unit="K") = 30; parameter Real w(unit="rad/s") = 3.14159265; parameter Real C(unit="J/K") = 1e6;
  input Real q(unit="W") = 0;
  output Real T(unit="K", start=290, fixed=true);
equation
  der(T) = A * w * cos(w * time) + q / C;
end Box;"""
MISSED = "which reached 320"
TRIP, SHOW = "if $T > 319.0 { ALARM }", 'set(find("/S#"), "u", $T);'


def poll(body, every=0.4, *, waits_first=False):
    steps = [f"once(|m| {{ {body} }})", f"wait({every})"][:: -1 if waits_first else 1]
    return f"fn task(me) {{ forever(seq([{', '.join(steps)}])) }}"


def test_a_monitor_may_not_miss_the_excursion_between_its_samples(capsys, tmp_path):
    due = "if elapsed_seconds() >= this.next { this.next += 0.4; " + TRIP + " }"
    flag = 'if $T > 319.0 { set(me, "flag#", 1.0); }'
    check(
        capsys,
        tmp_path,
        row(MISSED, poll(TRIP)),
        row(MISSED, 'fn on_event(me, e) { if e.name == "alarm0" { ALARM } }'),
        row(MISSED, poll(TRIP, 0.8)),
        row(MISSED, poll(TRIP, 0.8, waits_first=True)),
        row(MISSED, on_tick(due, "this.next = 0.0;"), "not x", "{occurred: alarm#}"),
        row(MISSED, poll(flag), "x <= 0", "{port: /P#.flag#, take: last}"),
        row(MISSED, poll(flag), more=event("/P#.inputs:flag#")),
        row(MISSED, on_tick(due.replace("0.4", "0.8"), "this.next = 0.0;")),
        row(MISSED, on_tick("let t = $T; " + due.replace("$T", "t"), "this.next = 0.0;")),
        row("pass", on_tick("let t = $T; if elapsed_seconds() > 0.8 && t > 319.0 { ALARM }")),
        row("pass", on_tick("if $T > 319.0 { this.t += dt(); } if this.t > 0.3 { ALARM }", "this.t = 0.0;")),
        row("pass", poll("if $T > 321.0 { ALARM }")),
        row("pass", poll(TRIP), "x <= 3"),
        row("pass", poll(TRIP), measure="{count_of: alarm#, from: 0.7}"),
        row("pass", poll(TRIP), measure="{count_of: alarm#, to: 0.42}"),
        row("pass", poll(TRIP) + " // sampled"),
        row("pass", poll('let t = $T; if t > 319.0 { ALARM } set(find("/Box"), "q", 2.0 * (330.0 - t));')),
        row("pass", f"fn task(me) {{ seq([wait(0.8), once(|m| {{ {TRIP} }})]) }}"),
        box=BOX,
        until=1,
    )


def test_a_relay_may_not_miss_the_peak_that_is_limited(capsys, tmp_path):
    check(
        capsys,
        tmp_path,
        row(MISSED, poll(SHOW), "x <= 319 K", "{port: /S#.y}"),
        row(MISSED, poll(SHOW), "x <= 319 K", "{port: /S#.y, take: max}"),
        row(
            MISSED,
            poll(SHOW) + on_tick('if get(find("/S#"), "y") > 319.0 { ALARM }'),
            more=program("S#", "Shown.mo", "float inputs:u = 280"),
        ),
        row("pass", poll(SHOW), "x <= 321 K", "{port: /S#.y}"),
        row("pass", poll(SHOW), "x <= 319 K", "{port: /S#.y, take: last}"),
        row("pass", poll(SHOW) + " // sampled", "x <= 319.8 K", "{port: /S#.y}"),
        box=BOX,
        until=1,
    )


def test_a_monitor_that_rightly_never_trips_is_not_a_sequence_cut_short(capsys, tmp_path):
    def waits(*steps):
        return row("", f"fn task(me) {{ seq([wait_until(|m| $T > 325.0), {', '.join(steps)}]) }}")[1:]

    flagged = "pass", waits('once(|m| set(me, "flag#", 1.0))')[0], "x <= 0", "{port: /P#.flag#}", ""
    check(capsys, tmp_path / "a", ("pass", *waits("wait(0.02)", "once(|m| { ALARM })")), flagged)
    check(capsys, tmp_path / "b", ("with steps left", *waits("once(|m| { if $T > 300.0 { ALARM } })")))
