"""When the Sun, the Earth and other radios are in view. What hides them is the environment's to say.

spans       the times in which a margin is positive, and their totals
viewpoints  the places that a command names
discs       the margins of the Sun and the Earth
links       the margins of radio links
forecast    a scene's windows, worked out ahead
recorded    a record's windows
maps        sunlight, Earth view and slope around a place
"""
