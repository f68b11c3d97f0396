"""Effects as a figure for a paper: a small panel for each topic."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.table import legend
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.messages import printable, warn

PANELS = 12  # The default.
MOST_PANELS = 60
MOST_CATEGORIES = 12  # A panel shows the categories with the most documents.
MOST_ORDERED = 24  # A gap among ordered levels would mislead, so more of those are shown.
COLUMNS = 3
WIDTH = 7.0  # In inches, the width of a page of text.
INK = "#1f5fa8"
GREY = "#666666"
MARK = "psartm effects"  # Each figure's metadata holds it. No other file is replaced by a figure.
_FORMATS: dict[str, dict[str, Any]] = {
    ".pdf": {"Creator": MARK, "CreationDate": None},
    ".svg": {"Creator": MARK, "Date": None},
    ".png": {"Software": MARK},
}
_STYLE: Any = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.hashsalt": MARK,
    "text.parse_math": False,  # A dollar sign in a user's text is no formula.
    "text.usetex": False,
}


def check_figure(path: Path) -> None:
    """Refuse a figure of an unknown kind, or one that would replace another kind of file."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(
            f"The name of a figure ends in {', '.join(_FORMATS)}, and {path} does not."
        )
    if path.exists() and not (
        path.is_file() and MARK.encode() in (path.read_bytes() or MARK.encode())
    ):
        raise InputError(f"{path} holds other data. Choose another name.")


def write_figure(
    path: Path, effects: Effects, topics: Sequence[int] | None, captions: Sequence[str]
) -> None:
    """Draw some topics, or else the most notable ones. The name's ending decides the format."""
    import matplotlib

    check_figure(path)
    if topics and len(topics) > MOST_PANELS:
        raise InputError(f"A figure shows at most {MOST_PANELS} topics.")
    kind = path.suffix.lower()
    content = io.BytesIO()  # Matplotlib does not report a failed write as one.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        figure = _figure(effects, topics, captions)
        figure.savefig(content, format=kind[1:], dpi=200, metadata=_FORMATS[kind])
    with atomic_file(path) as file:
        file.write(content.getvalue())
    if any("missing from" in str(complaint.message) for complaint in complaints):
        warn(f"The font lacks some letters of {path}. Set font.family in a file `matplotlibrc`.")


def _figure(effects: Effects, topics: Sequence[int] | None, captions: Sequence[str]) -> Any:
    from matplotlib.figure import Figure

    is_curve = effects.slopes is not None
    caption = legend(effects)
    if effects.survival:
        caption += " The darker intervals leave that spread out."
    n_shown = MOST_ORDERED if effects.is_ordered else MOST_CATEGORIES
    shown = np.sort(np.argsort(-effects.documents, kind="stable")[:n_shown])
    if not is_curve and len(shown) < len(effects.levels):
        caption += f" The {len(shown)} largest of {len(effects.levels)} levels are shown."
    topics = topics or (
        effects.notable(PANELS) if is_curve else effects.most_varied(shown)[:PANELS]
    )
    n_columns = 2 if len(topics) == 4 else min(COLUMNS, len(topics))
    n_rows = -(-len(topics) // n_columns)
    height = 1.55 if is_curve else 0.65 + 0.125 * len(shown)
    if effects.survival:
        height += 0.3  # For the finding and the verdict.
    figure = Figure(figsize=(WIDTH, 0.4 + height * n_rows), layout="constrained")
    grid = figure.subplots(n_rows, n_columns, squeeze=False, sharey=not is_curve)
    for axes, topic in zip(grid.flat, topics, strict=False):
        axes.set_title(_title(effects, topic, captions, 102 // n_columns))
        axes.set_axisbelow(True)
        _curve(axes, effects, topic) if is_curve else _dots(axes, effects, topic, shown)
    for axes in grid.flat[len(topics) :]:
        axes.remove()
    figure.supxlabel(textwrap.fill(printable(caption), 120), fontsize=7.5, color=GREY)
    return figure


def _title(effects: Effects, topic: int, captions: Sequence[str], width: int) -> str:
    lines = [f"{topic}: {captions[topic]}"]
    if survival := effects.survival:
        lines += textwrap.wrap(survival.findings[topic] or "no clear finding", width, max_lines=3)
        lines.append(survival.verdict(topic))
    return "\n".join(_cut(line, width) for line in lines)


def _curve(axes: Any, effects: Effects, topic: int) -> None:
    """The shares as a line within a band."""
    from matplotlib import dates, ticker

    assert effects.positions is not None
    x: Any = effects.positions
    share, low, high = (100 * array[:, topic] for array in effects.shares[:3])
    if effects.kind == "date" and len(effects.levels[0].split()[0]) > len("2024"):
        x = np.datetime64("1970") + ((x - 1970) * 365.2425 * 24).astype("timedelta64[h]")
        locator = dates.AutoDateLocator(minticks=3, maxticks=6)
        axes.xaxis.set_major_locator(locator)
        layouts = ["%Y", "%b\n%Y", "%d %b\n%Y", "%H:%M", "%H:%M", "%S"]
        formatter = dates.ConciseDateFormatter(locator, None, layouts, None, layouts, False)
        axes.xaxis.set_major_formatter(formatter)
    else:
        if effects.kind == "date":
            x = x - 0.5  # A year stands at its own tick.
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axes.fill_between(x, low, high, color=INK, alpha=0.2, linewidth=0)
    if effects.survival:
        low, high = (100 * array[:, topic] for array in effects.survival.shares[1:3])
        axes.fill_between(x, low, high, color=INK, alpha=0.12, linewidth=0)
    else:
        axes.text(0.03, 0.99, effects.trends[topic], transform=axes.transAxes, va="top", color=GREY)
    marker = "o" if len(x) <= 30 else ""
    axes.plot(x, share, color=INK, linewidth=1.1, marker=marker, markersize=2)
    axes.set_ylim(0, 1.2 * max(high.max(), 1e-6))
    axes.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.grid(axis="y")


def _dots(axes: Any, effects: Effects, topic: int, shown: np.ndarray) -> None:
    """Each level's share as a dot on its interval."""
    from matplotlib import ticker

    share, low, high = (100 * array[shown, topic] for array in effects.shares[:3])
    places = np.arange(len(shown))
    axes.hlines(places, low, high, color=INK, linewidth=1.1)
    if effects.survival:
        low, high = (100 * array[shown, topic] for array in effects.survival.shares[1:3])
        axes.hlines(places, low, high, color=INK, alpha=0.3, linewidth=1.1)
    axes.plot(share, places, "o", color=INK, markersize=2.6, clip_on=False)
    axes.set_yticks(places, [_cut(effects.levels[level], 24) for level in shown])
    axes.set(xlim=(0, 1.08 * max(high.max(), 1e-6)), ylim=(len(shown) - 0.4, -0.6))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:g}%")
    axes.tick_params(axis="y", length=0)
    axes.grid()


def _cut(text: str, most: int) -> str:
    text = printable(" ".join(text.split()))
    if len(text) <= most:
        return text
    return (
        text[: most + 2].rpartition(", ")[0][:most] or text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"
    )
