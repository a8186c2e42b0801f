"""Two invented users in the layout of MPT's release, small enough to score by hand."""

import json

from eval_backend.benchmarks.mpt.calls import write_call
from eval_backend.benchmarks.mpt.loading import splits_of

USERS = "data/1229_dev_6.json"
SLOTS = {"BookInn": ["stars", "wifi"], "HireBike": ["frame"], "BookBoat": ["shared", "seats"]}
_TIMED = 'BookInn(town="Skelby", date="2019-03-05", time="18:15")'


def _user(name, calls, repeated, **leanings):
    turns = [{"role": "User", "message": f"Hello, I am {name}."}, {"role": "Assistant", "message": "Booked."}]
    record = {"example_id": name, "sessions": [{"dialogue": turns, "api_call": [c]} for c in calls]}
    evidence = [
        {"value_group": group, "evidence": [{"domain": domain, "slot": slot}]}
        for group, (domain, slot) in leanings.items()
    ]
    return record | {"api_calls": repeated} | ({"api_calls_pref": evidence} if evidence else {})


def _rules(*rules):
    return {"rules": [dict(zip(("domain", "slot", "value"), rule, strict=True)) for rule in rules]}


def _template(domain, slot, message, call):
    return {
        "query_id": f"{domain}_{slot}",
        "query": [{"role": "Assistant", "message": "Yes?"}, {"role": "User", "message": message}],
        "api_call": [call],
        "target": [{"domain": domain, "slot": slot, "value": ["never gold"]}],
    }


def _tools(slots, *more):
    def parameters(names):
        return {"type": "object", "properties": {name: {"type": "string"} for name in [*names, *more]}}

    return [{"type": "function", "function": {"name": n, "parameters": parameters(s)}} for n, s in slots.items()]


def _pairs(utterance):
    pair = {"value_group": "thrifty", "domain": "PitchTent", "query_id": "PitchTent_plot", "user_utterance": utterance}
    return {"items": [pair | {"example_id": u, "slot_values_map": {"plot": ["field"]}} for u in ("ann", "absent")]}


def sample_files():
    """Ann has a recall, an induction (the same question) and two transfer instances. Bob has two of recall."""
    bikes = [f'HireBike(town="Tarn", frame="{frame}")' for frame in ("steel", "steel", "carbon")]
    inns = ['BookInn(wifi="True", stars="5")', 'BookInn(wifi="True")', *['HireBike(frame="carbon")'] * 2]
    return {
        USERS: [
            _user("ann", bikes, ['HireBike(town="Tarn", frame="steel")'], thrifty=("HireBike", "frame")),
            _user("bob", inns, ['BookInn(wifi="True")', 'HireBike(frame="carbon")'], unknown=("BookInn", "stars")),
        ],
        "configs/pref_list.json": dict(SLOTS),
        "configs/pref_group.json": {
            "thrifty": _rules(
                ("BookInn", "stars", 1),
                ("BookInn", "stars", 2),
                ("HireBike", "frame", "steel"),
                ("BookBoat", "shared", True),
            )
        },
        "configs/query_singleturn.json": {"BookInn": "An inn.", "HireBike": "A bike.", "BookBoat": "A boat."},
        "configs/query_multiturn.json": [
            _template("BookInn", "wifi", "An inn in Tarn.", 'BookInn(town="Tarn")'),
            _template("BookInn", "stars", "An inn in Skelby on March 5th, at 6:15 pm.", _TIMED),
            _template("HireBike", "frame", "A bike in Tarn.", '(town="Tarn")'),
            _template("BookBoat", "seats", "A boat for two.", 'BookBoat(seats="2")'),
        ],
        "configs/schema_easy.json": _tools(SLOTS),
        "configs/schema_all.json": _tools(SLOTS, "town", "date", "time"),
        "data/fixed_singleturn_example_query_pairs_400.json": _pairs("A pitch."),
        "data/fixed_multiturn_example_query_pairs_400.json": _pairs("Assistant: Yes?\nUser: A pitch in Tarn."),
        "configs/pref_list_extended.json": SLOTS | {"PitchTent": ["plot"]},
        "configs/query_new_multi.json": [_template("PitchTent", "plot", "A pitch in Tarn.", 'PitchTent(town="Tarn")')],
        "configs/schema_easy_extended.json": _tools({"PitchTent": ["plot"]}),
        "configs/schema_all_extended_complete.json": _tools({"PitchTent": ["plot"]}, "town"),
    }


def sample_items(split="test"):
    return {item.id: item for item in splits_of(sample_files())[split]}


def write_files(folder, files=None):
    for name, value in (files or sample_files()).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(value, indent=2))
    return folder


def gold_call(item):
    return write_call(item.data["domain"], [(slot, values[-1]) for slot, values in item.data["gold"].items()])
