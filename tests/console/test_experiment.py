"""The console on a Modelica model that runs alone."""

from cli.test_experiments import LATE
from console.console_pilot import console
from control.test_background import background, reaches
from luncosim_core.commands.scenes import RestartScene, Rewind


async def test_it_opens_on_a_plot_in_the_models_own_time(tmp_path):
    (tmp_path / "Late.mo").write_text(LATE)
    with background(tmp_path / "Late.mo", attended=True) as (_, client):
        reaches(client, "finished")
        async with console(client, first_sight="Plot") as operator:
            await operator.sees("Model.x 8", "20 s")
            assert operator.lines[-5].index("┬") == operator.lines[-5].index("└") + 11  # a second in each column
            await operator.press("home", "l")
            await operator.sees("Plot at time = 11 s")
            client.call(RestartScene(values={"experiment.StopTime": "20"}))
            await operator.sees("Model.x 20")
            client.call(Rewind(time=4))
            await operator.sees("T+00:04.0", "Model.x 8", without=["Model.x 20"])
            await operator.press("3")
            await operator.sees("All ports")
