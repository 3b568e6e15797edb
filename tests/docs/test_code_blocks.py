"""Compiles every cpp block of the README and the manual.

A block with a kernel, a `main` or a declaration such as a struct is namespace-scope code, and any other is
statements. Each sees the page's earlier blocks and may redefine their names. On the line before a block,
`<!-- given: DECLARATIONS -->` supplies what it assumes, and `<!-- refused: TEXT -->` says that Kernway's
compiler rejects it with that text.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]

BLOCK = re.compile(
    r"^(?: *<!-- (given|refused): ([^\n]*) -->\n)? *```(?:cpp|c\+\+)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL
)
INCLUDE = re.compile(r"^ *#(?:include *(?:(<.*>)|\".*\")|pragma once).*$", re.MULTILINE)
DECLARES = re.compile(
    r"KW_KERNEL|int main\(|^(struct|template|enum|constexpr|inline|namespace)\b", re.MULTILINE
)

KERNEL_HEADERS = ["<kernway/kernel.hpp>", "<algorithm>", "<array>", "<cassert>", "<cmath>", "<cstdio>"]
HOST_HEADERS = [*KERNEL_HEADERS, "<kernway/kernway.hpp>", "<kernway/host.hpp>", "<iostream>", "<numeric>"]


@dataclass
class Block:
    code: str
    headers: list[str]
    declares: bool
    refused: str | None


def blocks_of(page):
    text = page.read_text()
    for match in BLOCK.finditer(text):
        note, words, code = match.groups()
        line = text.count("\n", 0, match.start(3)) + 1
        yield Block(
            code=f'{words if note == "given" else ""}\n#line {line} "{page}"\n{INCLUDE.sub("", code)}',
            headers=[header for header in INCLUDE.findall(code) if header],
            declares=bool(DECLARES.search(code)),
            refused=words if note == "refused" else None,
        )


def source_of(blocks, headers):
    """Each block opens a scope inside that of the one before."""
    lines = [f"#include {header}" for header in headers + [h for block in blocks for h in block.headers]]
    namespaces = scopes = 0
    for number, block in enumerate(blocks):
        if block.declares:
            lines += ["}" * scopes, f"namespace block_{number} {{", block.code]
            namespaces, scopes = namespaces + 1, 0
        else:
            lines += ["{" if scopes else f"void block_{number}() {{", block.code]
            scopes += 1
    return "\n".join([*lines, "}" * (scopes + namespaces), ""])


def run(command, source, folder, flags=()):
    path = folder / "page.cpp"
    path.write_text(source)
    return subprocess.run([*command, path, *flags], capture_output=True, text=True, check=False)


def compile_kernels(blocks, folder):
    command = [os.environ["KERNWAY_COMPILER"], "compile", "--emit", "image", "-o", folder / "image"]
    return run(command, source_of(blocks, KERNEL_HEADERS), folder, ["--", f"-I{ROOT / 'include'}"])


@pytest.fixture(scope="module")
def host_compiler(tmp_path_factory):
    """The command, with the headers precompiled."""
    header = tmp_path_factory.mktemp("headers") / "all.hpp"
    header.write_text(source_of([], HOST_HEADERS))
    command = [os.environ["CXX"], "-std=c++20", f"-I{ROOT / 'include'}"]
    subprocess.run([*command, header], check=True)
    yield [*command, "-fsyntax-only", "-include", header]
    shutil.rmtree(header.parent)


@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks_of(page))], ids=lambda page: page.name)
def test_page_compiles(page, host_compiler, tmp_path):
    blocks = list(blocks_of(page))
    accepted = [block for block in blocks if block.refused is None]
    host = run(host_compiler, source_of(accepted, []), tmp_path)
    assert host.returncode == 0, host.stderr

    kernel_code = [block for block in accepted if block.declares and "int main(" not in block.code]
    if any("KW_KERNEL" in block.code for block in kernel_code):
        kernels = compile_kernels(kernel_code, tmp_path)
        assert kernels.returncode == 0, kernels.stderr

    for block in blocks:
        if block.refused is not None:
            refusal = compile_kernels([*kernel_code, block], tmp_path)
            assert refusal.returncode == 1
            assert block.refused in refusal.stderr
