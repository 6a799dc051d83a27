"""`numpy.fft` and `scipy.fft`."""

import numpy as np
import scipy.fft as sf

from .against_originals import array, case, complex_array, test_of


def paths(module, names):
    return " ".join(f"{module}.fft.{name}" for name in names.split())


CASES = {
    paths("numpy", "fft ifft irfft"): case(
        lambda z: (
            np.fft.fft(z),
            np.fft.ifft(z, 12, norm="ortho"),
            np.fft.irfft(z),
            np.fft.irfft(z, 11, norm="forward"),
        ),
        complex_array(9),
        edges=[(complex_array(0),), (np.tile([1j, np.nan], 5),)],
    ),
    paths("numpy", "rfft"): case(
        lambda x, n: (np.fft.rfft(x), np.fft.rfft(x, n, axis=0), np.fft.fft(x, axis=0), np.fft.irfft(x[0])),
        array(9, 10),
        11,
        edges=[(array(9, 10), 0), (array(9, 10), 1), (np.arange(90).reshape(9, 10), 2)],
    ),
    paths("numpy", "fft2 ifft2 rfft2 irfft2"): case(
        lambda x: (np.fft.fft2(x), np.fft.ifft2(x), np.fft.irfft2(np.fft.rfft2(x * x), s=x.shape[1:])), array(9, 10, 11)
    ),
    paths("numpy", "fftn ifftn rfftn irfftn"): case(
        lambda z: (
            np.fft.fftn(z),
            np.fft.ifftn(z, (2, 5), (2, 0)),
            np.fft.rfftn(z.real, axes=(1, 0)),
            np.fft.irfftn(z),
        ),
        complex_array(9, 10, 11),
    ),
    paths("numpy", "fftshift ifftshift fftfreq rfftfreq"): case(
        lambda x: (np.fft.fftshift(x), np.fft.ifftshift(x, 1), np.fft.fftfreq(len(x), 0.1), np.fft.rfftfreq(len(x))),
        array(10, 11),
        edges=[(array(9, 10),)],
    ),
    paths("scipy", "fft ifft rfft irfft fftshift ifftshift fftfreq rfftfreq next_fast_len"): case(
        lambda x: (
            (sf.ifft(sf.fft(x)), sf.irfft(sf.rfft(x, sf.next_fast_len(len(x), real=True)))),
            (sf.fftshift(x), sf.ifftshift(x), sf.fftfreq(len(x)), sf.rfftfreq(len(x))),
        ),
        array(11),
    ),
    paths("scipy", "fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn"): case(
        lambda x: (sf.ifftn(sf.fft2(x)), sf.ifft2(sf.fftn(x)), sf.irfftn(sf.rfft2(x)), sf.irfft2(sf.rfftn(x))),
        array(9, 10),
    ),
    paths("scipy", "dct idct dctn idctn"): case(
        lambda x: (sf.dct(x), sf.dct(x, 1, axis=0), sf.idct(x, n=5), sf.dctn(x, norm="ortho"), sf.idctn(x, 4, axes=0)),
        array(9, 10),
    ),
    "numpy.fft.rfft in single precision": case(
        lambda x: np.fft.irfft(np.fft.rfft(x)), array(10).astype(np.float32), smooth=False, rtol=1e-4
    ),
}
test_against_originals = test_of(CASES)
