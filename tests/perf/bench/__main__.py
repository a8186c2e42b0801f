"""Times the transformers engine beside lm-evaluation-harness, and prints the tables of docs/reference/speed.md."""

import argparse
import logging
import sys
import time
from importlib.metadata import version
from importlib.util import find_spec

import torch

from eval_backend.engines.protocol import ModelSource
from eval_backend.engines.selection import open_engine
from submissions.errors import PrefboardError
from submissions.settings import Settings
from tests.perf.bench import report
from tests.perf.bench.ceiling import costs_of, matmul_rate
from tests.perf.bench.peer import Peer
from tests.perf.bench.race import OURS, PEER, Race, ask
from tests.perf.bench.workloads import WORKLOADS
from tests.support.real_models import SMOLLM2, folder_of

VLLM = "vllm"
WITH_TARGETS = [name for name, workload in WORKLOADS.items() if workload.target]
# Small ones, since the peer's default precision is very slow on some CPUs.
AT_DEFAULTS = ["event-lite", "mpt"]
log = logging.getLogger("bench")


def positive(text):
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def parse_options(arguments):
    parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__)
    parser.add_argument("--model", default=SMOLLM2.name, help="a decoder with a chat template")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WITH_TARGETS)
    parser.add_argument("--scale", type=positive, default=1, help="multiplies every sample")
    parser.add_argument("--new-tokens", type=positive, default=48, help="the most in a reply")
    parser.add_argument("--defaults", nargs="*", choices=WORKLOADS, default=AT_DEFAULTS, help="with no option set")
    parser.add_argument("--repeats", type=positive, default=3)
    parser.add_argument("--seconds", type=positive, default=900, help="no repeat but the first starts if it ends later")
    parser.add_argument("--dtype", choices=report.TOLERANCES, default="float32")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with OMP_NUM_THREADS=1")
    return parser.parse_args(arguments)


def open_engines(model, dtype):
    """The transformers engine, the peer, and with a GPU the vllm engine. That comes last, and takes most memory."""
    engines = {OURS: open_engine(ModelSource(model), Settings(engine=OURS, dtype=dtype))}
    device = engines[OURS].settings["device"]
    peer = Peer(model, device, dtype)
    if device == "cuda" and find_spec(VLLM):
        engines[VLLM] = open_engine(ModelSource(model), Settings(engine=VLLM, dtype=dtype))
    return engines, peer


def warm_up(work, engines, peer):
    """A first call also pays for checks and for choosing kernels."""
    shortest = min(range(len(work.requests)), key=lambda index: len(str(work.requests[index].messages)))
    for engine in engines.values():
        ask(engine, work.only([shortest]))
    peer.answer(work.only([shortest]), batch_size=1)


def at_defaults(model, options, clock):
    """Each side as it comes: the peer takes one prompt at a time, in the precision that the model was saved in."""
    engine = open_engine(ModelSource(model), Settings(engine=OURS))
    peer, races = Peer(model, engine.settings["device"], "auto"), []
    for workload in (WORKLOADS[name] for name in options.defaults):
        warm_up(workload.work(1, new_tokens=2), {OURS: engine}, peer)
        races.append(Race(workload, workload.work(options.scale, options.new_tokens), {OURS: engine}, peer, clock))
        races[-1].take_turns(0)
    return report.defaults_table(races, engine.settings["dtype"], str(peer.model.dtype).removeprefix("torch."))


def main(arguments=None):
    began, options = time.monotonic(), parse_options(arguments)
    clock = time.process_time if options.cpu_time else time.perf_counter
    model = folder_of(SMOLLM2) if options.model == SMOLLM2.name else options.model
    engines, peer = open_engines(model, options.dtype)
    device, dtype = engines[OURS].settings["device"], options.dtype
    races, rates = [], []
    for workload in (WORKLOADS[name] for name in options.only):
        work = workload.work(options.scale, options.new_tokens)
        if all(bool(race.work.decoding) != bool(work.decoding) for race in races):
            warm_up(workload.work(1, new_tokens=2), engines, peer)
        races.append(Race(workload, work, engines, peer, clock))
        races[-1].choose_batch_size()
        log.info("%s: the peer's best batch size is %d", workload.title, races[-1].batch_size)
    for turn in range(options.repeats):
        rates.append(matmul_rate(device, dtype, clock))
        for race in races:
            race.take_turns(turn)
            log.info("%s: %.2f times as fast", race.workload.title, race.ratios(PEER)[-1])
        if time.monotonic() - began + sum(race.turn_seconds for race in races) > options.seconds:
            break

    costs = costs_of(peer.model, lean="forward_pass" in engines[OURS].diagnostics)
    print(
        f"{options.model} in {dtype} on {device}, against lm-eval {version('lm-eval')}. "
        f"Threads: {torch.get_num_threads()}. Repeats: {len(rates)}, in {'CPU' if options.cpu_time else 'wall'} time. "
        f"Matrix multiplies: {max(rates) / 1e9:,.0f} GFLOPS.",
        report.ratios_table(races, dtype),
        report.ceiling_table(races, costs, max(rates)),
        *([at_defaults(model, options, clock)] if options.defaults else []),
        report.engines_table(races, VLLM, dtype)
        if VLLM in engines
        else "The vllm engine was not run: it needs vllm and a GPU.",
        sep="\n\n",
    )
    rivals = [PEER, *(name for name in engines if name != OURS)]
    differing = [
        f"{r.workload.title} ({name})" for r in races for name in rivals if not report.agreement(r, name, dtype)[0]
    ]
    if differing:
        raise SystemExit(f"The answers disagree, so these ratios mean nothing: {'; '.join(differing)}.")


if __name__ == "__main__":
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        main()
    except PrefboardError as error:
        sys.exit(str(error))
