"""Rigid bodies as one participant.

ports                the ports that bodies, colliders, joints, actuators and rays offer
symbols, rotations   the ports and any engine's state, as symbols; their vector and quaternion algebra
formulas             those ports, and the loads on the bodies, as expressions of any engine's state
rotors               the gyroscopic torque of reaction wheels
contact_ports        the ports that say what touches, and how hard
participant, sleep   runs an engine and those formulas each tick; when the bodies need no stepping
engine, choosing     what an engine must do; which one a scene gets
gravity, harmonics   what a free body feels near the round, turning Moon; a gravity field's part in that
whereabouts          bodies' places on the round Moon; the fault of one that leaves the region where the scene holds
allocation, bounded  a second participant, which shares a force and a torque among thrusters; its solver
terrain              rays against the terrain, and the bodies that it cannot carry
ray_sweeps           what a moving ray passes over between two substeps
read_rays            the same between two ticks of a finer run, for the models and scripts that read it
blocked_rays         the rays that have hit only their own mechanism
interiors            the insides of closed static meshes, for rays
vehicles/            wheels, motors and drive mixing, on any engine
planar/, spatial/    the pymunk engine; the MuJoCo engine
"""
