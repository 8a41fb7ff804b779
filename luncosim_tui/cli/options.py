"""Each command's options."""

import argparse
from collections.abc import Callable

from luncosim_core.allowances import ALLOWABLE
from luncosim_tui.cli.option_values import (
    assignment,
    filled,
    metres,
    moment,
    operator_name,
    percentage,
    seconds,
    signed_seconds,
    speed,
    whole,
)
from luncosim_tui.cli.sysml_arguments import add_sysml_commands

_TARGET = "a scene, a Twin folder or a shipped mission (default: the Twin in this folder or above it)"
_UNTIL = "end at this time or UTC date, such as 90, 18d or 2027-03-04T11:20"


def _target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", default="", metavar="TARGET", help=_TARGET)


def _experiment(parser: argparse.ArgumentParser) -> None:
    job = "the Modelica model to run, if TARGET is a package or a file of several"
    parser.add_argument("--model", type=filled, default=argparse.SUPPRESS, metavar="NAME", help=job)


def _runnable(parser: argparse.ArgumentParser) -> None:
    job = _TARGET.replace("a scene,", "a scene, a Modelica model,")
    parser.add_argument("target", nargs="?", default="", metavar="TARGET", help=job)


def _trusting(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trust", action="store_true", help="let the Twin run its own code: Python, programs, FMUs")


def _api(parser: argparse.ArgumentParser) -> None:
    job = "also serve HTTP on this loopback port (default: 4101; 0 picks a free one)"
    parser.add_argument("--api", type=whole, nargs="?", const=4101, default=None, metavar="PORT", help=job)


def _screen(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--slow-link", action="store_true", help="write as little as a 9600 baud line carries")


def _operator(parser: argparse.ArgumentParser) -> None:
    job = "your name in the log, and when you hold control"
    parser.add_argument("--as", dest="operator", type=operator_name, default="", metavar="NAME", help=job)


def _picking(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pick", action="store_true", help="choose the scene and its variants first")


def _group(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--group", default="", metavar="GROUP", help="let this Unix group's accounts attach too")


def _attaching(parser: argparse.ArgumentParser) -> None:
    job = "its id or name (default: the only one), or ssh://[USER@]HOST[:PORT]/RUN"
    parser.add_argument("run", nargs="?", default="", metavar="RUN", help=job)
    parser.add_argument("--readonly", action="store_true", help="watch, and change nothing")
    job = "where luncosim-tui is on the ssh host, if it is not on the PATH there"
    parser.add_argument("--remote-program", default="", metavar="PATH", help=job)


def _mcp(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", default="", metavar="RUN", help="its id or name (default: the only one)")
    parser.add_argument("--readonly", action="store_true", help="offer nothing that changes a run")


def _record(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", metavar="RECORD", help="a .lunrec file; `runs` lists them")


def _two_records(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "records",
        nargs=2,
        metavar="RECORD",
        help="a .lunrec file; `runs` lists them. One may be a test's log, in CSV, XLSX or Parquet",
    )
    log = parser.add_argument_group("with a log")
    log.add_argument("--sheet", default="", metavar="NAME", help="of a workbook that has several")
    log.add_argument("--time", default="", metavar="COLUMN", help="the column of times, if its name does not say so")
    log.add_argument(
        "--pair",
        dest="pairs",
        action="append",
        default=[],
        metavar="COLUMN=PORT",
        help="compare these, whatever their names",
    )
    log.add_argument(
        "--offset",
        type=signed_seconds,
        default=0.0,
        metavar="TIME",
        help="add this to the log's times, as 90 or --offset=-2min",
    )
    log.add_argument(
        "--missing",
        type=float,
        action="append",
        default=[],
        metavar="NUMBER",
        help="what the logger writes for no reading",
    )
    log.add_argument(
        "--steady", action="append", default=[], metavar="COLUMN", help="it may rest at one value, and is not stuck"
    )
    log.add_argument("--notes", default="", metavar="NAMES", help="columns and titles that nothing needs to read")


def _resuming(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--at", default="", metavar="TIME", help="go back to this time, date or event, as a what-if")
    parser.add_argument("--until", type=moment, metavar="TIME", help=f"{_UNTIL} (default: as launched)")
    parser.add_argument("--out", default="", metavar="FILE", help="write the new record here")
    parser.add_argument("--serve", action="store_true", help="continue as a live run, paused at that point")


def _exporting(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", default="", metavar="FILE", help="write it here (default: CSV on standard output)")
    parser.add_argument("--format", choices=("csv", "parquet"), default="", help="(default: by the file's ending)")
    parser.add_argument("--port", dest="ports", action="append", default=[], metavar="GLOB", help="only these ports")
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument(
        "--every", type=seconds, metavar="TIME", help="a row at this interval (default: each visited tick)"
    )
    rows.add_argument("--between-ticks", action="store_true", help="add a row for each point between two ticks")


def _plotting(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ports", nargs="+", metavar="PORT", help="a port, the end of its name, or a glob")
    parser.add_argument("--from", dest="start", type=moment, metavar="TIME", help="start at this time or UTC date")
    parser.add_argument("--until", dest="end", type=moment, metavar="TIME", help="end at this time or UTC date")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--out", default="", metavar="FILE", help="write it here as SVG (default: draw it as text)")
    where.add_argument("--ascii", action="store_true", help="draw with ASCII alone")


def _sighting(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", default="", metavar="TARGET", help=f"a record, or {_TARGET}")
    for option, name, kind, form, job in (
        ("--at", "place", filled, "PRIM", "a prim or a route (default: each probe and radio on the Moon, or the site)"),
        ("--lat", "lat", float, "DEGREES", "a place's latitude, north"),
        ("--lon", "lon", float, "DEGREES", "its longitude, east"),
        ("--height", "height", metres, "METRES", "above the ground, for a place, a route or a map (default: 2)"),
        (
            "--speed",
            "speed",
            speed,
            "SPEED",
            "drive the route, as 0.01 or 36m/h (default: stand at each station)",
        ),
        ("--radio", "radio", filled, "PRIM", "carry this radio, with its mask and reach (default: one with neither)"),
        ("--from", "start", filled, "TIME", "start at this time or UTC date (default: the scene's date)"),
        ("--until", "end", filled, "TIME", "end at this time or UTC date (default: after 30 days)"),
        ("--disc", "disc", float, "SHARE", "how much of the Sun or the Earth must show (default: 0.5)"),
    ):
        parser.add_argument(option, dest=name, type=kind, default=argparse.SUPPRESS, metavar=form, help=job)
    parser.add_argument("--csv", action="store_true", help="print a row for each window")
    parser.add_argument("--maps", type=filled, metavar="DIR", help="write GeoTIFFs of sunlight, Earth view and slope")
    parser.add_argument("--width", type=metres, default=0.0, metavar="METRES", help="of the maps (default: 200 pixels)")
    parser.add_argument("--pixel", type=metres, default=0.0, metavar="METRES", help="(default: the terrain's own)")


def _listing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--prune", type=whole, default=None, metavar="DAYS", help="delete records older than this")
    parser.add_argument("--yes", action="store_true", help="delete without asking")


def _paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets", nargs="*", metavar="PATH", help="a Twin, scene, study, .mo, .rhai or requirements file"
    )


def _script(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a .rhai file")


def _stopping(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", default="", metavar="RUN", help="its id or name (default: the only one)")
    parser.add_argument("--all", action="store_true", help="end all of yours")
    parser.add_argument("--force", action="store_true", help="even if another operator holds control")


def _edits(parser: argparse.ArgumentParser) -> None:
    for option, name, form, job in (
        ("--set", "values", "/Prim.attribute=V", "change one value; NAME=V for a Modelica model that runs alone"),
        ("--variant", "variants", "/Prim:set=choice", "choose a variant"),
    ):
        parser.add_argument(option, dest=name, action="append", default=[], type=assignment, metavar=form, help=job)


def _libraries(parser: argparse.ArgumentParser) -> None:
    job = "look here first for lunco://, such as in LunCoSim's checkout"
    parser.add_argument("--library", dest="libraries", action="append", default=[], metavar="DIR", help=job)


def _loading(parser: argparse.ArgumentParser) -> None:
    _libraries(parser)
    _trusting(parser)
    job = f"only warn of {' or '.join(ALLOWABLE)}"
    parser.add_argument("--allow", action="append", default=[], choices=ALLOWABLE, metavar="CODE", help=job)


def _running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--until", type=moment, metavar="TIME", help=f"{_UNTIL} (default: the cases')")
    parser.add_argument("--out", default="", metavar="FILE", help="write the record here")
    _seeding(parser)
    _evidence(parser)


def _seeding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole, default=0, metavar="N", help="seed the run's random numbers")


def _model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", default="", metavar="PATH", help="a Twin, or SysML as a file or a folder")


def _evidence(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--evidence", default="", metavar="DIR", help="keep and find results here, to share them")


def _verifying(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", dest="again", action="store_true", help="run every case, current or not")
    parser.add_argument("--jobs", type=whole, default=0, metavar="N", help="runs at a time (default: the cores)")
    _seeding(parser)


def _studying(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a study, such as margins.study.yaml")
    where, what = parser.add_mutually_exclusive_group(), parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=whole, default=0, metavar="N", help="runs at a time (default: the cores)")
    where.add_argument("--cluster", type=filled, metavar="ADDRESS", help="run on this Dask scheduler's workers")
    parser.add_argument("--again", action="store_true", help="discard the results so far, and start afresh")
    job = "exit 1 only if a requirement passes less often"
    parser.add_argument("--fail-under", type=percentage, metavar="PERCENT", help=job)
    parser.add_argument("--out", default="", metavar="FILE", help="write a .html or .csv report, or --run's record")
    what.add_argument("--console", action="store_true", help="watch the results come in, and browse them")
    what.add_argument("--open", type=whole, metavar="N", help="fly run N in the console")
    what.add_argument("--run", type=whole, metavar="N", help="repeat run N headless, with a record")


def _covering(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scaffold", default="", metavar="ID", help="write a starter .verify.yaml for a requirement")
    parser.add_argument("--fail-under", type=percentage, default=0.0, metavar="PERCENT", help="exit 1 if fewer pass")


def _reporting(parser: argparse.ArgumentParser) -> None:
    formats = "html", "markdown", "csv", "junit", "json", "xlsx", "reqif", "reqifz"
    parser.add_argument("--out", default="", metavar="FILE", help="write it here (default: standard output)")
    parser.add_argument("--format", choices=formats, default="", help="(default: by the file's ending, else markdown)")


def _reviewing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--baseline", type=filled, metavar="NAME", help="name these results, and keep them in the Twin")
    parser.add_argument("--since", type=filled, metavar="NAME", help="list what has changed since that baseline")
    job = "a margin under this share of its limit is thin (default: 10%%)"
    parser.add_argument("--thin", type=percentage, metavar="PERCENT", help=job)


def _tracing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", metavar="WHAT", help="a requirement's id, a /Prim.port or a file")
    _model(parser)


def _signing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("requirement", metavar="ID", help="the requirement's id")
    _model(parser)
    parser.add_argument("--status", choices=("waived", "pass", "fail"), required=True, help="what is signed")
    parser.add_argument("--reason", type=filled, required=True, metavar="TEXT", help="why, or where the report is")
    parser.add_argument("--by", type=filled, required=True, metavar="NAME", help="who answers for it")
    parser.add_argument("--method", default="", metavar="TEXT", help="such as inspection (the default) or test")


def _testing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="SCENE", help="or a Twin, for each scene that gives a verdict")
    parser.add_argument("--scene", dest="scenes", action="append", default=[], metavar="SCENE", help="the same")
    parser.add_argument("--max-ticks", type=whole, default=20_000, metavar="N", help="give up after (default: 20000)")
    parser.add_argument("--verdict-channel", default="", metavar="NAME", help="take a verdict only from this event")
    parser.add_argument("--junit", default="", metavar="FILE", help="also write the results here, as JUnit XML")


def _fetching(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", default="", metavar="TWIN", help="or a library (default: this folder)")
    job = "download these (default: all that are missing); Modelica-4.1.0, -4.0.0 or -3.2.3 needs no Twin"
    parser.add_argument("--fetch", nargs="*", metavar="KEY", help=job)


def _calling(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="such as ScriptInspect")
    parser.add_argument("parameters", nargs="*", type=assignment, metavar="KEY=VALUE", help="its parameters")
    parser.add_argument("--run", default="", metavar="RUN", help="its id or name (default: the only one)")


def _json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _founding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=filled, metavar="DIR", help="made if it is missing; no file is overwritten")


def _schemas(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=".", metavar="DIR", help="the Twin's folder (default: this one)")


def _watching(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--watch", action="store_true", help="check again whenever a file changes, until Ctrl-C")


def _shell(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), metavar="SHELL", help="bash, zsh or fish")


_A_RUN = _runnable, _experiment, _edits, _loading, _running
_A_MODEL = _model, _libraries, _evidence
OPTIONS: dict[str, tuple[Callable[[argparse.ArgumentParser], None], ...]] = {
    "init": (_founding, _json),
    "console": (*_A_RUN, _api, _picking, _operator, _screen),
    "run": (*_A_RUN, _json),
    "schemas": (_schemas, _json),
    "check": (_paths, _watching, _experiment, _edits, _loading, _json),
    "verify": (_target, _loading, _evidence, _verifying, _json),
    "study": (_studying, _loading, _screen, _json),
    "coverage": (*_A_MODEL, _covering, _json),
    "requirements": (*_A_MODEL, _screen),
    "report": (*_A_MODEL, _reporting, _reviewing, _json),
    "trace": (_tracing, _loading, _json),
    "sign": (_signing, _libraries, _trusting, _evidence, _json),
    "sysml": (add_sysml_commands,),
    "test": (_testing, _edits, _loading, _seeding, _json),
    "rhai": (_script, _libraries),
    "networks": (_target, _edits, _loading, _json),
    "windows": (_sighting, _edits, _libraries, _json),
    "assets": (_fetching, _json),
    "serve": (*_A_RUN, _api, _group, _json),
    "attach": (_attaching, _operator, _screen),
    "relay": (),
    "open": (_record, _screen),
    "call": (_calling, _operator, _json),
    "mcp": (_mcp, _loading),
    "replay": (_record, _trusting, _json),
    "resume": (_record, _resuming, _trusting, _json),
    "diff": (_two_records, _json),
    "export": (_record, _exporting, _json),
    "plot": (_record, _plotting, _json),
    "runs": (_listing, _json),
    "stop": (_stopping, _operator, _json),
    "completion": (_shell,),
}
