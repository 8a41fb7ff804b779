"""How long Modelica takes to compile and load from a cold cache: large models, a long table, and a small model.

python benchmarks/modelica_compile.py [--states N] [--rows N] [--library FOLDER] [CASE ...]

The chain of connected components has a third as many states, and nine variables for each.
The table and the small model need the standard library, so they run only with the folder that holds `Modelica`.
"""

import argparse
import os
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from luncosim_runtime.modelica import CompiledModel, ModelGroup, ModelInstance, ModelSource, compile_models


def rod(states: int, loss: str) -> str:
    return f"""model M
  parameter Integer n = {states}; parameter Real k = 2; Real T[n](each start = 300, each fixed = true);
equation
  der(T[1]) = k * (400 - 2 * T[1] + T[2]);
  for i in 2:n - 1 loop der(T[i]) = k * (T[i - 1] - 2 * T[i] + T[i + 1]){loss}; end for;
  der(T[n]) = k * (T[n - 1] - T[n]);
end M;"""


def chain(states: int) -> str:
    return f"""model M
  connector Port Real T; flow Real Q; end Port;
  model Mass Port p; parameter Real C = 2; Real T(start = 300, fixed = true);
  equation T = p.T; C * der(T) = p.Q; end Mass;
  model Link Port a, b; parameter Real G = 3; equation a.Q + b.Q = 0; a.Q = G * (a.T - b.T); end Link;
  model Heater Port p; equation p.Q = -10; end Heater;
  parameter Integer n = {states}; Mass mass[n]; Link link[n - 1]; Heater heater;
equation
  connect(heater.p, mass[1].p);
  for i in 1:n - 1 loop connect(mass[i].p, link[i].a); connect(link[i].b, mass[i + 1].p); end for;
end M;"""


def table(rows: int) -> str:
    data = "; ".join(f"{3600 * row}, {row * 37 % 101}" for row in range(rows))
    return f"""model M
  Modelica.Blocks.Sources.CombiTimeTable load(table = [{data}]); Real energy(start = 0, fixed = true);
equation der(energy) = load.y[1]; end M;"""


def processor_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(text: str, roots: tuple[Path, ...]) -> str:
    source, began = ModelSource(Path("M.mo"), roots, text=text), processor_seconds()
    model = compile_models([source])[source]
    if not isinstance(model, CompiledModel):
        return f"refused: {model}"
    compiled = processor_seconds()
    ports = [item.name for item in model.variables.values() if item.role != "parameter"]
    instance = ModelInstance("/M", model, {}, {name: at for at, name in enumerate(ports)})
    group = ModelGroup([instance], 1, 1 / 60, np.zeros(len(ports)))
    group.initialise()
    group.start()
    group.step(0)
    return f"{compiled - began:6.1f} s to compile, {processor_seconds() - compiled:5.1f} s to load and step once"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--states", type=int, default=5000)
    parser.add_argument("--rows", type=int, default=8760)
    parser.add_argument("--library", type=Path)
    options = parser.parse_args()
    cases: dict[str, tuple[str, tuple[Path, ...]]] = {
        "rod": (rod(options.states, ""), ()),
        "radiating": (rod(options.states, " - 1e-10 * T[i] ^ 4"), ()),
        "chain": (chain(options.states // 3), ()),
    }
    if options.library:
        cases["table"] = table(options.rows), (options.library,)
        cases["small"] = "model M Real x(start = 1, fixed = true); equation der(x) = -x; end M;", (options.library,)
    if unknown := set(options.cases) - cases.keys():
        parser.error(f"there is no case {min(unknown)}; choose from {', '.join(cases)}")
    with TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        for name in options.cases or cases:
            print(f"{name:10} {measure(*cases[name])}", flush=True)


if __name__ == "__main__":
    main()
