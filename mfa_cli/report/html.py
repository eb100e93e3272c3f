"""The whole run as one page that needs no other file, no network and no script."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from mfa_cli.core.output import Report
from mfa_cli.report.display import display, shown_tables
from mfa_cli.report.labels import visible, words

MOST_ROWS = 200


def to_html(report: Report, images: Mapping[str, Mapping[str, bytes]]) -> str:
    """`images` holds what `figures.render` gave, by figure name. A figure that it lacks is left out."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(visible=visible, data_uri=_data_uri, breakable=_breakable)
    folder = files(__package__)
    page = environment.from_string(folder.joinpath("report.html.jinja").read_text("utf-8")).render(
        report=report,
        images=images,
        tables=[[display(table, MOST_ROWS) for table in shown_tables(s)] for s in report.sections],
        style=folder.joinpath("report.css").read_text("utf-8"),
    )
    return page + "\n"


def _breakable(text: str) -> str:
    """HTML in which a long name may break after its underscores."""
    return "<wbr>".join(map(escape, words(text))).replace(" <wbr>", " ")


def _data_uri(forms: Mapping[str, bytes]) -> str:
    form, media = ("svg", "image/svg+xml") if "svg" in forms else ("png", "image/png")
    return f"data:{media};base64,{b64encode(forms[form]).decode()}"
