"""The `windows` command."""

import csv
import io
import sys
from argparse import Namespace
from pathlib import Path

import msgspec
import numpy as np

from luncosim_core.commands import CommandError, WindowList, WindowReport, Windows
from luncosim_core.diagnostics import Diagnostic, FaultError, InputError, error, raise_errors, warning
from luncosim_core.folders import writing_whole
from luncosim_core.launch import Launch
from luncosim_runtime.record.reader import Record
from luncosim_runtime.run.setup import scenes_of
from luncosim_runtime.scene.twin import find_scene
from luncosim_runtime.scene.vectors import unit
from luncosim_runtime.terrain.raster import MAP_MAKER
from luncosim_runtime.windows.forecast import forecast, outlook_of
from luncosim_runtime.windows.maps import maps_around
from luncosim_runtime.windows.recorded import recorded_windows
from luncosim_runtime.windows.viewpoints import USUAL_HEIGHT, Outlook, viewpoints
from luncosim_tui.cli.output import Output, bad_out, shortened
from luncosim_tui.reports.as_csv import inert

_COLUMNS = "place", "kind", "start", "end", "start [s]", "end [s]", "length [s]"
_RENAMED = {"place": "at", "end": "until"}  # a Launch has other meanings for these
_MAPS = {"sun": "sunlight.tif", "earth": "earth.tif", "slope": "slope.tif"}


def windows(options: Namespace, launch: Launch, output: Output) -> int:
    typed = {_RENAMED.get(name, name): value for name, value in vars(options).items()}
    given = {name: typed[name] for name in Windows.__struct_fields__ if name in typed}
    is_record = launch.target.lower().endswith(".lunrec")
    if options.csv and (options.json or options.maps):
        raise InputError(error("bad-option", "--csv goes with neither --json nor --maps; drop one"))
    if (options.width or options.pixel) and not options.maps:
        raise InputError(error("bad-option", "--width and --pixel are for maps; pass --maps DIR"))
    if is_record and (options.maps or launch.values or launch.variants):
        raise InputError(error("bad-option", "--maps, --set and --variant need a scene, not a record; name its scene"))
    try:
        command = msgspec.convert(given, Windows)
        if is_record:
            with Record(Path(launch.target)) as record:
                report, problems = recorded_windows(record, command), []
        else:
            twin, scene = find_scene(launch.target)
            mission = scenes_of(twin, launch).read(scene, launch.values, launch.variants)
            raise_errors(problems := list(mission.diagnostics))
            outlook = outlook_of(mission, command)
            if options.maps:
                return _write_maps(outlook, command, options, problems, output)
            report = forecast(outlook, command)
            problems += (warning("left-out", it) for it in report.left_out)
    except (CommandError, msgspec.ValidationError) as problem:
        raise InputError(error("bad-option", str(problem).replace("`$.", "`--"))) from None
    except FaultError as problem:
        raise InputError(error(problem.kind, f"{problem.participant}: {problem.message}", problem.at)) from None
    if options.csv:
        sys.stdout.buffer.write(_as_csv(report).encode())
    else:
        reply = {"status": "ok", **msgspec.structs.asdict(report), "diagnostics": problems}
        output.reply(reply, _as_text(report))
    output.diagnostics(problems)
    return 0


def _as_text(report: WindowReport) -> str:
    def lines(found: WindowList) -> str:
        gap, count = found.longest_gap, len(found.windows)
        total = f"{count} window{'s' * (count != 1)}, {_length(found.total_s)} in all ({found.share:.1%})"
        worst = f"longest gap {_length(gap.length_s)}, from {_moment(gap.start, gap.start_s)}" if gap else "no gap"
        rows = [
            (f"  {_moment(it.start, it.start_s)}", _moment(it.end, it.end_s), f"{_length(it.length_s):>13}")
            for it in found.windows
        ]
        return f"{found.place}: {found.kind}\n{Output.table(rows)}".rstrip() + f"\n  {total}; {worst}"

    period = report.period
    heading = f"from {_moment(period.start, period.start_s)} to {_moment(period.end, period.end_s)}"
    return "\n\n".join([heading + " UTC" * bool(period.start), *map(lines, report.lists)])


def _moment(date: str, time: float) -> str:
    return date.replace("T", " ").removesuffix("Z") or f"{time:.1f} s"


def _length(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    days, minute = divmod(minutes, 1440)
    return f"{days}d " * bool(days) + f"{minute // 60:02}:{minute % 60:02}:{second:02}"


def _as_csv(report: WindowReport) -> str:
    text = io.StringIO()
    rows = (
        (*(inert(name) for name in (found.place, found.kind)), it.start, it.end, *times)
        for found in report.lists
        for it in found.windows
        for times in [[round(time, 3) for time in (it.start_s, it.end_s, it.length_s)]]
    )
    csv.writer(text).writerows([_COLUMNS, *rows])
    return text.getvalue()


def _write_maps(
    outlook: Outlook, command: Windows, options: Namespace, problems: list[Diagnostic], output: Output
) -> int:
    files = {name: Path(options.maps) / file for name, file in _MAPS.items()}
    for file in files.values():
        if file.exists() and not (file.is_file() and MAP_MAKER.encode() in file.read_bytes()):
            raise bad_out(file, "this exists, and is not an earlier map", "--maps")
    if command.speed or command.radio or command.disc != Windows().disc:
        raise CommandError("--speed, --radio and --disc do not apply to maps; drop them")
    is_placed = command.at or command.lat is not None or command.lon is not None
    middle = msgspec.structs.replace(
        command, height=None, at=command.at if is_placed else outlook.mission.surroundings.site
    )
    spots = [view.spot for view in viewpoints(outlook, middle)]
    ups = [unit(spot.on_moon.outside(spot.from_anchor(spot.position()))) for spot in spots if spot.on_moon]
    if not ups:
        raise CommandError(f"{command.at} is not on the Moon; name a prim that is")
    output.progress("working out the maps")
    maps = maps_around(outlook, command, unit(np.mean(ups, axis=0).tolist()), options.width, options.pixel)
    period, height = (
        outlook.period.span(*outlook.period[:2]),
        USUAL_HEIGHT if command.height is None else command.height,
    )
    for name, file in files.items():
        with writing_whole(file) as written:
            written.write(maps.geotiff(name, {"start": period.start, "end": period.end, "height_m": f"{height:g}"}))
        if lacking := np.isnan(maps.layers[name]).mean():
            why = "its ground or its skyline is not all in the data; add a wider, coarser dem layer"
            problems.append(warning("terrain-edge", f"{lacking:.1%} of {file.name} has no value, since {why}"))
    size, names = len(maps.layers["slope"]), [str(file) for file in files.values()]
    reply = {"status": "ok", "period": period, "files": names, "pixels": size, "pixel_m": maps.pixel}
    text = f"wrote {', '.join(map(shortened, names))}: {size} by {size} pixels of {maps.pixel:g} m, {height:g} m up"
    output.reply(reply | {"diagnostics": problems}, text)
    output.diagnostics(problems)
    return 0
