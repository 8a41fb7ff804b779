"""Turns a CasADi function into machine code that gives the same bits, about ten times sooner.

Only arithmetic on the function's own arrays is generated: one instruction for each of CasADi's, in the same order.
"""

import ctypes
import hashlib
import platform
import struct
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from typing import Any

import casadi as ca
import llvmlite.binding as llvm

from luncosim_core.build import build_identity
from luncosim_core.folders import read_cache, write_cache
from luncosim_runtime.scene.recent import Recent

_CACHE = "machine-code"
_SIGNATURE = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)  # it is too short to be worth giving up the GIL
_LIBRARY_NUMBERS = count()

# In each, {0} and {1} are the operands and {r} is the result.
_FLAG = "\n{r} = uitofp i1 {r}.f to double"
_BOTH = "{r}.a = fcmp une double {0}, 0.0\n{r}.b = fcmp une double {1}, 0.0\n"
_ONE_OPERAND = "exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf log1p expm1"
_TWO_OPERANDS = "pow fmod atan2 hypot remainder fmin fmax"
_LIBM = dict.fromkeys(_ONE_OPERAND.split(), 1) | dict.fromkeys(_TWO_OPERANDS.split(), 2)
_EXACT = {"sqrt": 1, "floor": 1, "ceil": 1, "fabs": 1, "copysign": 2}


def _call(name: str, operands: int) -> str:
    return f"{{r}} = call double @{name}({', '.join(f'double {{{at}}}' for at in range(operands))})"


_OPERATIONS = {
    ca.OP_ADD: "{r} = fadd double {0}, {1}",
    ca.OP_SUB: "{r} = fsub double {0}, {1}",
    ca.OP_MUL: "{r} = fmul double {0}, {1}",
    ca.OP_DIV: "{r} = fdiv double {0}, {1}",
    ca.OP_NEG: "{r} = fneg double {0}",
    ca.OP_SQ: "{r} = fmul double {0}, {0}",
    ca.OP_TWICE: "{r} = fmul double 2.0, {0}",
    ca.OP_INV: "{r} = fdiv double 1.0, {0}",
    ca.OP_LT: "{r}.f = fcmp olt double {0}, {1}" + _FLAG,
    ca.OP_LE: "{r}.f = fcmp ole double {0}, {1}" + _FLAG,
    ca.OP_EQ: "{r}.f = fcmp oeq double {0}, {1}" + _FLAG,
    ca.OP_NE: "{r}.f = fcmp une double {0}, {1}" + _FLAG,
    ca.OP_NOT: "{r}.f = fcmp oeq double {0}, 0.0" + _FLAG,
    ca.OP_AND: _BOTH + "{r}.f = and i1 {r}.a, {r}.b" + _FLAG,
    ca.OP_OR: _BOTH + "{r}.f = or i1 {r}.a, {r}.b" + _FLAG,
    ca.OP_IF_ELSE_ZERO: "{r}.f = fcmp une double {0}, 0.0\n{r} = select i1 {r}.f, double {1}, double 0.0",
    ca.OP_SIGN: "{r}.a = fcmp olt double {0}, 0.0\n{r}.b = fcmp ogt double {0}, 0.0\n"
    "{r}.c = select i1 {r}.b, double 1.0, double {0}\n{r} = select i1 {r}.a, double -1.0, double {r}.c",
    ca.OP_CONSTPOW: _call("pow", 2),
    **{getattr(ca, f"OP_{name.upper()}"): _call(name, operands) for name, operands in _LIBM.items()},
    **{getattr(ca, f"OP_{name.upper()}"): _call(f"llvm.{name}.f64", operands) for name, operands in _EXACT.items()},
}
if platform.machine() == "aarch64":  # there these are the one instruction that the C library uses too
    _OPERATIONS |= {ca.OP_FMIN: _call("llvm.minnum.f64", 2), ca.OP_FMAX: _call("llvm.maxnum.f64", 2)}

_DECLARED = _LIBM | {f"llvm.{name}.f64": operands for name, operands in (_EXACT | {"minnum": 2, "maxnum": 2}).items()}


class MachineCode:
    """`call` takes the address of a table of addresses: those of the arguments, then those of the results."""

    def __init__(self, object_code: bytes) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(object_code).add_current_process().export_symbol("kernel")
        self._library = builder.link(_linker(), f"kernel{next(_LIBRARY_NUMBERS)}")  # the code lives as long as this
        self.address: int = self._library["kernel"]
        self.call: Callable[[ctypes.c_void_p], None] = _SIGNATURE(self.address)


_LOADED = Recent[MachineCode | None](32)


def machine_code(function: ca.Function, *, keep: bool) -> MachineCode | None:
    """None for a function with an operation that has no instruction. With `keep`, it goes in the cache."""
    described = repr((build_identity(), llvm.get_process_triple(), function.serialize()))
    name = hashlib.sha256(described.encode()).hexdigest()[:32]

    def load() -> MachineCode | None:
        if not (code := read_cache(_CACHE, name)):
            try:
                text = "\n".join(_assembly(function))
            except KeyError:
                return None
            code = assembled(text)
            if keep:
                write_cache(_CACHE, name, code)
        return MachineCode(code)

    return _LOADED.get(name, load)


def assembled(text: str) -> bytes:
    code: bytes = _target().emit_object(llvm.parse_assembly(text))
    return code


def _assembly(function: ca.Function) -> Iterator[str]:
    """Raises KeyError for an operation that is not in the table."""
    for name, operands in _DECLARED.items():
        # `nobuiltin` keeps LLVM from putting its own version in the C library's place.
        yield f"declare double @{name}({', '.join(['double'] * operands)}){' nobuiltin' * (name in _LIBM)}"
    yield from _definition(function, "kernel")


def _definition(function: ca.Function, name: str) -> Iterator[str]:
    """It may call one other function, of one dense argument and one dense result."""
    callees = function.find_functions(0)
    is_simple = (
        len(callees) == 1 and callees[0].is_a("SXFunction") and (callees[0].n_in(), callees[0].n_out()) == (1, 1)
    )
    if is_simple:
        yield from _definition(callees[0], f"{name}.callee")
    yield f"define {'' if name == 'kernel' else 'internal '}void @{name}(ptr %table) nounwind {{"
    inputs = function.n_in()
    for at in range(inputs + function.n_out()):
        yield f"%t{at} = getelementptr ptr, ptr %table, i64 {at}\n%array{at} = load ptr, ptr %t{at}"
    held: dict[int, str] = {}  # what each of CasADi's registers holds
    for at in range(function.n_instructions()):
        operation, result = function.instruction_id(at), f"%v{at}"
        if operation == ca.OP_CALL and is_simple:
            sources, targets = function.instruction_input(at), function.instruction_output(at)
            yield from _calling(f"{name}.callee", [held[source] for source in sources], len(targets), result)
            held |= {target: f"{result}.{place}" for place, target in enumerate(targets)}
            continue
        sources, (target, *item) = function.instruction_input(at), function.instruction_output(at)
        if operation == ca.OP_OUTPUT:
            yield f"{result} = getelementptr double, ptr %array{inputs + target}, i64 {item[0]}"
            yield f"store double {held[sources[0]]}, ptr {result}"
            continue
        if operation == ca.OP_CONST:
            result = "0x" + struct.pack(">d", function.instruction_constant(at)).hex()
        elif operation == ca.OP_INPUT:
            yield f"{result}.p = getelementptr double, ptr %array{sources[0]}, i64 {sources[1]}"
            yield f"{result} = load double, ptr {result}.p"
        else:
            yield _OPERATIONS[operation].format(*map(held.__getitem__, sources), r=result)
        held[target] = result
    yield "ret void\n}"


def _calling(name: str, operands: list[str], results: int, r: str) -> Iterator[str]:
    yield f"{r}.in = alloca double, i64 {len(operands)}\n{r}.out = alloca double, i64 {results}"
    yield f"{r}.table = alloca ptr, i64 2\n{r}.second = getelementptr ptr, ptr {r}.table, i64 1"
    yield f"store ptr {r}.in, ptr {r}.table\nstore ptr {r}.out, ptr {r}.second"
    for at, operand in enumerate(operands):
        yield f"{r}.i{at} = getelementptr double, ptr {r}.in, i64 {at}\nstore double {operand}, ptr {r}.i{at}"
    yield f"call void @{name}(ptr {r}.table)"
    for at in range(results):
        yield f"{r}.o{at} = getelementptr double, ptr {r}.out, i64 {at}\n{r}.{at} = load double, ptr {r}.o{at}"


@cache
def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # Optimising takes twenty times as long, and could fuse a product with a sum.
    return llvm.Target.from_default_triple().create_target_machine(opt=0, reloc="pic", codemodel="small")


@cache
def _linker() -> Any:
    _target()
    return llvm.create_lljit_compiler()
