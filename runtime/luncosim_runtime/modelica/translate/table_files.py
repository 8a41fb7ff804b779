"""The files that the standard library's tables read: its own text format, CSV, and MATLAB's up to version 7."""

import csv
import io
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from math import isfinite, nan

import numpy as np

from luncosim_core.diagnostics import advice
from luncosim_core.unit_slips import unit_slip
from luncosim_core.units import UnitError, parse_unit
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.tables.habits import suffixed
from luncosim_runtime.tables.read import are_units, column_headed

MAX_MATRIX_BYTES = 2**28
_HEADING = re.compile(r"(?:double|float)\s+([^\s,()]+)\s*\(\s*(\d{1,12})\s*,\s*(\d{1,12})\s*\)")
_NUMERAL = re.compile(r'[\s"]*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?[\s"]*')
_TEMPERATURES = {"C": "degC", "F": "degF"}  # as a coulomb or a farad, it could contradict no kelvin
_LONGEST_HEADING = 2**16
_MAT4_TYPES = dict(enumerate(("f8", "f4", "i4", "i2", "u2", "u1")))
_MAT5_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_MAT5_HEADER, _MATRIX, _COMPRESSED, _COMPLEX_FLAG = 128, 14, 15, 0x800
_NUMERIC_CLASSES, _STRUCT_CLASS = range(6, 16), 2

Found = Iterator[tuple[str, Values | None]]  # None is for what is no real matrix


class TableFileError(Exception):
    """Its text names the data file, the line if there is one, and what to do."""


def read_table(content: bytes, file_name: str, table_name: str, delimiter: str = ",", header_lines: int = 0) -> Values:
    """The file's ending picks the format. Only CSV uses the last two arguments, and it needs no table name."""
    if file_name.lower().endswith(".mat"):
        return _read_mat(content, file_name, table_name)
    # Only comments and headings can hold anything but ASCII, so their encoding does not matter.
    text = io.StringIO(content.decode("utf-8-sig", errors="replace"), newline=None)
    if b"\0" in content:
        raise TableFileError(f"{file_name}: this is not UTF-8 text; save it as that")
    if file_name.lower().endswith(".csv"):
        return _read_csv(text, file_name, delimiter, header_lines)
    return _read_text(text, file_name, table_name)


def heading_units(content: bytes, file_name: str, delimiter: str, header_lines: int, is_timed: bool) -> list[str]:
    """Of each column of a CSV file: in its heading, or in a header line of units below that."""
    if header_lines < 1 or not file_name.lower().endswith(".csv"):
        return []
    text = io.StringIO(content.decode("utf-8-sig", errors="replace"), newline=None)
    rows = _header_rows(islice(text, header_lines), delimiter)
    columns = [column_headed(*it) for it in enumerate(rows[-1])] if rows else []
    units = [it.unit for it in suffixed(columns)]
    if rows[1:] and are_units(rows[-2], rows[-1], ["0"] * len(rows[-1])):
        pairs = zip_longest(rows[-2], rows[-1], fillvalue="")
        units = [
            column_headed(0, f"_ {cell}").unit or cell.strip("-") or column_headed(0, it).unit for it, cell in pairs
        ]
    units = [_TEMPERATURES.get(it, it) for it in units]
    for at, unit in enumerate(units):
        if unit and (slip := unit_slip(f"column {at + 1}", unit)):
            raise TableFileError(f"{file_name}: {slip}")
    if is_timed and units and units[0] and not _is_time(units[0]):
        raise TableFileError(f"{file_name}: {units[0]} is no unit of time; head the first column with one, such as [s]")
    return units


def _header_rows(lines: Iterable[str], delimiter: str) -> list[list[str]]:
    rows = (next(csv.reader([it[:_LONGEST_HEADING]], delimiter=delimiter, skipinitialspace=True), []) for it in lines)
    return [[cell.strip() for cell in it] for it in rows if any(it[1:])]  # a title has one cell


def _is_time(unit: str) -> bool:
    with suppress(UnitError):
        return parse_unit(unit).dimension == parse_unit("s").dimension
    return False


def _number(word: str, place: str, remedy: str) -> float:
    try:
        value = nan if "_" in word else float(word)
    except ValueError:
        value = nan
    if not isfinite(value):
        raise TableFileError(f"{place}: {word[:40]!r} is not a finite number; {remedy}")
    return value


def _missing(file_name: str, table_name: str, names: list[str]) -> TableFileError:
    return TableFileError(f"{file_name} has no table {table_name}; {advice(table_name, names, 'correct `tableName`')}")


def _read_csv(text: io.StringIO, file_name: str, delimiter: str, header_lines: int) -> Values:
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise TableFileError(f"{file_name}: {delimiter!r} cannot separate columns; set `delimiter` to one character")
    rows: list[list[float]] = []
    heading: list[str] = []
    named = 0
    for number, line in enumerate(text, 1):
        if number <= header_lines and not line.startswith("#"):
            named = max([named, *map(len, _header_rows([line.strip().rstrip(delimiter)], delimiter))])
        if number == header_lines:
            heading = line.strip().rstrip(delimiter).split(delimiter)
        if number <= header_lines or not line.replace(delimiter, "").strip():
            continue
        place = f"{file_name}:{number}"
        try:
            words = next(csv.reader([line.strip().rstrip(delimiter)], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as problem:
            raise TableFileError(f"{place}: {problem}; check `delimiter`") from None
        rows.append(
            [_number(it, place, "correct it" if rows else "check `nHeaderLines` and `delimiter`") for it in words]
        )
        if 0 < named < len(words):
            what = f"this row has {len(words)} numbers under {named} headings"
            raise TableFileError(f"{place}: {what}; write numbers with no {delimiter!r} in them, or head every column")
        if len(rows[-1]) != len(rows[0]):
            what = f"this row has {len(rows[-1])} numbers, and the first has {len(rows[0])}"
            raise TableFileError(f"{place}: {what}; fill every cell")
    if not rows:
        raise TableFileError(f"{file_name} has no rows; add some, or check `nHeaderLines`")
    if len(heading) == len(rows[0]) and all(map(_NUMERAL.fullmatch, heading)):
        what = f"{file_name}:{header_lines}: this row of numbers would be dropped as a header"
        raise TableFileError(f"{what}; lower `nHeaderLines`, or name the columns in words")
    return np.array(rows)


def _read_text(text: io.StringIO, file_name: str, table_name: str) -> Values:
    if not text.readline().startswith("#1"):
        raise TableFileError(f"{file_name}:1: a table file begins with `#1`; add that line, or name a CSV file *.csv")
    names: list[str] = []
    numbers: list[float] = []
    shape, declared_at = (0, 0), 0
    for number, line in enumerate(text, 2):
        code = line.partition("#")[0].strip()
        if heading := _HEADING.match(code):
            names.append(heading[1])
            code = code[heading.end() :]
            if heading[1] == table_name:
                if declared_at:
                    raise TableFileError(f"{file_name}:{number}: {table_name} is declared again; rename one")
                shape, declared_at = (int(heading[2]), int(heading[3])), number
        elif code.startswith(("double", "float")):
            raise TableFileError(f"{file_name}:{number}: declare a table as `double name(rows,columns)`")
        if names[-1:] == [table_name]:
            numbers += [_number(word, f"{file_name}:{number}", "correct it") for word in re.findall(r"[^\s,;]+", code)]
    if not declared_at:
        raise _missing(file_name, table_name, names)
    if len(numbers) != shape[0] * shape[1]:
        raise TableFileError(
            f"{file_name}:{declared_at}: {table_name} is declared as {shape[0]} by {shape[1]}, "
            f"but has {len(numbers)} numbers; correct its size or its rows"
        )
    return np.reshape(numbers, shape)


def _read_mat(content: bytes, file_name: str, table_name: str) -> Values:
    if content.startswith(b"MATLAB 7.3"):
        raise TableFileError(f"{file_name}: MAT files of version 7.3 are not supported; save it with `-v7`")
    order = ">" if content[_MAT5_HEADER - 2 : _MAT5_HEADER] == b"MI" else "<"
    names = []
    try:
        for name, matrix in _mat4(content) if 0 in content[:4] else _mat5(memoryview(content)[_MAT5_HEADER:], order):
            if name == table_name and matrix is None:
                raise TableFileError(f"{file_name}: {name} is not a full matrix of real numbers; save it as one")
            if name == table_name and matrix is not None:
                return matrix.astype(float)
            names.append(name)
    except (ValueError, KeyError, struct.error, zlib.error):
        raise TableFileError(f"{file_name} is damaged, or is no MAT file; save it again with `-v7`") from None
    raise _missing(file_name, table_name, names)


def _mat4(content: bytes) -> Found:
    at = 0
    while at < len(content):
        order = "<" if struct.unpack_from("<I", content, at)[0] < 1000 else ">"
        code, rows, columns, imaginary, length = struct.unpack_from(f"{order}5I", content, at)
        name, at = content[at + 20 : at + 20 + length].rstrip(b"\0").decode(), at + 20 + length
        numbers = np.frombuffer(content[at:], order + _MAT4_TYPES[code // 10 % 10], min(rows * columns, len(content)))
        yield name, None if imaginary or code % 10 else numbers.reshape(columns, rows).T
        at += numbers.nbytes * (1 + bool(imaginary))


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}2I", data, at)
        if kind >> 16:  # up to four bytes share a word with their tag
            yield kind & 0xFFFF, data[at + 4 : at + 4 + (kind >> 16)]
            size = 0
        else:
            yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (-size % 8 if kind != _COMPRESSED else 0)


def _mat5(data: memoryview, order: str) -> Found:
    for kind, body in _elements(data, order):
        if kind == _COMPRESSED:
            ((kind, body), *_) = _elements(memoryview(zlib.decompressobj().decompress(body, MAX_MATRIX_BYTES)), order)
        if kind != _MATRIX:
            raise ValueError(kind)
        yield from _matrices(body, order, "")


def _matrices(body: memoryview, order: str, path: str) -> Found:
    """The fields of a struct are named as `a.b`."""
    if not body:
        return
    (_, flags), (_, sizes), (_, own), *rest = _elements(body, order)
    (flag,), shape = struct.unpack_from(f"{order}I", flags), np.frombuffer(sizes, f"{order}i4").tolist()
    name = path or bytes(own).decode(errors="replace")
    if flag & 0xFF == _STRUCT_CLASS and shape == [1, 1] and name.count(".") < 16:
        (_, length), (_, names), *fields = rest
        (width,) = struct.unpack(f"{order}i", length)
        for at, (_, field) in enumerate(fields):
            label = bytes(names[at * width : (at + 1) * width]).partition(b"\0")[0].decode(errors="replace")
            yield from _matrices(field, order, f"{name}.{label}")
    elif flag & 0xFF in _NUMERIC_CLASSES and not flag & _COMPLEX_FLAG and len(shape) == 2:
        ((kind, numbers),) = rest
        yield name, np.frombuffer(numbers, order + _MAT5_TYPES[kind]).reshape(shape[::-1]).T
    else:
        yield name, None
