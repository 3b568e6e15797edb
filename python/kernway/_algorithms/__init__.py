"""The library's algorithms with NumPy's shapes and dtypes. kernway exports them at first use."""

from .elementwise import fill, transform
from .fourier import fft, inverse_fft
from .histograms import bincount, histogram
from .moving import compact, gather, scatter, transpose
from .products import CsrMatrix, convolve, matmul, sparse_multiply
from .random import Normal, RandomBits, UniformInteger, UniformReal, fill_random
from .reductions import arg_max, arg_min, reduce, transform_reduce
from .scans import exclusive_scan, inclusive_scan, segmented_exclusive_scan, segmented_inclusive_scan
from .sorting import TopK, sort, sort_by_key, top_k, unique
from .targets import ExplainedLaunch, Explanation, Target, explain, without_libraries

__all__ = [
    "CsrMatrix",
    "ExplainedLaunch",
    "Explanation",
    "Normal",
    "RandomBits",
    "Target",
    "TopK",
    "UniformInteger",
    "UniformReal",
    "arg_max",
    "arg_min",
    "bincount",
    "compact",
    "convolve",
    "exclusive_scan",
    "explain",
    "fft",
    "fill",
    "fill_random",
    "gather",
    "histogram",
    "inclusive_scan",
    "inverse_fft",
    "matmul",
    "reduce",
    "scatter",
    "segmented_exclusive_scan",
    "segmented_inclusive_scan",
    "sort",
    "sort_by_key",
    "sparse_multiply",
    "top_k",
    "transform",
    "transform_reduce",
    "transpose",
    "unique",
    "without_libraries",
]
