"""Whole programs: on the test driver, on broken installations and with the real NVRTC."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["KERNWAY_BUILD"])
DRIVER = BUILD / "tests/cuda/driver/lib"
STUB = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64/stubs/libcuda.so"
ADD = ("run", HERE / "kernels.hpp", "add", "--items", "3", "amount=2", "values=zeros:3", "--print", "values")


def kernway(*arguments, libraries=(), **variables):
    if libraries:
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(map(str, libraries))
    command = [BUILD / "bin/kernway", *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def folder_with(folder, name, library):
    (folder / name).symlink_to(library)
    return folder


def test_the_toolkits_stub_is_named(tmp_path):
    if not STUB.exists():
        pytest.skip("there is no CUDA toolkit, so no stub")
    done = kernway(*ADD, "--device", "cuda", libraries=[folder_with(tmp_path, "libcuda.so.1", STUB)])
    assert done.returncode == 1
    assert "is the CUDA toolkit's stub" in done.stderr


def test_a_driver_from_before_cuda_12_is_named(tmp_path):
    libraries = [folder_with(tmp_path, "libcuda.so.1", DRIVER / "libnvidia-ml.so.1")]
    assert "is older than CUDA 12" in kernway(*ADD, "--device", "cuda", libraries=libraries).stderr


def test_a_damaged_nvrtc_is_named(tmp_path):
    (tmp_path / "libnvrtc.so.13").write_text("no library")
    done = kernway(*ADD, "--device", "cuda", libraries=[tmp_path, DRIVER])
    assert done.returncode == 1
    assert f"cuda:0 cannot run kernel 'add': {tmp_path}/libnvrtc.so.13" in done.stderr


def test_a_gpu_is_the_best_device():
    assert json.loads(kernway(*ADD[:-2], "--json", libraries=[DRIVER]).stdout)["provider"] == "cuda"


def test_a_cached_kernel_does_not_load_nvrtc(tmp_path):
    def loads_nvrtc(*more):
        variables = {"KERNWAY_CACHE_DIR": str(tmp_path), "LD_DEBUG": "files"}
        done = kernway(*ADD, "--device", "cuda:1", *more, libraries=[DRIVER], **variables)
        assert re.findall(r"\d+", done.stdout)[-3:] == ["2", "2", "2"]
        return "libnvrtc" in done.stderr

    assert [loads_nvrtc(), loads_nvrtc(), loads_nvrtc("--math", "strict")] == [True, False, True]


def test_the_gpu_benchmarks_give_right_results():
    program = BUILD / "bin/kernway-gpu-bench"
    path = f"{HERE / 'driver/bin'}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"LD_LIBRARY_PATH": str(DRIVER), "PATH": path}
    table = subprocess.check_output([program, "--small"], env=variables, text=True)
    assert len(re.findall(r"\b(met|MISSED)\b", table)) == 9 * 2 + 2
    algorithms = subprocess.check_output([program, "--algorithms", "--small"], env=variables, text=True)
    assert algorithms.count("result is right") == 3


def test_the_real_nvrtc_takes_the_providers_options(tmp_path):
    """It gets as far as the test driver, which runs no real cubin."""
    libraries = [folder_with(tmp_path, "libcuda.so.1", DRIVER / "libcuda.so.1")]
    errors = kernway(*ADD, "--device", "cuda", libraries=libraries).stderr
    if "NVRTC (libnvrtc.so)" in errors:
        pytest.skip(errors)
    assert "cuda:0 cannot load kernel 'add': CUDA_ERROR_INVALID_IMAGE" in errors


# probe.hpp holds only what the others make their kernels with.
KERNEL_FILES = sorted(file for file in HERE.parent.glob("conformance/kernels/*.hpp") if file.stem != "probe")


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("file", KERNEL_FILES, ids=lambda file: file.stem)
def test_the_real_nvrtc_compiles_every_conformance_kernel(file, architecture, tmp_path):
    cubin = tmp_path / "kernels.cubin"
    math = "strict" if architecture == "sm_90" else "fast" if file.stem == "modes" else "precise"
    done = kernway("compile", file, "--emit", "cubin", "--arch", architecture, "--math", math, "-o", cubin)
    if "NVRTC (libnvrtc.so)" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    content = cubin.read_bytes()
    assert content.startswith(b"\x7fELF")
    assert re.search(rb"\.text\.\w+_kernel", content)
