"""Methods of a user's class that look like a part of the contract, but that nothing calls."""

import ast
import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from types import CodeType

from mfa_cli.core.errors import Fault


@dataclass(frozen=True)
class Method:
    bases: str
    """This names the base classes that call the method. It is empty where none does."""
    synonyms: tuple[str, ...] = ()


METHODS = {
    "predict": Method("any model", ("predictions", "dvs")),
    "starts": Method("any model", ("starting_values", "start_values", "initial_values", "initial_guess")),
    "defaults": Method("any model"),
    "probabilities": Method("CountModel", ("probs", "prob")),
    "simulate": Method("CountModel or ResponseTimeModel", ("simulator", "sample", "generate", "rvs")),
    "log_density": Method("ResponseTimeModel", ("pdf", "logpdf", "likelihood", "log_likelihood", "loglik")),
    "cdf": Method("ResponseTimeModel"),
    "earliest": Method("ResponseTimeModel"),
    "drift": Method("DiffusionModel"),
    "initial": Method("LearningModel", ("init", "initialise", "initialize", "reset")),
    "policy": Method("LearningModel", ("choice_probabilities",)),
    "update": Method("LearningModel", ("learn",)),
    "score": Method("LearningModel"),
    "choose": Method("LearningModel"),
    "density": Method("RaceModel"),
    "survivor": Method("RaceModel", ("survival", "sf")),
    "finish": Method("RaceModel"),
    "bound": Method("DiffusionModel", ("boundary", "boundaries", "threshold", "barrier")),
    "noise": Method("", ("diffusion", "sigma")),
    "leak": Method(""),
    "non_decision": Method("", ("non_dec", "non_decision_time")),
    "start_point": Method("", ("starting_point",)),
    "prior": Method("", ("log_prior",)),
}
ALIKE = {"density": ["log_density"], "log_density": ["density"], "cdf": ["survivor"], "simulate": ["finish"]}
"""Other base classes have these methods for the same purpose."""
MEANINGS = {word: name for name, method in METHODS.items() for word in (name, *method.synonyms)}
SIMILARITY = 0.8
"""This takes in one wrong letter in a word of five."""
UTILITIES = ("_", "plot", "print", "show", "check", "test")
"""A name that begins like this is for the user's own use, as `plot_drift` is."""


def stray_methods(
    model: type, models: Collection[type], sources: Mapping[str, str], callers: Sequence[str] = ()
) -> list[Fault]:
    """Find the model's stray methods.

    `models` are all the model classes of the user's files, and `sources` has each file's text by its path.
    `callers` are the texts of further files that may use the class.
    """
    mentioned = _mentioned([*sources.values(), *callers]) | _mentioned_by_libraries(model, sources)
    faults = []
    for owner in model.__mro__:
        own = {name: code for name, code in _functions(owner) if code.co_filename in sources}
        # A mixin may serve models of several kinds, each of which calls some of its methods.
        inherited = _inherited([each for each in models if owner in each.__mro__], sources)
        for name, code in own.items():
            meant = None if name in mentioned or name in inherited else _meaning(name)
            if meant and (meant == name or meant not in own):
                cause = f"the method `{name}` of {owner.__name__} is never called, so it would have no effect"
                remedy = f"{_remedy(meant, inherited)} If it is for your own use, name it `_{name}`."
                faults.append(Fault(cause, remedy, file=code.co_filename, line=code.co_firstlineno))
    return faults


def _meaning(name: str) -> str | None:
    """Return the entry of METHODS that a name resembles, as a whole or by one of its words."""
    name = name.lower()
    if name.startswith(UTILITIES):
        return None
    words = [word for word in reversed(name.split("_")) if word in MEANINGS]
    matches = get_close_matches(name, MEANINGS, cutoff=SIMILARITY) or words
    return MEANINGS[matches[0]] if matches else None


def _remedy(meant: str, inherited: Collection[str]) -> str:
    meant = next((each for each in (meant, *ALIKE.get(meant, ())) if each in inherited), meant)
    if meant in inherited:
        return f"Did you mean `{meant}`?"
    offered = ", ".join(name for name in METHODS if name in inherited)
    if METHODS[meant].bases:
        return f"`{meant}` is for a {METHODS[meant].bases}. Extend that, or use this base class's methods: {offered}."
    return f"No base class takes a `{meant}` method. Call it from one that this base class takes: {offered}."


def _functions(owner: type) -> Iterator[tuple[str, CodeType]]:
    """Yield the class's own methods and properties, without their decorators."""
    for name, value in vars(owner).items():
        function = inspect.unwrap(value.fget if isinstance(value, property) and value.fget else value)
        if inspect.isfunction(function):
            yield name, function.__code__


def _foreign_bases(model: type, sources: Collection[str]) -> list[type]:
    """Return the ancestors that have no method in the user's files."""
    return [base for base in model.__mro__ if all(code.co_filename not in sources for _, code in _functions(base))]


def _inherited(models: Sequence[type], sources: Collection[str]) -> set[str]:
    return {name for model in models for base in _foreign_bases(model, sources) for name in vars(base)}


def _mentioned_by_libraries(model: type, sources: Collection[str]) -> set[str]:
    """A base class from another package may call methods that it leaves to its subclasses."""
    bases = [base for base in _foreign_bases(model, sources) if not base.__module__.startswith("mfa_cli.")]
    return {name for base in bases for _, code in _functions(base) for name in code.co_names}


def _mentioned(texts: Sequence[str]) -> set[str]:
    """The names by which the code can reach a method. A local variable or a key of `p` is not among them."""
    nodes = [node for text in texts for node in ast.walk(ast.parse(text))]
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    bodies = [statement for node in nodes if isinstance(node, ast.ClassDef) for statement in node.body]
    assigned = [each.value for each in bodies if isinstance(each, ast.Assign | ast.AnnAssign) and each.value]
    names |= {node.id for value in assigned for node in ast.walk(value) if isinstance(node, ast.Name)}
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        if ast.unparse(call.func) == "getattr" and len(call.args) > 1:
            # A name that is computed may come from any text in the files.
            candidates = [call.args[1]] if isinstance(call.args[1], ast.Constant) else nodes
            names |= {str(node.value) for node in candidates if isinstance(node, ast.Constant)}
    return names
