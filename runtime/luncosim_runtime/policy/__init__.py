"""Rhai scripts as mission policy.

world       what a script can reach
script      one script's hooks and task, tick by tick
tasks       task trees
functions/  the host functions
events      the events that scripts and physics raise by themselves
"""
