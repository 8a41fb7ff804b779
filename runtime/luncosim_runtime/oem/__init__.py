"""CCSDS Orbit Ephemeris Messages (502.0-B, versions 1 to 3).

syntax    the text or the XML, as keywords and rows with their lines
segment   one stretch of states, and what lies between them
free_fall whether its own motion belies its centre or frame
message   what the keywords mean, and what is refused
"""
