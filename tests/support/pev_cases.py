"""Questions of one Pev family, drawn as the open suite draws them but never put into words."""

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator import SEED, SPLITS
from eval_backend.benchmarks.pev.generator.families import FAMILIES
from eval_backend.benchmarks.pev.generator.knowledge import draw_user


def draw_cases(family, count):
    draws = Draws(f"{SEED}/audit/{family}")
    for index in range(count):
        if index % SPLITS["test"].states_per_user == 0:
            user = draw_user(draws)
        yield FAMILIES[family].draw(draws, user)
