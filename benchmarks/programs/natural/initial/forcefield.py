import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 4, "loops", "300 chains of 100 atoms"


def inputs(scale=1.0):
    chains, beads = max(1, round(300 * scale)), 50  # each backbone bead carries one side atom
    g = np.random.default_rng(22)
    zigzag = np.where(np.arange(beads) % 2, 1.0, -1.0)[:, None] * [0.0, 1.0, 0.0]
    backbone = np.arange(beads)[:, None] * [1.26, 0.0, 0.0] + 0.44 * zigzag + 60 * g.random((chains, 1, 3))
    x = np.stack([backbone, backbone + 0.8 * zigzag + [0.0, 0.0, 1.1]], axis=2).reshape(-1, 3)
    x += 0.08 * g.standard_normal(x.shape)

    # A pattern holds offsets from a backbone atom: even ones on the backbone, odd ones beside it.
    def terms(patterns, *labels):
        chain = np.array([np.add(p, 2 * b) for b in range(beads) for p in patterns if max(p) + 2 * b < 2 * beads])
        atoms = (chain + 2 * beads * np.arange(chains)[:, None, None]).reshape(-1, chain.shape[1])
        return np.column_stack([atoms, *(g.integers(*label, len(atoms)) for label in labels)])

    bonds = terms([(0, 1), (0, 2)], (0, 8))
    angles = terms([(0, 2, 4), (1, 0, 2), (0, 2, 3)], (0, 12))
    torsions = terms([(0, 2, 4, 6), (1, 0, 2, 3), (1, 0, 2, 4), (0, 2, 4, 5)], (0, 16), (1, 4))
    params = (
        g.uniform([250, 1.3], [400, 1.6], (8, 2)),
        g.uniform([40, 1.8], [80, 2.1], (12, 2)),
        g.uniform([0.1, 0], [2, np.pi], (16, 2)),
    )
    return x, *params, bonds, angles, torsions


def in_jax(x, bond_params, angle_params, torsion_params, bonds, angles, torsions):
    def dot(a, b):
        return (a * b).sum(1)

    stiffness, r0 = bond_params[bonds[:, 2]].T
    d = x[bonds[:, 0]] - x[bonds[:, 1]]
    energy = 0.5 * stiffness @ (jnp.sqrt(dot(d, d)) - r0) ** 2
    stiffness, theta0 = angle_params[angles[:, 3]].T
    a, b, c = (x[angles[:, k]] for k in range(3))
    u, v = a - b, c - b
    energy += 0.5 * stiffness @ (jnp.arccos(jnp.clip(dot(u, v) / jnp.sqrt(dot(u, u) * dot(v, v)), -1, 1)) - theta0) ** 2
    barrier, phase = torsion_params[torsions[:, 4]].T
    a, b, c, d = (x[torsions[:, k]] for k in range(4))
    b1, b2, b3 = b - a, c - b, d - c
    n1, n2 = jnp.cross(b1, b2), jnp.cross(b2, b3)
    phi = jnp.arctan2(jnp.sqrt(dot(b2, b2)) * dot(b1, n2), dot(n1, n2))
    return energy + barrier @ (1 + jnp.cos(torsions[:, 5] * phi - phase))
