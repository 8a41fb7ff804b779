"""What a class declares. A component with connectors often cannot be compiled alone.

It only guides how a network is written. The compiler then checks the result.
"""

from functools import lru_cache

import msgspec

from luncosim_runtime.modelica.caching import keep, key_of, recall
from luncosim_runtime.modelica.declarations import Outline
from luncosim_runtime.modelica.model import ModelSource
from luncosim_runtime.modelica.sources import Finder

_PRODUCT = "outline"


@lru_cache(maxsize=256)
def outline(source: ModelSource, finder: Finder) -> Outline:
    """Raises InputError if the file cannot be read or has no model."""
    for kept in recall(_PRODUCT, source, finder):
        return msgspec.json.decode(kept.content, type=Outline)
    from luncosim_runtime.modelica.language.outlining import read_outline  # the parser is slow to import

    own = finder.own(source)
    found, reading = read_outline(source, own, finder)
    if reading:
        keep(key_of(_PRODUCT, source, own), reading, msgspec.json.encode(found))
    return found
