"""The common style of all plots."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib.figure import Figure


@contextmanager
def panels(arguments: Namespace, name: str, title: str, n: int = 1) -> Iterator[list[Any]]:
    """Give n axes side by side, and then save the figure in the output folder under this name."""
    figure = Figure(figsize=(4.6 * n + 2, 3.6), layout="constrained")
    axes = list(figure.subplots(1, n, squeeze=False)[0])
    yield axes
    for axis in axes:
        axis.grid(alpha=0.25)
        axis.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    stem = re.sub(r"\W+", "-", name.lower())
    (arguments.out / "plots").mkdir(parents=True, exist_ok=True)
    figure.savefig(arguments.out / "plots" / f"{stem}.png", dpi=100)
