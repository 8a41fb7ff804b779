"""One run of one scene.

setup        a Launch -> the checked assembly, and the cases that the run judges
inputs       the files that the run reads, for its record and its evidence
simulation   the assembly -> participants, scripts and the master
verdict      what its scripts have said of it
recorded     a simulation with its monitors, log and record
evidence     its results, kept
"""
