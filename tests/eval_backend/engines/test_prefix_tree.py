from hypothesis import given, settings
from hypothesis import strategies as st

from eval_backend.engines.hf.prefix_tree import PrefixTree

LONGEST = 9
sequence_lists = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=LONGEST).map(tuple), max_size=12)
known_tokens = st.lists(st.integers(0, 2), max_size=LONGEST).map(tuple)
seeded = settings(derandomize=True, deadline=None, database=None)


def prefix_of_each_node(tree):
    return {node: tokens[: depth + 1] for tokens, path in tree.paths.items() for depth, node in enumerate(path)}


@seeded
@given(sequence_lists, known_tokens)
def test_each_distinct_prefix_is_one_node(sequences, known):
    tree = PrefixTree(sequences, known)
    beginnings = {tokens[:length] for tokens in sequences for length in range(len(tokens) + 1)} | {()}
    assert tuple(tree.tokens[: tree.n_known]) == max((b for b in beginnings if b == known[: len(b)]), key=len)
    assert len(tree) == len({tokens[: depth + 1] for tokens in sequences for depth in range(len(tokens))})
    for tokens in sequences:
        assert tuple(tree.tokens[tree.paths[tokens]]) == tokens
        assert list(tree.positions[tree.paths[tokens]]) == list(range(len(tokens)))


@seeded
@given(sequence_lists, known_tokens, st.integers(1, 12), st.integers(LONGEST, 20), st.none() | st.integers(1, 5))
def test_packs_compute_each_node_once_and_show_it_exactly_its_prefix(sequences, known, size, max_slots, window):
    tree = PrefixTree(sequences, known)
    prefixes = prefix_of_each_node(tree)
    computed = list(range(max(0, tree.n_known - 1)))
    cached = set(computed)
    for pack in tree.packs(size, max_slots, len(computed)):
        assert 0 < len(pack.nodes) <= size and len(pack.slots) <= max_slots
        assert set(pack.ancestors) <= cached
        assert len(pack.ancestors) == tree.positions[pack.nodes[0]]
        for node, visible in zip(pack.nodes, tree.visibility(pack, window), strict=True):
            own = prefixes[node]
            expected = [own[: depth + 1] for depth in range(len(own))][-(window or LONGEST) :]
            assert [prefixes[slot] for slot in pack.slots[visible]] == expected
        computed.extend(pack.nodes)
        cached = set(pack.slots)
    assert computed == list(range(len(tree)))
