"""Reads the team's own route files into places, each of which knows its line.

places.py    a place as it was written
geojson.py   lines and points
sheet.py     CSV
"""
