"""Turns an address into a page's HTML. Templates escape all that they insert."""

import json
import logging
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import jinja2
from markupsafe import Markup, escape

from leaderboard.plots.parts import short_name
from leaderboard.queries import small_groups
from leaderboard.queries.board import Board
from leaderboard.queries.breakdown import describe_where
from leaderboard.queries.options import spelled
from leaderboard.tables import model, sentences
from leaderboard.tables.export import FORMATS
from leaderboard.tabs import LEADERBOARD, TABS, tab_of
from leaderboard.tabs.address import Address
from leaderboard.tabs.page import Content, Page
from submissions.durations import describe_duration
from submissions.errors import PrefboardError
from submissions.queue.item_notes import MAX_CHARACTERS
from submissions.records.base import now
from submissions.sizes import describe_bytes, describe_parameters

log = logging.getLogger(__name__)


def render_page(board: Board, query: str, notices: Callable[[], list[str]] = list) -> str:
    page, tab = Page(board, Address.parse(query), notices), LEADERBOARD
    try:
        tab = tab_of(page.address)
        return _render(page, tab, TABS[tab].build(page))
    except PrefboardError as error:
        message = str(error)
    except Exception:
        log.exception("The page %r failed", query[:300])
        message = "This view failed on the server, whose log has the cause."
    page.pins = {}  # one that cannot be read may be the problem
    return _render(page, tab, Content("problem", {"message": message}))


def _render(page: Page, tab: str, content: Content) -> str:
    tables = {table.name: table for table in content.tables}
    template = templates().get_template(f"{content.template}.html")
    return template.render(page=page, tab=tab, tabs=TABS, tables=tables, **content.values)


def _with_code(message: str) -> Markup:
    """Our messages put commands between backticks."""
    parts = message.split("`")
    if len(parts) % 2 == 0:
        return escape(message)
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


def _breakable(label: str) -> Markup:
    """A long name in a header may wrap after an underscore."""
    return Markup("_<wbr>").join(label.split("_"))


def _options(options: Iterable[tuple[str, str]], selected: str | None) -> Markup:
    """In Python, since a menu of hundreds of runs is the slowest part of a template."""
    return Markup("".join(_option(value, label, value == selected) for value, label in options))


@lru_cache(maxsize=4096)
def _option(value: str, label: str, selected: bool) -> Markup:
    return Markup('<option value="{}"{}>{}</option>').format(value, " selected" if selected else "", label)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("leaderboard"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        **{f.__name__: f for f in (model.percent, model.points, model.p_statement, describe_where)},
        "with_code": _with_code,
        "options": _options,
        "breakable": _breakable,
        "count": "{:,}".format,
        "up_to": lambda billions: f"Up to {describe_parameters(1e9 * float(billions.replace(',', '.')))}",
        "bytes": describe_bytes,
        "duration": describe_duration,
        "age": lambda moment: describe_duration((now() - moment).total_seconds()),
        "figure": lambda figure: json.dumps(figure, allow_nan=False, separators=(",", ":")),
    }
    environment.globals |= {
        "cell_text": model.cell_text,
        "interval": model.interval,
        "metric_kind": model.metric_kind,
        "badges_of": model.badges_of,
        "marks_of": model.marks_of,
        "finding_sentence": sentences.finding_sentence,
        "verdict_sentence": sentences.verdict_sentence,
        "paper_caveat": sentences.PAPER_CAVEAT,
        "short_name": short_name,
        "note_length": MAX_CHARACTERS,
        "spelled": spelled,
        "too_few": small_groups.too_few,
        "small_group_rule": small_groups.rule,
        "formats": FORMATS,
        "zip": zip,
    }
    return environment
