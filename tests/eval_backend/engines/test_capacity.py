import pytest

from eval_backend.engines import capacity
from eval_backend.engines.capacity import Gpu, list_gpus, measure_capacity
from submissions import machine as this_machine
from submissions.errors import PrefboardError
from submissions.machine import usable_ram
from submissions.settings import Settings

H100, T4 = Gpu(85_000_000_000, True), Gpu(15_800_000_000, False)


@pytest.fixture
def machine(monkeypatch):
    def build(gpus, vllm=True, ram=16e9, gflops=50):
        monkeypatch.setattr(capacity, "list_gpus", lambda: gpus)
        monkeypatch.setattr(this_machine, "usable_ram", lambda: ram)
        monkeypatch.setattr(this_machine, "operations_per_second", lambda: gflops * 1e9)
        monkeypatch.setattr("eval_backend.engines.devices.find_spec", lambda name: name != "vllm" or vllm or None)

    return build


@pytest.mark.parametrize(
    ("hardware", "settings", "device", "billions"),
    [
        ({"gpus": []}, {}, "cpu", 2),
        ({"gpus": [], "gflops": 140, "ram": 16 * 2**30}, {}, "cpu", 3.3),
        ({"gpus": [], "gflops": 140, "ram": 64e9}, {}, "cpu", 4.8),
        ({"gpus": [], "gflops": 140, "ram": 64e9}, {"cpu_max_billions": 1}, "cpu", 1),
        ({"gpus": [], "ram": 8e9}, {}, "cpu", 1.3),
        ({"gpus": [], "ram": 8e9}, {"dtype": "bfloat16", "cpu_max_billions": 9}, "cpu", 2.6),
        ({"gpus": [], "ram": 1e9}, {}, "cpu", 0),
        ({"gpus": [H100]}, {"device": "cpu"}, "cpu", 2),
        ({"gpus": [T4]}, {}, "cuda", 3),  # float32, since float16 is never chosen unasked
        ({"gpus": [T4]}, {"dtype": "float16"}, "cuda", 6),
        ({"gpus": [H100]}, {}, "cuda", 36.1),
        ({"gpus": [H100] * 3}, {}, "cuda", 72.2),
        ({"gpus": [H100] * 4}, {}, "cuda", 80),
        ({"gpus": [H100] * 4}, {"tensor_parallel": 1}, "cuda", 36.1),
        ({"gpus": [H100] * 4, "vllm": False}, {}, "cuda", 36.1),
        ({"gpus": [H100] * 4}, {"engine": "transformers"}, "cuda", 36.1),
    ],
)
def test_a_worker_takes_what_its_memory_holds(machine, hardware, settings, device, billions):
    machine(**hardware)
    sizes = (pytest.approx(size * 1e9, abs=5e7) for size in (billions, min(billions, 36.1)))  # 36.1 on one H100
    assert measure_capacity(Settings(**settings)) == (device, *sizes)


@pytest.mark.parametrize(
    ("gpus", "settings", "message"),
    [
        ([], {"device": "cuda"}, "sees no GPU"),
        ([], {"engine": "vllm"}, "needs a GPU"),
        ([H100], {"tensor_parallel": 2}, "sees only 1"),
    ],
)
def test_a_worker_that_could_run_nothing_does_not_start(machine, gpus, settings, message):
    machine(gpus)
    with pytest.raises(PrefboardError, match=message):
        measure_capacity(Settings(**settings))


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": 1000}),
        ("0::/jobs/7", {"jobs/7/memory.max": "max", "jobs/memory.max": 1000}),
        ("2:cpu:/a\n1:memory:/b", {"memory/b/memory.limit_in_bytes": 1000, "cpu/a/memory.limit_in_bytes": 1}),
    ],
)
def test_a_control_groups_limit_counts(tmp_path, membership, limits):
    assert 1e8 < usable_ram(tmp_path) < 1e14
    for name, text in {"proc/self/cgroup": membership, **{f"sys/fs/cgroup/{k}": v for k, v in limits.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_ram(tmp_path) == 1000


def test_gpus_are_listed_by_another_process(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (tmp_path / "torch.py").write_text(
        "from types import SimpleNamespace as S\n"
        "cuda = S(is_available=lambda: True, device_count=lambda: 2, is_bf16_supported=lambda **_: True,\n"
        "         get_device_properties=lambda at: S(total_memory=at + 7))\n"
    )
    assert list_gpus() == [Gpu(7, True), Gpu(8, True)]
    (tmp_path / "torch.py").write_text("raise OSError('libcuda is missing')")
    with pytest.raises(PrefboardError, match="libcuda is missing"):
        list_gpus()
