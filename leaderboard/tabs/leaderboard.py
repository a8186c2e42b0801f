"""The ranking, with its plots."""

from leaderboard.plots.costs import cost_plots
from leaderboard.plots.gains import gain_plot
from leaderboard.plots.scores import forest_plot, size_plot
from leaderboard.queries.gains import gains_in
from leaderboard.queries.standings import entry_for, filter_entries, standings_of
from leaderboard.tables.differences import fresh_gaps_table, published_gaps_table
from leaderboard.tables.gains import gains_table
from leaderboard.tables.standings import default_columns, optional_columns, standings_table
from leaderboard.tabs.page import PLAIN_ONLY, Content, Page

PAGE_ROWS = 30


def build(page: Page) -> Content:
    scope, address, card = page.scope, page.address, page.scope.card
    pinned = {run_id for listed in address.many("runs") for run_id in listed.split(",")}
    entries = [entry for entry in page.entries if not pinned or entry.run.id in pinned]
    entries = filter_entries(entries, address.text("search"), address.many("kind"), address.number("size"))
    plain_only = address.text("methods") == PLAIN_ONLY
    entries = [entry for entry in entries if not (plain_only and entry.run.manifest.method)]
    window = page.window(page.listed(entries, "leaderboard"), PAGE_ROWS)
    columns = address.many("columns") or default_columns(card, page.entries)
    if page.exporting:
        columns = [*columns, "n_items", "n_clusters"]

    standings = standings_of(scope)
    best = next((entry for entry in page.entries if entry.run == standings.best_shortcut), None)
    plot_details = card.headline.label, scope.chance, best, page.run_link
    costed = scope.current if any(metric.cost for metric in card.metrics) else []
    every_mode = [entry_for(scope, run) for run in costed if run.manifest.kind in ("model", "imported")]
    every_mode = filter_entries(every_mode, address.text("search"), address.many("kind"), address.number("size"))
    every_mode = [entry for entry in every_mode if not entry.run.manifest.method]
    shown = {entry.run.id for entry in (entries if page.exporting else window.members)}
    gains = [gain for run_id, gain in gains_in(scope).items() if run_id in shown]
    values = {
        "has_methods": plain_only or bool(gains_in(scope)),
        "by_gain": gain_plot(gains, page.gain_link),
        "window": window,
        "pinned": pinned,
        "kinds": sorted({entry.kind for entry in page.entries} | set(address.many("kind"))),
        "optional_columns": optional_columns(scope),
        "chosen_columns": columns,
        "only_baselines": all(entry.kind in ("baseline", "reported") for entry in page.entries),
        "solved": standings.solved,
        "detectable": standings.ranking.detectable if standings.ranking else None,
        "flagged": [entry for entry in window.members if entry.kind == "model" and entry.score.flags],
        "forest": forest_plot([entry for entry in window.members if not entry.is_aside], *plot_details),
        "by_size": size_plot(entries, *plot_details),
        "by_cost": cost_plots(card, every_mode, scope.chance, best, page.run_link),
        "notices": page.notices(),
    }
    tables = [standings_table(scope, window.members, columns), published_gaps_table(scope, entries)]
    return Content("leaderboard", values, [*tables, gains_table(scope, gains, page.gain_link), fresh_gaps_table(scope)])
