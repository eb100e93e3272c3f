"""Write a table as the text of a file."""

from mfa_cli.report.csv import to_csv
from mfa_cli.report.latex import to_latex
from mfa_cli.report.markdown import to_markdown

__all__ = ["to_csv", "to_latex", "to_markdown"]
