"""A table as LaTeX that fits the page, in one column or in two.

`longtable` does not work in two columns. So the table is a `table*`, and a long one goes on in
further ones. Its columns have fixed parts of the width, and their text wraps.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from math import ceil

from psartm.util.messages import printable, warn

Cells = list[str]

LINES = 42  # In a float.
LINE = 58  # Characters, on a narrow page.
WAITING_FLOATS = 10  # LaTeX cannot hold many floats back, so it is told to place them.

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_MATH = {chr(0x3B1 + n): name for n, name in enumerate(_GREEK.split()) if name != "-"}
_MATH |= {
    letter.upper(): name.title()
    for letter, name in _MATH.items()
    if name.title() in _CAPITALS.split()
}
_MATH |= {"≤": "leq", "≥": "geq", "≈": "approx", "∞": "infty", "\N{SCRIPT SMALL L}": "ell"}
_ESCAPES = (
    {c: f"\\{c}" for c in "#$%&_{}"}
    | {c: f"{{{c}}}" for c in "[]*"}  # After the end of a row, these would be read as its options.
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': "{''}", "\N{MINUS SIGN}": "$-$"}
    | {letter: f"$\\{name}$" for letter, name in _MATH.items()}
)
# pdfLaTeX has these letters in the encodings T2A and T1.
_CYRILLIC = re.compile(r"[\u0400-\u045f\u0490-\u0493\u0496-\u049b\u04a2\u04a3\u04ae-\u04b3]")
_LATIN = re.compile(
    r"[\x00-\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e\u0218-\u021b"
    r"\u2013\u2014\u2018\u2019\u201c-\u201e\u2026\u20ac]"
)
# pdfLaTeX switches to the Cyrillic encoding for a letter, and the Unicode engines need not.
_SWITCH = (
    r"\ifdefined\Umathchar\providecommand\psartmcyrillic{}\else"
    r"\providecommand\psartmcyrillic{\fontencoding{T2A}\selectfont}\fi"
)


def lines_of(
    rows: Sequence[Cells], caption: str, widths: Sequence[float], are_numbers: bool = True
) -> Iterator[str]:
    """The lines of the file. The first row is the heading, and the `widths` sum to 1.

    A line break in a cell is kept.
    """
    letters = set(unicodedata.normalize("NFC", caption + "".join(map("".join, rows))))
    yield from _preamble(letters - _ESCAPES.keys())
    heading, *body = rows
    columns = "".join(rf"p{{\dimexpr{width:.3f}\linewidth-6.5pt}}" for width in widths)
    pages = list(_pages(body, widths, LINES - _height(heading, widths)))
    for number, page in enumerate(pages, 1):
        yield r"\begin{table*}[tp]"
        if number == 1:
            yield rf"\caption{{{_escaped(caption, 1)}}}"
        else:
            yield rf"\noindent\tablename~\thetable, part {number} of {len(pages)}.\par"
        yield r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{3pt}"
        yield rf"\begin{{tabular}}{{{columns}}}"
        yield r"\toprule"
        yield _row(heading, widths, are_numbers)
        yield r"\midrule"
        yield from (_row(cells, widths, are_numbers) for cells in page)
        yield from (r"\bottomrule", r"\end{tabular}", r"\end{table*}")
        if number % WAITING_FLOATS == 0:
            yield r"\clearpage"


def _preamble(letters: set[str]) -> Iterator[str]:
    """Say what the document must load for these letters."""
    cyrillic = set(filter(_CYRILLIC.match, letters))
    foreign = sorted(letter for letter in letters - cyrillic if not _LATIN.match(letter))
    if foreign:
        shown = printable("".join(foreign[:5]))
        warn(f"pdfLaTeX lacks some letters of the table, such as {shown}. Use XeLaTeX or LuaLaTeX.")
        yield r"% It needs \usepackage{booktabs}, XeLaTeX or LuaLaTeX, and a font for its script."
    elif cyrillic:
        yield r"% It needs \usepackage{booktabs} and \usepackage[T2A,T1]{fontenc}."
    elif not all(map(str.isascii, letters)):
        yield r"% It needs \usepackage{booktabs} and \usepackage[T1]{fontenc}."
    else:
        yield r"% It needs \usepackage{booktabs}."
    if cyrillic:
        yield _SWITCH


def _pages(rows: Iterable[Cells], widths: Sequence[float], room: int) -> Iterator[list[Cells]]:
    """The rows of each float. A row without a title has the last one, which a new float repeats."""
    page: list[Cells] = []
    title = ""
    taken = 0
    for row in rows:
        title = row[0] or title
        if page and taken + _height(row, widths) > room:
            yield page
            page = []
            taken = 0
        page.append(row if page else [title, *row[1:]])
        taken += _height(page[-1], widths)
    yield page


def _height(row: Cells, widths: Sequence[float]) -> int:
    """About the number of lines that a row takes."""
    return max(
        sum(ceil(len(line) / (LINE * width + 2)) for line in cell.split("\n"))
        for cell, width in zip(row, widths, strict=True)
    )


def _row(cells: Cells, widths: Sequence[float], are_numbers: bool) -> str:
    title, *others = (
        r"\\ ".join(_escaped(line, width) for line in cell.split("\n"))
        for cell, width in zip(cells, widths, strict=True)
    )
    between = r" & \raggedleft " if are_numbers else r" & \raggedright "
    return between.join([rf"\raggedright {title}", *others]) + r" \tabularnewline"


def _escaped(text: str, width: float) -> str:
    words = printable(unicodedata.normalize("NFC", " ".join(text.split()))).split(" ")
    return " ".join(_word(word, int(LINE * width)) for word in words)


def _word(word: str, room: int) -> str:
    """A word that may not fit into `room` characters can be broken. TeX would leave it whole."""
    n_wide = sum(letter.isupper() or letter in "mw%&@" or not letter.isascii() for letter in word)
    size = len(word) if len(word) + n_wide <= room + 2 else room // 2
    pieces = (word[first : first + size] for first in range(0, len(word), size or 1))
    escaped = ("".join(_ESCAPES.get(letter, letter) for letter in piece) for piece in pieces)
    return re.sub(f"{_CYRILLIC.pattern}+", _in_cyrillic, r"\-".join(escaped))


def _in_cyrillic(letters: re.Match[str]) -> str:
    return rf"{{\psartmcyrillic {letters[0]}}}"
