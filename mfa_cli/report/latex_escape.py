"""Any text as ASCII that pdflatex sets literally, with no package and in either font encoding."""

import re
import unicodedata
from string import ascii_letters

from mfa_cli.report.labels import code_point


def _pairs(characters: str, commands: str, form: str) -> dict[str, str]:
    return {character: form % name for character, name in zip(characters, commands.split(), strict=True)}


_SYMBOLS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # After the `\\` that ends a row, these would be read as its options.
    **{character: "{" + character + "}" for character in "[]*"},
    **_pairs(
        "\\~^<>|`°§¶†‡•…£€©®¡¿\u2013\u2014\u2018\u2019“”",
        "backslash asciitilde asciicircum less greater bar asciigrave degree section paragraph dagger "
        "daggerdbl bullet ellipsis sterling euro copyright registered exclamdown questiondown endash emdash "
        "quoteleft quoteright quotedblleft quotedblright",
        r"\text%s{}",
    ),
    **_pairs("ßæÆœŒøØłŁ\u0131", "ss ae AE oe OE o O l L i", r"\%s{}"),
    **_pairs(
        '"ðÐþÞđĐ«»„',
        "textquotedbl dh DH th TH dj DJ guillemotleft guillemotright quotedblbase",
        r"{\fontencoding{T1}\selectfont\%s}",
    ),
    **_pairs(
        "αβγδεϵζηθϑικλμνξπρςστυφϕχψωΓΔΘΛΞΠΣΥΦΨΩ",
        "alpha beta gamma delta varepsilon epsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi rho "
        "varsigma sigma tau upsilon varphi phi chi psi omega "
        "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
        r"$\%s$",
    ),
    **_pairs("ΑΒΕΖΗΙΚΜΝΟΡΤΧο\u2044\u2010\u00a0", "A B E Z H I K M N O P T X o / - ~", "%s"),  # noqa: RUF001
    **_pairs(
        "±∓\u00d7÷·≤≥≠≈\u223c≡∝∞→←↔⇒↑↓∈⊂⊆∑∏∫√∂\u2113",
        "pm mp times div cdot leq geq neq approx sim equiv propto infty rightarrow leftarrow leftrightarrow "
        "Rightarrow uparrow downarrow in subset subseteq Sigma Pi smallint surd partial ell",
        r"$\%s$",
    ),
    **_pairs("\u2212\u2032", "- '", "$%s$"),
}
_ACCENTS = _pairs(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0328",
    "` ' ^ ~ = u . \" r H v d c c k",
    "\\%s",
)
_MATH_ACCENTS = _pairs("\u0301\u0302\u0303\u0304\u0307\u0308", "acute hat tilde bar dot ddot", "\\%s")
_LIGATURE = re.compile(r"([-',])(?=\1)")
_LETTER = re.compile(f".[{''.join(_ACCENTS)}]*", re.DOTALL)


def escape(text: str, joint: str = "") -> str:
    """`joint` goes between the letters."""
    letters = _LETTER.findall(unicodedata.normalize("NFC", text))
    return _LIGATURE.sub(r"\1{}", joint.join(map(_letter, letters)))


def _letter(letter: str) -> str:
    """One character, with any accents on it."""
    if letter in _SYMBOLS:
        return _SYMBOLS[letter]
    if letter.isascii():
        return letter
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if len(marks) == 1 and marks[0] in _MATH_ACCENTS and _SYMBOLS.get(base, "").startswith("$"):
        return f"${_MATH_ACCENTS[marks[0]]}{{{_SYMBOLS[base].strip('$')}}}$"
    if base in ascii_letters and all(mark in _ACCENTS for mark in marks):
        text = base
        for mark in marks:
            text = f"{_ACCENTS[mark]}{{{text}}}"
        return rf"{{\fontencoding{{T1}}\selectfont{text}}}" if "\u0328" in marks else text
    simpler = unicodedata.normalize("NFKC", letter)
    if simpler == letter:
        return escape(code_point(letter)) if len(letter) == 1 else "".join(map(_letter, letter))
    kind = unicodedata.decomposition(letter[0]).partition(" ")[0]
    command = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}.get(kind, "")
    return f"{command}{{{escape(simpler)}}}"
