"""The leaf that every other package shares.

The console process imports this package, so importing it loads no USD, CasADi, Pint or NumPy.
"""
