"""A script's state outside its host: what it has compiled and imported, and its variables."""

from luncosim_core.diagnostics import Location
from luncosim_runtime.rhai.syntax.program import parse_file
from luncosim_runtime.rhai.unit import ScriptUnit, functions_beside


class ScriptState:
    """Code is saved as its text, and compiled again without being run. A closure then refers to that code by place."""

    SAVED = ("_modules", "_extras", "&_code", "_tables")

    def __init__(self, unit: ScriptUnit) -> None:
        self._unit = unit

    @property
    def _units(self) -> list[ScriptUnit]:
        return [self._unit, *self._unit.imports.units.values()]

    @property
    def _modules(self) -> list[tuple[str, str]]:
        return [(unit.file, unit.source) for unit in self._units[1:]]

    @_modules.setter
    def _modules(self, modules: list[tuple[str, str]]) -> None:
        imports = self._unit.imports
        for file, source in modules:
            imports.units[file] = ScriptUnit(self._unit.host, parse_file(source, file), {}, imports)

    @property
    def _extras(self) -> list[tuple[list[tuple[str, Location]], list[tuple[str, int]]]]:
        return [(list(unit.snippets), list(unit.variants)) for unit in self._units]

    @_extras.setter
    def _extras(self, extras: list[tuple[list[tuple[str, Location]], list[tuple[str, int]]]]) -> None:
        for unit, (snippets, variants) in zip(self._units, extras, strict=True):
            for source, at in snippets:
                unit.compile_snippet(source, at)
            for name, arity in variants:
                unit.variant(name, arity)

    @property
    def _code(self) -> list[object]:
        found: list[object] = []
        for unit in self._units:
            found += unit.exported, unit.published
            for function in (unit.main, *unit.snippets.values(), *unit.variants.values()):
                found += functions_beside(function)
        return found

    @property
    def _tables(self) -> list[object]:
        own = ((it.constants, it.exported.variables, it.published.variables, it.typed_methods) for it in self._units)
        return [self._unit.imports.files, *own]
