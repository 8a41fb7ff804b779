"""Where a script's imports come from: its Twin and its libraries, and nowhere else."""

from pathlib import Path

from luncosim_core.diagnostics import InputError
from luncosim_core.text import read_source
from luncosim_runtime.rhai import RhaiError
from luncosim_runtime.scene.assets import AssetError, Assets


def module_file(assets: Assets, address: str, importer: Path) -> Path:
    return assets.resolve(address.removesuffix(".rhai") + ".rhai", importer)


def read_module(assets: Assets, address: str, importer: str) -> tuple[str, str]:
    try:
        file = module_file(assets, address, Path(importer))
        return str(file), read_source(file)
    except (AssetError, InputError) as problem:
        raise RhaiError(str(problem)) from None
