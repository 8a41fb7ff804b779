"""What the handlers read.

watcher, history, snapshot, log    of a live run
playback, moments, past_ports      of a record, and of a live run's past
series                             of either: ports over time
tracks, reliefs, bearings          of either, for the map: paths so far; shaded terrain; north and the Sun
coverage                           of a Twin's model and stored evidence
review, past_review, background    of the requirements, and the threads for that
"""
