"""A pattern or a list names several files."""

import pytest

from mfa_cli.data.files import distinguishing_names

KEYS = "rt: rt, response: {column: key, upper: 1, lower: 0}"
FILES = {"s2_csv": "id,rt,key\nann,0.5,1\nann,0.6,0\n", "s10_csv": "Title\nKEY;extra;id;RT\n1;x;ann;0,7\n"}


def spec(keys, model="ratcliff"):
    return f"data: {{{keys}}}\nmodels: {{m: {{type: {model}}}}}\nanalyses: {{a: {{estimator: fit}}}}"


def times(study):
    return {each.name: each.data.rt.ravel().tolist() for each in study.observed.participants}


@pytest.mark.parametrize("file", ["'s*.csv'", "[s2.csv, s10.csv]", "[./s2.csv, './s*.csv', s2.csv]"])
def test_each_file_is_a_participant_and_an_input(project, file):
    study = project.load(spec(f"file: {file}, {KEYS}"), **FILES)
    assert list(times(study).items()) == [("2", [0.5, 0.6]), ("10", [0.7])]
    assert [path.name for path in study.inputs] == ["spec.yaml", "s2.csv", "s10.csv"]
    assert len(set(study.digests.values())) == 2


@pytest.mark.parametrize(("participant", "names"), [("id", ["ann"]), ("[(file), id]", ["2/ann", "10/ann"])])
def test_participant_says_otherwise(project, participant, names):
    study = project.load(spec(f"file: 's*.csv', participant: {participant}, {KEYS}"), **FILES)
    assert list(times(study)) == names


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["raw/sub-01_task.csv", "raw/sub-02_task.csv"], ["01", "02"]),
        (["anna.csv", "anja.csv"], ["anna", "anja"]),
        (["young/1/data.csv", "old/1/data.csv"], ["young", "old"]),
        (["data.csv", "data2.csv"], ["data.csv", "data2.csv"]),
    ],
)
def test_names_are_what_tells_files_apart(paths, names):
    assert distinguishing_names(paths) == names


@pytest.mark.parametrize(
    ("text", "line"),
    [("rt,key\n0.5,1\n\nslow,1\n", 4), ("rt,key\n0.5,1\n0.5\n", 3), ("Title\nrt,button\n0.5,1\n", 2), ("rt,key\n", 1)],
)
def test_a_fault_names_its_file_and_line(project, text, line):
    (fault,) = project.faults(spec(f"file: 's*.csv', {KEYS}"), s3_csv=text, **FILES)
    assert fault.file.endswith("s3.csv")
    assert fault.line == line


def test_a_warning_names_its_file_and_line(project):
    study = project.load(spec(f"file: 's*.csv', rt_range: [0, 0.65], {KEYS}"), **FILES)
    assert f"line 3 of {project.folder / 's10.csv'}" in study.warnings[0]


def test_a_pattern_must_fit_a_file(project):
    assert "no file fits" in project.faults(spec(f"file: 'x*.csv', {KEYS}"), **FILES)[0].cause


def test_a_name_with_brackets_is_no_pattern(project):
    study = project.load(spec(f"file: 's[1].csv', {KEYS}"), **{"s[1]_csv": FILES["s2_csv"]})
    assert times(study) == {"1": [0.5, 0.6]}


def test_rows_of_counts_add_up_within_a_file_with_a_warning(project):
    text = "hit,miss,fa,cr\n1,2,3,4\n1,1,1,1\n"
    study = project.load(spec("file: '*.csv'", "sdt"), a_csv=text, b_csv=text)
    assert [each.data.n[0] for each in study.observed.participants] == [14, 14]
    assert "its rows add up" in study.warnings[0]


def test_data_sets_of_several_mdt_files_stay_apart(project):
    text = "one\nhit 1\nmiss 2\nfa 3\ncr 4\n===\n"
    study = project.load(spec("file: '*.mdt'", "sdt"), a_mdt=text, b_mdt=text)
    assert [each.name for each in study.observed.participants] == ["a/one", "b/one"]
