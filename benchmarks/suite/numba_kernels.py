"""The workloads of kernels.hpp in Numba, with the formulas of formulas.hpp.

Constants are float32, or Numba would compute in double precision. An unsigned index, or one that counts up
from 0, spares the test for a negative one.
"""

import math
from typing import Any

import numpy as np
from numba import float32, get_num_threads, njit, prange, uint32

parallel = njit(parallel=True, fastmath=True, error_model="numpy", cache=True)
helper = njit(fastmath=True, error_model="numpy", inline="always")

ONE, HALF = np.float32(1), np.float32(0.5)
RATE, VOLATILITY = np.float32(0.02), np.float32(0.3)
A1, A2, A3, A4, A5 = np.array([0.31938153, -0.356563782, 1.781477937, -1.821255978, 1.330274429], np.float32)


@parallel
def saxpy(a: float, x: Any, y: Any) -> None:
    for i in prange(y.size):
        y[i] += a * x[i]


@helper
def normal_cdf(d: Any) -> Any:
    k = ONE / (ONE + float32(0.2316419) * abs(d))
    tail = float32(0.39894228) * math.exp(-HALF * d * d) * k * (A1 + k * (A2 + k * (A3 + k * (A4 + k * A5))))
    return ONE - tail if d > 0 else tail


@parallel
def black_scholes(spot: Any, strike: Any, years: Any, price: Any) -> None:
    for i in prange(price.size):
        spread = VOLATILITY * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (RATE + HALF * VOLATILITY * VOLATILITY) * years[i]) / spread
        price[i] = spot[i] * normal_cdf(d1) - strike[i] * math.exp(-RATE * years[i]) * normal_cdf(d1 - spread)


@parallel
def mandelbrot(size: int, counts: Any) -> None:
    step = float32(3) / float32(size)
    for turn in prange(size):
        # prange gives each thread one range, so the costly middle rows are dealt out among them.
        row = turn % 16 * (size // 16) + turn // 16
        imaginary = float32(-1.5) + float32(row) * step
        for column in range(size):
            real = float32(-2) + float32(column) * step
            x, y, iteration = float32(0), float32(0), 0
            while iteration < 256 and x * x + y * y <= float32(4):
                x, y = x * x - y * y + real, float32(2) * x * y + imaginary
                iteration += 1
            counts[uint32(row * size + column)] = iteration


@parallel
def nbody(x: Any, y: Any, z: Any, mass: Any, acceleration: Any) -> None:
    count = mass.size
    for i in prange(count):
        ax, ay, az = float32(0), float32(0), float32(0)
        for j in range(count):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            inverse = ONE / float32(math.sqrt(dx * dx + dy * dy + dz * dz + float32(0.01)))
            pull = mass[j] * inverse * inverse * inverse
            ax += dx * pull
            ay += dy * pull
            az += dz * pull
        acceleration[i], acceleration[count + i], acceleration[2 * count + i] = ax, ay, az


@parallel
def stencil(side: int, flat_source: Any, flat_out: Any) -> None:
    size = np.int64(side)
    source, out = flat_source.reshape(size, size), flat_out.reshape(size, size)
    for j in range(size):
        out[0, j], out[-1, j] = source[0, j], source[-1, j]
    for i in prange(size - 2):
        above, row, below, result = source[i], source[i + 1], source[i + 2], out[i + 1]
        result[0], result[-1] = row[0], row[-1]
        for j in range(size - 2):
            result[j + 1] = float32(0.2) * (row[j + 1] + row[j] + row[j + 2] + above[j + 1] + below[j + 1])


@parallel
def matmul(side: int, flat_a: Any, flat_b: Any, flat_c: Any) -> None:
    size = np.int64(side)
    a, b, c = flat_a.reshape(size, size), flat_b.reshape(size, size), flat_c.reshape(size, size)
    for i in prange(size):
        for j in range(size):
            c[i, j] = 0
        for k in range(size):
            factor = a[i, k]
            for j in range(size):
                c[i, j] += factor * b[k, j]


@parallel
def _count_in_parts(data: Any, own_bins: Any) -> None:
    parts = len(own_bins)
    for part in prange(parts):
        bins = own_bins[part]
        for byte in data[data.size * part // parts : data.size * (part + 1) // parts]:
            bins[byte] += uint32(1)


def histogram(data: Any, bins: Any) -> None:
    # The spare columns keep the threads off each other's cache lines.
    own_bins = np.zeros((get_num_threads(), 2 * bins.size), np.uint32)
    _count_in_parts(data, own_bins)
    bins += own_bins[:, : bins.size].sum(axis=0, dtype=np.uint32)


@parallel
def csr(row_starts: Any, columns: Any, values: Any, x: Any, y: Any) -> None:
    for row in prange(y.size):
        total = float32(0)
        for k in range(uint32(row_starts[row]), uint32(row_starts[row + 1])):
            total += values[k] * x[uint32(columns[k])]
        y[row] = total
