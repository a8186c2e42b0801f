"""What the RPR paper found, as contrasts that the board tests on every entrant. Its tables were not at hand."""

from collections.abc import Collection

from eval_backend.benchmarks.rpr.items import CRITERIA, NEGATIVE, PROFILE, SCENARIO
from submissions.records.suite import Claim, Side

_ORDER = "Accuracy ranked criteria above scenarios, and scenarios above profiles."
_SCENARIO = Side(label="A scenario", where={"condition": [SCENARIO]})
_CLAIMS = [
    Claim(
        name="context-helps",
        statement="Told what the user wants, a judge picks their answer more often.",
        sentence="Given the user's context, $model picks the answer that suits them $first of the time. With none, "
        "any judge scores $second.",
        first=Side(label="With context"),
        second=Side(label="With none", of="chance"),
        paper="With no context any judge scores 50%. The best scored about 80% with a profile, and more with criteria.",
    ),
    Claim(
        name="criteria-beat-scenarios",
        statement="A stated criterion is easier to follow than a scenario that implies it.",
        sentence="As a judge, $model scores $first with a stated criterion, and $second with a scenario.",
        first=Side(label="A criterion", where={"condition": [CRITERIA]}),
        second=_SCENARIO,
        paper=_ORDER,
    ),
    Claim(
        name="scenarios-beat-profiles",
        statement="A scenario is easier to follow than a general profile of the user.",
        sentence="As a judge, $model scores $first with a scenario, and $second with a user's profile.",
        first=_SCENARIO,
        second=Side(label="A profile", where={"condition": [PROFILE]}),
        paper=f"{_ORDER} The best judges reached about 80% on profiles.",
    ),
    Claim(
        name="adversarial-ignored",
        statement="A judge largely ignores a context that asks for the worse answer.",
        sentence="Asked for the answer that fails a criterion, $model picks it $second of the time, where a coin "
        "gives $first.",
        first=Side(label="A coin", of="chance"),
        second=Side(label="Obeys", where={"condition": [NEGATIVE]}),
        paper="All models did poorly under nonsense and negative contexts, which the paper tried on other data sets.",
    ),
    Claim(
        name="fine-tuning-helps",
        statement="Fine-tuning on contexts makes a better judge.",
        sentence="$model scores $first after fine-tuning, where its base, $rival, scores $second.",
        first=Side(label="Fine-tuned"),
        second=Side(label="Its base", of="base"),
        paper="A fine-tuned 7B reward model matched or beat GPT-4 Turbo and Llama 3 70B.",
    ),
]


def claims_among(conditions: Collection[str]) -> list[Claim]:
    return [claim for claim in _CLAIMS if set((claim.second.where or {}).get("condition", ())) <= set(conditions)]
