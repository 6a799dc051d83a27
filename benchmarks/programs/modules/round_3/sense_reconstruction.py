"""Parallel-imaging MRI reconstruction cost with smoothed total variation."""
import numpy as np
from numpy.fft import fft2, fftshift, ifftshift


def fft2c(img):
    axes = (-2, -1)
    return fftshift(fft2(ifftshift(img, axes=axes), norm="ortho"), axes=axes)


class SenseOperator:
    def __init__(self, maps, mask):
        self.maps = maps
        self.mask = mask
        self.shape = mask.shape

    def __call__(self, image):
        return fft2c(self.maps * image[None])[:, self.mask]


def total_variation(image, eps=1e-3):
    dx = np.roll(image, -1, axis=1) - image
    dy = np.roll(image, -1, axis=0) - image
    return np.sqrt((dx * dx.conj()).real + (dy * dy.conj()).real + eps).sum()


def objective(x, A, kspace, lam):
    re, im = x.reshape(2, *A.shape)
    image = re + 1j * im
    r = A(image) - kspace
    return 0.5 * np.vdot(r, r).real + lam * total_variation(image)


def inputs():
    rng = np.random.default_rng(312)
    n = 8
    yy, xx = np.mgrid[-1:1:n * 1j, -1:1:n * 1j]
    phantom = ((xx / 0.7) ** 2 + (yy / 0.9) ** 2 < 1) * np.exp(0.4j * xx)
    maps = np.stack([np.exp(-((xx - np.cos(a)) ** 2 + (yy - np.sin(a)) ** 2) / 2 + 1j * a)
                     for a in 2 * np.pi * np.arange(3) / 3])
    mask = np.zeros((n, n), bool)
    mask[::2] = mask[3:5] = True
    A = SenseOperator(maps, mask)
    x = np.concatenate([phantom.real.ravel(), phantom.imag.ravel()])
    return x + rng.normal(0, 0.1, x.size), A, A(phantom), 0.02
