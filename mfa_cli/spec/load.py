"""From a spec file to a study, or to all its faults at once."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mfa_cli.core.design import Design
from mfa_cli.core.design_options import DesignOptions
from mfa_cli.core.errors import Fault, Faults, InputError, refuse
from mfa_cli.core.observed import Observed
from mfa_cli.data.options import DataOptions
from mfa_cli.models.bind import bind
from mfa_cli.models.model import Model
from mfa_cli.models.python import forget_programs, programs_of
from mfa_cli.models.recipe import read_text
from mfa_cli.models.side_files import named_from
from mfa_cli.spec.analyses import check_names, plan, read_analyses, read_tables
from mfa_cli.spec.category_order import check_order
from mfa_cli.spec.design import design_for, read_data, typical_design
from mfa_cli.spec.document import Document, parse_document
from mfa_cli.spec.models import Declared, declare
from mfa_cli.spec.resolved import resolved_spec
from mfa_cli.spec.schema import MAX_ENTRIES, Spec
from mfa_cli.spec.study import Planned, Study
from mfa_cli.spec.validation import validated


def load(path: str | Path, seed: int | None = None) -> Study:
    """Read and check a spec and its data. `seed` replaces the spec's. Raises InputError with every fault."""
    forget_programs()
    document = parse_document(read_text(Path(path)), str(path))
    loader = _Loader(Path(path), document.value if isinstance(document.value, dict) else {}, seed)
    if loader.faults.found or document.faults:
        raise InputError(*_distinct(document, loader.faults.found))
    return loader.study(document)


def _distinct(document: Document, faults: list[Fault]) -> list[Fault]:
    """In the order of the file, without the faults that only follow from others."""

    def echoes(fault: Fault, earlier: Fault) -> bool:
        if fault.cause.endswith("has no default"):  # as a parameter with a fault of its own has none
            return fault.key[:4] == earlier.key[:4]
        inherited = fault.key[2:] == earlier.key[2:] != ()
        return (fault.cause, fault.file) == (earlier.cause, earlier.file) and (inherited or fault.line == earlier.line)

    kept: list[Fault] = []
    for fault in map(document.located, faults):
        garbled = fault.file == document.file and fault.line in document.garbled
        if not garbled and not any(echoes(fault, earlier) for earlier in kept):
            kept.append(fault)
    return sorted(document.faults + kept, key=lambda f: (f.file != document.file, f.file, f.line or 0))


class _Loader:
    """Checks each block as far as the faults of those that it depends on allow."""

    def __init__(self, path: Path, raw: dict[str, Any], seed: int | None) -> None:
        self.path, self.raw, faults = path, raw, Faults()
        self.faults, self.spec = faults, validated(Spec, raw, faults)
        self.seed = seed if seed is not None else self.spec.seed if self.spec else 0
        models, analyses, tables = map(self._entries, ("models", "analyses", "tables"))
        self.analyses = read_analyses(analyses, models, faults)
        check_names({"analyses": analyses, "tables": tables}, self.analyses, faults)
        self.block = validated(DesignOptions, raw.get("design") or {}, faults, "design")
        self.has_data = raw.get("data") is not None
        self.data = validated(DataOptions, raw["data"], faults, "data") if self.has_data else None
        by_position = bool(self.data and isinstance(self.data.columns, list))
        self.declared = declare(models, path.parent, self.seed, by_position, faults)
        design, self.observed = self._design(len(self.declared) == len(models))
        self.models = self._bound(self.declared, design) if design else {}
        self.planned = self._planned(list(models))
        self.tables = read_tables(tables, analyses, self.planned, faults)

    def _entries(self, key: str) -> dict[str, Any]:
        return block if isinstance(block := self.raw.get(key), dict) and len(block) <= MAX_ENTRIES else {}

    def _design(self, all_declared: bool) -> tuple[Design | None, Observed | None]:
        """None for a design that faults leave unknown."""
        block, data, outline = self.block, self.data, None
        with self.faults.under("design"):
            if block and block.rt_range and data:
                raise refuse("with `data`, the range of times is the data's", "Move `rt_range` to `data`.", "rt_range")
            if block and data and (block.covariates or block.stimuli):
                key = "covariates" if block.covariates else "stimuli"
                raise refuse("with `data`, the covariates are the data's", "Remove it.", key)
            outline = block.outline() if block else None
        if not self.has_data:
            return outline, None
        if not (block and outline and data):
            return None, None
        if all_declared or data.rt or data.choice or any(each.trees for each in self.declared.values()):
            attributes = list(dict.fromkeys(name for each in self.analyses.values() for name in each.attributes()))
            with self.faults.under("data"):
                observed = read_data(data, self.path.parent, outline, self.declared, attributes)
                check_order(data, observed, outline, self.declared, self.faults)
                return typical_design(observed, block), observed
        # Without factors, the models can be checked whatever is wrong with the file.
        return None if data.factors or isinstance(data.columns, str) else outline, None

    def _bound(self, declared: Mapping[str, Declared], shared: Design) -> dict[str, Model]:
        assert self.block is not None
        models: dict[str, Model] = {}
        broken: set[str | None] = set()
        for name, each in declared.items():
            design = design_for(name, declared, self.block, shared, self.path.parent, self.faults)
            broken.add(name)
            if each.options.extends in broken:
                continue
            with self.faults.under("models", name):
                model = bind(name, each.lineage, each.recipe, design)
                if model.label in (other.label for other in models.values()):
                    raise refuse(f"two models are labelled '{model.label}'", "Give each its own label.", "label")
                models[name] = model
                broken.remove(name)
        return models

    def _planned(self, everyone: list[str]) -> dict[str, Planned]:
        if (self.has_data and not self.observed) or any("design" in fault.key for fault in self.faults.found):
            return {}
        parents = {name: each.options.extends for name, each in self.declared.items() if each.options.extends}
        planned = {}
        for name, options in self.analyses.items():
            chosen = dict.fromkeys(options.models or everyone)
            with self.faults.under("analyses", name):
                if chosen and all(each in self.models for each in chosen):
                    planned[name] = plan(
                        name, options, [self.models[m] for m in chosen], self.observed, parents, self._stating_trials()
                    )
                elif not self.faults.found:
                    raise refuse(f"there is no model among {', '.join(chosen)}", "Name models of this spec.", "models")
        return planned

    def _stating_trials(self) -> frozenset[str]:
        """Return the models for which the spec, and not the data, gives the number of trials."""
        blocks = {name: each.options.design or self.block for name, each in self.declared.items()}
        return frozenset(name for name, block in blocks.items() if block and block.states_trials)

    def _python_inputs(self) -> dict[str, str]:
        """The digests of the modules that Python models import, and of the files that they have read."""
        programs = [program for each in self.declared.values() for program in programs_of(each.recipe)]
        digests = {}
        for program in programs:
            program.note_side_files()
            for source in program.sources[:-1]:
                digests[source.path] = hashlib.sha256(Path(source.path).read_bytes()).hexdigest()
            digests |= program.side_files
        return named_from(self.path.parent, digests)

    def study(self, document: Document) -> Study:
        assert self.spec is not None and self.block is not None
        folder, title = self.path.parent, self.spec.title or self.path.stem
        files = [file for each in self.declared.values() if (file := getattr(each.options, "file", None))]
        files += filter(None, (getattr(each.options, "restrictions", None) for each in self.declared.values()))
        blocks = [self.block, *(each.options.design for each in self.declared.values())]
        files += [block.stimuli for block in blocks if block and block.stimuli]
        digests = {file: hashlib.sha256((folder / file).read_bytes()).hexdigest() for file in files}
        digests |= self._python_inputs()
        if self.observed:
            digests |= self.observed.digests
        resolved = resolved_spec(self.data, self.block, self.declared, self.models, self.analyses, self.tables)
        return Study(
            path=self.path,
            title=title,
            seed=self.seed,
            models=self.models,
            observed=self.observed,
            analyses=self.planned,
            tables=self.tables,
            resolved={"title": title, "seed": self.seed} | resolved,
            digests=digests,
            warnings=self.observed.warnings if self.observed else (),
            located=document.located,
        )
