"""A Twin's Python programs. `docs/programs.md` is the manual.

gathering, plainness   the files that a program imports; whether it may share the run's process
code, modules          the program as data; a private copy of its modules
runner                 what classes and scripts share: the time limit, printing, and faults
classes, scripts, forms  the two forms of program
slips, members         code that Python would ignore; a class's use of its declarations
futile, clocks         results that are dropped, and tests with one answer; the wall clock in a result
losses, fleeting       values that are stored over or begun again; what a script stores where it does not last
bindings               what a name stands for
liveness, flow         what one statement feeds; which values end nowhere in the whole program
reading                whether it looks for a file that is not listed
hidden                 whether anything has changed that the program did not declare as state
invalid                whether NumPy made a NaN
watchdog               ends a call that takes too long
within                 a plain program in the run's process
apart, host            a program in a process of its own: this end, and that one
"""
