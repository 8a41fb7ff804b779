"""The tables of a record."""

import re

APPLICATION_ID = 0x4C554E52  # "LUNR"
FORMAT_VERSION = 4
EVENT_COLUMNS = 6  # the first fields of an Event; the column `more` has the rest, by name
MOST_PACKED_SOURCE_BYTES = 256 * 2**20  # unpacked, in all; further sources are kept as they are

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE meta (key TEXT PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO meta VALUES ('status', '"incomplete"');
CREATE TABLE sources (path TEXT PRIMARY KEY, content BLOB NOT NULL, packed INTEGER NOT NULL);
CREATE TABLE ports (
    slot INTEGER PRIMARY KEY, name TEXT NOT NULL, direction TEXT NOT NULL, unit TEXT NOT NULL, frame TEXT NOT NULL,
    period INTEGER NOT NULL, declared INTEGER NOT NULL
);
CREATE TABLE chunks (
    first_tick INTEGER PRIMARY KEY, ticks INTEGER NOT NULL, samples BLOB NOT NULL, curves BLOB, visited BLOB
);
CREATE TABLE events (
    tick INTEGER NOT NULL, time REAL NOT NULL, name TEXT NOT NULL, source TEXT NOT NULL, severity TEXT NOT NULL,
    json TEXT NOT NULL, more TEXT NOT NULL
);
CREATE TABLE log (
    time REAL NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, source TEXT NOT NULL, severity TEXT NOT NULL
);
CREATE TABLE commands (
    tick INTEGER NOT NULL, sent TEXT NOT NULL, sender TEXT NOT NULL, name TEXT NOT NULL, json TEXT NOT NULL
);
CREATE TABLE journal (topic TEXT NOT NULL, tick INTEGER NOT NULL, json TEXT NOT NULL);
CREATE INDEX journal_order ON journal (topic, tick);
CREATE TABLE checkpoints (
    tick INTEGER PRIMARY KEY, lines INTEGER NOT NULL, entries INTEGER NOT NULL, state BLOB NOT NULL
);
CREATE TABLE verdicts (requirement TEXT NOT NULL, status TEXT NOT NULL, json TEXT NOT NULL);
"""
TABLES = frozenset(re.findall(r"CREATE TABLE (\w+)", SCHEMA))
