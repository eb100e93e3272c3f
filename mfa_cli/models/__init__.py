"""The model contract, the parameter space and the built-in families."""
