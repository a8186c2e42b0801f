"""The form on the Submit tab."""

from typing import Any

import gradio as gr

from leaderboard.queries.board import Board
from leaderboard.tabs.address import Address
from leaderboard.web.rendering import templates
from leaderboard.web.sign_in import caller
from submissions.errors import PrefboardError
from submissions.models.ids import EXAMPLE
from submissions.queue.requests import AlreadySubmitted
from submissions.queue.submit import declarable_benchmarks, submit
from submissions.store.methods import Methods

# Hands the form's values to the page's script, which keeps them in the address for Back, a reload and a permalink.
_REPORT = """(...values) => {
    const detail = Object.fromEntries(%s.map((name, at) => [name, [values[at] ?? []].flat().filter(Boolean)]));
    if (!detail.suites.length) detail.suites = ["none"];
    document.dispatchEvent(new CustomEvent("pb-submit-form", { detail }));
}"""
_METHODS = "It gets a row of its own. Submit the plain model too, and the board shows the gain."


def add_submit_form(board: Board, page: gr.HTML) -> None:
    with gr.Column(elem_id="pb-submit"):
        with gr.Row():
            model = gr.Textbox(label="Model ID or URL", placeholder=EXAMPLE, scale=2, max_lines=1)
            revision = gr.Textbox(label="Revision (optional)", placeholder="main", max_lines=1)
        suites = gr.CheckboxGroup(label="Suites")
        modes = gr.CheckboxGroup(label="Modes", info="With none ticked: each suite's default mode, and traces.")
        method = gr.Dropdown(label="Method", info=_METHODS, choices=[], filterable=False)
        trained_on = gr.CheckboxGroup(
            label="Was it trained on any of these benchmarks?", info="This mark follows it into every table and export."
        )
        button = gr.Button("Submit model", variant="primary")
        outcome = gr.HTML(js_on_load=None, apply_default_css=False)

    def fill(query: str) -> list[Any]:
        """Suites can arrive while the board runs, and a link can bring a failed request's choices."""
        address, cards = Address.parse(str(query)), board.suites.runnable()
        names = [card.name for card in cards]
        offered = {
            "suites": names,
            "modes": list(dict.fromkeys(mode.name for card in cards for mode in card.modes if not mode.imported)),
            "trained_on": declarable_benchmarks(board.suites),
        }
        ticked = {field: [name for name in address.many(field) if name in offered[field]] for field in offered}
        ticked["suites"] = ticked["suites"] if address.many("suites") else names
        # With no choices in the address the form is new, and the visitor may have begun to type.
        blank = "" if address.only(*fields).params else gr.skip()
        texts = [address.text(field) or blank for field in ("model", "revision")]
        methods = {
            card.name: f"{card.name}: {card.description}".removesuffix(": ") for card in Methods(board.store).all()
        }
        choices = [("The plain model", ""), *((label, name) for name, label in methods.items())]
        chosen = gr.update(choices=choices, value=address.text("method") if address.text("method") in methods else "")
        return [*texts, *(gr.update(choices=offered[field], value=ticked[field]) for field in offered), chosen, ""]

    def send(
        model: str,
        revision: str,
        suites: list[str],
        modes: list[str],
        trained_on: list[str],
        method: str | None,
        profile: gr.OAuthProfile | None,
    ) -> str:
        request, refusal = None, None
        try:
            user = caller(board.settings, profile)
            if not suites:
                raise PrefboardError("Tick at least one suite.")
            choices = {"suites": suites, "modes": modes or [], "trained_on": trained_on or []}
            request = submit(
                board.queue, model or "", revision=revision, user=user, anonymous=not user, method=method, **choices
            )
        except AlreadySubmitted as error:
            request, refusal = error.request, error.without_link
        except PrefboardError as error:
            refusal = str(error)
        notes = request.notes if request and not refusal else []
        return templates().get_template("submitted.html").render(request=request, refusal=refusal, notes=notes)

    fields = {"model": model, "revision": revision, "suites": suites, "modes": modes, "trained_on": trained_on}
    fields["method"] = method
    inputs = list(fields.values())
    # The page's script raises `select` when the Submit tab opens. It is not queued: with two calls in quick succession,
    # Gradio's client can cut off the second as it closes the first one's stream.
    page.select(
        fill,
        gr.Textbox(visible=False),
        [*inputs, outcome],
        js="() => location.search",
        queue=False,
        api_visibility="private",
        show_progress="hidden",
    )
    gr.on([field.change for field in inputs], None, inputs, js=_REPORT % list(fields), api_visibility="private")
    gr.on([button.click, model.submit, revision.submit], send, inputs, outcome, api_visibility="private")
