"""`estimator: audit`: the checks of Evans et al., for any models and any measure of complexity."""
