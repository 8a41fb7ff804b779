"""JSON Schemas for editors. The keys are the readers' own lists, and `check` judges the values."""

from collections.abc import Iterable
from typing import Any

import msgspec

from luncosim_runtime.scene.twin import Manifest
from luncosim_runtime.study import studyfile
from luncosim_runtime.verification.casefile import CASE_KEYS, MEASURE_KEYS
from luncosim_runtime.verification.signoffs import SIGNOFF_KEYS

Schema = dict[str, Any]


def schemas() -> dict[str, Schema]:
    """By file name."""
    faults = _list_of(_keys(studyfile.FAULT_KEYS))
    study = _keys(
        studyfile.STUDY_KEYS,
        sampling={"enum": studyfile.SAMPLINGS},
        vary=_each(_keys(studyfile.DRAW_KEYS)),
        faults=faults,
        variants=_list_of(_keys(studyfile.VARIANT_KEYS, faults=faults)),
        search=_keys(studyfile.SEARCH_KEYS),
        worst=_keys(studyfile.WORST_KEYS),
        fit=_keys(studyfile.FIT_KEYS, columns=_each(_keys(studyfile.COLUMN_KEYS))),
    )
    found = {
        "twin": msgspec.json.schema(Manifest),
        "case": _keys(CASE_KEYS, measures=_each(_keys(MEASURE_KEYS))) | {"type": "object"},
        "study": study | {"type": "object", "required": ["case"]},
        "signoffs": _list_of(_keys(SIGNOFF_KEYS)),
    }
    return {f"{name}.schema.json": schema for name, schema in found.items()}


def _keys(known: Iterable[str], **inner: Schema) -> Schema:
    return {"properties": {key: inner.get(key, {}) for key in known}, "additionalProperties": False}


def _each(value: Schema) -> Schema:
    return {"additionalProperties": value}


def _list_of(item: Schema) -> Schema:
    """A single item is a list of one."""
    return item | {"items": item}
