"""The Modelica language: from text to a flat model of CasADi scalars. Nothing is read or made until it is needed.

syntax, tokens, *parser              the tree, and how it is read
library, main_class, versions        the files of one compilation
modifiers, instances, unknown        inheritance, modifiers and redeclarations; what a name means
outlining                            what a class declares, without its equations
rules/                               what the language forbids
scalars, tensors, operators          values, and arithmetic on them
context, variables, references       what has been found so far; the sizes and values of components
expressions, subscripts, loops       the value of an expression
builtins, dynamic, assertions        the built-in functions
functions, algorithms, overloads     calls, which are written out where they stand
externals, tables, noise, matrices   the standard library's external functions
switches, whens, clocks/             events, and clocked equations
connections, buses, spanning, streams  `connect`
equations, discretes, zeros          the scalar equations, and what each decides
semilinear                           what `semiLinear` decides when nothing flows
parameters, ports, lowering, flatten the flat model
"""
