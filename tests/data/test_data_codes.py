"""Trees and categories may go by synonyms, by the answer that was given, or by the spec's codes."""

import pytest
import yaml

from mfa_cli.core.design import Design, Tree

DETECTION = Design(trees=(Tree("signal", ("hit", "miss")), Tree("noise", ("false_alarm", "correct_rejection"))))
RATINGS = Design(trees=tuple(Tree(name, (f"{name}_1", f"{name}_2", f"{name}_3")) for name in ("old", "new")))
KEYS = {"tree": "item", "response": "said"}


def counts(observed):
    return observed.participants[0].data.weights.ravel().tolist()


def trials(*pairs):
    """Write a file in which the first pair of codes occurs once, the second twice, and so on."""
    return "item,said\n" + "".join(f"{pair}\n" * copies for copies, pair in enumerate(pairs, 1))


def readings(fault):
    """Return the keys that a message offers for each reading."""
    offers = fault.remedy.split("write under `data`:\n")[1:]
    return [yaml.safe_load("\n".join(line for line in offer.splitlines() if "{" in line)) for offer in offers]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Hits,Misses,FA,CR", None),
        ("old_hit,old_miss,new_fa,new.cr", None),
        ("hit,miss,false alarms,x", {"cr": "x"}),
        ("hit_1,misses_1,fa_1,cr_1", "{category}_{rate}"),
        ("old-hit,old-miss,new-fa,noise-cr", "{tree}-{category}"),
    ],
)
def test_synonyms_name_columns(load, header, columns):
    assert counts(load(f"{header}\n1,2,3,4\n", DETECTION, columns=columns)) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("header", "columns"), [("hits,hit,miss,fa,cr", None), ("hits_1,hit_1,miss_1,fa_1,cr_1", "{category}_{rate}")]
)
def test_a_category_s_own_name_beats_a_synonym(load, header, columns):
    assert counts(load(f"{header}\n9,1,2,3,4\n", DETECTION, columns=columns)) == [1, 2, 3, 4]


def test_two_synonyms_are_refused(faults):
    assert "more than one column" in faults("hit,miss,fa,false_alarms,cr\n1,2,3,4,5\n", DETECTION)[0].cause


@pytest.mark.parametrize(
    "pairs",
    [
        ("old,hit", "old,miss", "new,FA", "new,cr"),
        ("signal,Yes", "signal,no", "noise,yes", "noise,no"),
        ("old,old", "old,new", "new,old", "new,new"),
    ],
)
def test_words_need_no_codes(load, pairs):
    assert counts(load(trials(*pairs), DETECTION, **KEYS)) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "pairs",
    [
        ("1,1", "1,0", "0,1", "0,0"),
        ("old,1", "old,0", "new,1.0", "new,0"),
        ("TRUE,TRUE", "TRUE,FALSE", "FALSE,TRUE", "FALSE,FALSE"),
    ],
)
def test_zero_and_one_stop_with_the_lines_for_yes_and_for_correct(load, faults, pairs):
    (fault,) = faults(trials(*pairs), DETECTION, **KEYS)
    found = [counts(load(trials(*pairs), DETECTION, **KEYS | keys)) for keys in readings(fault)]
    assert found == [[1, 2, 3, 4], [1, 2, 4, 3]]


def test_a_rating_is_a_category_of_its_tree(load):
    found = load(trials("old,3", "new,1", "old,2.0", "new,3"), RATINGS, **KEYS)
    assert counts(found) == [0, 3, 1, 2, 0, 4]
    assert not found.warnings


@pytest.mark.parametrize("pairs", [("old,0", "old,1", "new,2"), ("1,1", "1,2", "0,3")])
def test_other_scales_and_coded_trees_stop_with_the_lines_to_paste(load, faults, pairs):
    (fault,) = faults(trials(*pairs), RATINGS, **KEYS)
    (keys,) = readings(fault)
    assert counts(load(trials(*pairs), RATINGS, **KEYS | keys)) == [1, 2, 0, 0, 0, 3]


def test_a_scale_that_ends_early_is_reported(load):
    assert "set `ratings`" in load(trials("old,2", "new,1"), RATINGS, **KEYS).warnings[0]


def test_codes_may_be_lists(load):
    response = {"column": "said", "codes": {"hit": ["j", "k"], "miss": "f", "fa": ["j", "k"], "cr": "f"}}
    tree = {"column": "item", "codes": {"old": "target", "new": ["lure", "foil"]}}
    text = trials("target,j", "target,k", "lure,f", "foil,f")
    assert counts(load(text, DETECTION, tree=tree, response=response)) == [3, 0, 0, 7]


@pytest.mark.parametrize(
    ("key", "codes", "words"),
    [
        ("tree", {"signl": 1}, "Did you mean 'signal'"),
        ("tree", {"signal": 1, "noise": 1}, "two trees"),
        ("response", {"hitt": 1}, "Did you mean 'hit'"),
        ("response", {"hit": 1, "miss": 1}, "both 'hit' and 'miss'"),
    ],
)
def test_faults_of_codes_name_their_key(faults, key, codes, words):
    keys = KEYS | {key: {"column": KEYS[key], "codes": codes}}
    (fault,) = faults(trials("old,hit"), DETECTION, **keys)
    assert fault.key[:2] == (key, "codes")
    assert words in str(fault)
