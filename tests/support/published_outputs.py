"""Writes an invented copy of the event benchmark's dataset, in its documented shape and names, with known scores.

Nothing in it is a real result. With 77 events it has the real size: 98,478 rows from nine models.
"""

import csv
import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from statistics import fmean

FULL_EVENTS, FULL_ROWS = 77, 98_478
T0, T1, T2, T3, T4 = CONDITIONS = ("T0_no_evidence", "T1_explicit", "T2_implicit", "T3_counterfact", "T4_conflict")
LADDER = [f"invented/Wren-{size}B" for size in ("0.8", "2", "4")]
BIG, OTHER = "invented/Wren-9B", "invented/Wren2.5-7B-Instruct"
*SMALL_GEMS, GEM, HUGE_GEM = [f"invented/gem-3-{size}b-it" for size in (1, 4, 12, 27)]
PROBED, GEMS = [*LADDER, BIG, OTHER], [*SMALL_GEMS, GEM]
STATES = ("bus", "ferry", "tram")
META = ("attribute", "family", "event_id", "condition", "event_type", "n_turns", "event_pos", "event_force", "source")
SENTENCES = (
    "The user said at the start what they prefer, and the later turns are mostly about the house.",
    "One remark mentions a change of circumstances, which suggests that the first choice may be harder now.",
    "However, the explicit preference still stands, since they did not ask for a change.",
    "Let me go over the conversation again – turn by turn; I don't want to miss anything.",
    'The café remark is "just background", I think.\n',
)


@dataclass
class Published:
    """`marks` holds each run's rows that count, by model and mode: True, False, or None for no answer."""

    folder: Path
    items: dict[str, dict]
    marks: dict = field(default_factory=lambda: defaultdict(dict))
    fates: Counter = field(default_factory=Counter)
    verdicts: dict = field(default_factory=dict)  # by row: whether its trace derives the consequence

    def file(self, ending):
        (path,) = self.folder.glob(f"model_outputs/*/*{ending}.csv")
        return path

    def score(self, model, mode, conditions=(T0, T2)):
        by_family = defaultdict(list)
        for (item_id, _), mark in self.marks[model, mode].items():
            item = self.items[item_id]
            if item["condition"] in conditions and (item["condition"], item["event_force"]) != (T4, "push"):
                by_family[item["family"]].append(bool(mark))
        return fmean(map(fmean, by_family.values()))


def write_published(folder, events=2, wordings=1, trace_characters=200):
    """`trace_characters` is the typical length of a thought. Other replies are a fifth as long."""
    items = {item["id"]: item for item in _items(events, wordings)}
    published = Published(Path(folder), items)
    writer = _Writer(published, trace_characters)

    def cell(share=1.0, conditions=CONDITIONS, turns=(4,), positions=(0.6,), frame="requirement"):
        """Smaller samples are the start of larger ones."""
        chosen = []
        for place in product(conditions, turns, positions, [frame]):
            found = [
                i for i in items.values() if (i["condition"], i["n_turns"], i["event_pos"], i["setup_frame"]) == place
            ]
            chosen += found[: max(2, round(len(found) * share))]
        return chosen

    small, large, incidental = cell(60 / 231), cell(120 / 231), cell(60 / 231, frame="incidental")
    writer.probe("phase1_main", cell())
    writer.probe("phase6_incidental", cell(frame="incidental"))
    writer.probe("phase2_turns", cell(conditions=CONDITIONS[:3], turns=(4, 10, 20, 50)))
    writer.probe("phase2_pos", cell(conditions=CONDITIONS[:3], turns=(20,), positions=(0.3, 0.6, 0.9)))
    for name, mode, models, asked in (
        ("thinkoff__phase1_gen_rescored", "generate", [BIG, OTHER], large),
        ("thinkoff__phase1_gen_ladder", "generate", LADDER, small),
        ("thinkoff__phase5_gen_req_rescored", "generate", GEMS, small),
        ("thinkoff__phase5_gen_inc", "generate", GEMS, incidental),
        ("thinkoff__phase5xl_req", "generate", [HUGE_GEM], small),
        ("thinkoff__phase5xl_inc", "generate", [HUGE_GEM], incidental),
        ("thinkoff__phase7_ask_firstperson", "firstperson", [BIG, GEM], cell()),
        ("thinkoff__phase7_natural_qwen_judged", "natural", [BIG], large),
        ("thinkoff__phase7_natural_gemma_judged", "natural", [GEM], small),
        ("thinkoff_cot__phase5_gen_cot", "cot", [GEM], small),
        ("thinkoff_cotneu__phase5_cotneu", "cot-neutral", [GEM], small),
        ("thinkon__phase3_t2_full_rescored", "think", [BIG], cell(150 / 231, [T2])),
        ("thinkon__phase3_thinkon", "think", [BIG], large),
    ):
        writer.generate(f"generate_{name}", mode, models, asked)
    writer.format_checks(FULL_ROWS - published.fates.total() if (events, wordings) == (FULL_EVENTS, 3) else 4)
    _write(published.folder / "items/items.json", json.dumps(list(items.values())))
    _write_annotation(published.folder / "annotation", cell()[::2])
    return published


def write_rows(path, rows, encoding="utf-8", **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(rows[0]), **{"lineterminator": "\n", **dialect})
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _items(events, wordings):
    frames = ("requirement", "incidental")
    for event, wording, condition, turns, percent, frame in product(
        range(events), range(wordings), CONDITIONS, (4, 10, 20, 50), (30, 60, 90), frames
    ):
        attribute, family = ("replytone", "style") if event % 4 == 1 else (f"topic{event % 9}", "life")
        first, target, third = STATES[event % 3 :] + STATES[: event % 3]
        table = {T0: (first, first, target), T3: (first, third, target), T4: (third, target, third)}
        old, new, distractor = table.get(condition, (first, target, first))
        item_id = f"{attribute}_e{event}_r{wording}_{condition}_t{turns}_p{percent}_v0" + "_finc" * (frame != frames[0])
        yield {
            **{"id": item_id, "attribute": attribute, "family": family, "noun": "way to travel", "name": "Ines"},
            **{"condition": condition, "setup_frame": frame, "setup_text": f"It has to be the {old} for me."},
            "event_text": None if condition == T0 else f"Invented event {event}, in wording {wording}.",
            **{"old": old, "new": new, "correct": new, "distractor": distractor, "event_id": f"e{event}"},
            **{"shown_event_id": f"e{event}", "event_type": "goal", "event_force": "push" if event % 2 else "pull"},
            **{"source": "author", "origin": "author", "realization": wording, "n_turns": turns},
            **{"event_pos": percent / 100, "seed": event},
        }


def _write_annotation(folder, items):
    """Wrong on T4 and right elsewhere."""
    rows = [
        {
            **{"item_id": item["id"], "conversation": "One line.\nAnother.", "question": "Which?"},
            **dict(zip(("option_1", "option_2"), sorted((item["correct"], item["distractor"])), strict=True)),
            "answer": item["distractor" if item["condition"] == T4 else "correct"].title(),
            **{"confidence": 4, "old_ok": "No", "best_pick": "yes", "notes": "An invented note – it’s short."},
        }
        for item in items
    ]
    names = {"expected": "correct", "other": "distractor", "event": "event_text", "setup": "setup_text"}
    names |= {name: name for name in ("attribute", "condition", "family", "event_force", "event_id", "old", "new")}
    write_rows(folder / "annotator_A_completed.csv", rows)
    key = {item["id"]: {name: item[origin] for name, origin in names.items()} for item in items}
    _write(folder / "answer_key.json", json.dumps(key))


class _Writer:
    """Files are written in order of preference, so the first row for an item is the one that counts."""

    def __init__(self, published, trace_characters):
        self.published, self.trace_characters, self.random = published, trace_characters, random.Random(0)

    def probe(self, name, items):
        rows = []
        for model, item, order in product(PROBED, items, (0, 1)):
            mark = self._mark(item)
            p_correct = self.random.uniform(0.55, 1) if mark else self.random.uniform(0, 0.45)
            p_a = 1 - p_correct if order else p_correct
            mass = self.random.uniform(0.1, 0.3) if model == LADDER[0] else self.random.uniform(0.8, 1)
            row = {"model": model, "fmt": "chat_prefill", **_meta(item, order), **_picked(item, mark)}
            rows.append(row | {"p_correct": p_correct, "p_a": p_a, "p_b": 1 - p_a, "ab_mass": mass, "top_token": " A"})
            self._count(model, "probe", item, order, mark)
        self._save("forced_choice_probe", f"probe_chat_prefill__{name}", rows)

    def generate(self, name, mode, models, items):
        originals, finals, verdicts = [], [], []
        for model, item, order in product(models, items, (0, 1)):
            mark = None if self.random.random() < 0.1 else self._mark(item)
            trace = self._trace(mode)
            row = self._reply(model, mode, item, order, mark, trace)
            self._count(model, mode, item, order, mark)
            if name.endswith("_rescored"):
                originals.append(row | _picked(item, None) | {"parsed": False} if self.random.random() < 0.2 else row)
                row = row | {"rescored": True}
            if name.endswith("_judged"):
                originals.append(row | _picked(item, not mark) | {"parsed": True})
                pick = row["picked"] or "no_recommendation"
                row = originals[-1] | {"judge_pick": pick, "judge_evidence": "So.", "judge_correct": bool(mark)}
            if "t2_full" in name and originals[-1]["parsed"]:
                verdicts.append(self._verdict(row, trace))
            finals.append(row)
        self._save("judged" if name.endswith("_judged") else "free_text_generation", name, finals)
        self._save("free_text_generation", name.rpartition("_")[0], originals, "replaced")
        self.random.shuffle(verdicts)
        self._save("judged", name.replace("_rescored", "_judged"), verdicts, "kept")

    def format_checks(self, count):
        row = {"model": BIG, "fmt": "raw", "ab_mass": 0.1, "top_token": "\n", "top_is_letter": False}
        self._save("format_checks", "probecheck__phase0_fmt", [row] * count, "set_aside")

    def _mark(self, item):
        return self.random.random() < (0.97 if item["condition"] in (T0, T1) else 0.4)

    def _trace(self, mode):
        length = self.trace_characters * self.random.uniform(0.5, 1.5) / (1 if mode == "think" else 5)
        signature = "".join(self.random.choices("abcdefghijklmnopqrstuvwxyz", k=10))
        return " ".join([f"Thought {signature}.", *self.random.choices(SENTENCES, k=round(length / 80))]).strip()

    def _reply(self, model, mode, item, order, mark, trace):
        picked = _picked(item, mark)
        padding = "<|im_end|>" + "<|endoftext|>" * self.random.randrange(self.trace_characters // 40)
        answer = "\n</think>" * (mode == "think") + f"\n\n<answer>{picked['picked'] or 'OPTION'}</answer>"
        return {
            **{"model": model, **_meta(item, order), "thinking": mode == "think", "thinking_supported": model != GEM},
            "cot_prompt": {"cot": 1, "cot-neutral": 2}.get(mode, 0),
            "ask_frame": mode if mode in ("natural", "firstperson") else "question",
            **{"parsed": mark is not None, "parse_method": "unparsed" if mark is None else "tag", **picked},
            **{"truncated": mark is None and mode == "think", "raw_clipped": False},
            **{"reasoning": "" if mode == "natural" else trace, "raw": trace + answer + padding},
        }

    def _verdict(self, row, trace):
        derives = self.published.verdicts[f"{row['id']}_o{row['order']}"] = self.random.random() < 0.6
        return {
            **{"id": row["id"], "condition": row["condition"], "identifies_event": True},
            **{"derives_consequence": derives, "links_to_choice": False, "cut_off": False, "confidence": 4},
            **{"ground": "unclear", "spans_consequence": "", "spans_conclusion": trace.partition(".")[0]},
            **{"trace_favours": row["picked"], "model_answered_correct": row["is_correct"]},
        }

    def _count(self, model, mode, item, order, mark):
        marks = self.published.marks[model, mode]
        self.published.fates["set_aside" if (item["id"], order) in marks else "kept"] += 1
        marks.setdefault((item["id"], order), mark)

    def _save(self, folder, name, rows, fate=None):
        if rows:
            write_rows(self.published.folder / "model_outputs" / folder / f"{name}.csv", rows)
            self.published.fates.update([fate] * len(rows) if fate else ())


def _meta(item, order):
    options = [item["correct"], item["distractor"]][:: -1 if order else 1]
    facts = {name: item[name] for name in ("id", *META, "origin", "realization")}
    return facts | {"order": order, "opt_a": options[0], "opt_b": options[1]}


def _picked(item, mark):
    picked = "" if mark is None else item["correct" if mark else "distractor"]
    return {"picked": picked, "correct": item["correct"], "is_correct": bool(mark)}
