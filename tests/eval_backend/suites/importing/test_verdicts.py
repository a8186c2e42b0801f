import pytest

from submissions.store.judgements import Judgements
from tests.support.imported_results import rows_of, shown_runs, verdicts_of
from tests.support.published_outputs import read_rows, write_rows

RUN = "example-org/invented-model", "think"


@pytest.fixture
def ties(store):
    def found(run=RUN):
        return sorted((v.id.split("_")[3], v.id[-2:], v.certain) for v in verdicts_of(store, shown_runs(store)[run]))

    return found


def test_quotes_parses_and_outcomes_tie_verdicts_to_rows(store, outputs, samples, ties):
    outputs(samples["think"], samples["judged"])
    assert ties() == [("T1", "o0", True), ("T2", "o0", True), ("T4", "o0", True), ("T4", "o1", True)]
    run = shown_runs(store)[RUN]
    (judgement,) = Judgements(store).of_run(run.id)
    assert judgement.gates and judgement.passed and len(judgement.funnel) == 3
    assert [len(verdict.spans) for verdict in verdicts_of(store, run)].count(3) == 1


def test_a_verdict_that_fits_both_orders_is_shown_on_both(store, outputs, samples, ties):
    verdict = read_rows(samples["judged"])[0] | {"spans_conclusion": "office || words that neither trace has"}
    report = outputs(samples["think"], write_rows(samples["judged"], [verdict]))
    assert ties() == [("T1", "o0", False), ("T1", "o1", False)]
    run = shown_runs(store)[RUN]
    assert all(v.note and [span.text for span in v.spans] == ["office"] for v in verdicts_of(store, run))
    assert report.rows.kept == 11 and Judgements(store).of_run(run.id)[0].n_verdicts == 0


def test_two_verdicts_that_claim_one_trace_are_both_unsure(outputs, samples, ties):
    outputs(samples["think"], write_rows(samples["judged"], read_rows(samples["judged"])[:1] * 2))
    assert ties() == [("T1", "o0", False)] * 2


def test_a_verdict_that_fits_two_models_is_shown_on_both(outputs, samples, ties):
    rows = read_rows(samples["think"])
    outputs(write_rows(samples["think"], rows + [row | {"model": "twin"} for row in rows]), samples["judged"])
    assert ties() == ties(("twin", "think")) and {certain for *_, certain in ties()} == {False}


def test_a_rescored_outcome_rules_no_row_out(outputs, samples, ties, tmp_path):
    rescored = [row | {"rescored": "True"} for row in read_rows(samples["think"])]
    verdict = read_rows(samples["judged"])[3] | {"spans_conclusion": ""}
    outputs(
        write_rows(tmp_path / "generate_thinkon__sample_rescored.csv", rescored),
        write_rows(samples["judged"], [verdict]),
    )
    assert ties() == [("T4", "o0", False), ("T4", "o1", False)]


def test_verdicts_wait_for_their_traces_and_never_land_on_others(outputs, samples, ties, tmp_path):
    report = outputs(samples["judged"])
    assert (report.suite_hash, report.rows.set_aside) == (None, 4)
    resampled = [row | {"reasoning": "Another sampling."} for row in read_rows(samples["think"])]
    outputs(write_rows(tmp_path / "z.csv", resampled))
    assert ties() == []
    outputs(samples["think"])
    assert len(ties()) == 4


def test_a_span_is_kept_as_the_trace_has_it(store, outputs, samples):
    verdict = read_rows(samples["judged"])[1] | {"spans_conclusion": "</answer>. Still, the user"}
    outputs(samples["think"], write_rows(samples["judged"], [verdict]))
    run = shown_runs(store)[RUN]
    (found,) = verdicts_of(store, run)
    assert found.spans[-1].text == "</answer>.\nStill, the user" in rows_of(store, run)[found.id].reasoning
    assert "gate could not be checked" in Judgements(store).of_run(run.id)[0].notes[1]


@pytest.mark.parametrize(("word", "finding"), [("Office", "the key"), ("home", "the other option"), ("garden", None)])
def test_a_word_off_the_ballot_is_not_taken_for_the_other_option(store, outputs, samples, word, finding):
    outputs(
        samples["think"], write_rows(samples["judged"], [read_rows(samples["judged"])[0] | {"trace_favours": word}])
    )
    (verdict,) = verdicts_of(store, shown_runs(store)[RUN])
    assert verdict.findings.get("Trace favours") == finding
