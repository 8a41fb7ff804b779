"""Vehicles that follow the terrain with no rigid-body steps. docs/traverses.md is their manual.

ports        their ports and events
survey       the ground ahead, as stretches of even slope
gaits        how fast one goes on a stretch, and how much it slips
motion       from a state and an order to the next piece of steady motion
zones        where a motion meets the trigger zones
follower     the participant
wheels       the gait of a vehicle with wheels
handover     the participant for such a vehicle, which follows only when it is handed over
"""
