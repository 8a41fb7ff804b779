"""Turns loops that NumPy cannot vectorise into machine code. They are our own, written in a small part of Python.

Every number is a double, an index too. A parameter is a `float`, `Doubles` or `Singles`, and each function returns a
`float`. Nothing checks an index, so the caller sizes the arrays.
"""

import ast
import ctypes
import hashlib
import inspect
import struct
from collections.abc import Callable
from itertools import count
from types import ModuleType
from typing import Any

from luncosim_core.build import build_identity
from luncosim_core.folders import read_cache, write_cache

Doubles = Any  # the address of an array of float64
Singles = Any  # of float32

_CACHE = "machine-code"
_ITEMS = {"Doubles": "double", "Singles": "float"}
_ARITHMETIC = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
_TESTS = {ast.Lt: "olt", ast.LtE: "ole", ast.Gt: "ogt", ast.GtE: "oge", ast.Eq: "oeq", ast.NotEq: "une"}
_ONE = {"sqrt": "llvm.sqrt.f64", "floor": "llvm.floor.f64", "abs": "llvm.fabs.f64"}
_TWO = {"min": "llvm.minnum.f64", "max": "llvm.maxnum.f64", "atan2": "atan2"}


class Compiled:
    """The public functions of a module, by name."""

    def __init__(self, module: ModuleType) -> None:
        import llvmlite.binding as llvm  # a scene with no terrain does not load it

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        source = inspect.getsource(module)
        functions = [it for it in ast.parse(source).body if isinstance(it, ast.FunctionDef)]
        name = hashlib.sha256(repr((build_identity(), llvm.get_process_triple(), source)).encode()).hexdigest()[:32]
        if not (code := read_cache(_CACHE, name)):
            lines = [f"declare double @{it}(double)" for it in _ONE.values()]
            lines += [f"declare double @{it}(double, double)" for it in _TWO.values()]
            lines += [line for it in functions for line in _Function(it, vars(module)).lines]
            parsed = llvm.parse_assembly("\n".join(lines))
            target = llvm.Target.from_default_triple().create_target_machine(opt=2, reloc="pic", codemodel="small")
            passes = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
            passes.getModulePassManager().run(parsed, passes)
            write_cache(_CACHE, name, code := target.emit_object(parsed))
        public = [it for it in functions if not it.name.startswith("_")]
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for it in public:
            builder.export_symbol(it.name)
        self._linker = llvm.create_lljit_compiler()
        self._library = builder.link(self._linker, module.__name__)  # the code lives as long as these two
        self.functions: dict[str, Callable[..., float]] = {}
        for it in public:
            kinds = (ctypes.c_void_p if item else ctypes.c_double for item in _parameters(it).values())
            self.functions[it.name] = ctypes.PYFUNCTYPE(ctypes.c_double, *kinds)(self._library[it.name])


def _parameters(function: ast.FunctionDef) -> dict[str, str]:
    """The type of each array's items, and nothing for a number."""
    return {it.arg: _ITEMS.get(getattr(it.annotation, "id", ""), "") for it in function.args.args}


class _Function:
    def __init__(self, function: ast.FunctionDef, constants: dict[str, Any]) -> None:
        self._constants, self._numbers, self._items = constants, count(), _parameters(function)
        stored = [it.id for it in ast.walk(function) if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)]
        numbers = [name for name, item in self._items.items() if not item]
        self._locals = dict.fromkeys(numbers + stored)
        listed = ", ".join(f"{'ptr' if item else 'double'} %{name}" for name, item in self._items.items())
        inline = "alwaysinline" if function.name.startswith("_") else ""
        self.lines = [f"define double @{function.name}({listed}) nounwind {inline} {{"]
        self.lines += [f"%{name}.at = alloca double" for name in self._locals]
        self.lines += [f"store double %{name}, ptr %{name}.at" for name in numbers]
        self._block(function.body)
        self.lines += ["unreachable", "}"]

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            label = f"b{next(self._numbers)}"
            match statement:
                case ast.Expr(ast.Constant()):
                    pass
                case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                    for target, value in zip(targets, list(map(self._value, values)), strict=True):
                        self._store(target, value)
                case ast.Assign([target], source) | ast.AnnAssign(target, _, ast.expr() as source):
                    self._store(target, self._value(source))
                case ast.AugAssign(target, operator, source):
                    self._store(target, self._value(ast.BinOp(target, operator, source)))
                case ast.Return(ast.expr() as source):
                    self.lines += [f"ret double {self._value(source)}", f"{label}:"]
                case ast.If(test, body, otherwise) | ast.While(test, body, otherwise):
                    self.lines += [f"br label %{label}", f"{label}:"]
                    self._branch(test, f"{label}.yes", f"{label}.no")
                    self.lines.append(f"{label}.yes:")
                    self._block(body)
                    self.lines += [f"br label %{label}{'.end' * isinstance(statement, ast.If)}", f"{label}.no:"]
                    self._block(otherwise)
                    self.lines += [f"br label %{label}.end", f"{label}.end:"]
                case _:
                    raise NotImplementedError(ast.unparse(statement))

    def _branch(self, test: ast.expr, yes: str, no: str) -> None:
        match test:
            case ast.BoolOp(operator, [*firsts, last]):
                for part in firsts:
                    onward = f"b{next(self._numbers)}"
                    self._branch(part, *((onward, no) if isinstance(operator, ast.And) else (yes, onward)))
                    self.lines.append(f"{onward}:")
                self._branch(last, yes, no)
            case ast.Compare(left, [comparison], [right]):
                flag = self._let(f"fcmp {_TESTS[type(comparison)]} double {self._value(left)}, {self._value(right)}")
                self.lines.append(f"br i1 {flag}, label %{yes}, label %{no}")
            case _:
                raise NotImplementedError(ast.unparse(test))

    def _value(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name) if name in self._locals:
                return self._let(f"load double, ptr %{name}.at")
            case ast.Name(name):
                return self._value(ast.Constant(self._constants[name]))
            case ast.Constant(int() | float() as number):
                return "0x" + struct.pack(">d", number).hex()
            case ast.UnaryOp(ast.USub(), operand):
                return self._let(f"fneg double {self._value(operand)}")
            case ast.BinOp(left, operator, right):
                return self._let(f"{_ARITHMETIC[type(operator)]} double {self._value(left)}, {self._value(right)}")
            case ast.Subscript():
                item, address = self._address(node)
                loaded = self._let(f"load {item}, ptr {address}")
                return loaded if item == "double" else self._let(f"fpext float {loaded} to double")
            case ast.Call(ast.Name(name), arguments):
                listed = ", ".join(
                    f"ptr %{it.id}"
                    if isinstance(it, ast.Name) and self._items.get(it.id)
                    else f"double {self._value(it)}"
                    for it in arguments
                )
                return self._let(f"call double @{(_ONE | _TWO).get(name, name)}({listed})")
        raise NotImplementedError(ast.unparse(node))

    def _store(self, target: ast.expr, value: str) -> None:
        item, address = ("double", f"%{target.id}.at") if isinstance(target, ast.Name) else self._address(target)
        stored = value if item == "double" else self._let(f"fptrunc double {value} to float")
        self.lines.append(f"store {item} {stored}, ptr {address}")

    def _address(self, node: ast.expr) -> tuple[str, str]:
        assert isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)
        item, address, index = self._items[node.value.id], f"%{node.value.id}", node.slice
        # The terms of a sum are made whole one by one, so that neighbours share their conversion.
        terms: list[ast.expr] = []
        while isinstance(index, ast.BinOp) and isinstance(index.op, ast.Add):
            terms.insert(0, index.right)
            index = index.left
        for term in (index, *terms):
            whole = self._let(f"fptosi double {self._value(term)} to i64")
            address = self._let(f"getelementptr {item}, ptr {address}, i64 {whole}")
        return item, address

    def _let(self, instruction: str) -> str:
        name = f"%v.{next(self._numbers)}"
        self.lines.append(f"{name} = {instruction}")
        return name
