"""The leaf that every other package shares.

The console process imports this package, so importing it loads no USD, CasADi, Pint or NumPy.

`commands/` holds every command. alarms, briefing, directing, graphing, piloting, playback, plots, searching, shifts,
starting, surroundings and wiring are further public names of its modules, and hold nothing of their own.
"""
