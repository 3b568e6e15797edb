"""kernway run --stream."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import KERNWAY, execute, refusal, run, run_words

COUNT = 100_001


def stream_saxpy(*words):
    x = np.arange(COUNT, dtype="f4")
    np.save("x.npy", x)
    arguments = ["a=2", "x=x.npy", "y=x.npy", "--save", "y=y.npy"]
    result = run("saxpy", "--stream", *arguments, *words, items=COUNT)
    assert np.array_equal(np.load("y.npy"), 3 * x)
    return result


def test_each_item_is_applied_once_through_faults(monkeypatch):
    monkeypatch.setenv("KERNWAY_FAULTS", "cpu:partial:2,cpu:transient:5")
    result = stream_saxpy("--json")
    report = json.loads(result.stdout)
    assert report["attempts"] == report["stream"]["micro_batches"] + 2
    assert [(share["device"], share["items"]) for share in report["stream"]["devices"]] == [("cpu:0", COUNT)]
    assert "%" not in result.stderr


def test_the_file_sets_the_micro_batch():
    Path("options.toml").write_text(f"default_micro_batch = {COUNT}")
    report = json.loads(stream_saxpy("--json", "--config", "options.toml", "--repeat", 2).stdout)
    assert report["stream"]["micro_batches"] == 1


def test_progress_is_written_when_asked_for():
    done = [int(count) for count in re.findall(r"% (\d+) of", stream_saxpy("--progress").stderr)]
    assert done == sorted(set(done))
    assert (done[0], done[-1]) == (0, COUNT)


def test_a_terminal_gets_a_bar():
    reader, terminal = pty.openpty()
    words = [str(word) for word in run_words("increment", f"data=zeros:{COUNT}", "--stream", items=COUNT)]
    subprocess.run([*words, "--no-progress"], stderr=terminal, check=True, timeout=300)
    os.write(terminal, b"|")
    subprocess.run(words, stderr=terminal, check=True, timeout=300)
    shown = ""
    while not shown.endswith("\n"):
        shown += os.read(reader, 4096).decode()
    assert shown.startswith("|\r[ ")
    assert shown.endswith(f"#] 100% {COUNT} of {COUNT} items\r\n")
    os.close(reader)
    os.close(terminal)


@pytest.mark.parametrize("isolate", ["false", "true"])
def test_items_keep_their_numbers(isolate):
    Path("options.toml").write_text(f"[providers.cpu]\nisolate = {isolate}")
    Path("k.hpp").write_text(
        "#include <kernway/kernel.hpp>\n"
        "KW_KERNEL void count(int first, int* y) { y[kw::global_id()] = first + kw::global_id(); }"
    )
    words = [KERNWAY, "run", "k.hpp", "count", "--items", COUNT, "first=-5", f"y=zeros:{COUNT}", "--stream"]
    execute(*words, "--config", "options.toml", "--save", "y=y.npy")
    assert np.array_equal(np.load("y.npy"), np.arange(COUNT) - 5)


def test_its_flags_need_it():
    assert "--stream" in refusal("increment", "data=zeros:1", "--progress", status=2)
