"""The GPU bundle's script, on steps that stand in for the real ones."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts/gpu_bundle"
STEPS = {
    "good": ("echo $KERNWAY_TEST_DEVICE", 'expect = "cuda"\nseconds = 60', "passed"),
    "silent": ("true", 'expect = "cuda"\nseconds = 60', "FAILED: it did not print 'cuda'"),
    "wrong": ("exit 3", "seconds = 60", "FAILED: exit status 3"),
    "crash": ("kill -SEGV $$", "seconds = 60", "FAILED: SIGSEGV"),
    "hang": ("sleep 600", "seconds = 0.2", "FAILED: not done after 0.2 s"),
}


def test_every_step_runs_and_gets_its_verdict(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sh").symlink_to("/bin/sh")
    shutil.copy(SCRIPTS / "run.py", tmp_path / "run")
    (tmp_path / "contents.toml").write_text(
        "".join(
            f'[[step]]\nname = "{name}"\nprogram = "sh"\narguments = ["-c", "{script}"]\n{keys}\n'
            for name, (script, keys, _) in STEPS.items()
        )
    )
    command = [sys.executable, tmp_path / "run", "--logs", tmp_path / "logs"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    summary = [line.split(maxsplit=3) for line in done.stdout.splitlines()[-len(STEPS) :]]
    assert [(row[0], row[3]) for row in summary] == [(name, step[2]) for name, step in STEPS.items()]
    assert subprocess.run([*command, "good"], capture_output=True).returncode == 0


def test_the_build_has_what_the_bundle_lists():
    build = Path(os.environ["KERNWAY_BUILD"])
    for step in tomllib.loads((SCRIPTS / "contents.toml").read_text())["step"]:
        for path in [step["program"], *step.get("helpers", []), *step.get("data", [])]:
            assert (build / path).exists()


def test_the_steps_fit_in_eight_minutes():
    steps = tomllib.loads((SCRIPTS / "contents.toml").read_text())["step"]
    assert sum(step["seconds"] for step in steps) <= 8 * 60
