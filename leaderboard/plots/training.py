"""A training's score on `val`, step by step."""

from leaderboard.plots.parts import GREY, PALETTE, Figure, estimate_trace, figure, score_axis
from leaderboard.stats import Estimate
from leaderboard.tables.model import cell_text
from submissions.records.training import Training


def curve_plot(training: Training) -> Figure | None:
    if not training.curve:
        return None
    steps = [point.step for point in training.curve]
    estimates = [Estimate(point.score, point.low, point.high, None, 0, "", None) for point in training.curve]
    hover = [f"Step {step:,}: {cell_text('estimate', found)}" for step, found in zip(steps, estimates, strict=True)]
    trace = estimate_trace(training.val_split, estimates, "y", PALETTE[0], "circle")
    trace |= {"x": steps, "mode": "lines+markers", "line": {"color": PALETTE[0], "width": 1}, "hovertext": hover}
    kept = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "x0": training.step, "x1": training.step}
    layout = {
        "height": 300,
        "showlegend": False,
        "xaxis": {"title": {"text": "Step"}},
        "yaxis": score_axis(f"Score on {training.val_split}"),
        "shapes": [kept | {"line": {"color": GREY, "dash": "dot", "width": 1}}],
    }
    return figure([trace], layout)
