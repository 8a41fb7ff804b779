"""Rhai scripts as mission policy.

world       what a script can reach
script      one script's hooks and task, tick by tick
lint        hooks that would never run, and calls that would fail
tasks       task trees
functions/  the host functions
events      the events that scripts and physics raise by themselves
"""
