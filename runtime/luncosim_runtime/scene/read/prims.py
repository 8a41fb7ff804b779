"""Typed, located access to prims, in SI with +Y up."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdPhysics, Vt

from luncosim_core.diagnostics import Adviser, Diagnostic, InputError, error, raise_errors, warning
from luncosim_runtime.scene.assets import AssetError
from luncosim_runtime.scene.followers import FOLLOWER_SCHEMA
from luncosim_runtime.scene.mechanics import Matrix, Pose, Vector
from luncosim_runtime.scene.origin import COMMAND_LINE, Origin
from luncosim_runtime.scene.program_forms import Forms
from luncosim_runtime.scene.read.layers import Layers
from luncosim_runtime.scene.read.memory import Memory
from luncosim_runtime.scene.read.quaternions import NO_TURN, is_misread, is_overlong
from luncosim_runtime.scene.twin import MANIFEST

Array = NDArray[np.float64]
Item = TypeVar("Item")
Choice = TypeVar("Choice", bound=str)

_SAYINGS = ("default", "timeSamples", "spline", "connectionPaths", "targetPaths")
# Row vectors, as in USD: `in_stage @ turn` has +Y up.
_TURNS = {"Y": np.eye(3), "Z": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])}


def as_vector(array: Array) -> Vector:
    x, y, z = (array + 0.0).tolist()  # adding zero clears a negative zero
    return x, y, z


def as_matrix(array: Array) -> Matrix:
    return as_vector(array[0]), as_vector(array[1]), as_vector(array[2])


def pose_of(position: Array, axes: Array) -> Pose:
    """The nearest right-handed unit frame to axes that may be scaled or mirrored."""
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    if not lengths.all():
        return Pose(as_vector(position), as_matrix(np.eye(3)))
    unit = axes / lengths
    if np.linalg.det(unit) < 0:
        unit[0] *= -1
    if np.abs(unit @ unit.T - np.eye(3)).max() > 1e-12:
        left, _, right = np.linalg.svd(unit)
        unit = left @ right
    return Pose(as_vector(position), as_matrix(unit))


class Reading:
    """One pass over a stage, which gathers problems so that all are reported together."""

    def __init__(self, layers: Layers, memory: Memory, forms: Forms) -> None:
        stage = layers.stage
        self.layers = layers
        self.memory = memory
        self.forms = forms
        memory.begin()
        self._onces: dict[object, Callable[..., Any]] = {}
        self.diagnostics: list[Diagnostic] = []
        self.unread: set[str] = set()
        self.advise = Adviser()
        self.metres = float(UsdGeom.GetStageMetersPerUnit(stage))
        self.kilograms = float(UsdPhysics.GetStageKilogramsPerUnit(stage))
        up = stage.GetMetadata("upAxis")
        for key, valid in (
            ("upAxis", up in _TURNS),
            ("metersPerUnit", 0 < self.metres < math.inf),
            ("kilogramsPerUnit", 0 < self.kilograms < math.inf),
        ):
            if not valid:
                message = f"{key} cannot be {stage.GetMetadata(key)}; use {'Y or Z' if key == 'upAxis' else 'above 0'}"
                raise InputError(error("bad-value", message, Origin(layers.root.file, key).locate()))
        self.turn: Array = _TURNS[up]
        self.is_z_up = up == "Z"
        self.transforms = UsdGeom.XformCache()
        self.by_path: dict[str, Prim] = {}
        for number, usd in enumerate(stage.Traverse(Usd.TraverseInstanceProxies()), 1):
            prim = Prim(self, usd, number)
            self.by_path[prim.path] = prim
        self.prims = list(self.by_path.values())

    @cached_property
    def is_export(self) -> bool:
        """Whether it is plain USD, such as another tool writes: in no Twin, and with none of LunCoSim's names."""
        names = (name for prim in self.prims for name in (prim.type, *prim.schemas, *prim.authored))
        in_twin = (self.layers.assets.twin.root / MANIFEST).is_file()
        return not in_twin and not any(name.startswith(("LunCo", "lunco:")) for name in names)

    @cached_property
    def composition(self) -> list[Diagnostic]:
        return self.layers.composition_problems()

    @cached_property
    def by_lower_path(self) -> dict[str, str]:
        return {path.lower(): path for path in self.by_path}

    def raise_if_broken(self, path: str) -> None:
        """A prim may be missing only because an arc above it failed. Then that is the one error."""
        sites = (str(it.rootSite.path).rstrip("/") for it in self.layers.stage.GetCompositionErrors())
        if any(f"{path}/".startswith(f"{site}/") for site in sites):
            raise_errors(self.composition)

    def each(self, prims: Iterable["Prim"], read: Callable[["Prim"], Item | None]) -> list[Item]:
        items = []
        with np.errstate(all="raise", under="ignore"):  # an engine aborts on what an overflow leaves
            for prim in prims:
                try:
                    item = _refusing_failures(read, prim)
                except InputError as problem:
                    self.diagnostics += [found for found in problem.diagnostics if found not in self.diagnostics[-8:]]
                    self.unread.add(prim.path)
                else:
                    if item is not None:
                        items.append(item)
        return items

    def each_once(self, prims: Iterable["Prim"], read: Callable[["Prim"], Item | None]) -> list[Item]:
        return self.each(prims, self.once(read))

    def once(self, read: Callable[..., Item]) -> Callable[..., Item]:
        """The reader, but answering from an earlier reading where nothing that it used can have changed.

        It must be a plain function of a prim and of any further arguments, which are compared by identity. It must
        get its values through `Prim`, and change nothing but the diagnostics.
        """
        if read not in self._onces:
            self._onces[read] = self.memory.once(read, tuple(prim.body for prim in self.prims), self.diagnostics)
        return self._onces[read]


class Prim:
    def __init__(self, reading: Reading, usd: Any, number: int) -> None:
        self.reading = reading
        self.usd = usd
        self.id = number
        self.path = str(usd.GetPath())
        self.type = str(usd.GetTypeName())
        # GetAppliedSchemas leaves out the schemas that USD has no definition for.
        self.schemas = frozenset(usd.GetPrimTypeInfo().GetAppliedAPISchemas())
        self.authored = frozenset(usd.GetAuthoredPropertyNames())
        self.parent = reading.by_path.get(self.path.rpartition("/")[0])
        self.asked: set[str] = set()
        self._is_moved: bool = self.path in reading.memory.moved or bool(self.parent and self.parent._is_moved)
        self._place: tuple[Prim, Array, Array] | None = None  # the prim that is placed, where, and the axes there
        enabled = "physics:rigidBodyEnabled"
        self.body: str = self.parent.body if self.parent else ""
        if "PhysicsRigidBodyAPI" in self.schemas:
            self.asked.add(enabled)
            if usd.GetAttribute(enabled).Get():
                self.body = self.path
            elif self.is_luncosims(enabled):  # there, its shapes stand still and do not join the body above
                self.body = ""
        elif FOLLOWER_SCHEMA in self.schemas:
            self.body = self.path

    @property
    def is_rigid_body(self) -> bool:
        """A route follower also carries the prims below it, but is none."""
        return self.body == self.path and "PhysicsRigidBodyAPI" in self.schemas

    @property
    def is_shape(self) -> bool:
        return bool(self.usd.IsA(UsdGeom.Gprim))

    def names_in(self, namespace: str) -> list[str]:
        return sorted(name.removeprefix(namespace) for name in self.authored if name.startswith(namespace))

    def origin(self, name: str = "", wins: Callable[[Any], bool] | None = None, suffix: str = "") -> Origin:
        """The strongest opinion about a property, or about the prim if there is none."""
        layers = self.reading.layers
        specs = self.usd.GetProperty(name).GetPropertyStack() if name in self.authored else []
        if specs:
            return layers.origin(next(filter(wins or _has_value, specs), specs[0]), suffix)
        stack = self.usd.GetPrimStack()
        return layers.origin(next((spec for spec in stack if spec.typeName or spec.HasInfo("apiSchemas")), stack[0]))

    def opinion(self, name: str) -> Any:
        """The strongest spec that gives the property a value, a wire or a target. None if that one takes it away."""
        specs = self.usd.GetProperty(name).GetPropertyStack() if name in self.authored else []
        spec = next((spec for spec in specs if any(map(spec.HasInfo, _SAYINGS))), None)
        if spec and spec.HasInfo("default"):
            return None if isinstance(spec.default, Sdf.ValueBlock) else spec
        if spec and spec.HasInfo("connectionPaths") and not self.usd.GetAttribute(name).GetConnections():
            return next((spec for spec in specs if spec.HasInfo("default")), None)
        return (
            None if spec and spec.HasInfo("targetPaths") and not self.usd.GetRelationship(name).GetTargets() else spec
        )

    def is_luncosims(self, name: str = "") -> bool:
        """Whether LunCoSim's library gives the property its value, or has a part in the prim."""
        specs = [self.opinion(name)] if name else self.usd.GetPrimStack()
        return any(spec and self.reading.layers.is_luncosims(spec.layer) for spec in specs)

    def shapes_below(self) -> list["Prim"]:
        return [prim for prim in self.subtree()[1:] if prim.is_shape]

    def refusal(self, name: str, message: str, code: str = "bad-value", origin: Origin | None = None) -> InputError:
        subject = f"{self.path}.{name}" if name else self.path
        return InputError(error(code, f"{subject} {message}", (origin or self.origin(name)).locate()))

    def value(self, name: str) -> Any:
        """The authored value, or None. Schema fallbacks are left to the caller."""
        self.ask(name)
        attribute = self.usd.GetAttribute(name) if name in self.authored else None
        if name in self.authored and not attribute:
            raise self.refusal(name, "is a relationship; make it an attribute")
        if not attribute or not attribute.HasAuthoredValue():
            return None
        self._refuse_animation(attribute)
        if (value := attribute.Get()) is None:
            raise self.refusal(name, "has a value that cannot be read; check its type, and that text is UTF-8")
        # A schema fixes the type's name, but a layer may still hold a double, or anything else, there.
        is_single = type(value) is float and attribute.GetTypeName() == "float" and _fits_single(value)
        if is_single or isinstance(value, Gf.Vec3f):
            # Through the shortest decimal, so that 16.2 stays 16.2.
            return np.asarray(value, np.float32).astype(str).astype(float).tolist()
        return value

    def number(self, name: str, default: float, least: float = -math.inf, *, may_be_infinite: bool = False) -> float:
        value = self.value(name)
        if value is None:
            return default
        if not isinstance(value, int | float) or math.isnan(value) or (math.isinf(value) and not may_be_infinite):
            raise self.refusal(name, f"is {value!r}; give a finite number")
        if value < least:
            raise self.refusal(name, f"is {value:g}; give at least {least:g}")
        return float(value)

    def flag(self, name: str, default: bool) -> bool:
        return bool(self.number(name, default))

    def text(self, name: str, default: str = "") -> str:
        value = self.value(name)
        if not isinstance(value, str | None):
            raise self.refusal(name, f"is {value!r}; give a token or a string")
        return default if value is None else value

    def choice(self, name: str, default: Choice, choices: Sequence[Choice]) -> Choice:
        value = self.text(name, default)
        if value not in choices:
            raise self.refusal(name, f"cannot be {value!r}; use one of {', '.join(choices)}")
        return choices[choices.index(value)]

    def file(self, name: str, example: str) -> Path:
        """The one that an asset attribute names."""
        if not (address := getattr(self.value(name), "authoredPath", "")):
            raise self.refusal(name, f"names no file; write `asset {name} = @{example}@`", "missing-asset")
        return self.resolve(name, address, self.origin(name))

    def resolve(self, name: str, address: str, origin: Origin) -> Path:
        layers = self.reading.layers
        try:
            return layers.assets.resolve(
                address, Path(layers.root.file if origin.file == COMMAND_LINE else origin.file)
            )
        except AssetError as problem:
            raise self.refusal(name, f"cannot be read: {problem}", "missing-asset") from None

    def vector(self, name: str, default: Vector = (0.0, 0.0, 0.0)) -> Array:
        value = self.value(name)
        if not isinstance(value, list | Gf.Vec3d | Gf.Vec3h | Gf.Vec3i | None):
            raise self.refusal(name, f"is {value!r}; give three numbers")
        vector = np.array(default if value is None else value, float)
        if not np.isfinite(vector).all():
            raise self.refusal(name, f"is {as_vector(vector)}; give finite numbers")
        return vector

    def rotation(self, name: str) -> Array:
        """The axes that a quaternion turns X, Y and Z into."""
        value = self.value(name)
        if not isinstance(value, Gf.Quatf | Gf.Quatd | Gf.Quath | None) or (value and not value.GetLength() < math.inf):
            raise self.refusal(name, f"is {value!r}; give a quaternion")
        if value is None or not value.GetLength():
            return np.eye(3)
        if is_overlong(value):
            raise self.refusal(name, NO_TURN)
        return np.array(Gf.Matrix3d().SetRotate(Gf.Quatd(value).GetNormalized()))

    def paths(self, name: str, get: Callable[[], list[Any]], origin: Origin | None = None) -> list[Any]:
        """A property's targets or connections. USD drops one that leaves a referenced prim, with only a warning."""
        self.ask(name)
        layers = self.reading.layers
        layers.complaints()
        paths = get()
        for complaint in layers.complaints():
            target = "".join(re.findall(r"<.*?>", complaint.partition("The ")[2])[:1]) or "a target"
            message = f"names {target}, which is outside the prim that is referenced; author it in the scene instead"
            raise self.refusal(name, message, "missing-prim", origin)
        return paths

    def targets(self, name: str) -> list["Prim"]:
        relationship = self.usd.GetRelationship(name) if name in self.authored else None
        known = self.reading.by_path
        paths = [str(path) for path in self.paths(name, relationship.GetTargets)] if relationship else []
        for path in paths:
            if path not in known:
                if name.startswith("material:binding") and self.usd.IsInstanceProxy():
                    # Isaac Sim leaves these behind when it makes meshes instanceable, and no scene can override one.
                    message = (
                        f"{self.path}.{name} names {path}, which does not exist, so it binds nothing; mend the asset"
                    )
                    self.reading.diagnostics.append(warning("missing-prim", message, self.origin(name).locate()))
                    return []
                if not self.passes_over(name, path):
                    raise self.missing(name, path)
        return [known[path] for path in paths if path in known]

    def target(self, name: str) -> "Prim | None":
        """Of a relationship that takes one."""
        targets = self.targets(name)
        if len(targets) > 1:
            raise self.refusal(name, f"names {len(targets)} prims, but takes one; keep one, with `=` and no `prepend`")
        return targets[0] if targets else None

    def missing(self, name: str, path: str) -> InputError:
        self.reading.raise_if_broken(path)
        if meant := self.reading.by_lower_path.get(path.lower()):
            fix = f"did you mean {meant}?"
        else:
            fix = self.reading.advise(path, self.reading.by_path, "name a prim that is on the stage")
        return self.refusal(name, f"names {path}, which does not exist; {fix}", "missing-prim")

    def passes_over(self, name: str, path: str) -> bool:
        """With a warning. An exported collision group may still name prims of the stage that it was cut from."""
        if self.type != "PhysicsCollisionGroup" or not self._is_of_another_file(path):
            return False
        message = f"{self.path}.{name} names {path}, which is not on this stage, so it filters nothing; remove it"
        self.reading.diagnostics.append(warning("missing-prim", message, self.origin(name).locate()))
        return True

    def _is_of_another_file(self, path: str) -> bool:
        """Its top prim is like none on this stage, so it is no slip of the pen."""
        tops = [prim.GetName() for prim in self.reading.layers.stage.GetPseudoRoot().GetAllChildren()]
        top, _, below = path[1:].partition("/")
        return bool(below) and not get_close_matches(top.lower(), [name.lower() for name in tops], 1, 0.7)

    @property
    def transform(self) -> tuple[Array, Array]:
        """The prim's place in the world, and the world vectors of its own unit X, Y and Z, scale included."""
        for name in ("xformOpOrder", *self._operations):
            self.ask(name.removeprefix("!invert!"))
        self.reading.memory.moves_met += self._is_moved
        return self._transform

    @cached_property
    def _transform(self) -> tuple[Array, Array]:
        transforms = self.reading.transforms
        if unsound := self._unsound_turn:
            raise unsound[0].refusal(unsound[1], NO_TURN)
        if self._place:
            matrix = np.array(transforms.ComputeRelativeTransform(self.usd, self._place[0].usd.GetParent())[0])
        else:
            matrix = np.array(transforms.GetLocalToWorldTransform(self.usd))
        if not np.isfinite(matrix).all():
            raise self.refusal("xformOpOrder", "gives a transform that is not finite; fix its operations")
        if np.abs(matrix[:, 3] - (0, 0, 0, 1)).max() > 1e-5:
            if self.parent:
                _ = self.parent.transform  # it raises if the cause lies above
            name = next((it for it in self._operations if it.startswith("xformOp:transform")), "xformOpOrder")
            raise self.refusal(name, "has a last column other than (0, 0, 0, 1); put the translation in the last row")
        world = matrix[:, :3] @ self.reading.turn * self.reading.metres
        if self._place:
            world = world @ self._place[2]
            world[3] += self._place[1]
        return world[3], world[:3]

    @cached_property
    def _unsound_turn(self) -> "tuple[Prim, str] | None":
        for name in (it for it in self._operations if it.startswith("xformOp:orient") and it in self.authored):
            if is_misread(self.usd.GetAttribute(name).Get()) and not self.is_luncosims(name):
                return self, name
        return self.parent._unsound_turn if self.parent else None

    def subtree(self) -> list["Prim"]:
        """Itself, and then all that is below it."""
        return [
            self.reading.by_path[str(it.GetPath())] for it in Usd.PrimRange(self.usd, Usd.TraverseInstanceProxies())
        ]

    def place(self, frame: tuple[Array, Array] | None) -> None:
        """A position and axes, which take the place of its parent's transform. None leaves it where it is.

        Either way, where it is depends on values other than its own, so no answer about that is remembered.
        """
        for prim in self.subtree():
            prim._is_moved = True
            if frame:
                prim._place = self, *frame
                vars(prim).pop("_transform", None)

    def pose(self) -> Pose:
        """Its axes are renamed with the stage's, so an upright prim is unrotated whichever axis is up."""
        position, axes = self.transform
        return pose_of(position, self.reading.turn.T @ axes)

    def require_still(self) -> None:
        """Physics reads a transform once, so one that is animated or incomplete would be silently wrong."""
        prim: Prim | None = self
        while prim:
            prim.ask("xformOpOrder")
            for name in prim._operations:
                if not name.startswith("!") and prim.value(name) is None:
                    raise prim.refusal("xformOpOrder", f"lists {name}, which has no value; author it")
            prim = prim.parent

    def ask(self, name: str) -> None:
        self.asked.add(name)
        self.reading.memory.trail.append((self.path, name))

    def ask_collection(self, name: str) -> None:
        """USD reads these itself, to work out the members."""
        for key in ("includes", "excludes", "expansionRule", "includeRoot"):
            self.ask(f"collection:{name}:{key}")

    @cached_property
    def _operations(self) -> list[str]:
        order = self.value("xformOpOrder")
        if not isinstance(order, Vt.TokenArray | None):
            raise self.refusal("xformOpOrder", f"is {order!r}; give a token[]")
        return list(order or ())

    def _refuse_animation(self, attribute: Any) -> None:
        if attribute.GetNumTimeSamples() or attribute.HasSpline():
            name = attribute.GetName()
            origin = self.origin(name, lambda spec: spec.HasInfo("timeSamples"), ".timeSamples")
            message = "is animated, which is not supported; drive it from a model or a script"
            raise self.refusal(name, message, "unsupported", origin)


def _refusing_failures(read: Callable[[Prim], Item], prim: Prim) -> Item:
    try:
        return read(prim)
    except ArithmeticError:
        raise prim.refusal("", "has a value too large or too small to compute with; check its sizes") from None
    except UnicodeDecodeError:
        raise prim.refusal("", "has text that is not UTF-8; check its \\x escapes", "bad-encoding") from None
    except Tf.ErrorException as problem:
        reason = " ".join(problem.args[0].commentary.split())
        raise prim.refusal("", f"cannot be read ({reason}); check its attributes' types", "bad-usd") from None


def _fits_single(value: float) -> bool:
    with np.errstate(over="ignore"):
        return float(np.float32(value)) == value


def _has_value(spec: Any) -> bool:
    return bool(spec.HasInfo("default") or spec.HasInfo("targetPaths"))
