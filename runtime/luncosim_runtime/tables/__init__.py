"""Tables as people save them: CSV, XLSX and Parquet.

read        a file -> a Table: which reader, and which row holds the headings
equipment   a Table of items and modes -> their power and mass
series      a Table with a column of times -> a Series
channels    what stands beside the channels of a Series, and could change their meaning
table       headings, columns as text or numbers, and the place of each cell
notes       what is not read: it cannot matter, or is declared a note, or is refused
numerals    numbers as spreadsheets write them
delimited, workbook, parquet
            one format each -> a Grid
workbook_cells
            what a workbook's cell shows, as text
grid        a file's cells, before any has a meaning
"""

from luncosim_runtime.tables.read import SUFFIXES, read_table, sheets_of
from luncosim_runtime.tables.series import Series, read_series, series_of
from luncosim_runtime.tables.table import Column, Table, key_of

__all__ = ["SUFFIXES", "Column", "Series", "Table", "key_of", "read_series", "read_table", "series_of", "sheets_of"]
