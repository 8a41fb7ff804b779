"""The handlers for limits and alarms."""

from luncosim_core.commands import CommandError
from luncosim_core.commands.alarms import AcknowledgeAlarm, Alarm, Limits, ListAlarms, ListLimits, ShelveAlarm
from luncosim_core.diagnostics import advice
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles
from luncosim_runtime.run.alarms import Alarms


@handles
def _list_limits(session: Session, command: ListLimits) -> dict[str, Limits]:
    return session.mode.limits()


@handles
def _list_alarms(session: Session, command: ListAlarms) -> list[Alarm]:
    return session.mode.alarms()


@handles
def _acknowledge_alarm(session: Session, command: AcknowledgeAlarm) -> None:
    alarms = _up_to_date(session)
    chosen = [_alarm_of(alarms, command.port)] if command.port else alarms.listed()
    alarms.acknowledge([alarm.port for alarm in chosen if not alarm.acknowledged_by], session.sender)


@handles
def _shelve_alarm(session: Session, command: ShelveAlarm) -> None:
    alarms = _up_to_date(session)
    if not (_alarm_of(alarms, command.port).shelved_by or command.seconds):
        raise CommandError(
            f"{command.port} is not shelved; give the seconds to shelve it for", CommandError.WRONG_STATE
        )
    alarms.shelve(command.port, command.seconds, session.sender)


def _up_to_date(session: Session) -> Alarms:
    session.run.flush()
    session.run.checkpoints.hasten()
    return session.run.alarms


def _alarm_of(alarms: Alarms, port: str) -> Alarm:
    if port not in alarms.limits:
        fix = advice(port, alarms.limits, "name a port that has an alarm, as /Prim.port")
        raise CommandError(f"{port} has no limits; {fix}", CommandError.UNKNOWN_ENTITY)
    if not (alarm := alarms.of(port)):
        raise CommandError(f"{port} has no alarm now; name a port that has", CommandError.WRONG_STATE)
    return alarm
