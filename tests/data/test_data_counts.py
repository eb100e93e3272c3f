import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mfa_cli.core.design import Design, Tree

TREES = (Tree("old", ("hit", "miss")), Tree("new", ("fa", "cr")))
SHARED = (Tree("old", ("yes", "no")), Tree("new", ("yes", "no")))
RATES = Design(factors=("rate",), cells=(("hi",), ("lo",)), trees=TREES)
LONG = {"tree": "item", "response": "said", "count": "n"}


def counts(observed):
    return {each.name: each.data.weights[0].tolist() for each in observed.participants}


def cells(observed):
    return observed.participants[0].data.design.cells


def test_each_row_is_a_participant_and_keeps_its_number(load):
    found = load("cr,fa,miss,hit\n1,2,3,4\n9,9,9,9\n0,0,1,0\n", where="hit < 9")
    assert counts(found) == {"1": [[4, 3, 2, 1]], "3": [[0, 1, 0, 0]]}


def test_rows_of_one_participant_and_cell_add_up(load):
    text = "id,c,hit,miss,fa,cr\nb,10,1,2,3,4\na,9,5,5,5,5\nb,10.0,1,1,1,1\n"
    found = load(text, participant="id", factors="c")
    assert cells(found) == (("9",), ("10",))
    assert counts(found) == {"b": [[0] * 4, [2, 3, 4, 5]], "a": [[5] * 4, [0] * 4]}
    assert found.participants[0].data.design is found.participants[1].data.design


def test_factors_without_participant_are_one_data_set(load):
    assert counts(load("c,hit,miss,fa,cr\nx,1,2,3,4\ny,4,3,2,1\n", factors="c")) == {"1": [[1, 2, 3, 4], [4, 3, 2, 1]]}


@pytest.mark.parametrize(
    ("header", "trees", "columns"),
    [
        ("old_hit,old_miss,new_fa,new_cr", TREES, None),
        ("Old Yes,old.no,new_yes,NEW_NO", SHARED, None),
        ("a,b,c,d", TREES, ["a", "b", "c", "d"]),
        ("H,miss,F,cr", TREES, {"hit": "H", "new_fa": "F"}),
        ("yes-old,no-old,yes-new,no-new", SHARED, "{category}-{tree}"),
    ],
)
def test_ways_to_name_columns(load, header, trees, columns):
    assert counts(load(f"{header}\n1,2,3,4\n", Design(trees=trees), columns=columns)) == {"1": [[1, 2, 3, 4]]}


def test_columns_by_position_span_the_cells_of_the_design(load):
    found = load("a,b,c,d,e,f,g,h\n1,2,3,4,5,6,7,8\n", RATES, columns=list("abcdefgh"))
    assert cells(found) == RATES.cells
    assert counts(found) == {"1": [[1, 2, 3, 4], [5, 6, 7, 8]]}


def test_a_pattern_yields_a_factor_and_a_cell_may_lack_a_tree(load):
    text = "hit_LO,miss_lo,hit_hi,miss_hi,fa_hi,cr_hi\n1,2,3,4,5,6\n"
    found = load(text, RATES, columns="{category}_{rate}")
    assert cells(found) == RATES.cells
    assert counts(found) == {"1": [[3, 4, 5, 6], [1, 2, 0, 0]]}


def test_a_pattern_prefers_the_longest_category(load):
    design = Design(trees=(Tree("t", ("old", "old_sure")),))
    found = load("old_sure_10,old_10\n1,2\n", design, columns="{category}_{rate}")
    assert cells(found) == (("10",),)
    assert counts(found) == {"1": [[2, 1]]}


def test_a_header_of_numbers_may_equal_a_row(load):
    found = load("1,2\n1,2\n3,4\n", Design(trees=(Tree("t", ("1", "2")),)))
    assert counts(found) == {"1": [[1, 2]], "2": [[3, 4]]}


def test_a_whole_tree_may_be_missing(load):
    for found in (
        load("hit,miss,fa,cr\n1,2,NA,\n"),
        load("item,said,n\nold,hit,1\nold,miss,2\nnew,fa,NA\nnew,cr,\n", **LONG),
    ):
        assert counts(found) == {"1": [[1, 2, 0, 0]]}
        assert "empty" in found.warnings[0]


def test_a_participant_without_trials_is_left_out_and_named(load):
    found = load("id,hit,miss,fa,cr\na,0,0,0,0\nb,1,0,0,0\n", participant="id")
    assert list(counts(found)) == ["b"]
    assert "'a'" in found.warnings[0]


def test_a_row_of_totals_is_refused(faults):
    (fault,) = faults("hit,miss,fa,cr\n" + "1,2,3,4\n" * 3 + "3,6,9,12\n")
    assert fault.line == 5
    assert "sum of the rows" in fault.cause


def test_bad_counts_are_all_named_with_line_column_and_value(faults):
    found = faults("hit,miss,fa,cr\n1,2,3,4\n-1,2,3,4\n1,2.5,3,4\n1,2,x,4\n1,2,3,NA\n")
    wanted = [(3, "'hit' holds '-1'"), (4, "'miss' holds '2.5'"), (5, "'fa' holds 'x'"), (6, "'cr' holds 'NA'")]
    for line, words in wanted:
        assert any(each.line == line and words in each.cause and each.remedy for each in found)


def test_faults_of_one_kind_are_capped(faults):
    found = faults("hit,miss,fa,cr\n" + "".join(f"-{n},1,1,1\n" for n in range(1, 100)))
    assert len(found) == 6
    assert "94 more" in found[-1].cause


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        ("hitt,miss,fa,cr\n1,2,3,4", {}, "Did you mean 'hitt'"),
        ("hit,miss,fa,cr,hit\n1,2,3,4,5", {}, "more than one column"),
        ("hit;miss;fa;cr\n1.000;250;3;4", {}, "thousands separator"),
        ("a,b,c\n1,2,3", {"columns": ["a", "b", "c"]}, "need 4"),
        ("a,b,c\n1,2,3", {"columns": ["a", "b", "c", "A"]}, "used twice"),
        ("a,miss,fa,cr\n1,2,3,4", {"columns": {"hitt": "a"}}, "Did you mean 'hit'"),
        ("hit_1,fa_1,cr_1\n1,2,3", {"columns": "{category}_{r}"}, "no column 'miss_1'"),
        ("hit_1,miss_1\n1,2", {"columns": "{category}_{r}"}, "no column 'fa_1'"),
        ("a,b\n1,2", {"columns": "{category}_{r}"}, "fits the pattern"),
        ("a,b\n1,2", {"columns": "{r}"}, "lacks {category}"),
        ("item,said,n\nold,hit,1\nold,miss,NA", LONG, "Only a whole tree"),
        ("item,said,n\nold,fa,1", LONG, "tree 'old' has no such category"),
        ("item,said,n\nolde,hit,1", LONG, "Did you mean 'old'"),
        ("hit,miss,fa,cr\n0,0,0,0", {}, "no trial"),
    ],
)
def test_refusals_name_their_cause(faults, text, keys, words):
    assert words in "\n".join(map(str, faults(text, **keys)))


def test_shared_category_names_need_the_tree(load, faults):
    text = "item,said\nold,yes\nNew,YES\nnew,no\nnew,no\nold,\n"
    found = load(text, Design(trees=SHARED), tree="item", response="said")
    assert counts(found) == {"1": [[1, 0, 1, 2]]}
    assert "1 trial with a missing response (first on line 6)" in found.warnings[0]
    assert "`tree`" in faults(text, Design(trees=SHARED), response="said")[0].remedy


def test_a_category_may_be_named_na(load):
    design = Design(trees=(Tree("N", ("NA", "NB")),))
    assert counts(load("r\nNA\nNA\nNB\n", design, response="r")) == {"1": [[2, 1]]}


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.lists(st.lists(st.integers(0, 4), min_size=4, max_size=4).filter(any), min_size=1, max_size=4))
def test_every_form_gives_the_same_counts(load, rows):
    pairs = [(tree.name, category) for tree in TREES for category in tree.categories]
    long = [(p, *pair, n) for p, row in enumerate(rows, 1) for pair, n in zip(pairs, row)]

    def csv(header, body):
        return "\n".join([header, *(",".join(map(str, row)) for row in body)])

    mdt = "".join("set\n" + "".join(f"{c} {n}\n" for (_, c), n in zip(pairs, row)) + "===\n" for row in rows)
    trials = np.repeat([row[:3] for row in long], [row[3] for row in long], axis=0)
    for found in (
        load(csv("hit,miss,fa,cr", rows)),
        load(csv("id,item,said,n", long), participant="id", **LONG),
        load(csv("id,item,said", trials), participant="id", response="said"),
        load(mdt, file="data.mdt"),
    ):
        assert list(counts(found).values()) == [[row] for row in rows]


def test_mdt_titles_name_the_participants(load):
    text = "Group 1\r\ncr\t4\r\nhit\t1\r\nmiss\t2\r\nfa\t3\r\n=====\r\n\r\nGroup 2\r\nhit 5\r\nmiss 6\r\n"
    assert counts(load(text, file="a.MDT")) == {"Group 1": [[1, 2, 3, 4]], "Group 2": [[5, 6, 0, 0]]}


@pytest.mark.parametrize("title", ["", "title\n", "1 2\n"])
def test_mdt_categories_may_be_numbered(load, title):
    found = load(f"{title}1 5\n2 6\n4 8\n3 7\n===\n", file="a.mdt")
    assert list(counts(found).values()) == [[[5, 6, 7, 8]]]
    assert "models' order" in found.warnings[0]


def test_mdt_numbers_are_names_where_the_model_numbers_its_categories(load):
    found = load("t\n1 5\n2 6\n", Design(trees=(Tree("t", ("2", "1")),)), file="a.mdt")
    assert counts(found) == {"t": [[6, 5]]}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("t\nhit 1\nmis 2\n", 3, "no category 'mis'"),
        ("t\nhit 1\nmiss 2\nhit 3\n", 4, "twice"),
        ("t\nhit 1\n", 1, "lacks 'miss'"),
        ("t\nhit 1\nmiss\n", 3, "not a category and a count"),
        ("t\nhit 1\nmiss -2\n", 3, "negative"),
    ],
)
def test_mdt_faults(faults, text, line, words):
    (fault,) = faults(text, file="a.mdt")
    assert fault.line == line
    assert words in fault.cause


def test_a_pattern_may_yield_several_factors(load):
    text = "very_hard_hit_a_1,very_hard_miss_a_1\n1,2\n"
    found = load(text, Design(trees=TREES[:1]), columns="{level}_{category}_{list}_{session}")
    assert found.participants[0].data.design.factors == ("level", "list", "session")
    assert cells(found) == (("very_hard", "a", "1"),)
