"""Other libraries' arrays. CUDA memory is that of the test driver."""

import os
from pathlib import Path

import kernway as kw
import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
DRIVER = Path(kw.__file__).parents[2] / "tests/cuda/driver/lib"


@pytest.fixture(scope="module")
def m():
    return kw.load(HERE / "arrays.hpp")


class Foreign:
    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return (1, 0)

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)


class Legacy(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class Copying(Foreign):
    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords, copy=True)


def test_a_producer_is_updated_in_place(m):
    x, y = np.arange(3, dtype=np.float32), np.zeros(6, np.float32)
    m.saxpy(1, Legacy(x), Foreign(y), items=3)
    m.saxpy(1, Foreign(x[::-1]), Foreign(y[::2]), items=3)
    m.saxpy(1, Foreign(x[:0]), Foreign(y[0, ...]), items=0)
    assert y.tolist() == [2, 1, 3, 0, 0, 0]


def test_what_may_be_immutable_is_not_written(m):
    y = np.zeros(3, np.float32)
    frozen = Foreign(np.frombuffer(bytes(12), np.float32))
    jax_like = type("Array", (Foreign,), {"__module__": "jaxlib.arrays"})
    cases = {
        "too old": Legacy(y),
        "a copy": Copying(y),
        "read-only": frozen,
        "jax are immutable": jax_like(y),
    }
    for reason, output in cases.items():
        with pytest.raises(ValueError, match=reason):
            m.saxpy(1, y, output, items=3)


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "c16"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_a_buffer_is_a_producer(dtype, shape):
    values = np.random.default_rng(1).integers(0, 3, shape).astype(dtype)
    buffer = kw.Buffer(Foreign(values))
    for copy in [np.from_dlpack(buffer), np.from_dlpack(Legacy(buffer))]:
        np.testing.assert_array_equal(copy, values, strict=True)
    with pytest.raises(BufferError):
        buffer.__dlpack__(copy=False)


def test_cuda_memory(run_python):
    if not (DRIVER / "libcuda.so.1").exists():
        pytest.skip("the CUDA test driver is not built beside the package")
    script = (HERE / "cuda_producer.py").read_text()
    paths = os.pathsep.join(filter(None, [str(DRIVER), os.environ.get("LD_LIBRARY_PATH")]))
    run_python(script, HERE / "arrays.hpp", environment={"LD_LIBRARY_PATH": paths})


def test_pytorch(m):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    x, y = torch.arange(3.0, requires_grad=True), torch.zeros(3, 2)
    m.saxpy(2, x, y[:, 1], items=3)
    assert y.tolist() == [[0, 0], [0, 2], [0, 4]]
    with pytest.raises(ValueError, match="detach"):
        m.saxpy(2, y, x, items=3)
    pairs = torch.tensor([1 + 2j]).conj()
    assert kw.Buffer(pairs)[0] == 1 - 2j
    with pytest.raises(ValueError, match="conjugated"):
        m.swap_pairs(pairs, items=1)
    brains = torch.tensor([1.5, 3], dtype=torch.bfloat16)
    assert torch.equal(torch.from_dlpack(kw.Buffer(brains)), brains)
    product = (x * y[:, 1]).sum()
    m.saxpy(1, x, y, items=3)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


def test_jax(m):
    jnp = pytest.importorskip("jax.numpy", reason="JAX is not installed")
    y = kw.Buffer.zeros(3, "f4")
    m.saxpy(2, jnp.arange(3.0), y, items=3)
    assert jnp.from_dlpack(y).tolist() == [0, 2, 4]
    with pytest.raises(ValueError, match="immutable"):
        m.saxpy(2, y, jnp.arange(3.0), items=3)
