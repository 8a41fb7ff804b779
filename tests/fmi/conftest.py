"""Builds probe.c into FMUs, and scenes around them."""

import io
import re
import shutil
import subprocess
import zipfile
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

import pytest

from twins import prim, program, ticking, write_twin

SOURCE = Path(__file__).with_name("probe.c")
REFERENCES, TROUBLES = (
    [word.lower() for word in re.findall(r"\w+", names)]
    for names in re.findall(r"enum \{\s*((?:U|NONE),.*?)\}", SOURCE.read_text(), re.DOTALL)
)
# Name, type, causality, and other attributes.
VARIABLES = [
    ("u", "Real", "input", 'start="0" declaredType="Speed"'),
    ("k", "Real", "parameter", 'start="1"'),
    ("offset", "Real", "parameter", 'start="0"'),
    ("trouble", "Enumeration", "parameter", 'start="0" declaredType="Trouble"'),
    ("x", "Real", "output", 'unit="m"'),
    ("y", "Real", "output", ""),
    ("n", "Integer", "input", 'start="4"'),
    ("twice", "Integer", "output", ""),
    ("on", "Boolean", "input", 'start="true"'),
    ("off", "Boolean", "output", ""),
    *((name, "Integer", "local", "") for name in ("events", "steps", "pid")),
    ("tolerance", "Real", "local", ""),
]
CAPABLE = 'canHandleVariableCommunicationStepSize="true" hasEventMode="true" mightReturnEarlyFromDoStep="true"'
SQUARE = '<Dimension start="2"/><Dimension start="2"/>'


def _variable(version, name, kind, causality, more):
    variability = "fixed" if causality == "parameter" else "continuous" if kind == "Real" else "discrete"
    common = f'name="{name}" valueReference="{REFERENCES.index(name)}" causality="{causality}"'
    common += f' variability="{variability}"'
    if version == 2:
        return f"<ScalarVariable {common}><{kind} {more}/></ScalarVariable>"
    return f"<{ {'Real': 'Float64', 'Integer': 'Int32'}.get(kind, kind) } {common} {more}/>"


def _description(version, offer, more):
    variables = [_variable(version, *variable) for variable in VARIABLES]
    items = "".join(f'<Item name="{name}" value="{value}"/>' for value, name in enumerate(TROUBLES))
    if version == 2:
        token = "guid"
        types = '<SimpleType name="Speed"><Real unit="m/s"/></SimpleType>'
        types += f'<SimpleType name="Trouble"><Enumeration>{items}</Enumeration></SimpleType>'
    else:
        token = "instantiationToken"
        types = f'<Float64Type name="Speed" unit="m/s"/><EnumerationType name="Trouble">{items}</EnumerationType>'
        for name, rest in ("gains", 'causality="parameter" start="1 2 3 4"'), ("scaled", 'causality="output"'):
            reference = REFERENCES.index(name)
            variables.append(f'<Float64 name="{name}" valueReference="{reference}" {rest}>{SQUARE}</Float64>')
    return "\n".join([
        f'<fmiModelDescription fmiVersion="{version}.0" modelName="Probe" {token}="probe-token">',
        f'<CoSimulation modelIdentifier="probe" {offer}/>',
        f"<TypeDefinitions>{types}</TypeDefinitions>",
        "<ModelVariables>", *variables, more, "</ModelVariables>",
        "<ModelStructure/></fmiModelDescription>",
    ])  # fmt: skip


class Kit:
    def __init__(self, folder, library, platforms):
        self.folder, self._library, self._platforms = folder, library, platforms

    def entries(self, version, offer=CAPABLE, more=""):
        """An FMU's files by name, the description first."""
        binary = f"binaries/{self._platforms[version]}"
        return {"modelDescription.xml": _description(version, offer, more), binary: self._library(version)}

    def pack(self, entries):
        with zipfile.ZipFile(self.folder / "probe.fmu", "w") as archive:
            for name, content in entries.items():
                archive.writestr(name, content)
        return self.folder / "probe.fmu"

    def prim(self, *lines, name="Probe", trouble="none"):
        return program(name, "probe.fmu", f"double inputs:trouble = {TROUBLES.index(trouble)}", *lines)

    def twin(self, version, *prims, files=None, **options):
        """A Twin with a tick of 0.1 s, and these prims under /W."""
        self.pack(self.entries(version, **options))
        return write_twin(self.folder, ticking(0.1) + prim("W", *prims), files)


@pytest.fixture(scope="session")
def binaries(tmp_path_factory):
    with redirect_stdout(io.StringIO()):
        fmpy = pytest.importorskip("fmpy")
        from fmpy.fmi2 import FMU2Slave
        from fmpy.fmi3 import FMU3Slave
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    folder = tmp_path_factory.mktemp("probe")

    @cache
    def library(version):
        # An FMU exports every function of its interface. Those that the probe lacks fail.
        names = [name for name in dir(FMU2Slave if version == 2 else FMU3Slave) if name.startswith(f"fmi{version}")]
        (folder / "rest.c").write_text("".join(f"__attribute__((weak)) int {n}() {{ return 3; }}\n" for n in names))
        command = ["cc", "-shared", "-fPIC", f"-DFMI={version}", SOURCE, "rest.c", "-lm", "-o", "probe"]
        subprocess.run(command, cwd=folder, check=True)
        return (folder / "probe").read_bytes()

    name = f"probe{fmpy.sharedLibraryExtension}"
    return library, {2: f"{fmpy.platform}/{name}", 3: f"{fmpy.platform_tuple}/{name}"}


@pytest.fixture
def kit(tmp_path, binaries, monkeypatch):
    monkeypatch.setenv("PROBE_FOLDER", str(tmp_path))
    return Kit(tmp_path, *binaries)


@pytest.fixture(params=[2, 3], ids=["fmi2", "fmi3"])
def version(request):
    return request.param
