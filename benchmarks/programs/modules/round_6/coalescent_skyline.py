"""Joint posterior of a dated viral tree: HKY pruning likelihood and an exponential-growth coalescent."""
import numpy as np
from scipy.linalg import expm
from scipy.special import comb, softmax

TREE = ((("A", "B"), "C"), ("D", "E"))
TIP_AGE = {"A": 0.0, "B": 0.3, "C": 0.8, "D": 0.1, "E": 0.55}


def hky(kappa, freqs):
    Q = np.ones((4, 4))
    Q[[0, 2, 1, 3], [2, 0, 3, 1]] = kappa
    Q = Q * freqs
    Q -= np.diag(Q.sum(axis=1))
    return Q / -np.dot(freqs, np.diag(Q))


def prune(node, gaps, Q, alignment, events):
    if isinstance(node, str):
        events.append((TIP_AGE[node], +1))
        return TIP_AGE[node], np.eye(4)[["ACGT".index(c) for c in alignment[node]]]
    children = [prune(child, gaps, Q, alignment, events) for child in node]
    age = max(a for a, _ in children) + next(gaps)
    events.append((age, -1))
    partial = np.prod([L @ expm(Q * (age - a)).T for a, L in children], axis=0)
    return age, partial


def coalescent_logp(events, N0, growth):
    logp, lineages, last = 0.0, 0, 0.0
    for age, change in sorted(events, key=lambda e: e[0]):
        logp -= comb(lineages, 2) * (np.exp(growth * age) - np.exp(growth * last)) / (growth * N0)
        if change < 0:
            logp += growth * age - np.log(N0)
        lineages += change
        last = age
    return logp


def objective(x, alignment):
    clock, kappa, N0 = np.exp(x[:3])
    freqs = softmax(np.insert(x[4:7], 0, 0.0))
    events = []
    _, root = prune(TREE, iter(np.exp(x[7:])), clock * hky(kappa, freqs), alignment, events)
    return -(np.log(root @ freqs).sum() + coalescent_logp(events, N0, x[3]) + x[7:].sum())


def inputs():
    rng = np.random.default_rng(2014)
    ancestor = rng.choice(list("ACGT"), 40)
    alignment = {tip: "".join(np.where(rng.random(40) < 0.12, rng.choice(list("ACGT"), 40), ancestor))
                 for tip in TIP_AGE}
    return np.array([-2.8, 1.1, 0.9, 0.4, -0.1, 0.15, 0.05, -0.4, -0.6, -0.1, -0.5]), alignment
