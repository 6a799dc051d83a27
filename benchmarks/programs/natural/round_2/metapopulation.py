import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "arrays", "days"


def inputs(scale=1.0):
    g = np.random.default_rng(208)
    mobility = 0.8 * np.eye(80) + 0.2 * g.dirichlet(np.full(80, 0.3), 80)
    contacts = g.uniform(0.4, 1.2, (9, 9)) + 3 * np.eye(9)
    return (
        g.uniform(0, 0.004, (80, 9)),
        g.uniform(0.1, 0.4, max(3, round(200 * scale))),
        g.uniform(2e3, 2e4, (80, 9)),
        g.uniform(0, 10, (80, 9)),
        mobility,
        contacts,
        np.geomspace(2e-5, 0.08, 9),
        0.05,
    )


def in_jax(vaccination, distancing, population, seeds, mobility, contacts, fatality, beta):
    present, residents = mobility.T @ population, population.sum(1)

    def day(state, distance):
        S, E, I = state
        force = beta * (1 - distance) * (mobility @ (((mobility.T @ I) / present) @ contacts.T))
        exposed = S * (1 - jnp.exp(-force))
        vaccinated, onset, removed = vaccination * (S - exposed), E / 3.0, I / 5.0
        I = I + onset - removed
        cost = (removed * fatality + 1e-4 * vaccinated).sum() + 1e4 * (
            jnp.maximum(I.sum(1) / residents - 0.01, 0.0) ** 2
        ).sum()
        return (S - exposed - vaccinated, E + exposed - onset, I), cost

    return (
        jax.lax.scan(day, (population - seeds, seeds, jnp.zeros_like(seeds)), distancing)[1].sum()
        + 50.0 * (distancing**2).sum()
    )
