"""rumoca's DAE -> a Program. Only the compiling process imports this package, apart from `graphs`.

__main__, frontend, explain     the process, rumoca, and its errors
syntax, classes                 the source's declarations and modifiers; looking up a class
rewrites, audit, aliases        what rumoca gets wrong, respelt; what it still gets wrong, refused; shared start values
repairs, defaults               sound Modelica that rumoca refuses; inputs with a default and an equation
dae, folded                     rumoca's JSON, and the parameters that it has folded away
statements, units               what the flat model states, and whether its units agree
usage                           what a model only declares, and temperatures with no start value
temperatures, formulas          temperatures that are marked as differences, and how the others follow from them
tensors, operators, expressions its expressions as CasADi scalars
tables, splines, table_files    tables: their use in equations, their polynomials, and their files
flat, lowering, events          the model as scalar equations, discrete definitions and actions
latches, spans                  values that wait for a `when`; conditions that cannot become true again
equalities                      unknowns that only repeat another, removed
graphs, index, solving, initial matching, index reduction, sorting and tearing, the initial problem
charts, corners                 states that change during a run; corners that raise no event
dynamics, rosenbrock, fused     the model between events, and the two ways to step it
kernels                         the functions that a Program holds
symbolic, linear                CasADi helpers and sparse elimination
"""
