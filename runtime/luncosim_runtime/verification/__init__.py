"""Judges runs against SysML requirements.

measures, nodes, casefile       a *.verify.yaml, as plain data
binding, plan                   case files tied to the model, before any scene is loaded
probes, windows, takes, series  ports and events -> a value for each tick or window
spans, clauses, watch           values -> a verdict on one clause
verdicts, judging, monitors     clauses -> a status for each case and requirement
covering                        cases -> a status for each requirement
"""

from luncosim_runtime.verification.covering import coverage
from luncosim_runtime.verification.monitors import Ending, Monitors
from luncosim_runtime.verification.plan import Case, Plan, load_plan
from luncosim_sysml import check_sysml

__all__ = ["Case", "Ending", "Monitors", "Plan", "check_sysml", "coverage", "load_plan"]
