"""What the commands print: notes, tables, durations and scores."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from psartm.util.messages import printable

SHOWN_CHARACTERS = 90  # A cell of a table is cut to this length.
COMPILING = "Compiling for this CPU. It takes up to a minute, and later runs need not do it again."

_SHOWN = {
    "minibatch": "{}",
    "perplexity": "perplexity {:.1f}",
    "captured": "captures {:.1%}",
    "held_out": "held-out {:.1f}",
    "lpp": "LPP before learning {:.3f}",
    "phi_sparsity": "zeros in phi {:.0%}",
    "theta_sparsity": "zeros in theta {:.0%}",
    "dead_topics": "dead topics {}",
}


def note(line: str) -> None:
    """Tell the user something that is no part of the command's results."""
    with suppress(OSError):
        print(printable(line), file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds:.2f} s"


def scores_line(scores: dict[str, Any]) -> str:
    held_out = (value for key, value in scores.items() if key.startswith("held_out.perplexity."))
    known = scores | {"held_out": next(held_out, None)}
    return ", ".join(form.format(known[key]) for key, form in _SHOWN.items() if known.get(key))


def show(rows: Sequence[dict[str, object]], as_json: bool, indent: int = 0) -> None:
    if as_json:
        print(json.dumps(rows, indent=1))
        return
    for row in rows:
        cells = (
            f"{v:.3f}" if isinstance(v, float) else " ".join(str(v).split()) for v in row.values()
        )
        line = "  ".join(cell[:SHOWN_CHARACTERS] for cell in cells if cell)
        print(" " * indent + printable(line))
