"""Installs Kernway, moves the installation, and builds outside projects against it."""

import contextlib
import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
CMAKE = os.environ["CMAKE"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("KERNWAY_", "MAKE"))}
ENVIRONMENT["LC_ALL"] = "C"
# The programs see no GPU and no OpenCL driver, and keep nothing between runs.
ENVIRONMENT |= {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": str(HERE), "KERNWAY_CACHE_SIZE": "0"}
IS_MACOS = sys.platform == "darwin"
if IS_MACOS:
    ENVIRONMENT |= dict.fromkeys(["KERNWAY_METAL_RUNTIME", "KERNWAY_OPENCL_LIBRARY"], str(HERE / "absent"))


def run(*command, succeeds=True):
    result = subprocess.run(
        command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    assert (result.returncode == 0) == succeeds, result.stdout
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    # Naming the component leaves alone the manifest of a real installation from this build.
    run(
        CMAKE,
        "--install",
        os.environ["KERNWAY_BUILD"],
        "--component",
        "Unspecified",
        "--prefix",
        folder / "first",
    )
    yield (folder / "first").rename(folder / "moved here")
    shutil.rmtree(folder)


class Project:
    def __init__(self, folder, prefix):
        self.source = folder / "my source"
        self.binary = folder / "my build"
        self.prefix = prefix

    def configure(self, *options, succeeds=True):
        command = [
            CMAKE,
            "-S",
            self.source,
            "-B",
            self.binary,
            f"-DCMAKE_PREFIX_PATH={self.prefix}",
            *options,
        ]
        return run(*command, succeeds=succeeds)

    def build(self, *options, succeeds=True):
        return run(CMAKE, "--build", self.binary, "-j2", *options, succeeds=succeeds)

    def recompiled(self):
        return set(re.findall(r"Compiling the kernels of (.*)", self.build()))

    def edit(self, name, old, new):
        path = self.source / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def output(self, *arguments):
        return run(self.binary / "app", *arguments).strip()


@pytest.fixture(scope="module", params=["Ninja", "Unix Makefiles"])
def consumer(request, tmp_path_factory, prefix):
    project = Project(tmp_path_factory.mktemp("consumer"), prefix)
    shutil.copytree(HERE / "consumer", project.source)
    project.configure(
        "-G", request.param, "-DINHERITED=2", "-DCMAKE_BUILD_TYPE=Quick", "-DCMAKE_CXX_FLAGS_QUICK=-DNDEBUG"
    )
    project.build()
    return project


def test_rebuilds_exactly_what_changed(consumer):
    assert consumer.output() == "10 2 4 5 6 1 -21 3 0"

    consumer.configure()
    assert not re.search("Scanning app|Compiling|Building|Linking", consumer.build())

    consumer.edit("settings/tracked.hpp", "10", "11")
    assert consumer.recompiled() == {"a/kernels.hpp"}
    assert consumer.output() == "11 2 4 5 6 1 -21 3 0"

    consumer.edit("main.cpp", "Scaled = float", "Scaled = unsigned")
    assert consumer.recompiled() == {"b/kernels.hpp", "elsewhere/negate.hpp"}
    assert consumer.output() == f"11 2 4 5 6 1 {2**32 - 21} 3 0"

    if (consumer.binary / "build.ninja").exists():
        consumer.configure("-DINHERITED=9")
        assert "../offset.hpp" not in consumer.recompiled()
        assert consumer.output().startswith("11 9 ")


@contextlib.contextmanager
def hidden_compiler(prefix):
    compiler = prefix / "libexec/kernway/kernway-compiler"
    hidden = compiler.rename(prefix / "hidden")
    try:
        yield
    finally:
        hidden.rename(compiler)


def test_only_a_module_needs_the_compiler(consumer, prefix):
    kernels = consumer.source / "b/kernels.hpp"
    assert consumer.output(kernels) == "-8192"
    before = consumer.output()

    with hidden_compiler(prefix):
        assert consumer.output() == before
        # Kernway may also be installed on this machine, under the prefix that it was configured with.
        assert re.match("cannot find kernway-compiler|-8192", consumer.output(kernels))
    libraries = run(*["otool", "-L"] if IS_MACOS else ["ldd"], consumer.binary / "app")
    assert not re.search("LLVM|clang|OpenCL|cuda|nvrtc|nvidia|Metal|objc|grpc|libpq", libraries)


@pytest.mark.parametrize("consumer", ["Ninja"], indirect=True)
def test_a_query_runs_with_the_compiler_or_with_shipped_kernels(consumer, prefix, tmp_path):
    consumer.build("--target", "query")
    query = consumer.binary / "query"
    assert run("env", f"KERNWAY_KERNEL_DIR={tmp_path}", query) == "9"
    with hidden_compiler(prefix):
        assert run("env", f"KERNWAY_KERNEL_DIR={tmp_path}", query, "a new captured value") == "7"
        assert "its kernel in KERNWAY_KERNEL_DIR" in run("env", "KERNWAY_COMPILER=absent", query)


def test_a_forgotten_kernel_is_a_link_error(consumer):
    output = consumer.build("--target", "forgetful", succeeds=False)
    assert re.search(r"(?s)[Uu]ndefined.*kernel_listed_in_kernway_add_kernels<.*residue", output)


@pytest.mark.parametrize("consumer", ["Ninja"], indirect=True)
def test_a_plugin_of_one_file_loads_and_unloads(consumer):
    consumer.build("--target", "plugin", "plugin_host")
    output = run(consumer.binary / "plugin_host", consumer.binary / "libplugin.so")
    assert output.split() == [f"{math.tan(0.7):f}"] * 3


@pytest.mark.parametrize("consumer", ["Ninja"], indirect=True)
def test_the_example_provider_builds_installs_and_runs_kernels(consumer, tmp_path, prefix):
    project = Project(tmp_path, prefix)
    shutil.copytree(HERE.parents[1] / "examples/provider", project.source)
    project.configure()
    project.build()
    assert "kw::providers::cpu" not in run("nm", "--demangle", project.binary / "libtoy.so")

    def saxpy(count, *words, **options):
        kernels = HERE.parents[1] / "examples/saxpy/kernels.hpp"
        command = [prefix / "bin/kernway", "run", kernels, "saxpy", "--items", "2", "--device", "toy"]
        return run(*command, "a=2", f"x=zeros:{count}", "y=zeros:2", *words, **options)

    assert "no device 'toy'" in saxpy(2, succeeds=False)
    run(CMAKE, "--install", project.binary)
    try:
        assert '"provider": "toy"' in saxpy(2, "--json")
        assert "read x[1], but x has 1 element" in saxpy(1, succeeds=False)
        assert "toy:0 has no room" in saxpy(2 * 10**7, succeeds=False)
        consumer.build("--target", "on_toy")
        assert run(consumer.binary / "on_toy") == "toy:0 agrees\ntoy:0 in a worker: 255\n"
    finally:
        shutil.rmtree(next(prefix.glob("lib*/**/kernway/providers")))


@pytest.mark.skipif(os.environ.get("KERNWAY_HAS_CLUSTER") == "0", reason="this build has no clusters")
def test_the_cluster_is_a_component_that_alone_needs_grpc(tmp_path, prefix, monkeypatch):
    project = Project(tmp_path, prefix)
    shutil.copytree(HERE / "cluster_consumer", project.source)
    with monkeypatch.context() as without_grpc:
        without_grpc.setitem(ENVIRONMENT, "PKG_CONFIG_LIBDIR", str(tmp_path))
        project.configure("-DWANTED=OPTIONAL_COMPONENTS")
        assert "libgrpc++-dev" in project.configure("-DWANTED=COMPONENTS", succeeds=False)
    project.configure()
    project.build()
    assert project.output() == "5"

    assert "--listen" in run(prefix / "bin/kernway", "silo", "--help")
    assert "service Silo" in (prefix / "share/kernway/silo.proto").read_text()


def test_the_tutorial_prints_what_it_says(tmp_path, prefix):
    page = (HERE.parents[1] / "docs/tutorial.md").read_text()
    project = Project(tmp_path, prefix)
    project.source.mkdir()
    for text, name in re.findall(r"```(?:cpp|cmake)\n((?://|#) (\S+)\n.*?)```", page, re.DOTALL):
        (project.source / name).write_text(text)
    project.configure()
    assert "warning" not in project.build()
    printed = run(project.binary / "smooth").replace(f"{project.source}/", "").replace(" \n", "\n")
    assert printed == re.search(r"```output\n(.*?)```", page, re.DOTALL)[1]

    project.edit("smooth.hpp", "    return;", "    throw 1;")
    assert f"{project.source}/smooth.hpp:12:" in project.build(succeeds=False)


def test_misuse_of_kernway_add_kernels_is_named(tmp_path, prefix):
    project = Project(tmp_path, prefix)
    project.source.mkdir()
    (project.source / "k.hpp").touch()
    (project.source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(Misuse CXX)\nfind_package(Kernway REQUIRED)\n"
        "add_library(lib STATIC)\nkernway_add_kernels(lib k.hpp)\nkernway_add_kernels(${ARGUMENTS})\n"
    )
    for arguments, message in {
        "k.hpp": "there is no target 'k.hpp'",
        "lib": "no kernel file follows",
        "lib;absent.hpp": "'absent.hpp' is no file",
        "lib;k.hpp;MATH;quick": "MATH is 'quick'",
        "lib;k.hpp;MATH": "MATH needs a value",
        "lib;k.hpp;ISA;mmx": "ISA is 'mmx'",
        "lib;k.hpp;UNCHECKED": "with other options",
    }.items():
        assert message in " ".join(project.configure(f"-DARGUMENTS={arguments}", succeeds=False).split())


def test_each_wrong_argument_is_one_readable_error(prefix):
    source = HERE / "wrong_arguments.cpp"
    output = run(
        os.environ["CXX"], "-std=c++20", "-fsyntax-only", f"-I{prefix}/include", source, succeeds=False
    )
    expected = re.findall(r"; +// (?:argument (\d)|error): (.*)", source.read_text())
    errors = [line for line in output.splitlines() if " error: " in line]
    assert len(errors) == len(expected), output
    for _, words in expected:
        errors.remove(next(error for error in errors if words in error))
    numbers = re.findall(r"check_argument(?:\(\) \[with int ArgumentNumber = |<)(\d)[;,]", output)
    assert sorted(numbers) == sorted(number for number, _ in expected if number), output


@pytest.mark.parametrize("side", ["host", "device"])
def test_each_wrong_callable_is_one_readable_error(side, prefix, tmp_path):
    source = HERE / "wrong_callables.cpp"
    compiler = prefix / "libexec/kernway/kernway-compiler"
    command = {
        "host": [os.environ["CXX"], "-fsyntax-only", source],
        "device": [compiler, "compile", source, "--emit", "cpp", "-o", tmp_path / "out.cpp", "--"],
    }[side]
    output = run(*command, "-std=c++20", f"-I{prefix}/include", succeeds=False)
    errors = [line for line in output.splitlines() if " error: " in line]
    for words in re.findall(rf"; +// {side}: (.*)", source.read_text()):
        errors.remove(next(error for error in errors if words in error))
    assert not errors, output
