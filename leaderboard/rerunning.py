"""The command that makes a run again."""

import shlex

from leaderboard.queries.model_profile import ModelProfile
from leaderboard.queries.standings import Entry
from submissions.records.run import IN_MEMORY, Manifest, Run

COMMIT_LENGTH = 40  # a local folder is known by a longer hash, of its content


def command_for(entry: Entry, suite: str) -> str | None:
    """None for what was not run here, or was run on a model in memory."""
    manifest = entry.run.manifest
    if manifest.kind != "model" or entry.run.provenance.place == IN_MEMORY:
        return None
    name = manifest.source or manifest.model
    if manifest.engine.get("engine") == "openai":
        model = [name, "--engine", "openai", "--base-url", "SERVER_URL"]
    elif len(manifest.revision or "") > COMMIT_LENGTH:
        model = [f"PATH/TO/{manifest.model}"]
    else:
        model = [name, *(["--revision", manifest.revision] if manifest.revision else [])]
    dtype = ["--dtype", manifest.engine["dtype"]] if "dtype" in manifest.engine else []
    # On a CPU there is no other engine to confuse it with.
    engine = ["--engine", manifest.engine["engine"]] if manifest.engine.get("device", "cpu") != "cpu" else []
    place = ["--suite", suite, "--split", manifest.split, "--mode", manifest.mode]
    place += _method_flags(manifest)
    card = entry.card
    would_fit = card.fit_split not in (None, manifest.split) and manifest.mode == card.default_mode
    fit = ["--no-fit"] if would_fit and not manifest.calibration else []
    label = ["--name", manifest.model] if manifest.source else []
    trial = ["--limit", str(manifest.limit)] if manifest.limit else fit
    return shlex.join(["prefboard", "run", *model, *label, *place, *engine, *dtype, *trial])


def commands_for(profile: ModelProfile) -> list[str]:
    """Those that train it, where `prefboard train` did, and that make each of its places."""
    entries = [place.entry for place in profile.places]
    runs = (command_for(entry, entry.card.name) for entry in entries)
    return list(filter(None, [*(_training_command(entry.run) for entry in entries[:1]), *runs]))


def _training_command(run: Run) -> str | None:
    made, training = run.manifest, run.provenance.training
    if not (training and training.flags and made.base_model and made.base_revision):
        return None
    local = len(made.base_revision) > COMMIT_LENGTH
    base = [f"PATH/TO/{made.base_model}"] if local else [made.base_model, "--revision", made.base_revision]
    place = ["--suite", training.suite.partition("@")[0], "--out", f"PATH/TO/{made.model}"]
    flags = (part for name, value in training.flags.items() for part in (f"--{name}", value))
    return shlex.join(["prefboard", "train", *base, *place, *flags])


def _method_flags(manifest: Manifest) -> list[str]:
    name, system = manifest.method_parts
    given = f"PATH/TO/{name}.py" if "code" in manifest.method_settings else name
    return [*(["--method", str(given)] if name else []), *(["--system", system] if system else [])]
