"""Diffusion models of response and response time."""
