"""A flat model -> a Program. Only the compiling process imports this package, apart from `graphs` and `refusals`.

__main__, frontend, refusals    the process, one source through it, and how one is refused
flat                            the model as scalar equations, discrete definitions and actions
starts, equalities, defaults    shared start values; unknowns that are equal; inputs with a default and an equation
tables, splines, table_files    tables, their pieces, and the files that they come from
latches, spans                  values that wait for a `when`; conditions that cannot become true
exact_tests                     `==` and `<>` on values that move
graphs, sets, index, solving    matching, index reduction, sorting and tearing
initial                         the initial problem
bands, sizes                    when a relation's sides count as equal; the scales of small states
charts, corners, kinks          states that change during a run; corners that raise no event
dynamics, rosenbrock, fused     the model between events, and the two ways to step it
kernels, formulas               the functions that a Program holds; the one that ranges are worked out from
symbolic, linear                CasADi helpers and sparse elimination
"""
