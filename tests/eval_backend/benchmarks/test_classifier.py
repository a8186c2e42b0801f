import random

import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from eval_backend.benchmarks.classifier import Example, HeldOutClassifier


@pytest.mark.parametrize("seed", range(10))
def test_it_equals_naive_bayes_fitted_without_the_group(seed):
    draw, vocabulary = random.Random(seed), [f"w{n}" for n in range(40)]
    examples = {
        Example(draw.choice("abcde"), frozenset(draw.sample(vocabulary, draw.randint(1, 5))), draw.choice("xyz"))
        for _ in range(25)
    }
    classifier = HeldOutClassifier([*examples, *examples])
    for group, words, _ in examples:
        others, counter = [example for example in examples if example.group != group], CountVectorizer(analyzer=list)
        plain = MultinomialNB().fit(counter.fit_transform(e.words for e in others), [e.label for e in others])
        expected = plain.feature_log_prob_ @ counter.transform([words]).toarray()[0]
        assert classifier.scores(group, words) == pytest.approx(dict(zip(plain.classes_, expected, strict=True)))


def test_a_lone_group_has_nothing_to_learn_from():
    assert HeldOutClassifier([Example("a", frozenset("w"), "x")]).scores("a", frozenset("w")) == {}
