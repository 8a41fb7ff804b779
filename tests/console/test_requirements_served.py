"""The requirement view against real background processes."""

from contextlib import closing

import pytest

from console.console_pilot import console
from control.test_background import background, eventually, reaches
from evidence.conftest import FILES, PRIM
from luncosim_core.commands import CommandError, ExplainRequirement, GetCoverage, ReadSource, RereadTwin, StepPhysics
from luncosim_core.launch import Launch
from luncosim_core.registry import errors_path, live_runs, start_run
from luncosim_runtime.control.handlers import from_script
from twins import run, write_twin


@pytest.fixture
def twin(tmp_path):
    return write_twin(tmp_path / "twin", PRIM.format("One"), FILES)


async def test_stored_evidence_is_browsed_and_read_again_without_a_run(twin):
    run(twin, 2)
    (twin.parent / "other.sysml").write_text("package Other;")
    name, client = start_run(Launch(str(twin), browsing=True))
    with closing(client):
        async with console(client, first_sight="PASS* A low", browsing=True) as operator:
            await operator.sees("STORED EVIDENCE", "2/4 pass", "NONE D painted", without=["space", "wires"])
            assert name not in [status.run for status in live_runs()]
            with pytest.raises(CommandError, match="not among"):
                client.call(ReadSource(str(twin.parent / "other.sysml")))
            await operator.press("enter")
            await operator.sees("Margin 6 m", "limit <= 10 m", "•••")
            await operator.press("end")
            await operator.sees("Watched 2 s", "port /Lift.h")
            await operator.press("o")
            await operator.sees("requirement <'A'> low")
            limits = twin / "limits.sysml"
            text = limits.read_text()
            limits.write_text(text.replace("10", "= ;"))
            await operator.press("escape", "r")
            await operator.sees("ERR P::low", "text that was skipped", without=["PASS"])
            limits.write_bytes(b"\xff\x00\xff")
            await operator.press("r")
            await operator.sees("REFUSED", "not loaded", without=["PASS"])
            limits.write_text(text.replace("10", "1"))
            await operator.press("r", "home")
            await operator.sees("OLD P::low", "Stale the requirement changed", without=["PASS", "•"])
    eventually(lambda: not errors_path(name).exists())  # the last thing that its process does


async def test_a_live_run_plots_its_record_so_far(twin):
    with background(twin, until=1) as (_, client):
        reaches(client, "finished")
        row = eventually(lambda: client.call(GetCoverage())).entries[0].result
        explanation = eventually(lambda: client.call(ExplainRequirement(row.name, row.file, row.line)))
        ((plot,),) = explanation.plots
        assert (plot.times[-1], plot.highs[-1], plot.limit) == pytest.approx((1, 2, 10))
        with pytest.raises(CommandError, match="keeps the model"):
            client.call(RereadTwin())
        async with console(client) as operator:
            await operator.press("5", "enter")
            await operator.sees("P::low", "1 s │", without=["PASS"])
            client.call(StepPhysics(steps=60))
            await operator.sees("2 s │", "Margin 6 m")
            await operator.press("p")
            await operator.sees("Port /Lift.h", "Value 4 m")


@pytest.mark.parametrize("name", ["GetCoverage", "ExplainRequirement", "ReadSource", "FindInLog", "RereadTwin"])
def test_scripts_cannot_look_into_files_or_records(name):
    with pytest.raises(CommandError, match="for operators"):
        from_script(None, name, {}, "/Script")
