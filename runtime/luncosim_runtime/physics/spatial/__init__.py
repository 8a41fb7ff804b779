"""The MuJoCo engine.

checks                    what it cannot do, found without loading it
tree, meshes, shapes      joints -> trees; meshes -> forms that collide truly; colliders -> geoms
model, masses, placing    the compiled model; its masses; poses and velocities -> its coordinates
drives, contacts, treads  what each of the solver's rows aims at
axes                      speed limits, and friction that follows a joint's load
stepping, passing         one substep; how many a fast body needs
weights                   central gravity, as wrenches
feelers, footing          the parts that meet terrain; the ground under each
breaking, rays            overloaded joints; rays against the solids
state, native_state       the state that outlasts a model; what is saved of MuJoCo's own
engine                    the Engine protocol
gaps                      how far apart two shapes are, outside any scene
flight, clearance, flying steps of free bodies; whether any could touch; the engine that chooses between the two
"""
