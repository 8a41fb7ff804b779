"""One script file, compiled and linked, with its constants and the modules it imports."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache, partial
from types import CodeType, FunctionType

from msgspec import Struct, field

from luncosim_core.diagnostics import Location, advice
from luncosim_runtime.rhai.compiler import FunctionGroup, Target, assemble, define, function_symbol, native_symbol
from luncosim_runtime.rhai.dispatch import ADVICE_OPERATIONS, Dispatcher, Host
from luncosim_runtime.rhai.errors import SITES, TOP_LEVEL, ParseError, RhaiError, TooLargeError
from luncosim_runtime.rhai.limits import ITEMS_PER_OPERATION, Limits
from luncosim_runtime.rhai.support import GLOBALS, Constant
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.syntax.program import ParsedScript, parse, parse_file
from luncosim_runtime.rhai.uses import PROGRAM
from luncosim_runtime.rhai.values import CONTAINERS, UNBOUND, Box, FnPtr, Function, Value, clone, wrong_type

Scope = dict[str, Box]

_MAIN = "main"
_COMPILE_OPERATIONS = 1000
_COMPILE_OPERATIONS_PER_CHARACTER = 50
_MOST_SNIPPETS = 256  # while a script holds a closure from a later one, it cannot be saved
_LINKED_METHODS = (
    *("call_in_scope", "call_pointer", "export", "get_property", "import_module"),
    *("inner_scope", "invoke", "look_up", "publish", "store"),
)


class Module(Struct, eq=False):
    """What `name::` reaches. An inner module is a variable whose name ends in `::`."""

    name: str
    variables: Scope = field(default_factory=dict)
    functions: dict[tuple[str, int], Function] = field(default_factory=dict)

    def variable(self, name: str) -> Box:
        if name not in self.variables:
            raise _not_found(name, f"export it from {self.name}" if self.name else "declare it as a top-level `const`")
        return Constant(name, self.variables[name][0])

    def inner(self, path: tuple[str, ...]) -> "Module":
        module = self
        for name in path:
            module = module.variable(f"{name}::")[0]
        return module

    def function(self, name: str, arity: int) -> Function:
        if (name, arity) not in self.functions:
            message = f"function not found: {name} with {arity} argument(s); define it in {self.name or 'this script'}"
            raise RhaiError(message, kind="ErrorFunctionNotFound")
        return self.functions[name, arity]


class _Imports(Struct):
    """Shared by a script and all that it imports, so that each module runs once."""

    files: dict[tuple[str, str], str] = field(default_factory=dict)
    units: dict[str, "ScriptUnit"] = field(default_factory=dict)
    running: set[str] = field(default_factory=set)


class ScriptUnit(Dispatcher):
    def __init__(
        self, host: Host, program: ParsedScript, constants: Mapping[str, Value], imports: _Imports | None = None
    ) -> None:
        super().__init__(host, program.definitions)
        program.check_depth(host.meter.limits)
        self.file, self.source = program.file, program.source
        self.imports = imports or _Imports()
        self.exported = Module(program.file)
        self.published = Module("")
        self.variants: dict[tuple[str, int], Function] = {}
        self.snippets: dict[tuple[str, Location], Function] = {}  # those whose closures may outlive them
        literals = _literal_constants(program) if host.visible_constants else {}
        self.constants: Scope = {
            name: Constant(name, clone(value)) for name, value in {**constants, **literals}.items()
        }
        self.constants["global::"] = Constant("global", self.published)
        assembly, code = _compiled(
            program, host.meter.limits, frozenset(host.functions), host.visible_constants, host.strict
        )
        self.target = assembly.target
        linked = {name: getattr(self, name) for name in _LINKED_METHODS}
        self.namespace = self._link(assembly, code, GLOBALS | linked | {"meter": self.meter, PROGRAM: program})
        self.main: Function = self.namespace[_MAIN]
        for (name, arity, this_type), node in self.definitions.items():
            function = self.namespace[function_symbol(name, arity, this_type)]
            if this_type:
                self.typed_methods[name, arity, this_type] = function
                continue
            self.functions.setdefault(name, {})[arity] = self.published.functions[name, arity] = function
            if not node.private:
                self.exported.functions[name, arity] = function

    def _link(self, assembly: FunctionGroup, code: CodeType, base: Mapping[str, Value]) -> dict[str, Value]:
        natives = {native_symbol(*key): self.native(*key) for key in assembly.natives}
        namespace = {**base, **natives, **assembly.objects, SITES: assembly.sites}
        exec(code, namespace)
        return namespace

    def _compile_in_scope(self, node: nodes.Function) -> Function:
        assembly = FunctionGroup(self.target)
        define(assembly, _MAIN, node, in_scope=True)
        function: Function = self._link(assembly, assemble(assembly), self.namespace)[_MAIN]
        return function

    def compile_snippet(self, source: str, at: Location) -> Function:
        """Code to run among variables that exist already. It takes the scope and `this`."""
        if (source, at) in self.snippets:
            return self.snippets[source, at]
        program = parse(source, at.file, at.line)
        program.check_depth(self.meter.limits)
        if program.definitions:
            raise ParseError("a function cannot be defined here; define it in the script", program.definitions[0].at)
        snippet = self._compile_in_scope(_top_level(program))
        if len(self.snippets) < _MOST_SNIPPETS and len(functions_beside(snippet)) > 1:
            self.snippets[source, at] = snippet
        return snippet

    def variant(self, name: str, arity: int) -> Function:
        """A function as it runs in its caller's scope."""
        if (name, arity) not in self.variants:
            self.variants[name, arity] = self._compile_in_scope(self.definitions[name, arity, ""])
        return self.variants[name, arity]

    def inner_scope(self, scope: Scope) -> Scope:
        self.meter.spend(len(scope) // ITEMS_PER_OPERATION)
        return dict(scope)

    def call_in_scope(self, name: str, scope: Scope, this: Box, at: Location, *args: Value) -> Value:
        """`eval`, `is_def_var`, and a call written `name!(...)`."""
        if name in ("eval", "is_def_var") and len(args) == 1:
            if type(args[0]) is not str:
                raise wrong_type(args[0], "a string")
            if name == "is_def_var":
                return args[0] in scope or args[0] in self.constants
            self.meter.spend(_COMPILE_OPERATIONS + len(args[0]) * _COMPILE_OPERATIONS_PER_CHARACTER)
            try:
                snippet = self.compile_snippet(args[0], at)
            except TooLargeError:
                raise
            except ParseError as problem:  # the text is only data to the script, which may catch this
                raise RhaiError(problem.message, problem.location, "ErrorInFunctionCall", function=name) from None
            return snippet(scope, this)
        pointer, rest = (args[0], args[1:]) if name == "call" and args else (self.pointer(name), args)
        if type(pointer) is FnPtr:
            key = (pointer.name, len(pointer.curried) + len(rest))
            if self.defines(*key):
                pointer = FnPtr(
                    pointer.name, {key[1]: partial(self.variant(*key), self.inner_scope(scope))}, pointer.curried
                )
        return self.call_pointer(pointer, UNBOUND, *rest)

    def look_up(self, name: str, scope: Scope | None = None) -> Box:
        """The box for a name that the compiler could not place."""
        if box := (scope and scope.get(name)) or self.constants.get(name):
            return box
        if name in self.functions:
            return Constant(name, self.pointer(name))
        if name in self.published.variables:
            raise _not_found(name, f"write global::{name} to reach a constant from a function")
        self.meter.spend(ADVICE_OPERATIONS + len(scope or ()))
        raise _not_found(name, advice(name[:80], [*(scope or ()), *self.constants], "declare it, or pass it in"))

    def publish(self, name: str, value: Value) -> None:
        """A constant or an import at the top level."""
        box = Constant(name, value)
        is_module = name.endswith("::")
        (self.exported if is_module else self.published).variables[name] = box
        if is_module or self.host.visible_constants:
            self.constants[name] = box

    def export(self, name: str, box: Box) -> None:
        self.exported.variables[name] = box

    def import_module(self, path: Value) -> Module:
        if type(path) is not str:
            raise wrong_type(path, "a module's path")
        imports = self.imports
        if (path, self.file) not in imports.files:
            imports.files[path, self.file] = self._run_module(path)
        unit = imports.units[imports.files[path, self.file]]
        self.meter.spend(len(unit.typed_methods))
        for key, method in unit.typed_methods.items():
            if key in unit.definitions and not unit.definitions[key].private:
                self.typed_methods.setdefault(key, method)
        return unit.exported

    def _run_module(self, path: str) -> str:
        self.meter.spend(_COMPILE_OPERATIONS)
        if self.host.resolve_module is None:
            raise RhaiError(f"`{path}` cannot be imported here; copy in what it defines", kind="ErrorModuleNotFound")
        file, source = self.host.resolve_module(path, self.file)
        imports = self.imports
        if file in imports.running:
            raise RhaiError(f"`{path}` imports itself; break the cycle", kind="ErrorInModule")
        if file not in imports.units:
            imports.running.add(file)
            try:
                unit = ScriptUnit(self.host, parse_file(source, file), {}, imports)
                unit.main(UNBOUND)
            except RhaiError:
                self.meter.fuel -= len(source) * _COMPILE_OPERATIONS_PER_CHARACTER  # a retry compiles it again
                raise
            finally:
                imports.running.remove(file)
            imports.units[file] = unit
        return file


@lru_cache(maxsize=64)
def _compiled(
    program: ParsedScript, limits: Limits, hosted: frozenset[tuple[str, int]], visible_constants: bool, strict: bool
) -> tuple[FunctionGroup, CodeType]:
    """Nothing in it changes as a script runs, so any number of units may link it."""
    definitions = {(node.name, len(node.parameters), node.this_type): node for node in program.definitions}
    literals = _literal_constants(program) if visible_constants else {}
    constants = {name: value for name, value in literals.items() if type(value) not in CONTAINERS}
    assembly = FunctionGroup(Target(limits, frozenset(definitions), program.functions, hosted, constants, strict))
    for key, node in definitions.items():
        define(assembly, function_symbol(*key), node)
    define(assembly, _MAIN, _top_level(program))
    code = assemble(assembly)
    assembly.definitions.clear()  # the trees are many times the size of their code
    return assembly, code


def functions_beside(function: Function) -> list[Function]:
    """All that were compiled with it, closures included."""
    namespace = function.__globals__
    return [it for it in namespace.values() if type(it) is FunctionType and it.__globals__ is namespace]


def _top_level(program: ParsedScript) -> nodes.Function:
    return nodes.Function(program.body.at, TOP_LEVEL, [], program.body)


def _literal_constants(program: ParsedScript) -> dict[str, Value]:
    """Top-level constants whose one value is known before anything runs."""
    statements = [node.declaration if isinstance(node, nodes.Export) else node for node in program.body.statements]
    lets = [node for node in statements if isinstance(node, nodes.Let) and node.variable.constant]
    counts = Counter(let.variable.name for let in lets)
    values = {let.variable.name: nodes.literal_value(let.value) for let in lets}
    return {name: value for name, value in values.items() if counts[name] == 1 and value is not nodes.NOT_LITERAL}


def _not_found(name: str, remedy: str) -> RhaiError:
    if name.endswith("::"):
        return RhaiError(
            f"module not found: {name[:-2]}; import it first", kind="ErrorModuleNotFound", module=name[:-2]
        )
    return RhaiError(f"variable not found: {name}; {remedy}", kind="ErrorVariableNotFound", variable=name)
