"""Packs the .deb and uses its unpacked files. Nothing is installed."""

import os
import re
import shutil

import numpy as np
import pytest
from distributions import ROOT, readme_blocks, run, write_readme_kernel

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    config = f"{os.environ['KERNWAY_BUILD']}/CPackConfig.cmake"
    run(os.environ["CPACK"], "--config", config, "-B", folder)
    (file,) = folder.glob("kernway_*.deb")
    yield file
    shutil.rmtree(folder)


def test_it_depends_on_what_its_programs_and_its_cmake_package_need(deb):
    depends = {entry.split()[0] for entry in run("dpkg-deb", "--field", deb, "Depends").split(",")}
    advice = re.search(r"apt-get install (.*?)\. ", (ROOT / "cmake/KernwayDependencies.cmake").read_text())
    assert {"libclang-cpp19", "libllvm19", "libclang-common-19-dev", *advice[1].split()} <= depends


def test_its_files_run_the_readme(deb, tmp_path):
    run("dpkg-deb", "--extract", deb, deb.parent / "root")
    assert (deb.parent / "root/usr/share/doc/kernway/copyright").is_file()
    write_readme_kernel(tmp_path)
    x, y = np.random.default_rng(1).integers(100, size=(2, 1000)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", y)
    line = re.search(r"kernway (run kernels\.hpp .*--save.*)", "".join(readme_blocks("sh")))[1]
    run(deb.parent / "root/usr/bin/kernway", *line.split(), cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), 2 * x + y)
    if os.environ.get("KERNWAY_HAS_CLUSTER") != "0":
        assert "--listen" in run(deb.parent / "root/usr/bin/kernway", "silo", "--help")
