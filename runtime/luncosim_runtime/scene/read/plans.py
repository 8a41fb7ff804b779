"""Reads the prim that names a plan. Preflight reads the sheet, since that needs the ports."""

from luncosim_runtime.scene.mission import ProgramPrim
from luncosim_runtime.scene.read.prims import Prim

SOURCE, SHEET, ROUTE, SPEED, RADIUS = (f"lunco:plan:{name}" for name in ("source", "sheet", "route", "speed", "radius"))
NOTES = "lunco:plan:notes"


def read_plan(prim: Prim) -> ProgramPrim | None:
    if not prim.names_in("lunco:plan:") or prim.value(SOURCE) is None:
        return None
    if "LunCoProgramAPI" in prim.schemas:
        raise prim.refusal(SOURCE, "is on a program; give the plan a Scope of its own, with no LunCoProgramAPI")
    origin, route, speed = prim.origin(SOURCE), prim.target(ROUTE), prim.number(SPEED, 1.0)
    if not 0 < speed <= 1:
        raise prim.refusal(SPEED, f"is {speed:g}; give a share of full throttle, above 0 and up to 1")
    return ProgramPrim(
        path=prim.path,
        kind="rhai",
        is_script=True,
        is_plan=True,
        file=prim.file(SOURCE, "plan.csv"),
        text=None,
        class_name="",
        owner=prim.parent.path if prim.parent and prim.type in ("Scope", "") else prim.path,
        period_s=None,
        tolerance=0.0,
        timeout_s=0.0,
        origin=origin,
        period_origin=origin,
        swap_origin=None,
        settings=(
            (SHEET, prim.text(SHEET)),
            (NOTES, prim.text(NOTES)),
            (ROUTE, route.path if route else ""),
            (SPEED, speed),
            (RADIUS, prim.number(RADIUS, 1.0, least=0)),
        ),
    )
