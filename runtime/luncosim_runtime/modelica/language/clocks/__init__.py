"""The synchronous language: chapter 16 of the specification.

operators   give each use a fresh symbol, and leave a record (`uses`) of what it joins
partitions  finds the equations that share a clock
inference   finds each partition's clock, exactly
ticks       builds the condition that a clock ticks on, and `limits` what `sample` reads then
solving     solves a partition's equations for its variables
lowering    hands those on as discrete definitions, `if tick then value else pre(x)`
"""
