"""The `test` command's output: LunCoSim's result lines and exit codes, and JUnit."""

from argparse import Namespace
from pathlib import Path

from luncosim_core.launch import Launch, SceneResult
from luncosim_runtime.control.jobs.scene_tests import scene_tests
from luncosim_tui.cli.output import Output
from luncosim_tui.reports.junit import JunitCase, junit


def run_scene_tests(options: Namespace, launch: Launch, output: Output) -> int:
    results: list[SceneResult] = []
    targets = [*options.targets, *options.scenes]
    for result in scene_tests(targets, launch, options.max_ticks, options.verdict_channel, output.progress):
        results.append(result)
        output.diagnostics(result.diagnostics)
        if not options.json:
            line = f"luncosim test {result.result} scene={result.scene} ticks={result.ticks} sim={result.sim_time:g}s"
            output.say("\n".join([*result.output, f"{line} ({result.reason})" if result.reason else line]))
    seen = {result.result for result in results}
    worst = "FAIL" if "FAIL" in seen else "NO-VERDICT" if "NO-VERDICT" in seen else "PASS"
    diagnostics = [item for result in results for item in result.diagnostics]
    output.reply({"status": "finished", "verdict": worst, "scenes": results, "diagnostics": diagnostics}, "")
    if options.junit:
        Path(options.junit).write_bytes(junit("luncosim-tui test", [_case(result) for result in results]))
    return {"PASS": 0, "FAIL": 1, "NO-VERDICT": 2}[worst]


def _case(result: SceneResult) -> JunitCase:
    outcome = "passed" if result.result == "PASS" else "failure" if result.result == "FAIL" else "error"
    details = "\n".join([*result.output, *map(str, result.diagnostics)])
    return JunitCase("scenes", result.scene, outcome, result.reason, details, result.wall_s)
