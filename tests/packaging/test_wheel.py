"""Installs the Python package with pip, into fresh environments outside the checkout, and uses it there."""

import os
import re
import shlex
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from distributions import ROOT, readme_blocks, run, write_readme_kernel

PYTHON = os.environ["KERNWAY_PYTHON"]
SAXPY = ["run", "kernels.hpp", "saxpy", "--items", "3", "a=2", "x=zeros:3", "y=zeros:3", "--print", "y"]


class Environment:
    def __init__(self, folder, requirement):
        self.python = folder / "bin/python"
        self.command = folder / "bin/kernway"
        # This pip installs into the environment, which saves giving it one of its own.
        run(PYTHON, "-m", "venv", "--without-pip", folder)
        run(PYTHON, "-m", "pip", "--python", self.python, "install", "--no-compile", requirement)
        (self.package,) = folder.glob("lib/python*/site-packages/kernway")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    ask = [PYTHON, "-m", "pip", "download", "--retries", "1", "--no-deps", "--dest", folder, "nanobind"]
    if subprocess.run(ask, capture_output=True, check=False).returncode != 0:
        pytest.skip("pip cannot reach an index, from which it takes the build's tools and NumPy")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def sdist(scratch):
    """It holds the tree as it is now, committed or not."""
    code = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    run(PYTHON, "-c", code, scratch, cwd=ROOT)
    (archive,) = scratch.glob("kernway-*.tar.gz")
    return archive


@pytest.fixture(scope="module")
def wheel(scratch, sdist):
    run(PYTHON, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", scratch, sdist)
    (file,) = scratch.glob("kernway-*.whl")
    return file


@pytest.fixture(scope="module")
def installed(scratch, wheel):
    return Environment(scratch / "my café", wheel)


@pytest.fixture
def folder(tmp_path):
    write_readme_kernel(tmp_path)
    return tmp_path


def readme_example(environment, folder):
    blocks = readme_blocks("python")
    assert "assert " in blocks[0], "the README's example must check its result"
    (folder / "example.py").write_text("\n".join(blocks))
    return [environment.python, "example.py"]


def with_mounts(*mounts):
    """The start of a command that sees these mounts, as no other process does."""
    start = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if subprocess.run(
        [*start, "mount -t tmpfs none /usr/include"], capture_output=True, check=False
    ).returncode:
        pytest.skip("this system allows no mount namespace")
    lines = [shlex.join(["mount", *map(str, mount)]) for mount in mounts]
    return [*start, "\n".join([*lines, 'exec "$@"']), "sh"]


def hidden(path):
    return ["-t", "tmpfs", "none", path] if path.is_dir() else ["--bind", "/dev/null", path]


def without_llvm_and_libraries(package):
    """Hides every LLVM, and the system's own copy of each library that the package carries."""
    carried = [library.name.rpartition("-")[0] + ".so*" for library in package.glob("lib/*.so*")]
    patterns = ["llvm-*", *(f"*-linux-gnu/{name}" for name in ["libLLVM*", "libclang*", *carried])]
    paths = {path.resolve() for pattern in patterns for path in Path("/usr/lib").glob(pattern)}
    return [hidden(path) for path in paths if path.exists() and paths.isdisjoint(path.parents)]


def test_the_wheel_runs_the_readme(installed, folder):
    run(*readme_example(installed, folder), cwd=folder)


def test_a_git_url_runs_the_readme(scratch, sdist, folder):
    with tarfile.open(sdist) as archive:
        archive.extractall(scratch / "git")
    (repository,) = (scratch / "git").iterdir()
    (repository / "PKG-INFO").unlink()
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Kernway"]):
        run(*git, *step, cwd=repository)
    environment = Environment(scratch / "from-git", f"git+{repository.as_uri()}")
    shutil.rmtree(repository)
    run(*readme_example(environment, folder), cwd=folder)


def test_the_command_runs_by_either_name(installed, folder):
    for command in ([installed.command], [installed.python, "-m", "kernway"]):
        assert "y = [0, 0, 0]" in run(*command, *SAXPY, cwd=folder)
        assert "--nonsense" in run(*command, "devices", "--nonsense", status=2)


def test_it_works_read_only_and_without_the_llvm_of_the_system(installed, folder):
    read_only = ["--bind", "--read-only", installed.package, installed.package]
    bare = with_mounts(*without_llvm_and_libraries(installed.package), read_only)
    run(*bare, *readme_example(installed, folder), cwd=folder)

    # These headers are not precompiled, and the last is one of Clang's.
    (folder / "count.cu").write_text(
        "#include <random>\n#include <stdalign.h>\n"
        "__global__ void count(int* out) { out[threadIdx.x] = threadIdx.x; }\n"
    )
    (folder / "isolated.toml").write_text("[providers.cpu]\nisolate = true\n")
    count = ["run", "count.cu", "count", "--items", "3", "--group", "3", "out=zeros:3", "--print", "out"]
    assert "out = [0, 1, 2]" in run(*bare, installed.command, *count, "--config", "isolated.toml", cwd=folder)


def test_a_silo_serves_with_the_libraries_of_the_wheel(installed, folder):
    (folder / "serve.py").write_text(
        "import json, subprocess, sys, kernway as kw\n"
        "command = [sys.argv[1], 'silo', sys.argv[2], '--json', '--until-stdin-closes']\n"
        "with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as silo:\n"
        "    with kw.Cluster(address=json.loads(silo.stdout.readline())['address']) as cluster:\n"
        "        cluster.flush()\n"
        "sys.exit(silo.returncode)\n"
    )
    bare = with_mounts(*without_llvm_and_libraries(installed.package))
    run(
        *bare, installed.python, "serve.py", installed.command, ROOT / "tests/cli/silo_grains.hpp", cwd=folder
    )


def test_precompiled_headers_are_used_after_the_move_unless_the_system_differs(installed, folder):
    """Only a compiler that opens the precompiled header notices that it is broken."""
    (folder / "broken").write_text("no precompiled header")
    broken = ["--bind", folder / "broken", installed.package / "libexec/kernway/precompiled/span.pch"]
    bare = [*without_llvm_and_libraries(installed.package), broken]
    assert "standard-headers.pch" in run(*with_mounts(*bare), installed.command, *SAXPY, cwd=folder, status=1)

    (folder / "features.h").write_text(Path("/usr/include/features.h").read_text() + "/* Upgraded. */\n")
    upgraded = ["--bind", folder / "features.h", "/usr/include/features.h"]
    assert "y = [0, 0, 0]" in run(*with_mounts(*bare, upgraded), installed.command, *SAXPY, cwd=folder)


@pytest.mark.parametrize("headers", ["/usr/include", "/usr/include/c++"])
def test_missing_system_headers_name_their_package(installed, folder, headers):
    output = run(*with_mounts(hidden(Path(headers))), installed.command, *SAXPY, cwd=folder, status=1)
    assert "apt-get install libstdc++-12-dev" in output


def test_the_wheel_is_small_and_holds_the_headers_and_licences(wheel):
    assert wheel.stat().st_size < 100e6
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {f"kernway/{path.relative_to(ROOT)}" for path in ROOT.glob("include/**/*.hpp")} <= set(names)
    assert "kernway/py.typed" in names
    licences = " ".join(name for name in names if name.startswith("kernway/licenses/"))
    for part in ("clang", "fmt", "grpc", "libpq", "lld", "llvm", "nanobind", "sleef"):
        assert part in licences


def test_the_binaries_need_only_the_libraries_that_the_manual_names(installed):
    manual = (ROOT / "docs/installing.md").read_text()
    binaries = [*installed.package.glob("**/*.so*"), *installed.package.glob("libexec/kernway/kernway-*")]
    for binary in [*binaries, installed.package / "bin/kernway"]:
        for name, place in re.findall(r"(\S+) => (.*)", run("ldd", binary)):
            assert place.startswith(str(installed.package)) or f"`{name}`" in manual, binary
