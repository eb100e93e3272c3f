"""The few types that every layer shares, and the expression language."""
