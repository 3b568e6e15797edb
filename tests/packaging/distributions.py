"""What the tests of the wheel and of the .deb share."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A user's environment: no setting of Kernway's, nothing of this checkout, no GPU and no OpenCL driver.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("GIT_", "KERNWAY_", "MAKE", "PYTHON"))
}
ENVIRONMENT |= {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": str(ROOT / "docs"), "KERNWAY_CACHE_SIZE": "0"}


def run(*command, cwd=None, status=0):
    result = subprocess.run(
        command,
        cwd=cwd,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def readme_blocks(language):
    return re.findall(
        rf"^```{language}\n(.*?)^```$", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL
    )


def write_readme_kernel(folder):
    (folder / "kernels.hpp").write_text(readme_blocks("cpp")[0])
