import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfa_cli.api import InputError
from mfa_cli.spec.document import parse_document


def spec(model="{type: sdt}", analysis="{estimator: mfa}", more=""):
    return f"design: {{factors: {{f: [a, b]}}, trials: 10}}\nmodels:\n  m: {model}\nanalyses:\n  a: {analysis}\n{more}"


def sdt(parameters, more=""):
    return spec(f"{{type: sdt, parameters: {{{parameters}}}, {more}}}")


def formula(tree):
    return spec(f"{{type: formula, parameters: {{p: [0, 1]}}, trees: {{t: {tree}}}}}")


def nested_aliases(levels):
    """Return YAML in which each line holds the one before it nine times."""
    lines = ["a0: &a0 [1]"]
    for level in range(1, levels + 1):
        aliases = ", ".join([f"*a{level - 1}"] * 9)
        lines.append(f"a{level}: &a{level} [{aliases}]")
    return "\n".join(lines)


CASES = [
    (spec(more="titel: x"), 6, "unknown key 'titel'", "'title'"),
    (spec("{type: sdtt}"), 3, "unknown model type", "'sdt'"),
    (spec("{}"), 3, "has no `type`", "mfa models"),
    (spec("{extends: m}"), 3, "cycle", "`type`"),
    (spec("{extends: n}"), 3, "no model 'n'", "none"),
    (sdt("dprime: 1"), 3, "no parameter 'dprime'", "'d_prime'"),
    (sdt("c: [2, 1]"), 3, "reversed", "lower end first"),
    (sdt("c: {step: 0}"), 3, "step is 0", "above 0"),
    (sdt("c: {stpe: 1}"), 3, "unknown key", "'step'"),
    (sdt("c: true"), 3, "a parameter is a number", "0.5"),
    (sdt("c: [0, .nan]"), 3, "finite", "finite"),
    (sdt("c: [0, 1, 2]"), 3, "too many", "at most 2"),
    (sdt("c: 1, c: 2"), 3, "given twice", "Remove"),
    (sdt("c: {by: g}"), 3, "no factor 'g'", "f"),
    (sdt("c: {by: f, levels: {aa: 1}}"), 3, "no level", "'a'"),
    (sdt("c: d_prime, d_prime: c"), 3, "cycle", "range"),
    (sdt("sigma: [-1, 1]"), 3, "no meaning", "[0, inf]"),
    (sdt("sigma: c"), 3, "the tie takes sigma", "constraint"),
    (sdt("c: {range: [-2, 2], prior: {uniform: [5, 6]}}"), 3, "no mass", "widen"),
    (sdt("c: {prior: {norml: [0, 1]}}"), 3, "unknown key", "'normal'"),
    (sdt("", "constraints: [c > 9]"), 3, "no values", "Widen"),
    (sdt("", "constraints: [c == d_prime]"), 3, "not an inequality", "tie"),
    (sdt("", "prior_where: c^2 > 9"), 3, "draws from the prior", "Narrow"),
    (sdt("c: {step: 1e-12}"), 5, "limit", "larger step"),
    (sdt("c: {step: 1e-5, by: f}"), 5, "limit", "larger steps"),
    (formula("{x: pnorm(p, 1), y: rest}"), 3, "splits text at a comma", "quotes"),
    (formula("{x: p, y: p}"), 3, "sums to", "Mend"),
    (formula("{x: 2 * p, y: rest}"), 3, "has probability", "narrow"),
    (formula("{x: p * q, y: rest}"), 3, "unknown parameter 'q'", "`parameters`"),
    (formula("{x: system(p), y: rest}"), 3, "unknown function", "exp"),
    (spec("{type: ez_diffusion}", "{estimator: nml}"), 5, "no likelihood", "`models`"),
    (spec("{type: wsls}", "{estimator: recovery}"), 5, "need a task", "bandit"),
    (spec("{type: dmc}"), 3, "congruency", "compatible"),
    (spec(analysis="{estimator: fit}"), 5, "needs observed data", "`data:`"),
    (spec(analysis="{estimator: nmll}"), 5, "unknown estimator", "'nml'"),
    (spec(analysis="{estimator: mfa, models: [mm]}"), 5, "no model 'mm'", "'m'"),
    (spec(analysis="{estimator: mfa, transforms: [logg]}"), 5, "transform", "'log'"),
    (spec(analysis="{estimator: mfa, dvs: [hits]}"), 5, "no DV", "'hit'"),
    (spec(analysis="{estimator: recovery, criteria: [BIC]}"), 5, "not a choice", "'bic'"),
    (spec(analysis="{estimator: recovery, datasets: true}"), 5, "whole number", "whole number"),
    (spec(analysis="{estimator: recovery, datasets: 1e9}"), 5, "out of range", "1,000,000"),
    (spec(analysis="{estimator: nml, method: exact, trials: 1000}"), 5, "possible data sets", "auto"),
    (spec(more="  ../x: {estimator: mfa}"), 6, "name of a file", "`title`"),
    (spec(more="  A: {estimator: mfa}"), 6, "both write", "Rename"),
    (spec(more="tables: {t: {rows: [{label: x, analysis: a, model: z}]}}"), 6, "no model 'z'", "m"),
    (spec().replace("trials: 10", "trials: {signal: 5, nose: 5}"), 1, "no tree or level", "'noise'"),
    (spec(more="\tseed: 1"), 6, "not valid YAML", "tabs"),
    (spec(more="seed: !!python/object:os.system x"), 6, "no tags", "Remove"),
    (spec(more="x: " + "[" * 100 + "]" * 100), 6, "nested over", "extends"),
    (nested_aliases(20), 7, "expands", "extends"),
]


@pytest.mark.parametrize(("text", "line", "cause", "remedy"), CASES, ids=[case[2] for case in CASES])
def test_a_fault_has_its_line_cause_and_remedy(project, text, line, cause, remedy):
    fault = project.faults(text)[0]
    assert fault.file.endswith("spec.yaml")
    assert fault.line == line
    assert cause in fault.cause
    assert remedy in fault.remedy


def test_all_faults_are_reported_at_once_before_any_work(project):
    project.write("""
        seed: 1
        seed: 2
        models:
          a:
            type: sdt
            lable: x
            parameters:
              c: [2, 1]
              dprime: 1
          child: {extends: a}
          b: {type: nope}
          ez: {type: ez_diffusion}
        analyses:
          fine: {estimator: mfa, models: ez}
          one: {estimator: nml, models: ez}
          two: {estimator: mfa, normalise: max}
    """)
    result = project.mfa("run", "spec.yaml")
    lines = [line.split(":")[2] for line in result.stderr.splitlines() if line.startswith("error")]
    assert (result.exit_code, lines) == (2, ["2", "6", "8", "9", "11", "15", "16"])
    assert not result.stdout
    assert not (project.folder / "results").exists()


def test_yaml_is_read_as_people_mean_it():
    text = "[1e-3, -.5, 010, 1_000, 1_2, yes, no, on, null, true, '1', 1:30, 2001-01-01, .inf]"
    assert parse_document(text, "").value == [
        0.001,
        -0.5,
        10,
        1000,
        "1_2",
        "yes",
        "no",
        "on",
        "null",
        True,
        "1",
        "1:30",
        "2001-01-01",
        float("inf"),
    ]


values = st.recursive(
    st.sampled_from(["0", "-1", "2.5", "1e400", "true", "~", "m", "f", "c", "[]", "{}", "'('"]),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]"),
        st.tuples(st.sampled_from(["range", "by", "levels", "prior", "beta", "values", "c", "a", "type"]), inner).map(
            "{{{0[0]}: {0[1]}}}".format
        ),
    ),
    max_leaves=4,
)
places = [
    sdt("c: @"),
    sdt("", "constraints: @"),
    sdt("", "extends: @"),
    sdt("", "design: @"),
    spec("@"),
    spec("{type: @}"),
    spec(analysis="@"),
    spec(analysis="{estimator: mfa, dvs: @}"),
    spec(analysis="{estimator: nml, trials: @}"),
    spec(more="tables: @"),
    spec(more="data: @"),
    spec().replace("10", "@"),
    formula("@"),
    "@",
]


@pytest.mark.parametrize("place", range(len(places)))
@given(value=values)
def test_no_value_anywhere_gives_a_traceback(shared_project, place, value):
    try:
        assert shared_project.load(places[place].replace("@", value)).analyses
    except InputError as error:
        assert all(fault.file and fault.cause for fault in error.faults)
