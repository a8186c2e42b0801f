import codecs
import json

import pytest

from eval_backend.suites.catalog import add_suite
from eval_backend.suites.importing import import_files, import_upload
from leaderboard.stats import mcnemar
from leaderboard.stats.resamples import resample
from leaderboard.stats.tally import Tally
from submissions.errors import PrefboardError
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.event_files import SAMPLE, store_contents
from tests.support.pev_files import as_val, copy_pev_store, prepare_pev_store, sample_predictions, write_lines


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return prepare_pev_store(tmp_path_factory.mktemp("pev"))


@pytest.fixture
def card(prepared, store):
    return copy_pev_store(prepared, store)


@pytest.fixture
def files(tmp_path):
    base = sample_predictions("base")
    contents = {"base": base, "sft": sample_predictions("sft"), "val": as_val(base)}
    return {name: write_lines(tmp_path / "sent" / f"{name}.jsonl", rows) for name, rows in contents.items()}


def imported(store, settings, *paths, **options):
    return runs_of(store, import_files(store, settings, "pev-predictions", paths, **options))


def runs_of(store, report):
    return [Runs(store).get(run.run) for run in report.runs]


def test_the_values_worked_out_for_the_sample(store, settings, card, files):
    base, sft = imported(store, settings, files["base"], files["sft"])
    expected = [0.619048, 0.6, 0.422033, 0.730186, 0.340556], [0.880952, 0.866667, 0.115229, 0.266852, 0.147460]
    for run, values in zip((base, sft), expected, strict=True):
        summary = run.summary
        found = summary.score, summary.outcomes["correct"] / 15, *map(summary.metrics.get, ("brier", "nll", "ece"))
        assert found == pytest.approx(values, abs=1e-6)
        assert (run.manifest.kind, run.manifest.split, run.manifest.prompt_hash) == ("imported", "test", None)
        assert [(flag.code, flag.unranked) for flag in summary.flags] == [("uncalibrated", False)]
    index = Suites(store).index(card, "test")
    gap = resample([Tally(*Runs(store).tallies(run, index)) for run in (sft, base)], plain=True).difference(0, 1)
    assert (gap.delta, gap.low, gap.high) == pytest.approx((0.261905, -0.071429, 0.6), abs=1e-6)
    assert (gap.p_one_sided, gap.n_clusters) == (pytest.approx(0.068, abs=0.005), 7)
    credit = [Runs(store).rows(run)["num"].to_numpy() for run in (base, sft)]
    assert ((credit[0] > credit[1]).sum(), (credit[1] > credit[0]).sum()) == (2, 6)
    assert mcnemar(2, 6) == pytest.approx(0.2890625)


def test_a_val_file_calibrates_its_own_model_and_twice_changes_nothing(store, settings, card, files):
    val, base, sft = imported(store, settings, files["base"], files["sft"], files["val"])
    assert (val.manifest.split, base.calibration.run, sft.calibration) == ("val", val.id, None)
    before = store_contents(store)
    resaved = b"\r\n".join(reversed(files["base"].read_bytes().splitlines()))
    files["base"].write_bytes(codecs.BOM_UTF8 + resaved)
    assert not import_files(store, settings, "pev-predictions", [files["base"]]).changed
    assert store_contents(store) == before


def test_the_split_follows_from_the_ids_and_logits_may_have_any_scale(store, settings, card, tmp_path):
    rows = [row for row in sample_predictions("sft") if "test-b" in row["id"]]
    huge = [row | {"logits": [1.7e308 * (-1) ** at for at in range(len(row["options"]))]} for row in rows]
    (run,) = imported(store, settings, write_lines(tmp_path / "b.jsonl", huge), model="Mine")
    assert (run.manifest.model, run.manifest.split, run.summary.metrics["label_mass"]) == ("Mine", "test_b", None)


@pytest.mark.parametrize(
    "saved",
    [
        lambda row: {"logits": list(map(str, row["logits"]))},
        lambda row: {"logits": json.dumps(row["logits"]), "options": json.dumps(row["options"])},
        lambda row: {"options": [{"false": False, "true": True}.get(name, name) for name in row["options"]]},
        lambda row: {"options": [{"false": "No", "true": "Yes"}.get(name, name) for name in row["options"]]},
        lambda row: {"id": f"{row['id']}/{row['qid']}", "qid": None},
        lambda row: {"template": row["template"] or "NA"},
    ],
)
def test_predictions_saved_with_other_types_are_the_same_run(store, settings, card, files, tmp_path, saved):
    resaved = write_lines(tmp_path / "resaved.jsonl", [row | saved(row) for row in sample_predictions("base")])
    assert imported(store, settings, resaved) == imported(store, settings, files["base"])


def first_with(**change):
    return lambda rows: [rows[0] | change, *rows[1:]]


def test_a_wrong_file_is_refused_and_nothing_is_stored(store, settings, card, files):
    first = "'muse/test-a/0/0' 'pick_option'"
    cases = [
        (lambda rows: rows[4:], f"4 rows missing: {first}, .* and more"),
        (lambda rows: [*rows, rows[0] | {"qid": "x"}], "1 row extra: 'muse/test-a/0/0' 'x'"),
        (lambda rows: [*rows, rows[0], rows[0]], f"2 rows repeated: {first}"),
        (lambda rows: [row | {"options": row["options"][::-1]} for row in rows], f"16 rows with reordered .*{first}"),
        *(
            (first_with(logits=[0, 0, 0, last]), f"1 row with non-finite logits.*{first}")
            for last in (float("nan"), float("-inf"), 10**400, "-Inf")
        ),
        *(
            (first_with(logits=[0, 0, 0, last]), "1 row with a logit that is not a")
            for last in (None, True, "1,5", "NA")
        ),
        *((first_with(logits=logits), "1 row without a list of one logit") for logits in ([0, 0, 0], "high", 3)),
        (lambda rows: [*rows[1:], rows[0] | {"predictor": "sft"}], f"mixes 2 predictors.*1 row .*{first}"),
        (first_with(template="evidence"), "mixes 2 predictors or templates"),
        (first_with(qid=None), "row 1, field 'qid': it is missing"),
        (lambda rows: [row | {"id": "other"} for row in rows], "that no split of pev has"),
    ]
    before = store_contents(store), store_contents(store.holding(True))
    for change, message in cases:
        write_lines(files["base"], change(sample_predictions("base")))
        with pytest.raises(PrefboardError, match=message) as refusal:
            imported(store, settings, files["val"], files["base"])
        assert "Tindervale" not in str(refusal.value)
    with pytest.raises(PrefboardError, match="cannot be one model's"):
        imported(store, settings, files["val"], files["sft"], model="m")
    with pytest.raises(PrefboardError, match="both hold test"):
        imported(store, settings, files["sft"], files["sft"])
    assert (store_contents(store), store_contents(store.holding(True))) == before


def test_an_upload_is_self_reported_and_shares_no_calibration(store, settings, card, files):
    def upload(*names, by=" Ann "):
        return runs_of(store, import_upload(store, settings, "pev", [files[name] for name in names], "base", by))

    val, together = upload("base", "val")
    assert together.calibration.run == val.id and together.manifest.uploaded_by == "Ann"
    assert [(f.code, f.label, f.unranked) for f in together.summary.flags] == [
        ("self_reported", "self-reported by Ann", True)
    ]
    assert imported(store, settings, files["base"])[0].calibration is None
    imported(store, settings, files["val"])
    assert upload("base", by="Bo")[0].calibration is None


def test_an_upload_takes_the_place_only_of_its_signed_in_senders_own(store, settings, card, files, monkeypatch):
    def upload(model, by, *names):
        return runs_of(store, import_upload(store, settings, "pev", [files[name] for name in names], model, by))

    first, before = upload("Café 7B", "Ann", "base"), store_contents(store)
    spellings = ["Café 7B", "CAFÉ  7b", "Cafe\u0301 7B", "Ｃafé-7B"]
    for model, by in [*((model, "Ann") for model in spellings), ("Café 7B", " ANN"), ("Café 7B", "Ａnn.")]:
        with pytest.raises(PrefboardError, match=r"already has 'Café 7B' by 'Ann'.*another name"):
            upload(model, by, "sft")
    with pytest.raises(PrefboardError, match="already has"):
        upload("Café 7B", "Ann", "base", "val")  # a calibration would change the row too
    assert upload("Café 7B", "Ann", "base") == first and store_contents(store) == before
    assert upload("Café 70B", "Ann", "sft") and upload("Café 7B", "Bo", "sft")
    assert upload("both", "Ann", "base", "val") == upload("both", "Ann", "val", "base")

    monkeypatch.setenv("SPACE_ID", "acme/board")
    assert upload("Café 7B", "Ann", "sft") != first


def test_a_refused_upload_shows_no_folder(store, settings, card, files, tmp_path):
    add_suite(store, settings, "event", SAMPLE)
    files["sft"].write_text("{oops")
    good = {"settings": settings, "suite": "pev", "paths": [files["base"]], "model": "m", "uploaded_by": "Ann"}
    cases = [
        ({"paths": [files["sft"]]}, "^'sft.jsonl', line 1"),
        ({"paths": [tmp_path / "sent"]}, "^'sent' did not arrive as a file"),
        ({"paths": []}, "Upload a file"),
        ({"settings": settings.model_copy(update={"max_upload_megabytes": 0.001})}, "over the limit of 1 kB"),
        ({"model": "m" * 81}, "the model's name, in up to 80"),
        ({"uploaded_by": " "}, "your name"),
        ({"suite": "event"}, "takes no uploads"),
    ]
    before = store_contents(store)
    for change, message in cases:
        with pytest.raises(PrefboardError, match=message) as refusal:
            import_upload(store, **good | change)
        assert str(tmp_path) not in str(refusal.value)
    assert store_contents(store) == before
