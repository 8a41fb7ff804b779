"""CCSDS Orbit Ephemeris Messages (502.0-B, versions 1 to 3).

syntax    the text or the XML, as keywords and rows with their lines
segment   one stretch of states, and what lies between them
message   what the keywords mean, and what is refused
"""
