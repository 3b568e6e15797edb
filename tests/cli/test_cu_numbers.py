"""The arithmetic of the device library for .cu files, against Python's exact numbers."""

import itertools
import math
import operator
import statistics
from fractions import Fraction

import numpy as np
import pytest
from cu_expressions import evaluate, expect

DIRECTIONS = {"rn": round, "rz": math.trunc, "ru": math.ceil, "rd": math.floor}
# The digits and the largest exponent.
FORMATS = {"half": (11, 15), "bfloat16": (8, 127), "float": (24, 127), "double": (53, 1023)}
INTEGERS = {"int": np.int32, "uint": np.uint32, "ll": np.int64, "ull": np.uint64}
HALVES = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"


@pytest.fixture(autouse=True)
def _quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def rounded(exact, kind, direction="rn"):
    exact = Fraction(exact)
    digits, top = FORMATS[kind]
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, 1 - top) - digits + 1)
    size = abs(DIRECTIONS[direction](exact / unit) * unit)
    if size >= 2 ** (top + 1):
        goes_outward = direction in ("rn", "ru" if exact > 0 else "rd")
        size = math.inf if goes_outward else 2 ** (top + 1) - 2 ** (top + 1 - digits)
    return -float(size) if exact < 0 else float(size)


def numbers(kind, seed, count=240):
    """Finite and not zero: a third from the whole range, a third near 1, and a third with few digits."""
    digits, top = FORMATS[kind]
    random = np.random.default_rng(seed)
    fractions = random.integers(2 ** (digits - 1), 2**digits, count) / 2 ** (digits - 1)
    fractions[2::3] = np.floor(fractions[2::3] * 4) / 4
    exponents = random.integers(-3, 4, count)
    exponents[::3] = random.integers(2 - top - digits, top + 1, count // 3)
    values = np.ldexp(fractions, exponents) * random.choice([-1, 1], count)
    return np.array([rounded(x, kind, "rz") for x in values], "f8" if kind == "double" else "f4")


def exactly(function, kind, direction, *operands):
    results = [function(*map(Fraction, row)) for row in zip(*(a.tolist() for a in operands), strict=True)]
    return [rounded(x, kind, direction) if x else (-0.0 if direction == "rd" else 0.0) for x in results]


def root(x):
    scaled = abs(x) * 4**1200
    below = math.isqrt(int(scaled))
    return Fraction(2 * below + (below * below != scaled), 2**1201)


@pytest.mark.parametrize(("kind", "letter", "fma"), [("float", "f", "fmaf"), ("double", "d", "fma")])
def test_arithmetic_rounds_in_the_stated_direction(kind, letter, fma):
    a, b, c = (numbers(kind, seed) for seed in range(3))
    c[1::6] = -(a * b)[1::6]
    operations = {
        f"__{letter}add_%s(a, b)": lambda a, b, c: a + b,
        f"__{letter}sub_%s(a, b)": lambda a, b, c: a - b,
        f"__{letter}mul_%s(a, b)": lambda a, b, c: a * b,
        f"__{letter}div_%s(a, b)": lambda a, b, c: a / b,
        f"__{letter}rcp_%s(a)": lambda a, b, c: 1 / a,
        f"__{letter}sqrt_%s(fabs(a))": lambda a, b, c: root(a),
        f"__{fma}_%s(a, b, c)": lambda a, b, c: a * b + c,
    }
    table = {text % d: exactly(f, kind, d, a, b, c) for text, f in operations.items() for d in DIRECTIONS}
    table[f"__{letter}mul_rn(a, b) + c"] = table[f"__{letter}add_rn(a * b, c)"] = a * b + c
    table[f"__{letter}add_rz(a, INFINITY)"] = table[f"__{letter}div_rd(fabs(a), 0)"] = np.inf
    expect(table, a.dtype, a=a, b=b, c=c)


def test_conversions_to_floats():
    random = np.random.default_rng(0)
    bits = random.integers(0, 2**64, 240, np.uint64) >> random.integers(0, 64, 240, np.uint64)
    bits[:5] = [0, 2**31 - 1, 2**63 - 1, 2**63, 65520]
    bits[120:] = ~bits[:120]
    operands = {f"an_{word}": bits.astype(dtype) for word, dtype in INTEGERS.items()}
    operands |= {"an_float": numbers("float", 1), "an_double": numbers("double", 2)}
    pairs = [
        *itertools.product(INTEGERS, FORMATS),
        ("double", "float"),
        ("float", "half"),
        ("float", "bfloat16"),
    ]
    table = {
        f"__{source}2{kind}_{d}(an_{source})": [
            rounded(x, kind, d) for x in operands[f"an_{source}"].tolist()
        ]
        for source, kind in pairs
        for d in DIRECTIONS
    }
    expect(table, np.float64, header=HALVES, **operands)


def test_conversions_to_integers_saturate():
    x = np.array([0.5, 1.5, 2.5, 0.25, 7, 65504, 2**31, 2**32, 2**63, 2**64, 1e30, np.inf], np.float32)
    x = np.concatenate([x, -x, [np.float32("nan")]])
    table = {}
    for (word, dtype), source, d in itertools.product(
        INTEGERS.items(), ["float", "double", "half"], DIRECTIONS
    ):
        limits = np.iinfo(dtype)
        values = (x.astype("f2") if source == "half" else x)[:-1].tolist()
        whole = [DIRECTIONS[d](min(max(v, limits.min), limits.max)) for v in values]
        for_nan = 2 ** (limits.bits - 1) if limits.bits == 64 or source == "double" else 0
        table[f"__{source}2{word}_{d}(x)"] = np.array([n % 2**64 for n in [*whole, for_nan]], "u8").astype(
            dtype
        )
    table["__float_as_uint(__int_as_float(__float_as_int(x) ^ 1))"] = x.view("u4") ^ 1
    table["__double_as_longlong(__hiloint2double(__double2loint(x), __double2hiint(x)))"] = x.astype(
        "f8"
    ).view("u8") << np.uint64(32) | x.astype("f8").view("u8") >> np.uint64(32)
    expect(table, np.int64, header=HALVES, x=x)


def signed(number, width=32):
    return (number + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def parts(word, width, sign):
    values = [word >> at & (2**width - 1) for at in range(0, 32, width)]
    return [signed(value, width) for value in values] if sign == "s" else values


def packed(function, width, sign, saturates=False):
    low = -(2 ** (width - 1)) if sign == "s" else 0

    def of_words(a, b, _):
        results = map(function, parts(a, width, sign), parts(b, width, sign))
        results = [min(max(r, low), low + 2**width - 1) if saturates else r for r in results]
        return sum(r % 2**width << width * n for n, r in enumerate(results))

    return of_words


def test_integer_intrinsics():
    edges = [0, 1, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x807F80FF]
    rows = [
        *itertools.product(edges, edges, [33]),
        *np.random.default_rng(0).integers(0, 2**32, (92, 3)).tolist(),
    ]
    functions = {
        "__popc(a)": lambda a, b, c: a.bit_count(),
        "__popcll(x)": lambda a, b, c: a.bit_count() + b.bit_count(),
        "__clz(a)": lambda a, b, c: 32 - a.bit_length(),
        "__clzll(x)": lambda a, b, c: 64 - (a << 32 | b).bit_length(),
        "__ffs(a)": lambda a, b, c: (a & -a).bit_length(),
        "__brev(a)": lambda a, b, c: int(f"{a:032b}"[::-1], 2),
        "__brevll(x) >> 7": lambda a, b, c: int(f"{a:032b}{b:032b}"[::-1], 2) >> 7,
        "__nv_bswap64(x)": lambda a, b, c: int.from_bytes(a.to_bytes(4, "big"), "little"),
        "__fns(a, 5, 3)": lambda a, b, c: ([n for n in range(5, 32) if a >> n & 1] + [-1] * 3)[2],
        "__fns(a, 9, -4)": lambda a, b, c: ([n for n in range(9, -1, -1) if a >> n & 1] + [-1] * 4)[3],
        "__byte_perm(a, b, 0x0725)": lambda a, b, c: int.from_bytes(
            bytes((b << 32 | a).to_bytes(8, "little")[n] for n in (0, 7, 2, 5)), "big"
        ),
        "__funnelshift_l(a, b, c)": lambda a, b, c: (b << 32 | a) << c % 32 >> 32,
        "__funnelshift_rc(a, b, c % 64)": lambda a, b, c: (b << 32 | a) >> min(c % 64, 32),
        "__mul24(a, b)": lambda a, b, c: signed(a, 24) * signed(b, 24),
        "__umul24(a, b)": lambda a, b, c: a % 2**24 * (b % 2**24),
        "__mulhi(a, b)": lambda a, b, c: signed(a) * signed(b) >> 32,
        "__umulhi(a, b)": lambda a, b, c: a * b >> 32,
        "__mul64hi(x, ~x)": lambda a, b, c: signed(a << 32 | b, 64) * ~signed(a << 32 | b, 64) >> 64,
        "__umul64hi(x, x)": lambda a, b, c: (a << 32 | b) ** 2 >> 64,
        "__hadd(a, b)": lambda a, b, c: (signed(a) + signed(b)) // 2,
        "__rhadd(a, b)": lambda a, b, c: (signed(a) + signed(b) + 1) // 2,
        "__uhadd(a, b)": lambda a, b, c: (a + b) // 2,
        "__urhadd(a, b)": lambda a, b, c: (a + b + 1) // 2,
        "__sad(a, b, c)": lambda a, b, c: abs(signed(a) - signed(b)) + c,
        "__usad(a, b, c)": lambda a, b, c: abs(a - b) + c,
        "min(int(a), b)": lambda a, b, c: min(a, b),
        "max(int(a), int(b))": lambda a, b, c: max(signed(a), signed(b)),
        "__dp4a(int(a), int(b), int(c))": lambda a, b, c: int(np.dot(parts(a, 8, "s"), parts(b, 8, "s"))) + c,
        "__dp2a_hi(a, b, c)": lambda a, b, c: int(np.dot(parts(a, 16, "u"), parts(b, 8, "u")[2:])) + c,
        "__vsads4(a, b)": lambda a, b, c: int(abs(np.subtract(parts(a, 8, "s"), parts(b, 8, "s"))).sum()),
        "__vadd4(a, b)": packed(operator.add, 8, "u"),
        "__vaddss2(a, b)": packed(operator.add, 16, "s", saturates=True),
        "__vsubus4(a, b)": packed(operator.sub, 8, "u", saturates=True),
        "__vabsss4(a)": packed(lambda a, _: abs(a), 8, "s", saturates=True),
        "__vavgu2(a, b)": packed(lambda a, b: (a + b + 1) // 2, 16, "u"),
        "__vmins4(a, b)": packed(min, 8, "s"),
        "__vcmpgtu4(a, b)": packed(lambda a, b: -(a > b), 8, "u"),
        "__vsetles2(a, b)": packed(operator.le, 16, "s"),
    }
    a, b, c = np.array(rows, np.uint32).T.copy()
    table = {text: [function(*row) % 2**32 for row in rows] for text, function in functions.items()}
    expect(table, np.uint32, before="const unsigned long long x = 0x100000000 * a + b;", a=a, b=b, c=c)


def scaled_erfc(x):
    if x < 4:
        return math.exp(x * x) * math.erfc(x)
    fraction = x
    for n in range(200, 0, -1):
        fraction = x + n / 2 / fraction
    return 1 / fraction / math.sqrt(math.pi)


def inverse_erf(y):
    x = statistics.NormalDist().inv_cdf((1 + y) / 2) / math.sqrt(2)
    return x - (math.erf(x) - y) * math.sqrt(math.pi) / 2 * math.exp(x * x) if abs(y) < 0.5 else x


def normal_below(x):
    return (
        math.exp(-x * x / 2) * scaled_erfc(-x / math.sqrt(2)) / 2 if x < 0 else 1 - normal_below(-x - 1e-300)
    )


@pytest.mark.parametrize(("dtype", "f"), [(np.float32, "f"), (np.float64, "")])
def test_the_math_functions_that_c_lacks(dtype, f):
    # Squares of these are exact, which keeps the oracles accurate.
    x = (np.arange(-95, 97, 2) / 8).astype(dtype)
    p = np.concatenate([np.geomspace(np.finfo(dtype).tiny, 0.01, 32), np.arange(1, 65) / 65]).astype(dtype)
    functions = {
        f"rsqrt{f}(p)": lambda x, p: p**-0.5,
        "rcbrt(x)": lambda x, p: 1 / np.cbrt(x),
        "exp10(x)": lambda x, p: 10**x,
        f"sinpi{f}(x + 4096)": lambda x, p: math.sin(math.pi * (math.remainder(x, 1))) * (-1) ** round(x),
        f"cospi{f}(x)": lambda x, p: (
            math.sin(math.pi * (math.remainder(x + 0.5, 1))) * (-1) ** round(x + 0.5)
        ),
        f"(sincos{f}(x, &s, &c), s / c)": lambda x, p: math.tan(x),
        f"norm3d{f}(p, p, p)": lambda x, p: math.sqrt(3) * p,
        f"rhypot{f}(x, p)": lambda x, p: 1 / math.hypot(x, p),
        f"erfcx{f}(x * 0.5f)": lambda x, p: scaled_erfc(x / 2),
        "erfcx(fabs(x) * 8)": lambda x, p: scaled_erfc(abs(x) * 8),
        f"erfinv{f}(x / 16)": lambda x, p: inverse_erf(x / 16),
        f"erfcinv{f}(2 * p)": lambda x, p: -statistics.NormalDist().inv_cdf(p) / math.sqrt(2),
        f"normcdf{f}(x)": lambda x, p: normal_below(x),
        f"normcdfinv{f}(p)": lambda x, p: statistics.NormalDist().inv_cdf(p),
    }
    edges = {
        "erfinv(0 * x - 1)": -math.inf,
        "erfinv(0 * x + 2)": math.nan,
        "normcdfinv(0 * x)": -math.inf,
        "normcdfinv(0 * x + 1)": math.inf,
        "normcdf(-p / 0)": 0,
        "sinpi(x * 8)": 0,
        "sizeof(pow(x, 2))": x.itemsize,
    }
    functions |= {text: lambda x, p, value=value: value for text, value in edges.items()}
    for text, actual in evaluate(functions, dtype, before="auto s = x, c = x;", x=x, p=p).items():
        expected = list(map(functions[text], x.tolist(), p.tolist()))
        np.testing.assert_allclose(actual, expected, rtol=6 * np.finfo(dtype).eps, err_msg=text)


@pytest.mark.parametrize(("kind", "name"), [("half", "__half"), ("bfloat16", "__nv_bfloat16")])
def test_short_floats(kind, name):
    a, b, c = (numbers(kind, seed) for seed in range(3))
    # A product that is a tie, and an addend that is lost if the sum is first rounded to a float.
    a[0], b[0], c[0] = 24, 16 + 48 * 2.0 ** (1 - FORMATS[kind][0]), 2**-24
    fused = exactly(lambda a, b, c: a * b + c, kind, "rn", a, b, c)
    table = {
        "__hadd(x, y)": exactly(operator.add, kind, "rn", a, b),
        "__hmul(x, 3)": exactly(lambda a: a * 3, kind, "rn", a),
        "__hsub_sat(x, y)": np.clip(exactly(operator.sub, kind, "rn", a, b), 0, 1) + 0,
        "__hfma(x, y, z)": fused,
        "__high2float(__hfma2(__lowhigh2highlow(xy), {z, y}, {x, z}))": fused,
        "(xy / yz).y": exactly(operator.truediv, kind, "rn", b, c),
        f"__{kind}22float2(__hmax2(xy, yz)).x": np.maximum(a, b),
        "hsqrt(__habs(x))": exactly(root, kind, "rn", a),
        "h2floor(xy).y": np.floor(b),
        "__hmin(x, NAN)": a,
        "__hmin_nan(x, NAN)": np.nan,
        "__hlt2_mask(xy, yz) >> 8": (a < b) * 0xFF + (b < c) * 0xFFFF00,
        "__hbge2(xy, yz)": (a >= b) & (b >= c),
        "__hne(x, NAN) + 2 * __hneu(x, NAN)": 2,
        f"{name}({name}_raw(x))": a,
        f"__ushort_as_{kind}(__{kind}_as_ushort(x) ^ 0x8000)": -a,
        "sizeof(xy) * 10 + alignof(decltype(xy))": 44,
    }
    before = f"{name} x = a, y = __float2{kind}(b), z = c; {name}2 xy = __floats2{kind}2_rn(a, b), yz(y, z);"
    expect(table, np.float32, header=HALVES, before=before, a=a, b=b, c=c)


def test_a_file_keeps_its_own_lerp_and_gets_number_types_from_cublas():
    header = """#include <math.h>
        #include <cublas_v2.h>
        __device__ float lerp(float from, float to, float weight) { return weight * (to - from); }"""
    x = np.arange(4, dtype=np.float32)
    table = {"lerp(1.F, 3.F, x)": 2 * x, "cuCimagf({0, __nv_bfloat16(x)})": x}
    expect(table, np.float32, header=header, x=x)


def test_a_file_keeps_names_that_the_standard_algorithms_have():
    header = "using namespace std;\n__constant__ int count = 3, rotate = 4;"
    x = np.arange(8, dtype=np.int32)
    expect({"std::max(x, count) + rotate": np.maximum(x, 3) + 4}, np.int32, header=header, x=x)


def test_macros_of_a_file_do_not_reach_the_headers_that_follow():
    header = """#define Real float
        #define T 3
        #define n 4
        #define max(a, b) ((a) > (b) ? (a) : (b))
        #include <cuda/atomic>
        #include <curand_kernel.h>
        #include <mma.h>"""
    x = np.arange(8, dtype=np.float32)
    table = {"max(Real(T), x) + n": np.maximum(3, x) + 4, "CUDART_MAX_NORMAL_FP16": 65504}
    expect(table, np.float32, header=header, x=x)


def test_the_standard_library_of_cuda():
    header = "#include <cuda/std/array>\n#include <cuda/std/limits>\n#include <cuda_fp8.h>"
    x = np.arange(8, dtype=np.int32)
    table = {
        "cuda::std::array<cuda::std::int32_t, 2>{7, x}[x % 2]": np.where(x % 2, x, 7),
        "cuda::std::numeric_limits<half>::max()": 65504,
    }
    expect(table, np.int32, header=header, x=x)


def test_layouts_constants_and_complex_numbers():
    # From the table of alignments in the CUDA C++ Programming Guide.
    layouts = {
        "char2": 202,
        "uchar3": 301,
        "char4": 404,
        "short3": 602,
        "ushort4": 808,
        "int2": 808,
        "dim3": 1204,
    }
    layouts |= {"float3": 1204, "float4": 1616, "double2": 1616, "double4": 3216, "longlong4_32a": 3232}
    table = {f"100 * sizeof({name}) + alignof({name})": value for name, value in layouts.items()}
    x = np.arange(1, 9, dtype=np.float64)
    table |= {
        "uint3(dim3(7)).x + dim3(7).z": 8,
        "__ldg(all_x + i) + __ldcv(all_x) + __ldcs(reinterpret_cast<const double2*>(all_x)).y": x + 3,
        "CUDART_PI_F": np.float32(np.pi),
        "CUDART_L2T": math.log2(10),
        "-CUDART_INF_F": -np.inf,
        "cuCimag(cuCmul(make_cuDoubleComplex(x, 2), cuConj({3, x})))": ((x + 2j) * (3 - x * 1j)).imag,
        "cuCrealf(cuCdivf(make_cuComplex(1, x), {0, 4}))": x / 4,
        "__saturatef(x / 4 - 0.5)": np.clip(x / 4 - 0.5, 0, 1),
        "__powf(2, x) + __expf(0) + __log2f(8)": 2**x + 4,
    }
    header = "#include <math_constants.h>\n#include <cuComplex.h>\nusing namespace std;"
    expect(table, np.float64, header=header, x=x)
