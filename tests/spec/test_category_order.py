"""Positions against an .eqn file whose order is not the alphabetical one."""

import pytest
import yaml

EQN = "Sources\nseen yes a\nseen no 1-a\nheard right b\nheard Wrong 1-b\n"
SORTED_EQN = "Sources\nheard right b\nheard Wrong 1-b\nseen no 1-a\nseen yes a\n"
MODEL = {"type": "formula", "file": "m.eqn"}
DATA = "w,x,y,z,p 1,q,r,s\n1,2,3,4,5,6,7,8"
MDT = "one\n1 1\n2 2\n3 3\n4 4\n===\n"


def spec(data, models=None, **blocks):
    whole = {"data": data, "models": models or {"m": MODEL}, "analyses": {"a": {"estimator": "fit"}}}
    return yaml.safe_dump(whole | blocks, sort_keys=False)


def counts(study):
    return study.observed.participants[0].data.weights.ravel().tolist()


def readings(fault):
    """The keys that the message offers, for the order of the file and for the alphabetical one."""
    return [yaml.safe_load(part.partition("\n")[2]) for part in fault.remedy.split("\n  For ")[1:]]


def test_a_list_stops_with_a_mapping_for_either_reading(project):
    (fault,) = project.faults(spec({"file": "d.csv", "columns": list("wxyz")}), d_csv=DATA, m_eqn=EQN)
    assert fault.key == ("data", "columns")
    found = [counts(project.load(spec({"file": "d.csv"} | keys))) for keys in readings(fault)]
    assert found == [[1, 2, 3, 4], [4, 3, 1, 2]]


def test_a_list_through_several_cells_stops_with_a_pattern_for_either_reading(project):
    design = {"factors": {"lag": ["very_short", 2.5]}}
    data = {"file": "d.csv", "columns": [*"wxyz", "p 1", *"qrs"]}
    (fault,) = project.faults(spec(data, design=design), d_csv=DATA, m_eqn=EQN)
    found = [counts(project.load(spec(data | keys, design=design))) for keys in readings(fault)]
    assert found == [[1, 2, 3, 4, 5, 6, 7, 8], [4, 3, 1, 2, 8, 7, 5, 6]]


def test_numbers_in_an_mdt_file_stop_until_the_model_has_them_too(project):
    (fault,) = project.faults(spec({"file": "d.mdt"}), d_mdt=MDT, m_eqn=EQN)
    assert "file: 1 = yes, 2 = no, 3 = right, 4 = Wrong" in fault.remedy
    assert "MPTinR: 1 = right, 2 = Wrong, 3 = no, 4 = yes" in fault.remedy
    numbered = EQN.replace("right", "1").replace("Wrong", "2").replace("no", "3").replace("yes", "4")
    assert counts(project.load(spec({"file": "d.mdt"}), m_eqn=numbered)) == [3, 4, 1, 2]


@pytest.mark.parametrize("data", [{"file": "d.csv", "columns": list("wxyz")}, {"file": "d.mdt"}])
def test_positions_are_read_where_the_orders_agree(project, data):
    assert counts(project.load(spec(data), d_csv=DATA, d_mdt=MDT, m_eqn=SORTED_EQN)) == [1, 2, 3, 4]


def test_columns_that_name_their_categories_settle_the_order(project):
    files = {"d_csv": "n_yes,n_no,n_right,n_wrong\n1,2,3,4", "m_eqn": EQN}
    columns = ["n_yes", "n_no", "n_right", "n_wrong"]
    assert counts(project.load(spec({"file": "d.csv", "columns": columns}), **files)) == [1, 2, 3, 4]
    assert "ambiguous" in project.faults(spec({"file": "d.csv", "columns": columns[::-1]}))[0].cause


def test_a_second_model_is_not_matched_to_such_a_file_by_position(project):
    models = {"first": {"type": "formula", "file": "m.model"}, "second": MODEL}
    text = spec({"file": "d.csv", "columns": list("wxyz")}, models)
    (fault,) = project.faults(text, d_csv=DATA, m_eqn=EQN, m_model="a\n1-a\n\nb\n1-b")
    assert fault.key == ("models", "second")
    assert counts(project.load(text, m_eqn=SORTED_EQN)) == [1, 2, 3, 4]
