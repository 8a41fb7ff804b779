"""Expressions that cannot do what they seem to: a result that is dropped, or a test that has only one answer."""

import ast
from collections.abc import Iterator

from luncosim_runtime.python.bindings import Bindings
from luncosim_runtime.python.liveness import Function, is_reflective, spelt

# Not `float` or `int`, which are called to see whether they raise.
_BUILT_IN = frozenset({"abs", "divmod", "max", "min", "pow", "round", "sorted", "sum"})
# By how many arguments they take before `out`.
_NUMPY = {
    1: ("abs", "absolute", "array", "ceil", "cos", "exp", "floor", "log", "nan_to_num", "sign", "sin", "sqrt"),
    2: ("add", "concatenate", "cross", "cumsum", "divide", "dot", "flip", "max", "maximum", "mean", "min", "minimum"),
    3: ("append", "clip", "delete", "insert", "interp", "reshape", "roll", "sort", "sum", "where"),
}
_NUMPY[2] += ("multiply", "power", "round", "subtract")
_NUMPY_ARGUMENTS = {name: count for count, names in _NUMPY.items() for name in names}
_NUMBERS = (int, float, bool)
# The constants that no member of such a class equals.
_ENUMS = {"enum.Enum": (str, *_NUMBERS), "enum.Flag": (str, *_NUMBERS), "enum.IntEnum": (str,), "enum.IntFlag": (str,)}


def futile(names: Bindings) -> Iterator[tuple[ast.expr, str]]:
    probes = {it for node in names.nodes if isinstance(node, ast.Try) and node.handlers for it in node.body}
    is_known = not is_reflective(names.nodes)
    for node in names.nodes:
        match node:
            case ast.Expr(ast.Call(function) as call):
                if node not in probes and _only_computes(call, names):
                    yield call, f"{spelt(function)} changes nothing, and nothing takes its value; assign it with ="
                if (called := names.functions(function)) and all(map(_is_deferred, called)):
                    fix = "remove its `async` or `yield`, or await it or loop over it"
                    yield call, f"this call never runs the code of {spelt(function)}; {fix}"
            case ast.Dict(keys):
                yield from _repeated(keys)
        if is_known:
            yield from _uncalled(node, names)
            yield from _never_equal(node, names)


def _only_computes(call: ast.Call, names: Bindings) -> bool:
    module, _, name = names.dotted(call.func).partition(".")
    lazy = (it for it in ast.walk(call) if isinstance(it, ast.GeneratorExp | ast.ListComp) or spelt(it) == "map")
    if any(lazy) or any(it.arg in ("out", "copy", None) for it in call.keywords):
        return False
    if module == "numpy":
        return 0 < len(call.args) <= _NUMPY_ARGUMENTS.get(name, 0) and ast.Starred not in map(type, call.args)
    return module in ("math", "cmath") or (module == "builtins" and name in _BUILT_IN)


def _is_deferred(function: Function) -> bool:
    inner: list[ast.AST] = list(function.body)
    for node in inner:  # which grows
        inner += () if isinstance(node, Function | ast.Lambda) else ast.iter_child_nodes(node)
    return isinstance(function, ast.AsyncFunctionDef) or any(isinstance(it, ast.Yield | ast.YieldFrom) for it in inner)


def _repeated(keys: list[ast.expr | None]) -> Iterator[tuple[ast.expr, str]]:
    seen: set[object] = set()
    for key in filter(None, keys):
        is_member = isinstance(key, ast.Attribute) and isinstance(key.value, ast.Name)
        if isinstance(key, ast.Constant | ast.Name) or is_member:
            same = key.value if isinstance(key, ast.Constant) else (ast.unparse(key),)
            if same in seen:
                yield key, f"this dict has the key {ast.unparse(key)} twice, so it loses a value; remove or rename one"
            seen.add(same)


def _uncalled(node: ast.AST, names: Bindings) -> Iterator[tuple[ast.expr, str]]:
    tests: list[ast.expr] = []
    match node:
        case ast.If(test) | ast.IfExp(test) | ast.While(test) | ast.Assert(test) | ast.UnaryOp(ast.Not(), test):
            tests = [test]
        case ast.comprehension(ifs=conditions):
            tests = list(conditions)
        case ast.BoolOp(_, operands):
            tests = operands[:-1]
        case ast.Compare(test, [ast.Eq() | ast.NotEq()], [ast.Constant(value)]) if value is not None:
            tests = [test]
    for test in tests:  # which grows
        tests += test.values if isinstance(test, ast.BoolOp) else ()
        # `if self.hook: self.hook()` asks whether there is one.
        called = (spelt(it.func) for it in ast.walk(node) if isinstance(it, ast.Call))
        if names.functions(test) and spelt(test) not in called:
            yield test, f"this tests the function {spelt(test)}, and not its result; call it with ()"


def _never_equal(node: ast.AST, names: Bindings) -> Iterator[tuple[ast.expr, str]]:
    pairs: list[tuple[ast.expr, ast.expr]] = []
    match node:
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
            pairs = [(left, right), (right, left)]
        case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.Tuple(items) | ast.List(items) | ast.Set(items)]):
            pairs = [(left, it) for it in items]
        case ast.Match(subject, cases):
            patterns = (it for case in cases for it in ast.walk(case.pattern))
            pairs = [(subject, it.value) for it in patterns if isinstance(it, ast.MatchValue)]
    for held, other in pairs:
        if isinstance(other, ast.Constant):
            enums = {_enum_of(it, names) for it in names.values(held) or [held]}
            if len(enums) == 1 and (enum := enums.pop()) and type(other.value) in _unequal(enum, names):
                fix = f"compare it with a member of {enum.name}, or compare its .name or .value"
                yield other, f"{ast.unparse(held)} is a {enum.name}, which never equals {other.value!r}; {fix}"


def _enum_of(value: ast.AST, names: Bindings) -> ast.ClassDef | None:
    match value:
        case ast.Call(function, [start, *_]) if spelt(function) == "State":
            return _enum_of(start, names)
        case ast.IfExp(_, one, other) if (enum := _enum_of(one, names)) is _enum_of(other, names):
            return enum
        case ast.Call(base) | ast.Subscript(base):
            return names.class_named(base)
        case ast.Attribute(base, name) if not name.startswith("_"):
            return names.class_named(base)
    return None


def _unequal(enum: ast.ClassDef, names: Bindings) -> tuple[type, ...]:
    has_own = any(isinstance(it, Function) and it.name == "__eq__" for it in enum.body)
    return _ENUMS.get(names.dotted(enum.bases[0]), ()) if len(enum.bases) == 1 and not has_own else ()
