"""Write the whole run as one page that needs no other file, no network and no script."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined

from mfa_cli.core.output import Report
from mfa_cli.report.display import display, shown_tables
from mfa_cli.report.labels import visible, words

MOST_ROWS = 200
MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}


def to_html(report: Report, images: Mapping[str, Mapping[str, bytes]]) -> str:
    """Return the page. `images` holds what `figures.render` gave, by name, and a figure that it lacks is left out."""
    environment = Environment(
        loader=PackageLoader("mfa_cli", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(visible=visible, data_uri=_data_uri, breakable=_breakable)
    environment.globals.update(shown_tables=shown_tables, display=display, most_rows=MOST_ROWS)
    methods = [report.methods, *(section.methods for section in report.sections)]
    template = environment.get_template("report.html.jinja")
    return template.render(report=report, images=images, methods=[text for text in methods if text])


def _breakable(text: str) -> str:
    """Return the text as HTML in which a long name may break after its underscores."""
    marked = "<wbr>".join(map(escape, words(text)))
    return marked.replace(" <wbr>", " ")


def _data_uri(image_files: Mapping[str, bytes]) -> str:
    suffix = "svg" if "svg" in image_files else "png"
    encoded = b64encode(image_files[suffix]).decode()
    return f"data:{MEDIA_TYPES[suffix]};base64,{encoded}"
