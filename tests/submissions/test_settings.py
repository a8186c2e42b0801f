import pytest

from submissions.errors import PrefboardError
from submissions.settings import SETTINGS_FILE, load_settings


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    SETTINGS_FILE.write_text("port = 1\nLEASE_SECONDS = 1\nmax_attempts = 1\n", encoding="utf-8-sig", newline="\r\n")
    for name, value in {"PORT": "2", "LEASE_SECONDS": " 2 ", "MAX_ATTEMPTS": "", "DEVICE": "CPU "}.items():
        monkeypatch.setenv(f"PREFBOARD_{name}", value)
    settings = load_settings(port=3, lease_seconds=None)
    assert (settings.port, settings.lease_seconds, settings.max_attempts, settings.device) == (3, 2, 1, "cpu")


@pytest.mark.parametrize(
    ("name", "value"),
    [("PORT", "http"), ("LEASE_SECONDS", "0"), ("LEASE_SECONDS", "1e99"), ("CPU_RUN_MINUTES", "nan"), ("STORE", " ")]
    + [
        (name, "1e305")
        for name in ("HUB_TIMEOUT_SECONDS", "SERVER_TIMEOUT_SECONDS", "MAX_UPLOAD_MEGABYTES", "CPU_MAX_BILLIONS")
    ],
)
def test_a_bad_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"PREFBOARD_{name}", value)
    with pytest.raises(PrefboardError, match=f"PREFBOARD_{name}"):
        load_settings()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"prot = 1", "'prot': there is no such setting"),
        (b"port = ", "not valid UTF-8 TOML"),
        ("port = 1".encode("utf-16"), "not valid UTF-8 TOML"),
    ],
)
def test_a_bad_file_is_explained(content, message):
    SETTINGS_FILE.write_bytes(content)
    with pytest.raises(PrefboardError, match=message):
        load_settings()
