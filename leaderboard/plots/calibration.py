"""Reliability diagrams and the curve of risk against coverage."""

from collections.abc import Callable, Sequence

from leaderboard.plots.parts import GREY, PALETTE, Figure, estimate_trace, figure, score_axis
from leaderboard.queries.calibration import Bin, Cutoff
from leaderboard.tables.model import cell_text, percent

# Takes a band of confidence, and leads to the wrong answers in it.
BandLink = Callable[[float, float], str]
HEIGHT = 380
_FULL_RANGE = {"range": [-2, 102]}


def reliability_plot(bins: Sequence[Bin], link: BandLink, stage: str) -> Figure:
    """`stage` says whether confidence is before or after the temperature."""
    trace = estimate_trace("Accuracy in each bin", [found.accuracy for found in bins], "y", PALETTE[0], "circle") | {
        "x": [100 * found.confidence for found in bins],
        "customdata": [link(found.low, found.high) for found in bins],
        "hovertext": [
            f"Confidence {percent(found.confidence)}{stage}<br>"
            f"Accuracy {cell_text('estimate', found.accuracy)}: {found.n_wrong:,} wrong of {found.n_items:,}"
            for found in bins
        ],
    }
    diagonal = {"type": "line", "name": "Perfectly calibrated", "showlegend": True, "layer": "below"}
    diagonal |= {"x0": 0, "y0": 0, "x1": 100, "y1": 100, "line": {"color": GREY, "dash": "dot"}}
    axes = {"xaxis": score_axis(f"Confidence{stage}") | _FULL_RANGE, "yaxis": score_axis("Accuracy") | _FULL_RANGE}
    return figure([trace], {"height": HEIGHT, "shapes": [diagonal], **axes})


def risk_plot(curve: Sequence[Cutoff], fitted: Sequence[Cutoff], link: BandLink, stage: str) -> Figure:
    def trace(name: str, points: Sequence[Cutoff], mode: str, marker: Figure) -> Figure:
        return {
            **{"type": "scatter", "name": name, "mode": mode, "marker": marker, "hoverinfo": "text"},
            "x": [100 * point.coverage for point in points],
            "y": [100 * point.risk for point in points],
            "customdata": [link(point.threshold, 1) for point in points],
            "hovertext": [
                f"From confidence {percent(point.threshold)}{stage}<br>"
                f"{point.n_wrong:,} wrong of {point.n_items:,} accepted"
                for point in points
            ],
        }

    traces = [trace("Each threshold", curve, "lines+markers", {"color": PALETTE[0], "size": 6})]
    if fitted:
        traces.append(trace("The fitted one", fitted, "markers", {"color": PALETTE[4], "size": 14, "symbol": "star"}))
    risk_axis = score_axis("Wrong among the accepted") | {"rangemode": "tozero"}
    return figure(traces, {"height": HEIGHT, "xaxis": score_axis("Coverage") | _FULL_RANGE, "yaxis": risk_axis})
