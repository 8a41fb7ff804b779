"""The Moon's ground, from the team's own elevation models. Angles are in radians, and heights are above the datum.

globe            the scene's frame on the round Moon
elevation_model  one raster, read a block at a time
ground           the rasters of a scene, fine ones over coarse ones
surface, rays    the ground in small patches, as bodies meet it; where a ray meets it
skyline          the horizon from a point, or from each cell of a grid
skyline_loops    its inner loops; `charts` lays out their data, and `compiled` makes them machine code
"""
