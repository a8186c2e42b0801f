from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from leaderboard.stats.weights import Sampler, WeightCache


def first_block(cache, sampler):
    return next(cache.blocks(sampler))


@pytest.mark.parametrize("stratum", [None, 0])
def test_weights_are_multinomial(stratum):
    weights = np.hstack(list(Sampler(20, 5500, 1, stratum).blocks()))
    assert weights.shape == (20, 5500)
    assert (weights.sum(axis=0) == 20).all()
    np.testing.assert_allclose(np.cov(weights), np.eye(20) - 1 / 20, atol=0.08)


def test_strata_and_seeds_draw_different_weights():
    samplers = [Sampler(20, 200, seed, stratum) for seed in (0, 1) for stratum in (None, 0, 1)]
    assert len({next(sampler.blocks()).tobytes() for sampler in samplers}) == len(samplers)


def test_the_least_recently_used_weights_are_dropped():
    cache = WeightCache(max_bytes=2 * 20 * 200)
    a, b, c = (Sampler(20, 200, seed, None) for seed in range(3))
    kept, dropped = first_block(cache, a), first_block(cache, b)
    first_block(cache, a)
    first_block(cache, c)
    assert first_block(cache, a) is kept
    assert first_block(cache, b) is not dropped
    np.testing.assert_array_equal(first_block(cache, b), dropped)


def test_weights_too_large_to_keep_are_streamed():
    cache, sampler = WeightCache(max_bytes=100), Sampler(20, 200, 0, None)
    first, second = first_block(cache, sampler), first_block(cache, sampler)
    assert first is not second
    np.testing.assert_array_equal(first, second)


def test_threads_share_one_draw():
    cache, sampler = WeightCache(max_bytes=10**6), Sampler(200, 1000, 0, None)
    with ThreadPoolExecutor(8) as pool:
        blocks = list(pool.map(lambda _: first_block(cache, sampler), range(8)))
    assert all(block is blocks[0] for block in blocks)
