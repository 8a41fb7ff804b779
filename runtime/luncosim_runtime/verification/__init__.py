"""Judges runs against SysML requirements.

measures, nodes, casefile       a *.verify.yaml, as plain data
log_keys                        what a case file says about a test's log
check_wording                   how a case judges a requirement, in lines that two baselines can compare
design_values                   SysML values that a case gives to its scene, and that a study varies
conditions                      what `while` takes
binding, plan                   case files tied to the model, before any scene is loaded
relevance                       which of a Twin's requirement files cannot bear on a case
parts                           which part each measure is about
subjects, occurrences           the values of a part that satisfies; each usage of a definition
part_trees                      the parts that a requirement is judged on, with all that they hold
audit, scene_values             all else that a model states, and whether the run had its values
bearing                         each kind of statement, and how it bears on a value that is read
spare_limits                    unread numbers, tried as limits
claims, skipped                 what a model says without requiring it; statements that cannot be read
strays                          case and sign-off files that would not be read
facts, timeline                 what is known of a scene; its ports over time
causes, blocks                  each event traced to its cause; the rows that a case reads
ports, probing                  a scene's ports by name; a measure and its ports -> a probe
probes, windows, edges          measures tied to ports; when windows open and close; what is read there
takes, series                   rows -> a value for each row or window
tautologies, bounds             constraints that no values could break
limits                          measures that keep a limit from being put to the test
copied, wording                 clauses and measures that look copied; limits that the text contradicts
numerals, stated, unmatched     the numbers in a text; which of them are limits; those that no clause holds to
row_terms                       the figures in a requirement's other cells, which its constraints must use
requirement_text                those checks, for one requirement
case_clauses                    a case's constraints as clauses
spans, clauses, watch           values -> a verdict on one clause
gates                           the conditions that a limit has without an `implies`
modes                           the branches of an `if` or an `or`, each of which must be reached
between, steps                  the moments between two rows that a verdict depends on; rows with those added
strides, clause_strides         what measures and clauses need between rows that are far apart
doubts, port_doubts             what keeps a clause that held from being a pass; the part that scripts share
foregone                        clauses that a model's own equations keep from failing
stakes                          clauses that only one event or one port could break
misreadings, courses            the ways in which a check reads a run wrongly; what it follows to tell
verdicts, judge, monitors       clauses -> a status for each case and requirement
grazes                          the thresholds that a stride must stay clear of
fingerprints, meanings          digests of what is judged, for evidence
orders                          two measures of one port -> which is never the greater
uncertainty, intervals          a result and that of a finer run -> one that does not depend on the step
scripted, signoffs              verdicts from a script, and from people
script_limits                   a formal constraint, judged on the ports that a script compares with its limits
waivers                         whether a result is worse than the one that was waived
yaml_lists, refutations         adding a sign-off to its file; what the model says against one
families, coverage              cases -> a status for each requirement
statements, gaps, scaffold      for people: what the model says, what is not verified, and a starter case file
spool                           rows that are kept for later
"""

from luncosim_runtime.verification.coverage import coverage, scene_coverage
from luncosim_runtime.verification.meanings import Meaning, meanings_of
from luncosim_runtime.verification.monitors import Ending, Monitors
from luncosim_runtime.verification.plan import AnyCase, Case, Plan, load_plan, plan_of
from luncosim_runtime.verification.scripted import ScriptedCase
from luncosim_sysml import check_sysml

__all__ = [
    "AnyCase",
    "Case",
    "Ending",
    "Meaning",
    "Monitors",
    "Plan",
    "ScriptedCase",
    "check_sysml",
    "coverage",
    "load_plan",
    "meanings_of",
    "plan_of",
    "scene_coverage",
]
