"""Corpus cross-entropy of a small probabilistic context-free grammar by the inside algorithm."""
import math
from collections import defaultdict

import numpy as np

RULES = [
    ("S", "NP", "VP"), ("NP", "Det", "N"), ("NP", "NP", "PP"), ("NP", "she"),
    ("VP", "V", "NP"), ("VP", "VP", "PP"), ("VP", "slept"), ("PP", "P", "NP"),
    ("Det", "the"), ("Det", "a"), ("N", "dog"), ("N", "park"), ("N", "telescope"),
    ("V", "saw"), ("V", "chased"), ("P", "in"), ("P", "with"),
]


def normalise(weights):
    totals = defaultdict(float)
    for rule, w in zip(RULES, weights):
        totals[rule[0]] += math.exp(w)
    return {rule: math.exp(w) / totals[rule[0]] for rule, w in zip(RULES, weights)}


def inside(words, prob):
    n = len(words)
    chart = defaultdict(float)
    for i, word in enumerate(words):
        for (lhs, *rhs), p in prob.items():
            if rhs == [word]:
                chart[i, i + 1, lhs] += p
    binary = [(r, p) for r, p in prob.items() if len(r) == 3]
    for span in range(2, n + 1):
        for i in range(n - span + 1):
            j = i + span
            for k in range(i + 1, j):
                for (a, b, c), p in binary:
                    if (i, k, b) in chart and (k, j, c) in chart:
                        chart[i, j, a] += p * chart[i, k, b] * chart[k, j, c]
    return chart[0, n, "S"]


def objective(weights, corpus, l2=0.01):
    prob = normalise(weights)
    sentences = [s.split() for s in corpus]
    bits = -math.fsum(math.log2(inside(s, prob)) for s in sentences)
    return bits / sum(map(len, sentences)) + l2 * sum(w * w for w in weights)


def inputs():
    corpus = ["she saw the dog with a telescope", "the dog slept in the park",
              "a dog chased the dog in a park with the telescope", "she slept"]
    return np.random.default_rng(6).normal(0, 0.5, len(RULES)), corpus
