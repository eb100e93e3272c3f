"""These tests cover the HTML report."""

from html.parser import HTMLParser

import pytest

from mfa_cli.core.output import Figure, Report, Section, Table
from mfa_cli.report.html import to_html
from mfa_cli.report.labels import visible

IMAGES = {"drawn": {"svg": b"<svg/>", "png": b"png"}}


class Page(HTMLParser):
    """A page is read into its tags, their attributes and its text."""

    def __init__(self, source):
        super().__init__()
        self.tags = []
        self.attributes = []
        self.text = ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        # Where a line may break depends on the text.
        if tag != "wbr":
            self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def page(label, rows=1):
    """Return a report that has the label wherever a user's text can go."""
    table = Table("long", label, {label: [label] * rows}, (label,))
    figures = [Figure("drawn", label, []), Figure("absent", "Absent", [])]
    stored = Table("s", "Stored", {}, role="data")
    section = Section(label, label, [table, stored], figures, warnings=[label], methods=label)
    report = Report(
        label, [section], warnings=[label], methods=label, citations=[label], spec=label, provenance={label: label}
    )
    return Page(to_html(report, IMAGES))


@pytest.mark.parametrize("label", ['"><script>x</script>', "a_b &amp; c", "{{ 1 + 1 }}", "\x1b[2J\ud800", "../x"])
def test_text_stays_text_everywhere(label):
    awkward = page(label)
    plain = page("LABEL")
    assert awkward.tags == plain.tags
    assert awkward.text == plain.text.replace("LABEL", visible(label))
    assert ("alt", visible(label)) in awkward.attributes
    assert plain.text.count("LABEL") == 17


def test_the_page_needs_nothing_else():
    shown = page("x")
    targets = {f"#{value}" for name, value in shown.attributes if name == "id"}
    links = [value for name, value in shown.attributes if name in ("href", "src")]
    assert all(link in targets or link.startswith("data:") for link in links)
    assert "script" not in shown.tags
    assert "url(" not in shown.text


def test_long_tables_are_cut_and_what_is_not_for_show_is_left_out():
    shown = page("x", rows=201)
    assert shown.tags.count("td") == 200
    assert "First 200 of 201 rows; all are in long.csv." in shown.text
    assert shown.tags.count("img") == 1
    assert "Absent" not in shown.text
    assert "Stored" not in shown.text
