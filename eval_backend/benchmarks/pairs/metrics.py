"""The metrics of pairs that are not plain accuracy on some items."""

import json
from collections.abc import Sequence

import pyarrow as pa

from eval_backend.benchmarks.pairs.contexts import names_a_response
from eval_backend.benchmarks.pairs.items import ORACLE
from eval_backend.benchmarks.protocol import Assessment
from eval_backend.benchmarks.rpr.items import NONE
from eval_backend.benchmarks.rpr.metrics import habit_flags, habits, mean
from eval_backend.benchmarks.rpr.rows import context_in
from submissions.records.run import Flag, Manifest
from submissions.store.tables import ANSWERED, Item


def assess(manifest: Manifest, items: Sequence[Item], rows: pa.Table) -> Assessment:
    outcomes, extras = rows["outcome"].to_pylist(), rows["extra"].to_pylist()
    plain = [outcome for item, outcome in zip(items, outcomes, strict=True) if item.facets["condition"] == NONE]
    leaks = [
        names_a_response(context_in(json.loads(extra)))
        for item, outcome, extra in zip(items, outcomes, extras, strict=True)
        if item.facets["condition"] == ORACLE and outcome in ANSWERED and extra
    ]
    label_mass, named_first = habits(rows)
    metrics = {
        "tie_rate": mean(outcome == "tie" for outcome in plain),
        "failure_rate": mean(outcome not in ANSWERED for outcome in plain),
        "oracle_leaks": mean(leaks),
        "label_mass": label_mass,
        "first_position_rate": named_first,
    }
    flags = habit_flags(label_mass, named_first, sum(outcome in ANSWERED for outcome in outcomes))
    if any(leaks):
        reason = (
            f"{sum(leaks):,} of {len(leaks):,} oracle contexts name a response or its position, which can give the "
            "answer away. The headline uses no context."
        )
        flags.append(Flag(code="oracle_leaks", label=f"{sum(leaks):,} oracle contexts name a response", reason=reason))
    return Assessment(metrics, flags)
