"""A method that looks like a part of the contract must be called by something."""

import pytest

SPEC = "models: {m: {type: python, file: mine.py, name: Mine}}\nanalyses: {a: {estimator: mfa}}"
COUNTS = """from mfa_cli.api import CountModel, DiffusionModel

class Mine(CountModel):
    parameters = {"threshold": (0, 1)}
    trees = {"toss": ["heads", "tails"]}

    def probabilities(self, p):
        bound = p["threshold"]
        return {"toss": [bound, 1 - bound]}

"""


def method(name):
    return f"    def {name}(self, p):\n        return p['threshold']\n"


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("bound", "`bound` is for a DiffusionModel"),
        ("threshold", "`bound` is for a DiffusionModel"),
        ("upper_boundary", "`bound` is for a DiffusionModel"),
        ("noise", "No base class takes a `noise`"),
        ("simulat", "Did you mean `simulate`?"),
        ("Predict", "Did you mean `predict`?"),
        ("start", "Did you mean `starts`?"),
        ("log_densty", "`log_density` is for a ResponseTimeModel"),
        ("drift", "`drift` is for a DiffusionModel"),
    ],
)
def test_a_stray_method_is_a_fault_at_its_line(project, name, remedy):
    (fault,) = project.faults(SPEC, mine_py=COUNTS + method(name))
    assert (fault.file, fault.line) == (str(project.folder / "mine.py"), 11)
    assert f"`{name}` of Mine is never called" in fault.cause
    assert remedy in fault.remedy


def test_a_stray_property_of_an_imported_parent_is_found(project):
    parent = COUNTS.replace("Mine", "Parent") + "    @property\n    def boundary(self):\n        return 1\n"
    (fault,) = project.faults(SPEC, base_py=parent, mine_py="from base import Parent\nclass Mine(Parent): pass")
    assert fault.file.endswith("base.py")


@pytest.mark.parametrize(
    "source",
    [
        COUNTS.replace('p["threshold"]', "self.bound(p)") + method("bound"),
        COUNTS.replace('p["threshold"]', "getattr(self, 'bound')(p)") + method("bound"),
        COUNTS.replace('p["threshold"]', "[getattr(self, n)(p) for n in ['bound']][0]") + method("bound"),
        COUNTS + method("bound") + "    helpers = [bound]\n",
        COUNTS + method("_bound") + method("plot_drift") + method("summary") + method("probabilities_table"),
        COUNTS.replace("class Mine(", f"class Mixin:\n{method('drift')}\nclass Mine(Mixin, ")
        + "class Other(Mixin, DiffusionModel): pass",
    ],
    ids=["called", "getattr", "computed getattr", "listed", "own use", "shared mixin"],
)
def test_a_helper_is_fine(project, source):
    assert project.load(SPEC, mine_py=source).models["m"].k == 1


def test_a_helper_that_another_model_s_file_calls_is_fine(project):
    other = "from mine import Mine\nclass Other(Mine):\n    def predict(self, p): return {'x': self.bound(p)}"
    assert project.load(SPEC, mine_py=COUNTS + method("bound"), other_py=other).models["m"].k == 1
