"""Model flexibility, recovery and comparison for cognitive modellers. The Python API is `mfa_cli.api`."""

__version__ = "0.1.0"
