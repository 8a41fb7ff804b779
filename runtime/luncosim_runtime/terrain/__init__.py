"""The Moon's ground, from the team's own elevation models. Angles are in radians, and heights are above the datum.

globe            the scene's frame on the round Moon
elevation_model  one raster, read a block at a time
ground           the rasters of a scene, fine ones over coarse ones
"""
