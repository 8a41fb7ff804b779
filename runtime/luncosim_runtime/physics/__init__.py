"""Rigid bodies as one participant.

ports         the ports that bodies, colliders, joints, actuators and rays offer
formulas      those ports, and the loads on the bodies, as expressions of any engine's state
participant   runs an engine and those formulas each tick
engine        what an engine must do
planar/       the pymunk engine
"""
