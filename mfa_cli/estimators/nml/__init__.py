"""`estimator: nml`: the complexity of normalised maximum likelihood."""
