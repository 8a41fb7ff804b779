"""SysML v2: text to elements, names to elements, and constraints to checked terms.

Each layer uses only those before it:

    tokens, parse_*, parser      text -> elements
    library, imports, filters    which names a namespace holds
    model                        what a name means, and what an element inherits
    instances, requirements      features in context; requirements as trees
    quantities, terms, features  units, and expressions whose units agree
    evaluation, check            a constraint -> a term, which the runtime evaluates over a run
    free_values, reading         a constraint with the model's values left open; what it meets on the way
    skipping, damage             what unreadable text may have been, and which requirements it could affect
    unbound, links, writer       what a constraint lacks; traces between elements; elements -> text
"""

from luncosim_sysml.check import check_sysml
from luncosim_sysml.elements import Element, ModelError, Reference
from luncosim_sysml.evaluation import Evaluator
from luncosim_sysml.features import FeatureType, Source, feature_type
from luncosim_sysml.instances import CaseInstances, Instance
from luncosim_sysml.model import Model, load_model
from luncosim_sysml.parser import SUFFIXES, parse_file, parse_text
from luncosim_sysml.requirements import Catalog, Expander, Requirement
from luncosim_sysml.terms import Term

__all__ = [
    "SUFFIXES",
    "CaseInstances",
    "Catalog",
    "Element",
    "Evaluator",
    "Expander",
    "FeatureType",
    "Instance",
    "Model",
    "ModelError",
    "Reference",
    "Requirement",
    "Source",
    "Term",
    "check_sysml",
    "feature_type",
    "load_model",
    "parse_file",
    "parse_text",
]
