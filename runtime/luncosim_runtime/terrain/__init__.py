"""The Moon's ground, from the team's own elevation models. Angles are in radians, and heights are above the datum.

globe            the scene's frame on the round Moon
projections      places to a raster's x and y, and back
raster           what a file or a recipe gives
raster_files     GeoTIFF and PDS3, with pds_labels and side_notes; `plausible` refuses what cannot be ground
recipes          generated terrain
elevation_model  one raster, read a block at a time
ground           the rasters of a scene, fine ones over coarse ones
surface, rays    the ground in small patches, as bodies meet it; where a ray meets it
skyline          the horizon from a point, or from each cell of a grid
skyline_loops    its inner loops; `charts` lays out their data, and `compiled` makes them machine code
relief           the ground in a window of the map
"""
