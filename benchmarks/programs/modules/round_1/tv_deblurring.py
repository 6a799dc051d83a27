"""Image deblurring with a smoothed total variation prior."""
import numpy as np
from scipy.signal import convolve2d


def gaussian_psf(size=5, sigma=1.0):
    half = size // 2
    yy, xx = np.mgrid[-half:half + 1, -half:half + 1]
    psf = np.exp(-(xx ** 2 + yy ** 2) / (2 * sigma ** 2))
    return psf / psf.sum()


def total_variation(img, eps):
    padded = np.pad(img, ((0, 1), (0, 1)), mode='edge')
    gx = padded[:-1, 1:] - img
    gy = padded[1:, :-1] - img
    return np.sqrt(gx ** 2 + gy ** 2 + eps ** 2).sum()


def objective(x, observed, psf, lam=0.02, eps=1e-2):
    img = x.reshape(observed.shape)
    blurred = convolve2d(img, psf, mode='same', boundary='symm')
    return 0.5 * np.linalg.norm(blurred - observed, 'fro') ** 2 + lam * total_variation(img, eps)


def inputs():
    rng = np.random.default_rng(7)
    truth = np.zeros((10, 10))
    truth[3:7, 2:8] = 1
    psf = gaussian_psf()
    observed = convolve2d(truth, psf, mode='same') + 0.03 * rng.standard_normal(truth.shape)
    return observed.ravel().copy(), observed, psf
