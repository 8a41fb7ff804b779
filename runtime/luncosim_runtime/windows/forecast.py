"""A scene's windows, worked out ahead with no run."""

from collections.abc import Iterator

from luncosim_core import dates
from luncosim_core.commands import CommandError
from luncosim_core.commands.windows import WindowReport, Windows
from luncosim_runtime.environment.obstacles import housings, shading, static
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.surroundings import EARTH, SUN
from luncosim_runtime.windows.discs import disc_spans
from luncosim_runtime.windows.links import link_spans
from luncosim_runtime.windows.spans import period_of
from luncosim_runtime.windows.viewpoints import FROM_A_RECORD, Outlook, Viewpoint, is_on_earth, viewpoints

DISCS = {"sun": SUN, "earth": EARTH}
_USUAL_DAYS, _MOST_DAYS = 30, 20 * 366  # the Moon's seasons repeat in 18.6 years


def outlook_of(mission: Mission, command: Windows, most_days: float = _MOST_DAYS) -> Outlook:
    epoch_jd = mission.surroundings.epoch_jd
    if epoch_jd is None or not mission.site_frame():
        remedy = "author lunco:anchor:lat, lunco:anchor:lon and lunco:time:epoch on the default prim"
        raise CommandError(f"windows need a site on the Moon and a date; {remedy}", CommandError.WRONG_STATE)
    if (light := mission.surroundings.light) and light.is_wired:
        message = f"a wire sets the Sun of {light.path}, so only a run knows it; ask for the windows of a record"
        raise CommandError(message, CommandError.WRONG_STATE)
    period = period_of(command, epoch_jd, _USUAL_DAYS * dates.DAY_S)
    if period.end - period.start > most_days * dates.DAY_S:
        raise CommandError(f"the period is over {most_days:g} days long; ask for a part of it")
    if dates.instant_at(epoch_jd, period.end) > dates.instant_of(f"{dates.YEARS[1] - 1}-12-31"):
        raise CommandError(f"the period goes past the year {dates.YEARS[1] - 1}; end it sooner")
    return Outlook(mission, period)


def forecast(outlook: Outlook, command: Windows) -> WindowReport:
    """Raises FaultError where a probe would."""
    period, shapes, lists = outlook.period, static(shading(outlook.mission), True, housings(outlook.mission)), []
    views = viewpoints(outlook, command)
    left_out = list(_unfollowed(outlook, command, views))
    for view in views:
        for kind, body in () if is_on_earth(view.spot) else DISCS.items():
            lists.append(period.listed(view.name, kind, disc_spans(outlook, view, shapes, body, command.disc)))
        for role, pairs in sorted(link_spans(outlook, view, command.radio, left_out).items()):
            lists.append(period.listed(view.name, f"link:{role}", pairs))
    if not lists and any(it.path == command.at for it in outlook.mission.surroundings.radios):
        why = "a peer needs a lunco:link:class, each must accept the other, and one on a body counts only in a record"
        raise CommandError(f"{command.at} is on the Earth, and has no peer to list: {why}")
    if not lists:
        raise CommandError(f"{command.at} is on the Earth, and has no links; name a radio, or a prim on the Moon")
    return WindowReport(period.span(period.start, period.end), lists, list(dict.fromkeys(left_out)))


def _unfollowed(outlook: Outlook, command: Windows, views: list[Viewpoint]) -> Iterator[str]:
    found = outlook.mission.surroundings
    if not command.at and command.lat is None and command.height is None:
        for path in filter(outlook.starts_moving, (*found.probes, *(it.path for it in found.radios))):
            yield f"{path} is left out, since it starts in flight or with a speed; {FROM_A_RECORD}"
    for body in filter(None, (view.spot.body for view in views)):
        yield f"these are the windows of the place where {body} starts, and not of its way; for those, {FROM_A_RECORD}"
    for radio in found.wifi:
        yield f"the Wi-Fi of {radio.path} is left out, since only classes of link are listed"
