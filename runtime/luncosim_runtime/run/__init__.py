"""One run of one scene.

setup        a Launch -> the checked assembly, and the cases that the run judges
simulation   the assembly -> participants, scripts and the master
recorded     a simulation with its monitors, log and record
"""
