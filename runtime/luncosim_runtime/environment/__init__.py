"""Gravity, the Sun, the Earth and radio links, as one participant. It reads only ports, so it needs no engine.

sky                where the Sun, the Earth, the Moon and what is placed on or around them are now
gravity            what probes feel under central gravity
almanac            the ephemeris, for many times at once
spots              where a prim is, in the scene and in the sky
solids, obstacles  whether a ray meets a shape; the shapes that cast shadows and cut links
glimpses           in a finer run, what a line of sight passed between two looks
landscape          what the terrain hides from a point
discs              how much of the Sun or the Earth shows
sunlight, probes   where the light points; what each probe sees
orbiting           what a probe on a body in orbit gives to a pointing law, and its sky as a kernel
radios             which radios see each other
ports, participant the ports and events on offer; their place in the tick
"""
