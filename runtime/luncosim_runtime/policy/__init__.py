"""Rhai scripts as mission policy, and who drives each vessel.

world, poses, rays              what a script can reach; where each prim is; what a free ray meets
script, modules                 one script's hooks and task, tick by tick; its imports
nodes, tasks                    a script's values -> task trees; running them
waits, foresight                what a task waits for; a condition tried on all the values of a stride
decisions, objectives           questions to the operator; goals that are judged beside the task
functions/, arguments, foreign  the host functions; checks on what they are given; commands that only LunCoSim has
misses                          when a call that was refused, or found nothing, is a fault
usage, lint, events             what a script's text shows: its calls, its mistakes, and the events that it can raise
listeners, settings, structure  the events that it reads; the ports that it drives; how its tree can run
flags                           a flag that it sets from its tests of a port
dead_code, trials, given        conditions that never hold; the values that stand for all; those that are ever given
resets, keys                    counters and timers that start again before their test; keys that a map nearly has
idle_statements                 statements that only work out a value, which nothing takes
overwrites, dead_stores         the readings that are stored on the way to a verdict; values that nothing reads
dropped, guards                 commands that were overwritten within their tick; the conditions that a call is under
slips, uncalled, verdicts       other slips of its text; functions that never run; a verdict that could not fail
signs                           the comparisons that those analyses know
grounds, idle_checks            what a PASS rests on; checks that could not fail, or were never made
transcript, replay              what a finer run told a script; the script run again on that, distorted
rivals                          two writers that give one input different values in one tick
conduct, shortfalls             what scripts did that cannot have been meant; where a task fell short
thresholds, lateness            in a finer run, values just past a script's own numbers; steps that end a tick late
readings                        in a finer run, what a script's calls would have given between two ticks
outline, inspection             a script as a screen shows it; a look into one that changes nothing
piloting, autopilot, steering   who drives each vessel; routes; the controls that reach a point
"""
