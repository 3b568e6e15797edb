"""The matrix product beside OpenBLAS, and the Fourier transform beside FFTW."""

import ctypes
from collections.abc import Iterator
from functools import partial

import numpy as np

from ..library import KERNWAY
from .job import Job, Kernway, Side, address
from .peers import Peers

ROW_MAJOR, NOT_TRANSPOSED = 101, 111
FFTW_FORWARD, FFTW_MEASURE = -1, 0
# A power of two, a smooth length and a prime that do not fit the nearest caches, after two that do.
FFT_LENGTHS = [1024, 4096, 2**20, 10**6, 1_000_003]
FFT_POINTS = 10**7


def matmul(kernway: Kernway, peers: Peers, name: str, side: int, dtype: str) -> Job:
    factors = np.random.default_rng(6).standard_normal((2, side, side)).astype(dtype)
    a, b, c = kernway.arrays(factors[0], factors[1], np.zeros(side * side, dtype))
    direct = None
    if openblas := peers.found.get("OpenBLAS"):
        is_single = dtype == "float32"
        number = ctypes.c_float if is_single else ctypes.c_double
        gemm = openblas.cblas_sgemm if is_single else openblas.cblas_dgemm
        shape = ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, side, side, side
        operands = number(1), address(a), side, address(b), side, number(0), address(c), side
        direct = Side(partial(gemm, *shape, *operands), lambda: [c])
    sides = {KERNWAY: kernway.side(f"{name} {dtype}", side), "OpenBLAS": direct}
    return Job(f"{name} {dtype}", f"{side} x {side}", sides, [(factors[0] @ factors[1]).ravel()], 1e-4)


def fft(kernway: Kernway, peers: Peers, length: int, batch: int) -> Job:
    points = np.random.default_rng(7).standard_normal((batch, 2 * length), np.float32).view(np.complex64)
    signal, spectrum = kernway.arrays(points, np.zeros_like(points))
    planned = None
    if fftw := peers.found.get("FFTW"):
        shape = 1, ctypes.byref(ctypes.c_int(length)), batch
        arrays = address(signal), None, 1, length, address(spectrum), None, 1, length
        plan = ctypes.c_void_p(fftw.fftwf_plan_many_dft(*shape, *arrays, FFTW_FORWARD, FFTW_MEASURE))
        signal[:] = points.ravel()  # Planning overwrites it.
        planned = Side(partial(fftw.fftwf_execute, plan), lambda: [spectrum])
    sides = {KERNWAY: kernway.side("fft", length), "FFTW": planned}
    return Job("fft complex64", f"{batch:,} x {length:,}", sides, [np.fft.fft(points).ravel()], 1e-4)


def jobs(kernway: Kernway, peers: Peers, scale: float) -> Iterator[Job]:
    for dtype in ("float32", "float64"):
        for name, side in (("matmul", 512), ("matmul", 3200), ("own matmul", 3200)):
            yield matmul(kernway, peers, name, max(int(side * scale**0.5), 1), dtype)
    points = int(FFT_POINTS * scale)
    for length in FFT_LENGTHS:
        if length <= points:
            yield fft(kernway, peers, length, points // length)
