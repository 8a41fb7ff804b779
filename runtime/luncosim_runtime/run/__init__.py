"""One run of one scene.

scenes       a Twin's scenes, read again only where a value changes
setup        a Launch -> the checked assembly, and the cases that the run judges
port_graph   where each port comes from, and whether it moves between samples
facts        answers to the monitors' questions about the scene
port_facts   the same, of one port
port_ranges  what a port can hold in any run
between_samples  what each model and script could miss
observed     what the run has shown so far of its scripts, models and vehicles
resolution   what even a finer run's steps leave open
details      what a finer run is compared by
overshoots   how far a port goes while a script's step is late
withheld     why none of a run's requirements may pass
reach        whether a fault or a changed value can reach what is judged
idle_parameters  parameters that are given, and reach no equation
copies       when one port may stand for two parts
unarrived    drives that had not reached their goals
approaches   bodies that were still on their way to a contact
passed_by    stations that a vehicle left with a figure unheeded
undriven     ports that a script never drove
traction     vehicles that did not drive as told
passages, sweeps what went into a solid or a zone that it cannot meet; the geometry of that
spins        bodies that turn too far in a tick for what is fixed to them
uncarried    what an output did between two exchanges, which its wire never carried
locks        the motions that joints rule out
touching     which shapes could meet
inputs       the files that the run reads, for its record and its evidence
simulation   the assembly -> participants, scripts and the master
agenda       what the scripts and commands allow of a stride
origins      whether a measured value came from anywhere
verdict      what its scripts have said of it; script_doubts and extremes say whether the run bears that out
script_trials  whether a PASS could have been a FAIL, under script_distortions of its script_readings
first_values  whether it rests on a first reading or an unset time; script_text holds a script against its requirement
measure_trials  the same of a measured pass that rests on a script; stake_authors says on which
counts          a count that a model keeps from passing 1
polls           what a reading did between the samples of a script, for both kinds of trial
declared_ranges  what a port can be by its declaration
last_readings  a PASS that rests on the last of many readings
possible_events  the events that a scene could give a script
run          a simulation with its monitors, log and record
recording    what it leaves behind
saved_state  its state, to go on from
checkpoints  when that is saved in its record
departure    what changes at the moment from which a study's runs differ
evidence     its results, kept

alarms, latch, past_alarms   ports against their limits; one port's alarm; the alarms of a record
description, scenery         for screens and the record: what does not change; the shapes of the map
briefing, event_lines        how far the scripts have got; how an event reads in the log
"""
