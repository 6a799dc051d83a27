"""Negative evidence lower bound of latent Dirichlet allocation as a function of the topics."""
import numpy as np
from scipy.special import gammaln, logsumexp, psi


def dirichlet_expectation(alpha):
    if alpha.ndim == 1:
        return psi(alpha) - psi(np.sum(alpha))
    return psi(alpha) - psi(np.sum(alpha, 1))[:, np.newaxis]


def dirichlet_kl(q, prior):
    prior = np.broadcast_to(prior, q.shape)
    log_norm = gammaln(q.sum(-1)) - gammaln(q).sum(-1) - gammaln(prior.sum(-1)) + gammaln(prior).sum(-1)
    return np.sum(log_norm) + np.sum((q - prior) * dirichlet_expectation(q))


def e_step(Elogbeta, counts, alpha, n_iter=8):
    K = Elogbeta.shape[0]
    gamma = np.full(K, alpha + counts.sum() / K)
    for _ in range(n_iter):
        log_phi = dirichlet_expectation(gamma)[:, None] + Elogbeta
        log_phi -= logsumexp(log_phi, axis=0)
        gamma = alpha + np.exp(log_phi).dot(counts)
    return gamma


def objective(log_lambda, corpus, alpha=0.5, eta=0.1):
    lam = np.exp(log_lambda)
    Elogbeta = dirichlet_expectation(lam)
    bound = -dirichlet_kl(lam, eta)
    for doc in corpus:
        ids, counts = np.unique(doc, return_counts=True)
        gamma = e_step(Elogbeta[:, ids], counts, alpha)
        bound += counts @ logsumexp(Elogbeta[:, ids].T + dirichlet_expectation(gamma), axis=1)
        bound -= dirichlet_kl(gamma, alpha)
    return -bound / sum(map(len, corpus))


def inputs():
    rng = np.random.default_rng(320)
    topics = rng.dirichlet(np.full(12, 0.4), size=3)
    corpus = [rng.choice(12, size=rng.integers(15, 30), p=rng.dirichlet(np.ones(3)) @ topics) for _ in range(5)]
    return np.log(0.5 + 20 * topics), corpus
