from mfa_cli.api import load, run


def verdicts(rows):
    found = {}
    for row in rows:
        found.setdefault((row["measure"], row["check"]), set()).add(row["verdict"])
    return found


def test_the_paper_s_argument_is_rediscovered(project):
    rows = run(load(project.root / "configs/audit.yaml"), only=["detection"], jobs=1).tables["detection"].rows
    found = verdicts(rows)
    for check in ("nesting", "range", "transform"):
        assert "fails" in found["mfa", check]
        assert found["nml", check] == {"holds"}
    assert (rows[0]["model"], rows[0]["value"], rows[0]["other_value"]) == (
        "equal_variance",
        1717 / 4158,
        38540 / 170478,
    )


def test_fia_s_nesting_fault_at_300_trials(project):
    rows = project.tables("""
        design:
          factors: {rate: [a, b, c, d, e]}
          trials: {old: {a: 6, b: 15, c: 30, d: 45, e: 54}, new: {a: 54, b: 45, c: 30, d: 15, e: 6}}
        models: THRESHOLD
        analyses: {a: {estimator: audit, measures: [fia, bic], checks: nesting}}
    """)["a"]
    assert [(row["model"], row["verdict"]) for row in rows] == [
        ("equal", "holds"),
        ("one", "fails"),
        ("equal", "holds"),
        ("one", "holds"),
    ]


def test_only_real_nestings_are_taken_from_extends(project):
    rows = project.tables("""
        models:
          ez: {type: ez_diffusion, parameters: {v: [1, 2]}}
          wider: {extends: ez, parameters: {v: [0.5, 3]}}
          apart: {extends: ez, parameters: {v: [3, 4]}}
        analyses: {a: {estimator: audit, measures: mfa, checks: nesting}}
    """)["a"]
    assert [(row["model"], row["other"]) for row in rows] == [("ez", "wider")]


def test_mfa_can_pass_a_check(project):
    rows = project.tables("""
        models: {coin: COIN, m: {extends: coin, parameters: {p: {range: [0, 0.5], points: 201}}}}
        analyses: {a: {estimator: audit, models: m, measures: mfa, checks: [range, transform, granularity],
        transforms: 1 - x}} """)["a"]
    assert [row["verdict"] for row in rows] == ["holds"] * 3
