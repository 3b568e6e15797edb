"""The stubs against the extension, the docstrings, and the manual's code."""

import ast
import enum
import inspect
import re
from pathlib import Path

import kernway as kw
import pytest
from kernway import _kernway

ROOT = Path(__file__).parents[2]


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def declared_in(body):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.AnnAssign):
            yield node.target.id, node


def arity(function):
    return len(function.args.posonlyargs + function.args.args + function.args.kwonlyargs)


def differences(body, owner, prefix=""):
    declared = dict(declared_in(body))
    for name in sorted({*declared, *(name for name in vars(owner) if not name.startswith("__"))}):
        node, actual = declared.get(name), vars(owner).get(name)
        if node is None or actual is None:
            yield f"{prefix}{name} is only in the {'extension' if node is None else 'stubs'}"
        elif isinstance(actual, enum.EnumMeta):
            if {each.targets[0].id for each in node.body} != set(actual.__members__):
                yield f"{name} has other members"
        elif isinstance(node, ast.ClassDef):
            yield from differences(node.body, actual, f"{name}.")
        elif hasattr(actual, "__nb_signature__"):
            # The types in nanobind's signatures are C++'s, so only the commas between arguments count.
            lists = [
                re.sub(r"\[.*?\]+|<.*?>+", "", each[0].partition("(")[2]) for each in actual.__nb_signature__
            ]
            counts = [len(re.findall(r"(?:^|, )\w+(?=[:,)])", each)) for each in lists]
            if not isinstance(node, ast.FunctionDef) or arity(node) not in counts:
                yield f"{prefix}{name} takes {counts} arguments"
        elif isinstance(actual, property) and isinstance(node, ast.FunctionDef) and not node.decorator_list:
            yield f"{prefix}{name} is a property"


def test_the_stubs_match_the_extension():
    stubs = ast.parse(Path(kw.__file__).with_name("_kernway.pyi").read_text())
    assert set(differences(stubs.body, _kernway)) <= {"Cluster is only in the stubs"}


def test_everything_public_is_listed_and_has_a_docstring():
    public = {name for name, value in vars(kw).items() if name[0] != "_" and not inspect.ismodule(value)}
    assert public - {"TYPE_CHECKING"} <= set(kw.__all__)
    lacking = []
    for name in kw.__all__:
        value = getattr(kw, name)
        members = vars(value).items() if inspect.isclass(value) else []
        lacking += [] if inspect.getdoc(value) else [name]
        lacking += [
            f"{name}.{key}"
            for key, member in members
            if key[0] != "_" and (inspect.isroutine(member) or isinstance(member, property))
            if not inspect.getdoc(getattr(value, key))
        ]
    assert lacking == []


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/python*.md")))]
)
def test_the_manuals_code_runs(page, run_python, tmp_path):
    (tmp_path / "kernels.hpp").write_text(blocks_of(ROOT / "README.md", "cpp")[0])
    run_python("\n".join(blocks_of(ROOT / page, "python")))
