"""Sizing of a profile-shifted helical gear pair for mass, contact stress, bending and mesh loss."""
import math

import numpy as np

ALPHA_N = math.radians(20)
Z_E = 189.8  # sqrt(MPa), steel on steel
LEWIS_TEETH = [12, 17, 20, 26, 34, 50, 75, 100, 150]
LEWIS_Y = [0.245, 0.303, 0.322, 0.346, 0.371, 0.409, 0.435, 0.447, 0.460]


def involute(a):
    return math.tan(a) - a


def inverse_involute(value):
    a = (3 * value) ** (1 / 3)
    for _ in range(8):
        a -= (involute(a) - value) / math.tan(a) ** 2
    return a


class Gear:
    def __init__(self, teeth, module, shift, helix, alpha_t):
        self.teeth, self.shift = teeth, shift
        self.d = teeth * module / math.cos(helix)
        self.base = self.d * math.cos(alpha_t)
        self.tip = self.d + 2 * module * (1 + shift)
        self.form = np.interp(teeth / math.cos(helix) ** 3, LEWIS_TEETH, LEWIS_Y) * (1 + 0.4 * shift)

    def contact_ratio(self, alpha_w):
        return self.teeth / math.tau * (math.tan(math.acos(self.base / self.tip)) - math.tan(alpha_w))


def objective(x, teeth, duty):
    module, face, helix_deg, x1, x2 = x.tolist()
    beta = math.radians(helix_deg)
    alpha_t = math.atan2(math.tan(ALPHA_N), math.cos(beta))
    pinion, wheel = gears = [Gear(z, module, s, beta, alpha_t) for z, s in zip(teeth, (x1, x2))]
    alpha_w = inverse_involute(involute(alpha_t) + 2 * math.tan(ALPHA_N) * (x1 + x2) / sum(teeth))
    e1, e2 = (g.contact_ratio(alpha_w) for g in gears)
    u = wheel.teeth / pinion.teeth
    beta_b = math.asin(math.sin(beta) * math.cos(ALPHA_N))
    z_h = math.sqrt(2 * math.cos(beta_b) / (math.cos(alpha_t) ** 2 * math.tan(alpha_w)))

    damage = 0.0
    for torque, share in duty:
        force = 2000 * torque / pinion.d
        contact = Z_E * z_h * math.sqrt(1.4 * force * (u + 1) / (face * pinion.d * u * (e1 + e2)))
        bending = max(1.4 * force / (face * module * g.form) for g in gears)
        damage += share * (math.pow(contact / 1100, 6.6) + math.pow(bending / 330, 8.7))
    loss = 0.05 * math.pi * (u + 1) / (teeth[0] * u * math.cos(beta_b)) * (1 - e1 - e2 + e1**2 + e2**2)
    mass = 7.85e-6 * face * math.pi / 4 * sum(g.d**2 for g in gears)
    return 0.1 * mass + damage + 50 * loss


def inputs():
    rng = np.random.default_rng(6336)
    duty = list(zip(rng.uniform(150, 420, 4), rng.dirichlet(np.ones(4))))
    return np.array([3.0, 38.0, 14.0, 0.3, -0.1]), (21, 64), duty
