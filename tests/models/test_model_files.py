"""Model files and their restrictions are read as MPTinR reads them."""

import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfa_cli.core.errors import InputError
from mfa_cli.models.counts.model_files import read_model_file

BRANCHES = [
    ("old", "hit", "D"),
    ("old", "hit", "(1 - D)*g"),
    ("old", "miss", "(1-D)*(1-g)"),
    ("new", "fa", "0.5*g"),
    ("new", "cr", "1-0.5*g"),
]
EXPECTED = np.array([[0.6, 0.4], [0.1, 0.9]])
"""The branches give these probabilities at D = 0.5 and g = 0.2."""
COINS = "Three coins\nx x1 a\nx x2 1-a\ny y1 b\ny y2 1-b\nz z1 c\nz z2 1-c\n"
TOSSES = "x1,x2,y1,y2,z1,z2\n6,4,2,8,7,3\n"


def read_trees(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return read_model_file(folder / name, None, {}).trees


def probabilities(trees):
    return np.array([[formula({"D": 0.5, "g": 0.2}) for formula in tree.values()] for tree in trees.values()])


def spec(keys=""):
    return f"""
    data: {{file: d.csv}}
    models: {{m: {{type: formula, file: m.eqn, {keys}}}}}
    analyses: {{a: {{estimator: fit}}}}
    """


def estimates(project, keys="", **files):
    rows = project.tables(spec(keys), d_csv=TOSSES, **files)["a_parameters"]
    return {row["parameter"]: row["estimate"] for row in rows}


@given(
    title=st.sampled_from(["", "5\n", "My new model\n", "# a comment\n", "2HT (Müller, 2001)\n\n", "old new task\n"]),
    gap=st.sampled_from([" ", "\t", "   "]),
    ending=st.sampled_from(["\n", "\r\n", "  # why\n", "\n# a comment line\n"]),
    suffix=st.sampled_from([".eqn", ".EQN", ".model", "eqn.txt", "model.txt"]),
    encoding=st.sampled_from(["utf-8", "cp1252", "utf-16"]),
)
def test_model_files_as_they_occur(shared_project, title, gap, ending, suffix, encoding):
    lines = [gap.join(branch) for branch in BRANCHES]
    if "model" in suffix:
        lines = [f"D +{gap}(1 - D)*g", "(1-D)*(1-g)", "", "0.5*g", "1-0.5*g"]
    text = title + "".join(line + (ending if line else "\n") for line in lines)
    trees = read_trees(shared_project.folder, f"m{suffix}", text, encoding)
    assert probabilities(trees) == pytest.approx(EXPECTED)


@given(st.text("ab 1*(-)#=<\n\t", max_size=60), st.sampled_from(["m.eqn", "m.model", "m.txt"]))
def test_any_model_file_is_read_or_refused_by_name(shared_project, text, name):
    try:
        assert all(read_trees(shared_project.folder, name, text).values())
    except InputError as error:
        assert {fault.file for fault in error.faults} == {str(shared_project.folder / name)}


def test_a_comment_line_parts_complete_trees(tmp_path):
    text = "# old\nD + (1-D)*g\n# still old\n(1-D)*(1-g)\n# new\n0.5*g\n1-0.5*g\n"
    assert probabilities(read_trees(tmp_path, "m.model", text)) == pytest.approx(EXPECTED)


@pytest.mark.parametrize("title", ["old new recognition", "old and new items, 2HT", "old hit rate", "D = g"])
def test_a_title_may_look_like_another_line(tmp_path, title):
    text = "\n".join([title, *map(" ".join, BRANCHES)])
    assert probabilities(read_trees(tmp_path, "m.eqn", text)) == pytest.approx(EXPECTED)


def test_a_tree_may_have_a_sign_in_its_name(tmp_path):
    assert list(read_trees(tmp_path, "m.eqn", "lag=1 yes D\nlag=1 no 1-D\n")) == ["lag=1"]


@pytest.mark.parametrize(
    ("restrictions", "expected"),
    [
        ("a = b", {"b": 0.4, "c": 0.7}),
        ("a=0.5\nb = 1/3 # chance", {"c": 0.7}),
        ("a = b = c", {"c": 0.5}),
        ("a = b = 0.5", {"c": 0.7}),
        ("a < b < c", {"a": 0.4, "b": 0.4, "c": 0.7}),
    ],
)
@pytest.mark.parametrize("in_own_file", [False, True])
def test_restrictions_bind_the_fit(project, restrictions, expected, in_own_file):
    if in_own_file:
        found = estimates(project, "restrictions: m.restr", m_eqn=COINS, m_restr=restrictions)
    else:
        found = estimates(project, m_eqn=COINS + restrictions)
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("restriction", "parameters", "expected"),
    [
        ("a = b", "{a: [0, 1]}", {"a": 0.6, "b": 0.2, "c": 0.7}),
        ("a = 0.5", "{a: b}", {"b": 0.4, "c": 0.7}),
        ("a < b", "{a: 0.9, b: 0.1}", {"c": 0.7}),
        ("a < b", "{a: 0.5}", {"b": 0.5, "c": 0.7}),
    ],
)
def test_the_spec_overrides_restrictions(project, restriction, parameters, expected):
    found = estimates(project, f"parameters: {parameters}", m_eqn=COINS + restriction)
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_restricted_parameter_needs_no_range(project):
    model = COINS.replace("z1 c", "z1 pnorm(c)").replace("1-c", "1-pnorm(c)")
    assert set(estimates(project, m_eqn=model + "c = 2")) == {"a", "b"}


def test_the_file_of_restrictions_is_an_input(project):
    study = project.load(spec("restrictions: m.restr"), d_csv=TOSSES, m_eqn=COINS, m_restr="a = b")
    assert study.digests["m.restr"] == hashlib.sha256(b"a = b").hexdigest()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a is b", "only one category"),
        ("a =", "too few fields"),
        ("x x1 a*(", ""),
        ("a = bb", "no parameter 'bb'"),
        ("0.5 = a", "'0.5' is no parameter"),
        ("a = b < c", "both an equality and an inequality"),
        ("a = 1/0", "no finite number"),
        ("c = 0.2", "restricted twice"),
        ("b = c", "cycle"),
    ],
)
def test_an_unreadable_line_is_named(project, line, words):
    (fault,) = project.faults(spec(), d_csv=TOSSES, m_eqn=f"{COINS}c = b\n{line}\n")
    assert fault.file.endswith("m.eqn")
    assert fault.line == 9
    assert words in fault.cause


def test_a_fault_among_restrictions_names_their_file(project):
    (fault,) = project.faults(spec("restrictions: m.restr"), d_csv=TOSSES, m_eqn=COINS, m_restr="a = b\n\nc 0.5")
    assert fault.file.endswith("m.restr")
    assert fault.line == 3
