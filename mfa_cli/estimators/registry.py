"""The estimators that a spec can name."""

from mfa_cli.estimators import audit, compare, fia, fit, mfa, nml, recovery, simulate
from mfa_cli.estimators.base import Analysis

ESTIMATORS: dict[str, type[Analysis]] = {
    "mfa": mfa.Mfa,
    "nml": nml.Nml,
    "fia": fia.Fia,
    "fit": fit.Fit,
    "compare": compare.Compare,
    "recovery": recovery.Recovery,
    "simulate": simulate.Simulate,
    "audit": audit.Audit,
}
