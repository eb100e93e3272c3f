"""From a spec file to a study, or to all its faults at once."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mfa_cli.core.data.base import Observed
from mfa_cli.core.design import Design
from mfa_cli.core.design_options import DesignOptions
from mfa_cli.core.errors import Fault, Faults, InputError, RunError, nearest, refuse
from mfa_cli.data.options import DataOptions
from mfa_cli.estimators.assembled import TableOptions
from mfa_cli.estimators.base import Analysis, Setup
from mfa_cli.estimators.registry import ESTIMATORS
from mfa_cli.models.bind import bind
from mfa_cli.models.model import Model
from mfa_cli.models.recipe import read_text
from mfa_cli.spec.document import Document, parse_document
from mfa_cli.spec.models import Declared, declare, design_for, typical_design
from mfa_cli.spec.resolved import resolved_spec
from mfa_cli.spec.schema import MAX_ENTRIES, Spec
from mfa_cli.spec.study import Planned, Study
from mfa_cli.spec.validation import validated

_FILE_STEM = re.compile(r"\w[\w.-]{0,79}")
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def load(path: str | Path, seed: int | None = None) -> Study:
    """Read and check a spec and its data. `seed` replaces the spec's. Raises InputError with every fault."""
    path = Path(path)
    document = parse_document(read_text(path), str(path))
    loader = _Loader(path, document.value if isinstance(document.value, dict) else {}, seed)
    study = loader.study()
    if not study or document.faults:
        raise InputError(*_distinct(document, loader.faults.found))
    return study


def _distinct(document: Document, faults: list[Fault]) -> list[Fault]:
    """In the order of the file, without the faults that only follow from others."""
    kept: list[Fault] = []
    for fault in map(document.located, faults):
        garbled = fault.file == document.file and fault.line in document.garbled
        echo = any(
            (each.cause, each.file) == (fault.cause, fault.file)
            and (each.line == fault.line or each.key[2:] == fault.key[2:] != ())
            for each in kept
        ) or (fault.cause.endswith("has no default") and any(each.key[:4] == fault.key[:4] for each in kept))
        if not garbled and not echo:
            kept.append(fault)
    return sorted(
        document.faults + kept, key=lambda fault: (fault.file != document.file, fault.file, fault.line or 0)
    )


class _Loader:
    def __init__(self, path: Path, raw: dict[str, Any], seed: int | None) -> None:
        self.path, self.raw, self.faults = path, raw, Faults()
        self.spec = validated(Spec, raw, self.faults)
        self.seed = seed if seed is not None else self.spec.seed if self.spec else 0

    def entries(self, key: str) -> dict[str, Any]:
        return block if isinstance(block := self.raw.get(key), dict) and len(block) <= MAX_ENTRIES else {}

    def study(self) -> Study | None:
        faults, raw = self.faults, self.raw
        analyses = {
            name: own
            for name, entry in self.entries("analyses").items()
            if (own := self.analysis(name, entry))
        }
        tables = {
            n: table
            for n, entry in self.entries("tables").items()
            if (table := validated(TableOptions, entry, faults, "tables", n))
        }
        self.check_names(analyses)
        declared = declare(self.entries("models"), self.path.parent, self.seed, faults)
        block = validated(DesignOptions, raw.get("design") or {}, faults, "design")
        data = validated(DataOptions, raw["data"], faults, "data") if raw.get("data") is not None else None
        design, observed = self.design(block, data, declared, analyses) if block else (None, None)
        models = self.bound(declared, block, design) if block and design else {}
        planned = {}
        if observed or raw.get("data") is None:
            parents = {name: each.options.extends for name, each in declared.items() if each.options.extends}
            for name, options in analyses.items():
                with faults.under("analyses", name):
                    if chosen := self.chosen(options, models):
                        planned[name] = _planned(
                            options, Setup(name, options.adapted(chosen), observed, parents)
                        )
        self.check_tables(tables, planned)
        if faults.found or not self.spec or not block:
            return None
        files = [file for each in declared.values() if (file := getattr(each.options, "file", None))]
        digests = {file: hashlib.sha256((self.path.parent / file).read_bytes()).hexdigest() for file in files}
        digests |= {observed.file: observed.digest} if observed else {}
        inputs = (self.path, *(self.path.parent / file for file in digests))
        title = self.spec.title or self.path.stem
        resolved = resolved_spec(title, self.seed, data, block, declared, models, analyses, tables)
        return Study(
            self.path, title, self.seed, models, observed, planned, tables, inputs, resolved, digests
        )

    def analysis(self, name: str, entry: Any) -> Analysis | None:
        estimator = entry.get("estimator") if isinstance(entry, dict) else None
        if isinstance(estimator, str) and estimator in ESTIMATORS:
            return validated(ESTIMATORS[estimator], entry, self.faults, "analyses", name)
        if estimator is None:
            self.faults.add(
                "`estimator` is missing",
                f"Write {{estimator: ...}} with one of: {', '.join(ESTIMATORS)}.",
                "analyses",
                name,
            )
        else:
            self.faults.add(
                f"unknown estimator '{estimator}'",
                nearest(str(estimator), ESTIMATORS),
                "analyses",
                name,
                "estimator",
            )
        return None

    def check_names(self, analyses: Mapping[str, Analysis]) -> None:
        """Names of analyses and tables become names of files."""
        taken: dict[str, str] = {}
        for key, name in [(block, name) for block in ("analyses", "tables") for name in self.entries(block)]:
            if not _FILE_STEM.fullmatch(name) or _DEVICES.fullmatch(name):
                remedy = "Use up to 80 letters, digits, `_` and `-`; free text goes in `title`."
                self.faults.add(f"'{name[:80]}' cannot be the name of a file", remedy, key, name)
            suffixes = analyses[name].suffixes if key == "analyses" and name in analyses else ()
            stems = [stem.casefold() for stem in (name, *(f"{name}_{suffix}" for suffix in suffixes))]
            for stem in [stem for stem in stems if stem in taken][:1]:
                self.faults.add(
                    f"'{name}' and '{taken[stem]}' would both write files named {stem}",
                    "Rename one.",
                    key,
                    name,
                )
            taken |= dict.fromkeys(stems, name)

    def design(
        self,
        block: DesignOptions,
        data: DataOptions | None,
        declared: Mapping[str, Declared],
        analyses: Mapping[str, Analysis],
    ) -> tuple[Design | None, Observed | None]:
        """None for a design that faults leave unknown."""
        design = None
        with self.faults.under("design"):
            if block.rt_range and data:
                raise refuse(
                    "with `data`, the range of response times is the data's",
                    "Move `rt_range` to `data`.",
                    "rt_range",
                )
            design = block.outline()
        if self.raw.get("data") is None:
            return design, None
        if not design or not data:
            return None, None
        from mfa_cli.data.read import kind_of, read

        if kind_of(data).has_trees:
            trees = next(
                (each.trees for each in declared.values() if each.trees and not each.options.design), ()
            )
            if not trees and len(declared) < len(self.entries("models")):
                return None, None
            design = replace(design, trees=trees)
        attributes = list(dict.fromkeys(column for each in analyses.values() for column in each.attributes()))
        with self.faults.under("data"):
            observed = read(data, self.path.parent, design, attributes)
            typical = typical_design(observed)
            given = block.bandit and (block.bandit.trials or block.trials)
            return replace(typical, blocks=design.blocks if given else typical.blocks), observed
        # Without factors, the models can be checked whatever is wrong with the file.
        return None if data.factors or isinstance(data.columns, str) else design, None

    def bound(
        self, declared: Mapping[str, Declared], block: DesignOptions, shared: Design
    ) -> dict[str, Model]:
        models: dict[str, Model] = {}
        for name, each in declared.items():
            design = None
            with self.faults.under(*("models", name) * bool(each.options.design), "design"):
                design = design_for(each, list(declared.values()), each.options.design or block, shared)
            with self.faults.under("models", name):
                if design and (
                    each.options.extends in models
                    or each.options.extends not in list(declared)[: list(declared).index(name)]
                ):
                    model = bind(name, each.lineage, each.recipe, design)
                    if model.label in (other.label for other in models.values()):
                        raise refuse(
                            f"two models are labelled '{model.label}'", "Give each its own label.", "label"
                        )
                    models[name] = model
        return models

    def chosen(self, options: Analysis, models: Mapping[str, Model]) -> tuple[Model, ...]:
        """The analysis's models; none where one of them has faults of its own."""
        known, faults = self.entries("models"), Faults()
        for at, name in enumerate(options.models):
            if name not in known:
                faults.add(f"there is no model '{name}'", nearest(name, known), "models", at)
        faults.raise_any()
        names = dict.fromkeys(options.models or known)
        return tuple(models[name] for name in names) if all(name in models for name in names) else ()

    def check_tables(self, tables: Mapping[str, TableOptions], planned: Mapping[str, Planned]) -> None:
        for name, table in tables.items():
            for at, row in enumerate(table.rows):
                with self.faults.under("tables", name, "rows", at):
                    if row.analysis not in (known := self.entries("analyses")):
                        raise refuse(
                            f"there is no analysis '{row.analysis}'", nearest(row.analysis, known), "analysis"
                        )
                    if row.analysis in planned:
                        row.check(planned[row.analysis].options, planned[row.analysis].setup)


def _planned(options: Analysis, setup: Setup) -> Planned:
    try:
        return Planned(options, setup, options.plan(setup))
    except RunError as error:  # a model that breaks when it is tried is a fault of the input
        raise refuse(str(error)) from None
