"""What `verify` costs on the shipped Twin, or on a named one, over its plain runs alone. Exits 1 above the budget.

Both are processor time in one process, with the models already compiled, so that more cores hide nothing.
"""

import os
import sys
import tempfile
from time import process_time

from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.cases import case_setups
from luncosim_runtime.control.jobs.headless import open_run, to_end
from luncosim_runtime.control.jobs.scene_tests import to_case_end
from luncosim_runtime.control.jobs.verify import verify
from luncosim_runtime.run.setup import quietly
from luncosim_runtime.scene.twin import bundled_twin, find_twin
from luncosim_runtime.verification import ScriptedCase, plan_of

BUDGET = 3.5


def plain_runs(launch: Launch) -> None:
    twin = find_twin(launch.target)
    plan = plan_of(twin)
    for setup in case_setups(launch, twin, plan, plan.all_cases, quietly, []):
        run = open_run(setup)
        if isinstance(case := setup.cases[0], ScriptedCase):
            to_case_end(run, case)
            run.close(with_events=False)
        else:
            to_end(run, with_events=False)


def main() -> None:
    launch = Launch(sys.argv[1] if sys.argv[1:] else str(bundled_twin().root))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        plain_runs(launch)
        began = process_time()
        plain_runs(launch)
        between = process_time()
        outcome = verify(launch, jobs=1, again=True)
        plain_s, verify_s = between - began, process_time() - between
    if not outcome.shown:
        raise SystemExit("the Twin does not verify")
    print(f"plain runs {plain_s:.1f} s, verify {verify_s:.1f} s: {verify_s / plain_s:.2f} times, of {BUDGET} allowed")
    sys.exit(verify_s > BUDGET * plain_s)


if __name__ == "__main__":
    main()
