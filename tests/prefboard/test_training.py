"""`train` and `ValCallback`, with real trainers on tiny models."""

import json
import shlex
import shutil
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, BertTokenizer
from trl import SFTConfig, SFTTrainer
from typer.testing import CliRunner

import prefboard
from eval_backend.benchmarks import get_benchmark
from eval_backend.engines.heads.reward import RewardEngine
from eval_backend.engines.hf.engine import TransformersEngine
from eval_backend.engines.protocol import LabelRequest, ModelSource
from eval_backend.training import fitting, job, progress
from eval_backend.training.folders import record_in
from leaderboard.queries.board import Board
from prefboard.cli import build_app
from submissions.errors import InputError, ModelError, NotFoundError
from submissions.models.checks import check_model
from submissions.records.training import TRAINING_FILE
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.suites import Suites
from tests.support.board_reading import view
from tests.support.pev_files import read_lines, write_lines
from tests.support.planted_rules import add_planted_pev, add_planted_rpr
from tests.support.tiny_models import save_chat_model, save_model

WEIGHTS = "adapter_model.safetensors"
BRIEF = {"steps": 4, "batch_size": 2, "val_every": 2, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    store = Store(folder / "store")
    add_planted_pev(store, Settings(), folder / "pev")
    add_planted_rpr(store, Settings(), folder / "rpr")
    return store.root


@pytest.fixture(scope="module")
def guesser(planted, chat_model, tmp_path_factory):
    """A model that answers Yes or No, so that it has a rank, and has not learnt when."""
    folder = tmp_path_factory.mktemp("guesser")
    model, tokenizer = AutoModelForCausalLM.from_pretrained(chat_model), AutoTokenizer.from_pretrained(chat_model)
    rows = prefboard.load_suite("planted", "train", store=planted)
    texts = tokenizer.apply_chat_template(list(rows["prompt"]), tokenize=False, add_generation_prompt=True)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for text in texts[:40]:
        for label in ("Yes", "No"):
            tokens = tokenizer(f"{text}Answer: {label}", add_special_tokens=False, return_tensors="pt")["input_ids"]
            model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def learnt(planted, guesser, tmp_path_factory):
    out = tmp_path_factory.mktemp("out") / "learnt"
    return prefboard.train(guesser, "planted", out, 40, planted, batch_size=4, learning_rate=0.01, val_every=20)


@pytest.fixture
def fed(monkeypatch):
    """The batches that reach the loss."""
    batches, make = [], job.make_trainer

    def spying(*given):
        trainer = make(*given)
        compute = trainer.compute_loss
        trainer.compute_loss = lambda model, inputs, **more: (
            batches.append(dict(inputs)) or compute(model, inputs, **more)
        )
        return trainer

    monkeypatch.setattr(job, "make_trainer", spying)
    return batches


def bare_encoder(folder):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", ":", "criterion"]
    tokenizer = BertTokenizer(vocab={word: at for at, word in enumerate(vocabulary)}, model_max_length=64)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    return save_model(folder, "bert", tokenizer, 0, AutoModel, initializer_range=0.2, **sizes)


def test_it_learns_a_planted_rule_and_the_board_shows_that_unasked(planted, guesser, learnt):
    base, trained = (prefboard.evaluate(m, "planted", "test", store=planted) for m in (guesser, learnt))
    assert base["score"].iloc[-1] < 0.7 and trained["score"].iloc[-1] > 0.95
    record = record_in(learnt)
    assert [point.step for point in record.curve] == [0, 20, 40] and record.curve[0].low < record.curve[0].high
    # The model in memory, and the one from the folder, score alike on val.
    assert [record.curve[at].score for at in (0, record.step // 20)] == [base["score"][0], trained["score"][0]]
    assert {path.name for path in learnt.iterdir()} == {
        WEIGHTS,
        "adapter_config.json",
        TRAINING_FILE,
        "prefboard_plan.json",
    }
    rows = prefboard.Board(planted).scores("planted", split="test").set_index("model")["trained_on"]
    assert rows["learnt"] == ["pev"] and rows[base["model"][0]] == []

    page = view(Board(Store(planted), Settings()), tab="model", model="learnt")
    effects = {row.cells["part"]: row.cells for row in page.tables["effects"].rows}
    counts = {part: cells["n_items"] for part, cells in effects.items()}
    assert counts == {"all": 80, "styles seen in training": 40, "styles not seen in training": 40}
    assert effects["all"]["gain"].delta == pytest.approx(trained["score"].iloc[-1] - base["score"].iloc[-1])
    assert effects["all"]["verdict"] == "better"
    assert page.curve["data"][0]["y"] == [100 * point.score for point in record.curve]

    # The page's command is the training itself, which the folder already holds.
    words = shlex.split(page.commands[0])[1:]
    words[1], words[words.index("--out") + 1] = str(guesser), str(learnt)
    done = CliRunner().invoke(build_app(), [*words, "--store", str(planted), "--json"])
    assert json.loads(done.stdout)["step"] == record.step and "nothing was done" in done.stderr


def test_only_the_first_of_a_launchers_processes_answers(planted, learnt, monkeypatch):
    monkeypatch.setattr("prefboard.training.train", lambda *given, **flags: learnt)
    words = ["train", "acme/owl", "--suite", "planted", "--out", str(learnt), "--store", str(planted), "--json"]
    first, second = (CliRunner().invoke(build_app(), words, env={"RANK": rank}) for rank in "01")
    assert json.loads(first.stdout)["out"] == str(learnt) and (second.exit_code, second.stdout) == (0, "")


def test_the_trained_tokens_are_the_scored_ones(planted, chat_model, tmp_path, fed):
    prefboard.train(chat_model, "planted", tmp_path / "out", 8, planted, val_every=0)
    suites, pev = Suites(Store(planted)), get_benchmark("pev")
    engine, scored = TransformersEngine(ModelSource(str(chat_model))), set()
    for item in suites.training_items(suites.get("planted"), "train"):
        (paths,) = engine._encoder.encode([LabelRequest(pev.chat(item, "probe"), ("No", "Yes"))])
        path = paths[item.gold == "true"]
        scored.add((path.forward.tokens, path.reads))
    trained = set()
    for batch in fed:
        (tokens,), (labels,) = batch["input_ids"].tolist(), batch["labels"].tolist()
        trained.add((tuple(tokens[:-1]), tuple((at - 1, label) for at, label in enumerate(labels) if label != -100)))
    assert len(fed) == 64 and trained == scored
    config = json.loads((tmp_path / "out" / "adapter_config.json").read_text())
    assert (config["r"], config["lora_alpha"], config["lora_dropout"]) == (16, 32, 0.05)
    assert record_in(tmp_path / "out").flags["learning-rate"] == "5e-05"


def test_the_loss_and_its_gradient_are_those_of_the_whole_sequence(planted, chat_model, tmp_path, monkeypatch):
    made, make = [], job.make_trainer
    monkeypatch.setattr(job, "make_trainer", lambda *given: made.append(make(*given)) or made[0])
    prefboard.train(chat_model, "planted", tmp_path / "out", 2, planted, val_every=0, learning_rate=0.01)
    (trainer,) = made
    rows = [
        {"input_ids": [5, 6, 7, 8, 9, 10], "labels": [-100] * 4 + [9, 10]},
        {"input_ids": [7, 6, 5, 4], "labels": [-100] * 3 + [4]},
    ]
    batch, model = trainer.data_collator(rows), trainer.model.eval()
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    ours, plain = trainer.compute_loss(model, dict(batch)), model(**batch).loss
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(torch.autograd.grad(ours, weights), torch.autograd.grad(plain, weights))


@pytest.mark.parametrize("kind", ["encoder", "decoder without padding"])
def test_a_reward_adapter_learns_from_whole_rows_and_scores_as_it_trained(planted, tmp_path, fed, kind):
    base = tmp_path / "base"
    # Its chats end in the very token that has to serve as padding.
    template = "{% for message in messages %}{{ message.content }}</s>{% endfor %}"
    bare_encoder(base) if kind == "encoder" else save_chat_model(base, chat_template=template, pad_token_id=None)
    out = prefboard.train(base, "pairs", tmp_path / kind, 60, planted, batch_size=4, learning_rate=0.004, val_every=60)
    assert prefboard.evaluate(out, "pairs", "test", store=planted)["score"][0] > 0.95
    first, last = record_in(out).curve
    assert first.score < 0.8 and last.score > 0.95

    engine, read = RewardEngine(ModelSource(str(out), base=ModelSource(str(base)))), set()
    engine._model.register_forward_pre_hook(lambda _, __, given: read.update(sequences(given)), with_kwargs=True)
    suites, rpr = Suites(Store(planted)), get_benchmark("rpr")
    examples = [rpr.example(item, "reward") for item in suites.training_items(suites.get("pairs"), "train")]
    engine.reward([example["prompt"] + example[side] for example in examples for side in ("chosen", "rejected")])
    assert {sequence for batch in fed for sequence in sequences(batch)} <= read
    for batch in fed:
        chosen_x, chosen_y, rejected_x, rejected_y = (tokens[-2] for tokens, _ in sequences(batch))
        assert chosen_x == rejected_y != chosen_y == rejected_x


def sequences(batch):
    segments = batch.get("token_type_ids", torch.zeros_like(batch["input_ids"]))
    rows = zip(batch["input_ids"], segments, batch["attention_mask"].bool(), strict=True)
    return [(tuple(tokens[mask].tolist()), tuple(types[mask].tolist())) for tokens, types, mask in rows]


def test_a_stopped_training_goes_on_to_the_same_weights(planted, chat_model, tmp_path, monkeypatch, capsys):
    whole = prefboard.train(chat_model, "planted", tmp_path / "whole", store=planted, **BRIEF)
    began = progress.Overseer.on_step_begin

    def stop(self, args, state, control, **more):
        if state.global_step == 3:
            raise KeyboardInterrupt
        began(self, args, state, control, **more)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(progress.Overseer, "on_step_begin", stop)
        prefboard.train(chat_model, "planted", tmp_path / "out", store=planted, **BRIEF)
    (tmp_path / "out" / "checkpoints" / "checkpoint-3").mkdir()  # as a kill leaves one that was being written
    with pytest.raises(InputError, match="other settings: seed 0, not 1"):
        prefboard.train(chat_model, "planted", tmp_path / "out", store=planted, seed=1, **BRIEF)
    capsys.readouterr()
    out = prefboard.train(chat_model, "planted", tmp_path / "out", store=planted, **BRIEF)
    said = capsys.readouterr()
    assert "Going on from step 2" in said.err and "Step 3 of 4" in said.err and " left" in said.err and not said.out
    assert record_in(out) == record_in(whole)
    torch.testing.assert_close(load_file(out / WEIGHTS), load_file(whole / WEIGHTS))


@pytest.mark.parametrize("split", ["test", "TEST_B", "test_a", "fresh", "lite", "val"])
def test_no_scored_split_is_trained_on(planted, chat_model, tmp_path, split):
    with pytest.raises(InputError, match="may not be trained on"):
        prefboard.train(chat_model, "planted", tmp_path / "out", store=planted, split=split)
    if split != "val":
        with pytest.raises(InputError, match="may not be used to choose"):
            prefboard.ValCallback("planted", split=split, store=planted)
    assert not (tmp_path / "out").exists()


def test_what_cannot_work_is_said_before_any_weight_loads(
    planted, chat_model, seq2seq_model, learnt, tmp_path, monkeypatch
):
    monkeypatch.setattr(job, "load_checkpoint", None)
    monkeypatch.setattr(fitting, "usable_ram", lambda: 1e9)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "mine.txt").write_text("kept")
    cases = [
        ({}, ModelError, r"needs about 2.* of memory, and this CPU has 1"),
        ({"model": seq2seq_model}, ModelError, "encoder-decoder"),
        ({"model": learnt}, ModelError, "is an adapter"),
        ({"model": save_chat_model(tmp_path / "short", max_position_embeddings=8)}, ModelError, "window is 7"),
        ({"suite": "pairs", "batch_size": 3}, InputError, "multiple of 2"),
        ({"out": tmp_path / "notes"}, InputError, "already holds something else"),
        ({"steps": 0}, InputError, "--steps must be"),
        ({"learning_rate": float("nan")}, InputError, "--learning-rate must be"),
    ]
    for changes, error, words in cases:
        with pytest.raises(error, match=words):
            prefboard.train(
                **{"model": chat_model, "suite": "planted", "out": tmp_path / "out", "store": planted} | changes
            )
    assert not (tmp_path / "out").exists() and (tmp_path / "notes" / "mine.txt").read_text() == "kept"


def test_an_official_training_split_is_stored_apart_and_holds_no_scored_state(planted, store, settings, tmp_path):
    from eval_backend.suites.catalog import add_suite

    folder = shutil.copytree(planted.parent / "pev", tmp_path / "pev")
    copied = [record | {"id": f"copy/{at}"} for at, record in enumerate(read_lines(folder / "test.jsonl"))]
    write_lines(folder / "train.jsonl", [*read_lines(folder / "train.jsonl"), *copied])
    card = add_suite(store, settings, "pev", folder)
    rows = prefboard.load_suite("pev", "train", store=store.root)
    assert len(rows) == 64 and rows[0]["completion"][0]["content"] == "Answer: Yes" and "train" not in card.split_names
    assert [*store.holding(True).root.rglob("train.parquet")] and not [*(store.root / "suites").rglob("*.parquet")]

    (folder / "train.jsonl").write_text("{broken")
    said = []
    assert add_suite(store, settings, "pev", folder, "other", said.append).hash == card.hash
    assert "without its training split" in said[-1]
    with pytest.raises(NotFoundError, match="Add it again from a folder"):
        prefboard.load_suite("other", "train", store=store.root)
    train, val = (set(prefboard.load_suite("pairs", split, store=planted)["cluster"]) for split in ("train", "val"))
    assert (len(train), len(val), train & val) == (90, 10, set())


def test_a_hub_base_is_pinned_nothing_is_reported_and_an_uploaded_adapter_keeps_its_mark(
    planted, chat_model, hub, tmp_path, monkeypatch
):
    monkeypatch.delenv("CI", raising=False)
    reports = []
    monkeypatch.setattr("trl.trainer.base_trainer.send_telemetry", lambda **report: reports.append(report))
    base = hub.add_model("acme/owl", chat_model)
    out = prefboard.train("acme/owl", "planted", tmp_path / "out", 1, planted, val_every=0)
    assert not reports and str(hub.env["HF_HOME"]) not in "".join(path.read_text() for path in out.glob("*.json"))
    hub.add_model("acme/owl", chat_model, files={"README.md": "A later commit"})
    hub.add_model("acme/trained", out)
    pinned = check_model("acme/trained", None, 5)
    assert pinned.trained_on == ["pev"] and pinned.base.revision in base.commits and pinned.base.revision != base.sha
    hub.add_model("acme/trained", out, files={TRAINING_FILE: {"suite": "<b>x</b>"}})
    with pytest.raises(ModelError, match=TRAINING_FILE):
        check_model("acme/trained", None, 5)


def test_the_callback_scores_in_any_trainer_and_changes_nothing_of_the_training(planted, chat_model, tmp_path):
    def trained(folder, *callbacks):
        settings = SFTConfig(
            str(folder), max_steps=3, save_steps=2, learning_rate=0.01, use_cpu=True, bf16=False, report_to="none"
        )
        model, tokenizer = AutoModelForCausalLM.from_pretrained(chat_model), AutoTokenizer.from_pretrained(chat_model)
        rows = prefboard.load_suite("planted", "train", store=planted)
        trainer = SFTTrainer(model, settings, train_dataset=rows, processing_class=tokenizer, callbacks=list(callbacks))
        trainer.train()
        trainer.save_model()
        return SimpleNamespace(weights=model.state_dict(), folder=folder)

    callback = prefboard.ValCallback("planted", store=planted)
    watched, plain = trained(tmp_path / "watched", callback), trained(tmp_path / "plain")
    torch.testing.assert_close(watched.weights, plain.weights, rtol=0, atol=0)
    assert list(callback.scores["step"]) == [0, 2, 3] and record_in(watched.folder / "checkpoint-2").step == 2
    run = prefboard.evaluate(watched.folder, "planted", "val", store=planted)
    assert run["score"][0] == callback.scores["score"].iloc[-1]
    page = view(Board(Store(planted), Settings()), tab="model", model="watched")
    assert page.facts.trained_on == ["pev"] and page.curve["data"][0]["x"] == [0, 2, 3]
