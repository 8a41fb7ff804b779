import pytest
from msgspec.structs import replace
from rich.cells import cell_len

from console.console_pilot import LARGE, SMALL, TINY, console
from console.fake_run import LOG, REQUIREMENTS, FakeRun, describe, lander_rover, many_ports
from luncosim_core.readings import LogLine, PortInfo, RequirementResult, WireInfo

both_sizes = pytest.mark.parametrize("size", [SMALL, LARGE])


@both_sizes
async def test_the_first_screen_has_four_live_panes(size):
    run = FakeRun()
    async with console(run, size) as operator:
        await operator.sees(
            "lander-rover RUNNING 1x T+00:00.0 rover_released wires 25 ok req 1/3",
            *("Graph", "Ports", "Events", "Requirements"),
            "thrust 140 N",
            "Lander.velocity_y 40 m/s",
            "00:31.2 touchdown Touchdown",
            "PASS L-1 softLanding 0.82 <= 1.5 m/s",
            "NONE R-4 dustCover no case",
            *("space pause . step +/- rate 1-9 views", "? help q leave"),
        )
        run.advance(60)  # sin(1) = 0.8415
        run.log.append(LogLine(1.0, "event", "too_hot", "/Mission/Rover", "warning"))
        await operator.sees("T+00:01.0 too_hot", "thrust 140.8 N", "Lander.velocity_y 40.84 m/s", "WARN too_hot")


async def test_resizing_keeps_every_pane_in_its_frame():
    async with console(FakeRun()) as operator:
        for width, height in (LARGE, (100, 30), TINY):
            await operator.pilot.resize_terminal(width, height)
            await operator.until(lambda: operator.lines[-2].endswith("┘") and "q leave" in operator.lines[-1])
            await operator.sees("RUNNING", "req 1/3", "Graph", "40 m/s", "touchdown", "PASS L-1", "1.5")
            assert all(line[0] in "┌│├└" and line[-1] in "┐│┤┘" for line in operator.lines[1:-1])
        await operator.pilot.resize_terminal(10, 3)
        await operator.pilot.resize_terminal(*SMALL)
        await operator.sees("PASS L-1 softLanding", "q leave")


async def test_a_pending_requirement_is_not_a_pass_until_it_settles():
    run = FakeRun()
    async with console(run) as operator:
        await operator.sees("... R-1", "0.91 >= 0.3", "req 1/3", without=["PASS R-1"])
        run.judge([replace(result, pending=False) for result in REQUIREMENTS])
        await operator.sees("PASS R-1", "req 2/3")
        run.judge([replace(REQUIREMENTS[0], status="fail", observed=1.5004)])
        await operator.sees("FAIL L-1", "1.5004 <= 1.5 m/s", "req 0/1 FAIL")


@both_sizes
async def test_a_requirement_opens_on_its_evidence(size):
    async with console(FakeRun(), size) as operator:
        await operator.press("5")
        await operator.sees("MARGIN", "0.68 m/s 00:31.2", without=["Graph"])
        await operator.press("enter")
        await operator.sees(
            *("The lander shall touch down slowly.", "Case Mission::Landing", "Margin 0.68 m/s"),
            *("Time T+00:31.2", "requirements/mission.sysml:12"),
        )
        await operator.press("escape", "escape")
        await operator.sees("Graph", "Ports")


async def test_ports_can_be_all_filtered_or_narrowed_to_a_node():
    async with console(FakeRun()) as operator:
        await operator.press("tab", "/", *"kin", "enter")
        await operator.sees("[Ports /kin]", "Nothing matches /kin")
        await operator.press("a")
        await operator.sees("[All ports /kin]", "energy 470 J")
        await operator.press("escape", "shift+tab", "j")
        await operator.sees("▼ Guidance", "All ports Guidance", "altitude 90 m", without=["Lander.position_x"])
        await operator.press("escape")
        await operator.sees("Lander.position_x")


@both_sizes
async def test_a_signal_can_be_followed_from_node_to_port_to_port(size):
    async with console(FakeRun(), size) as operator:
        await operator.press("/", *"guid", "enter", "enter")
        await operator.sees(
            "[Node Guidance]",
            *(f"Lander.{source} ─▶ Guidance.{sink}" for source, sink in (("position_x", "x"), ("pitch", "pitch"))),
            "Guidance.throttle ─▶ Engine.throttle 100",
        )
        await operator.press("down", "enter")
        await operator.sees("[Port Lander.velocity_x]", "Value 20 m/s", "Frame world", "1 tick (0.01667 s)", "Sinks")
        await operator.press("end", "enter")
        await operator.sees("[Port Guidance.vx]", "Source", "Lander.velocity_x ─▶ Guidance.vx")
        await operator.press("escape", "escape")
        await operator.sees("[Node Guidance]")


async def test_the_drawing_bundles_wires_and_pans_to_the_selected_node():
    async with console(FakeRun()) as operator:
        await operator.press("2")
        await operator.sees("┌ Lander", "┌ Guidance", "m +3", without=["[Terrain]"])
        await operator.press("end")
        await operator.sees("[Terrain]", "▲")
        await operator.press("home", "right", "3")
        await operator.sees("[Ports ", without=["[Ports Terrain"])
        await operator.press("2", "end", "w")
        await operator.sees("Terrain model, no wires")


@both_sizes
async def test_a_broken_wire_is_named_in_words(size):
    mission = lander_rover()
    broken = WireInfo("/Mission/Ghost.boo", "/Mission/Lander.mass", problem="there is no /Mission/Ghost")
    async with console(FakeRun(replace(mission, wires=[*mission.wires, broken])), size) as operator:
        await operator.sees("1 broken", "boo BROKEN")
        await operator.press("enter")
        await operator.sees("Ghost.boo ─x Lander.mass", "BROKEN: there is no /Mission/Ghost")


async def test_only_what_is_on_screen_is_asked_for():
    run = FakeRun(many_ports(10_000), log=[*LOG[:1] * 999_999, LOG[1]])
    async with console(run) as operator:
        await operator.press("3", "end")
        await operator.sees("N199.p9999 out 99990 m", "10000/10000")
        assert (run.watches[-1].slots, run.watches[-1].log_rows) == (list(range(9981, 10_000)), 0)
        await operator.press("4")
        await operator.sees("1000000/1000000", "00:33.2 event rover_released")
        assert (run.watches[-1].slots, run.watches[-1].requirements_revision) == ([], 0)
        assert max(len(watch.slots) for watch in run.watches) < 24
        assert max(watch.log_rows for watch in run.watches) <= 200


async def test_the_log_holds_still_when_scrolled_and_the_header_still_follows():
    run = FakeRun(log=[LogLine(at, "print", f"line {at}.", "/Mission/Policy") for at in range(100)])
    async with console(run) as operator:
        await operator.press("4", "home", "pagedown")
        await operator.sees("line 19.", "20/100", "End follows", without=["line 99."])
        run.log.append(LogLine(100, "event", "arrived", "/Mission/Policy"))
        await operator.sees("T+00:00.0 arrived", "20/101", "line 19.")
        await operator.press("/", *"E 7", "enter")
        run.log.append(LogLine(101, "event", "parked", "/Mission/Policy"))
        await operator.sees("T+00:00.0 parked", "line 7.", "line 79.", without=["line 19."])
        await operator.press("enter")
        await operator.sees("[Print at 01:19.0]", "Source /Mission/Policy")
        await operator.press("escape", "escape")
        await operator.sees("event parked", "102/102")


@both_sizes
async def test_text_from_a_twin_stays_text_and_keeps_columns_aligned(size):
    sly = "[red]\x1b[2J月面\te\u0301\u202e"
    ports = [PortInfo(f"/月面車.{sly}", "out", "°C", declared=True), PortInfo("/B.in", "in", declared=True)]
    run = FakeRun(
        describe(ports, [WireInfo(ports[0].name, "/B.in")]),
        log=[LogLine(0, "event", sly, "/月面車")],
        requirements=[RequirementResult("月-1", sly, "error", text=sly, reason=sly)],
    )
    run.set(name=sly)
    async with console(run, size) as operator:
        await operator.sees("月面車", "0 °C")
        for keys, title in ((["1"], "Ports"), (["enter"], "[Node"), (["5", "enter"], "[Requirement 月-1]")):
            await operator.press(*keys)
            await operator.sees(title, "[red]\\x1b[2J")
            assert all(cell_len(line) == size[0] and line[-1] in "┐│┤┘" for line in operator.lines[1:-1])
