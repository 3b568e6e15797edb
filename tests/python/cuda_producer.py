"""A program that owns CUDA memory, as CuPy would, for test_dlpack.py.

The test driver runs a stream only as far as someone waits for it, so a missing wait leaves rubbish.
"""

import ctypes as c
import re
import sys
from pathlib import Path

import kernway as kw
import numpy as np
import pytest

driver = c.CDLL("libcuda.so.1")
# For the version of each function, without which the driver hands out none.
FUNCTIONS = (Path(sys.argv[1]).parents[2] / "src/providers/cuda/functions.def").read_text()


def cu(name, *arguments):
    function, version = c.c_void_p(), int(re.search(rf" cu{name}, (\d+),", FUNCTIONS)[1])
    driver.cuGetProcAddress_v2(f"cu{name}".encode(), c.byref(function), version, c.c_uint64(0), None)
    assert c.CFUNCTYPE(c.c_int)(function.value)(*arguments) == 0, name


def make(name, *arguments):
    handle = c.c_void_p()
    cu(name, c.byref(handle), *arguments)
    return handle


class Managed(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("owner_and_deleter", c.c_void_p * 2),
        ("flags", c.c_uint64),
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("element", c.c_uint8 * 4),
        ("shape", c.POINTER(c.c_int64)),
        ("steps", c.POINTER(c.c_int64)),
        ("offset", c.c_uint64),
    )


NAME = b"dltensor_versioned"
c.pythonapi.PyCapsule_New.restype = c.py_object
c.pythonapi.PyCapsule_GetPointer.restype = c.POINTER(Managed)
cu("Init", 0)
cu("CtxPushCurrent", make("DevicePrimaryCtxRetain", 1))
own_stream = make("StreamCreate", 1)


def download(address, count):
    values, stream = np.empty(count, np.float32), make("StreamCreate", 1)
    cu("MemcpyDtoHAsync", c.c_void_p(values.ctypes.data), c.c_void_p(address), c.c_size_t(4 * count), stream)
    cu("StreamSynchronize", stream)
    return values.tolist()


class Floats:
    """On the second card. Its upload stays queued."""

    def __init__(self, values, first=0, step=1):
        host = np.array(values, np.float32)
        self.count, self.address = len(values), make("MemAlloc", c.c_size_t(host.nbytes))
        cu("MemcpyHtoDAsync", self.address, c.c_void_p(host.ctypes.data), c.c_size_t(host.nbytes), own_stream)
        self.managed = Managed(
            version=(1, 0), data=self.address, device=(2, 1), ndim=1, element=(2, 32, 1, 0)
        )
        self.managed.shape = c.pointer(c.c_int64((self.count - first) // step))
        self.managed.steps, self.managed.offset = c.pointer(c.c_int64(step)), 4 * first

    def __dlpack_device__(self):
        return (2, 1)

    def __dlpack__(self, *, stream, max_version):
        event = make("EventCreate", 2)
        cu("EventRecord", event, own_stream)
        cu("StreamWaitEvent", c.c_void_p(stream), event, 0)
        return c.pythonapi.PyCapsule_New(c.byref(self.managed), NAME, None)

    def read(self):
        return download(self.address.value, self.count)


m = kw.load(sys.argv[1], kernels=["saxpy"])
card = kw.Device("cuda:1")
x, y = Floats([1, 2, 3]), Floats([7, 10, 20, 30], first=1)

m.saxpy(1, x, y, items=3)
assert y.read() == [7, 11, 22, 33]
event = m.saxpy.submit(1, x, y, items=3)
assert event.report().device == "cuda:1"
assert y.read() == [7, 12, 24, 36]
moved = card.memory_statistics()
assert (moved.bytes_uploaded, moved.bytes_downloaded, moved.allocations) == (0, 0, 0)

for count, device in enumerate(["cpu", kw.Bridge(default_backend="cuda:1")], 3):
    m.saxpy(1, x, y, items=3, device=device)
    assert y.read() == [7, 10 + count, 20 + 2 * count, 30 + 3 * count]
assert x.read() == [1, 2, 3]

result = kw.Buffer.zeros(3, "f4")
m.saxpy(2, x, result, items=3)
assert result.__dlpack_device__() == (2, 1)
downloaded = card.memory_statistics().bytes_downloaded
capsule = result.__dlpack__(stream=own_stream.value, max_version=(1, 0))
assert download(c.pythonapi.PyCapsule_GetPointer(c.py_object(capsule), NAME).contents.data, 3) == [2, 4, 6]
assert card.memory_statistics().bytes_downloaded == downloaded
assert np.from_dlpack(result, device="cpu").tolist() == [2, 4, 6]

with pytest.raises(ValueError, match="contiguous"):
    m.saxpy(1, Floats([1, 2, 3, 4], step=2), y, items=2)
