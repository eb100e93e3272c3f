"""`python -m mfa_cli` is the `mfa` command."""

from mfa_cli.cli import app

if __name__ == "__main__":
    app(prog_name="mfa")
