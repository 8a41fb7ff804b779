"""Requirements from ReqIF and from sheets, in the same model as those from SysML.

names       which files these are, and which only look like them
items       a row or an object as plain data, and what its columns or attributes mean
xhtml       formatted text -> plain text
documents   the XML in a .reqif or .reqifz file
reqif       ReqIF -> items
sheet       a sheet -> items
model       items -> elements, beside the SysML files' own
results     verdicts -> ReqIF

Only `names`, `items` and `model` are loaded for a Twin that has no such file.
"""
