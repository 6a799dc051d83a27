import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE = 3, "loops"
UNIT = "400 participants with 200 trials each"


def inputs(scale=1.0):
    g = np.random.default_rng(65)
    n = round(400 * scale)
    choices = np.where(g.random((n, 200)) < 0.03, -1, g.choice(4, (n, 200), p=[0.45, 0.25, 0.2, 0.1]))
    mean = np.array([-0.5, -1.2, -2.0, 1.0, 0.6])
    return mean, np.full(5, -0.9), g.standard_normal((n, 5)), choices, g.random((n, 200))


def in_jax(mean, log_spread, z, choices, rewards):
    traits = (mean + jnp.exp(log_spread) * z).T  # participants lie along the last axis
    gain, loss, forgetting = jax.nn.sigmoid(traits[:3])
    beta, stickiness = jnp.exp(traits[3]), traits[4]

    @jax.checkpoint
    def trial(state, event):
        (values, habit), (arm, reward) = state, event
        chosen, answered = jnp.arange(4)[:, None] == arm, arm >= 0
        logits = beta * values + stickiness * habit
        shifted = logits - jax.lax.stop_gradient(logits.max(0))
        loglik = sum(jnp.where(chosen, shifted, 0.0)) - jnp.where(answered, jnp.log(sum(jnp.exp(shifted))), 0.0)
        surprise = reward - values
        learning = jnp.where(surprise > 0, gain, loss) * surprise
        values = values + jnp.where(chosen, learning, answered * forgetting * (0.5 - values))
        return (values, jnp.where(answered, 0.6 * habit + 0.4 * chosen, habit)), loglik

    start = jnp.full((4, len(z)), 0.5), jnp.zeros((4, len(z)))
    return 0.5 * (z**2).sum() - jax.lax.scan(trial, start, (choices.T, rewards.T))[1].sum()
