"""What all figures share."""

import html
from collections.abc import Sequence
from typing import Any

from leaderboard.stats import Estimate

Figure = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes repeat the distinction.
PALETTE = ("#0f86cf", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#a39b00")
GREY = "#8b93a1"
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star", "triangle-down")
_LABEL_LENGTH = 30


def estimate_trace(name: str, estimates: Sequence[Estimate], axis: str, colour: str, symbol: str) -> Figure:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": plain(name),
        "hoverinfo": "text",
        "marker": {"color": colour, "symbol": symbol, "size": 10},
        axis: [100 * estimate.value for estimate in estimates],
        f"error_{axis}": {
            "array": [None if e.high is None else 100 * (e.high - e.value) for e in estimates],
            "arrayminus": [None if e.low is None else 100 * (e.value - e.low) for e in estimates],
            "color": colour,
            "width": 0,
        },
    }


def score_axis(label: str) -> Figure:
    return {"title": {"text": f"{plain(label)} (%)"}}


def figure(traces: list[Figure], layout: Figure) -> Figure:
    for axis in ("xaxis", "yaxis"):
        layout[axis] |= {"automargin": True, "fixedrange": True, "zeroline": False}
    legend = {"orientation": "h", "x": 0, "xref": "container", "y": 1, "yref": "container", "yanchor": "top"}
    common = {
        "showlegend": True,
        "legend": legend,
        "margin": {"l": 8, "r": 12, "t": 16, "b": 8},
        "hovermode": "closest",
    }
    return {"data": traces, "layout": common | layout}


def plain(text: str) -> str:
    """Plotly reads tags in any label."""
    return html.escape(text, quote=False)


def short_name(name: str) -> str:
    tail = name if len(name) <= _LABEL_LENGTH else name.rpartition("/")[2]
    return tail if len(tail) <= _LABEL_LENGTH else f"…{tail[1 - _LABEL_LENGTH :]}"
