"""Tells whether what a layer says of a prim could bear on the simulation, though USD does not compose it."""

from typing import Any

from pxr import Sdf, Usd

from luncosim_runtime.scene.read.accounting import is_simulated
from luncosim_runtime.scene.read.arcs import schemas_named
from luncosim_runtime.scene.read.unsupported import bears_on_simulation

SHADING = ("Material", "Shader")
LOOKS = ("Looks", "Materials")


def first_simulated(spec: Any) -> str:
    """The name of a property, a schema or an arc of this spec that could, if there is one."""
    names = [*spec.properties.keys()]
    if spec.typeName in SHADING:  # a shader's inputs are no ports
        names = [name for name in names if not name.startswith(("inputs:", "outputs:", "info:"))]
    found = [
        *(name for name in names if is_simulated(name) or name == "material:binding:physics"),
        *filter(bears_on_simulation, (*schemas_named(spec), spec.typeName)),
    ]
    return found[0] if found else "what it refers to" if _brings_simulation(spec) else ""


def _brings_simulation(spec: Any) -> bool:
    arcs = [*spec.referenceList.GetAppliedItems(), *spec.payloadList.GetAppliedItems()]
    sites = [(arc.assetPath or spec.layer.identifier, arc.primPath) for arc in arcs]
    classes = [*spec.inheritPathList.GetAppliedItems(), *spec.specializesList.GetAppliedItems()]
    sites += [(spec.layer.identifier, path) for path in classes]
    if not sites:
        return False
    stage = Usd.Stage.CreateInMemory()
    top = stage.DefinePrim("/Part")
    for address, path in sites:
        if Sdf.Layer.Find(address):
            top.GetReferences().AddReference(address, path)
    inside = Usd.PrimRange(top, Usd.TraverseInstanceProxies())
    return any(
        any(map(bears_on_simulation, (usd.GetTypeName(), *usd.GetPrimTypeInfo().GetAppliedAPISchemas())))
        or any(name.startswith("phys") and is_simulated(name) for name in usd.GetAuthoredPropertyNames())
        for usd in inside
    )
