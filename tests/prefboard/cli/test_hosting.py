"""`deploy` and `job`, through the real client against a loopback Hub."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest
from huggingface_hub import RepoCard

from prefboard.hosting import product
from prefboard.hosting.jobs import worker_script
from tests.support.hosting_hub import Hosted, HostingHub

ROOT = product.ROOT
SPACE, PUBLIC, PRIVATE = (
    ("space", "olga/prefboard"),
    ("dataset", "olga/prefboard"),
    ("dataset", "olga/prefboard-private"),
)
SEED = "a seed that the operator chose"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A small clone, with things lying about that must stay here."""
    root = tmp_path / "clone"

    def write(*names):
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(f"# {name}\n")

    write("leaderboard/__init__.py", "leaderboard/web/app.py", "submissions/old.py", "tests/test_a.py", "LICENSE")
    for name in ("pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, root)
    (root / "leaderboard/link.py").symlink_to(root / "prefboard.toml")
    subprocess.run("git init --quiet && git add .", shell=True, cwd=root, check=True)
    write("prefboard.toml", "prefboard-store-private/prefboard.json", "leaderboard/notes.txt")
    monkeypatch.setattr(product, "ROOT", root)
    return root


@pytest.fixture
def hub(tmp_path):
    with HostingHub(tmp_path / "hf-home") as hub, hub.in_use():
        os.environ["HF_TOKEN"] = hub.token_of("olga")
        yield hub


@pytest.fixture
def run(cli, settings, clone, hub):
    def run(*arguments):
        result = cli(settings, *arguments)
        secrets = [*hub.accounts, SEED, *(value for repo in hub.hosted.values() for value in repo.secrets.values())]
        assert not [secret for secret in secrets if secret in result.out + result.err]
        return result

    return run


def test_a_dry_run_changes_nothing_and_lists_what_the_real_one_does(run, hub):
    planned = run("deploy", "--dry-run", "--json").value
    assert "paid plan" in planned["needs"][0] and "credit" in planned["needs"][1]
    assert planned["notes"] == ["Left out, since git does not track them: leaderboard/notes.txt."]
    assert not hub.writes
    assert run("deploy", "--json").value["steps"] == planned["steps"]

    assert {key: repo.private for key, repo in hub.hosted.items()} == {SPACE: False, PUBLIC: False, PRIVATE: True}
    space = hub.hosted[SPACE]
    assert space.variables == {
        "PREFBOARD_OPERATORS": "olga",
        "PREFBOARD_STORE": "hf://datasets/olga/prefboard",
        "PREFBOARD_PRIVATE_STORE": "hf://datasets/olga/prefboard-private",
        "PREFBOARD_LOG_FORMAT": "json",
        "PREFBOARD_STARTER": "False",  # as all tests have it
    }
    assert space.secrets["HF_TOKEN"] == os.environ["HF_TOKEN"] and len(space.secrets["PREFBOARD_FRESH_SEED"]) >= 32
    assert sorted(space.files) == [".gitattributes", *planned["files"]]
    assert planned["files"] == [
        *("LICENSE", "README.md", "app.py", "leaderboard/__init__.py", "leaderboard/web/app.py"),
        *("requirements-worker.txt", "requirements.txt", "submissions/old.py"),
    ]
    assert all(space.files[name] == (ROOT / name).read_bytes() for name in ("app.py", "requirements.txt"))
    card = RepoCard(space.files["README.md"].decode()).data
    assert (card["hf_oauth"], card["sdk_version"], card["python_version"]) == (True, version("gradio"), "3.11")


def test_a_dry_run_needs_no_account(run, hub):
    del os.environ["HF_TOKEN"]
    assert "Would create the private dataset YOUR-NAME/prefboard-private." in run("deploy", "--dry-run").out
    assert "Jobs need a positive credit balance" in run("job", "--dry-run", "--image", "any").out
    assert "No Hugging Face token was found" in run("deploy").err


def test_an_update_sends_only_what_changed_and_keeps_the_seed_the_token_and_the_store(run, hub, clone):
    os.environ["PREFBOARD_FRESH_SEED"], first_token = SEED, os.environ["HF_TOKEN"]
    run("deploy", "olga/prefboard", "--store", "hf://datasets/lab/results", "--operator", "ann", "--operator", "bob")
    space = hub.hosted[SPACE]
    variables = dict(space.variables)
    assert (variables["PREFBOARD_OPERATORS"], variables["PREFBOARD_STORE"]) == ("ann,bob", "hf://datasets/lab/results")
    os.environ.update(PREFBOARD_FRESH_SEED=f"not {SEED}", HF_TOKEN=hub.token_of("olga", role="fineGrained"))
    hub.writes.clear()
    assert "keeps the PREFBOARD_FRESH_SEED" in run("deploy").out and not hub.writes

    (clone / "submissions/old.py").unlink()
    (clone / "leaderboard/__init__.py").write_text("# new")
    assert run("deploy", "--json").value["steps"] == ["upload 1 of 7 files (5 bytes), and remove submissions/old.py"]
    assert "submissions/old.py" not in space.files and space.files["leaderboard/__init__.py"] == b"# new"
    assert (space.variables, space.secrets) == (variables, {"HF_TOKEN": first_token, "PREFBOARD_FRESH_SEED": SEED})
    run("deploy", "--new-token")
    assert space.secrets == {"HF_TOKEN": os.environ["HF_TOKEN"], "PREFBOARD_FRESH_SEED": SEED}


REFUSALS = {
    "is a public dataset": lambda hub, clone: hub.hosted.update({PRIVATE: Hosted(private=False)}),
    "holds another app": lambda hub, clone: hub.hosted.update({SPACE: Hosted(files={"app.py": b""})}),
    "is no store": lambda hub, clone: hub.hosted.update({PUBLIC: Hosted(files={"train.csv": b""})}),
    "which anyone can read": lambda hub, clone: hub.hosted.update({SPACE: Hosted(variables={"HF_TOKEN": "x"})}),
    "is the public one": lambda hub, clone: os.environ.update(PREFBOARD_PRIVATE_STORE="hf://datasets/OLGA/prefboard/"),
    "can only read": lambda hub, clone: os.environ.update(HF_TOKEN=hub.token_of("olga", role="read")),
    "will expire": lambda hub, clone: os.environ.update(HF_TOKEN=hub.token_of("olga", prefix="hf_oauth_")),
    "check your token (HTTP 401": lambda hub, clone: os.environ.update(HF_TOKEN="hf_unknown"),
    "holds your token": lambda hub, clone: (clone / "submissions/old.py").write_text(os.environ["HF_TOKEN"]),
    "git does not list": lambda hub, clone: shutil.rmtree(clone / ".git"),
    "unreachable (HTTP 503)": lambda hub, clone: setattr(hub, "outage", 503),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_comes_before_any_change(run, hub, clone, cause):
    REFUSALS[cause](hub, clone)
    result = run("deploy")
    assert result.status == 1 and cause in result.err and not hub.writes


def test_payment_has_its_own_messages(run, hub):
    hub.paid = False
    assert "(HTTP 402) to create the Space olga/prefboard. That needs a paid plan" in run("deploy").err
    assert not hub.hosted
    hub.paid = True
    run("deploy")
    hub.paid = False
    assert "(HTTP 402) to start the Job. That needs a positive credit balance" in run("job", "--image", "any").err


def test_a_job_gets_the_spaces_store_and_the_token_only_as_a_secret(run, hub):
    assert "Run `prefboard deploy olga/prefboard` first" in run("job").err
    os.environ["PREFBOARD_GPU_MAX_BILLIONS"] = "30"
    run("deploy", "olga/prefboard", "--store", "hf://datasets/lab/results")
    del os.environ["PREFBOARD_GPU_MAX_BILLIONS"]
    assert "$3.00 an hour, so one start costs up to $6.00" in run("job", "--hours", 2, "--dry-run").out
    assert not hub.jobs

    started = run("job", "--hours", 2, "--namespace", "lab", "--json").value
    (job,) = hub.jobs
    assert started["url"].endswith(f"/jobs/lab/{job['id']}")
    assert job.pop("secrets") == {"HF_TOKEN": os.environ["HF_TOKEN"]} and os.environ["HF_TOKEN"] not in str(job)
    assert (job["flavor"], job["timeoutSeconds"]) == ("a100-large", 7200)
    assert job["command"] == ["bash", "-c", worker_script("olga/prefboard", 6900)]
    assert job["environment"] == {
        "PREFBOARD_STORE": "hf://datasets/lab/results",
        "PREFBOARD_PRIVATE_STORE": "hf://datasets/lab/results-private",
        "PREFBOARD_LOG_FORMAT": "json",
        "PREFBOARD_GPU_MAX_BILLIONS": "30.0",
        "PREFBOARD_DEVICE": "cuda",
    }
    assert job["dockerImage"] == re.search(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]


def test_the_space_gets_every_limit_and_its_job_the_same_pace(run, hub):
    limits = {"PREFBOARD_MAX_DATA_MEGABYTES": "9.0", "PREFBOARD_MAX_JSON_DEPTH": "9"}
    pace = {"PREFBOARD_HUB_POLL_SECONDS": "300.0", "PREFBOARD_HUB_TIMEOUT_SECONDS": "40.0"}
    os.environ.update(limits | pace)
    run("deploy")
    for name in limits | pace:
        del os.environ[name]
    assert (limits | pace).items() <= hub.hosted[SPACE].variables.items()
    assert pace.items() <= run("job", "--dry-run", "--json").value["env"].items()


def test_a_new_schedule_replaces_the_old_one(run, hub):
    run("deploy")
    first = run("job", "--schedule", "@Daily", "--json").value
    assert run("job", "--schedule", "0  */6 * * *", "--json").value["replaced"] == [first["id"]]
    assert [(job["schedule"], job["concurrency"]) for job in hub.schedules.values()] == [("0 */6 * * *", False)]
    for flag, value in {"--schedule": "", "--hours": "nan", "--flavor": "cpu-basic"}.items():
        assert run("job", flag, value).status == 1
    assert not hub.jobs


def test_the_jobs_script_fetches_the_space_and_stops_the_worker_in_time(run, hub, tmp_path):
    """The download is real. pip and the worker are stand-ins that say how they were called."""
    run("deploy")
    python = tmp_path / "bin/python3"
    python.parent.mkdir()
    python.write_text(
        f'#!/bin/bash\n[ "$1" = -c ] && exec {sys.executable} "$@"\n'
        '[ "$2" = pip ] && exec grep -c ^vllm== "${@: -1}"\n'
        "trap 'echo \"$* was stopped\"; exit 0' TERM\nwhile true; do sleep 0.05; done\n"
    )
    python.chmod(0o755)
    environment = {**os.environ, "PATH": f"{python.parent}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    printed = subprocess.check_output(
        ["bash", "-c", worker_script(SPACE[1], 0)], env=environment, text=True, timeout=120
    )
    assert printed.splitlines() == ["1", "-m leaderboard worker --once was stopped"]
