"""Results that outlive their runs, and whether they still count.

lookups   where each address led
sources   the files behind a run, by names that do not depend on where the Twin is
store     one small file for each run of a case
ledger    what is stored, set against the Twin as it is now
keeping   a case's results -> what is stored
plots     pictures of what was measured
"""
