"""A label is text, but for what it gives as TeX between dollar signs."""

import re
import warnings
from contextlib import suppress
from functools import cache
from typing import Any

from ocosim.report.style import is_users

# Pandoc's rule, which leaves prices alone: no space inside either sign, and no digit after.
_FORMULA = re.compile(r"(?<![\\$])(\$(?!\s)(?:[^$\\%#&\n]|\\.)+(?<!\s)\$)(?![\d$])")
# Matplotlib does not look inside \text{}, but LaTeX would.
_UNCHECKED = re.compile(r"\\text\s*\{[^}]*[\\^_]")
_SHORT_FORMS = re.compile(r"\\[lg]e(?![a-zA-Z])")  # Matplotlib knows only \leq and \geq.
_SYMBOLS = {
    "∝": r"$\propto$",
    "√t": r"$\sqrt{t}$",
    "√": r"$\surd$",
    "×": r"$\times$",
    "−": "$-$",
    "±": r"$\pm$",
}
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
}


@cache
def _is_formula(text: str) -> bool:
    """Matplotlib's parser knows mathematics alone, so no other command reaches a paper."""
    from matplotlib.mathtext import MathTextParser

    with suppress(ValueError):
        MathTextParser("path").parse(text)
        if not _UNCHECKED.search(text):
            return True
    warnings.warn(
        f"{text} is shown as text, since Matplotlib cannot read it as mathematics. Write every "
        r"brace, as in $\frac{1}{2}$, and no macro of your own; or write \$ for a dollar sign.",
        stacklevel=1,
    )
    return False


def _translated(text: str, table: dict[str, str]) -> str:
    """With the formulas as they are, and the rest through the table."""
    special = re.compile("|".join(map(re.escape, table)))

    def translated(piece: str) -> str:
        return special.sub(lambda found: table[found[0]], piece.replace(r"\$", "$"))

    pieces = _FORMULA.split(text)
    formulas = (_SHORT_FORMS.sub(r"\g<0>q", each) for each in pieces)
    return "".join(
        formula if k % 2 and _is_formula(formula) else translated(each)
        for k, (each, formula) in enumerate(zip(pieces, formulas))
    )


def latex_text(text: str) -> str:
    return _translated(text, _LATEX | _SYMBOLS)


def has_all_glyphs() -> bool:
    """Whether the font is Matplotlib's own. Others may lack a root sign, or superscripts."""
    keys = "font.family", "font.sans-serif", "text.usetex", "axes.formatter.use_mathtext"
    return not any(map(is_users, keys))


def markup(text: str) -> str:
    """As Matplotlib must be given it."""
    from matplotlib import rcParams

    if rcParams["text.usetex"]:
        return latex_text(text)
    return _translated(text, {"$": r"\$"} | ({} if has_all_glyphs() else _SYMBOLS))


def write(artist: Any, text: str) -> None:
    """Set the words of a Matplotlib `Text`."""
    marked = markup(text)
    plain = marked == text.replace("$", r"\$") and not artist.get_usetex()
    artist.set(text=text if plain else marked, parse_math=not plain)
