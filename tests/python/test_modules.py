"""Compiling, finding kernels, errors and printf."""

import copy
import pickle
import pydoc
import traceback
from concurrent.futures import ThreadPoolExecutor

import kernway as kw
import numpy as np
import pytest

HEADER = "#include <kernway/kernel.hpp>\n"
FILL = HEADER + "KW_KERNEL void fill(std::span<int> out) { out[kw::global_id()] = VALUE; }\n"


def filled(kernel):
    out = np.zeros(1, np.int32)
    kernel(out, items=1)
    return out[0]


def test_names_reach_namespaces_and_templates(sample):
    data = np.arange(4, dtype=np.int32)
    sample.invert(data, items=4)
    sample["image::scale< int >"](2, data, items=4)
    assert data.tolist() == [510, 508, 506, 504]
    assert sample["image::scale<int>"] is sample["image::scale< int >"]
    assert "saxpy" in dir(sample)
    assert "image::invert" in [kernel.name for kernel in sample.kernels()]


def test_a_missing_kernel_lists_the_others(sample):
    assert not hasattr(sample, "saxpi")
    assert "saxpi" not in sample
    with pytest.raises(KeyError, match="has no kernel 'saxpi'; it has saxpy, "):
        sample["saxpi"]
    with pytest.raises(kw.NotFoundError, match=r"scale<float>"):
        _ = sample.scale
    with pytest.raises(kw.CompileError, match="Unknown"):
        sample["image::scale<Unknown>"]


def test_cuda_is_recognised_and_kernels_hide_methods():
    module = kw.compile(
        """
        __constant__ int table[2];
        __global__ void kernels(int* out) { *out = table[1]; }
        __global__ void warnings(int* out) { *out = 2; }
        __global__ void refused(int* out) { asm("exit;"); }
        template <int n> __global__ void late(int* out) { *out = table[n]; }
        """,
        kernels=["kernels", "warnings"],
    )
    module.variable("table").write([5, 6])
    assert (filled(module.kernels), filled(module.warnings)) == (6, 2)
    with pytest.raises(kw.Error, match="own copy of the variable 'table'"):
        module["late<0>"]


def test_a_refused_cuda_kernel_says_why():
    with pytest.warns(kw.CompileWarning, match="bad"):
        module = kw.compile('__global__ void good() {}\n__global__ void bad() { asm("exit;"); }')
    module.good(items=1)
    with pytest.raises(kw.CompileError, match=r"<string>:2:.*PTX"):
        _ = module.bad


def test_a_comment_does_not_make_cuda_and_language_overrides():
    text = '// __global__\n/* __global__ */ const char* const word = "__global__";\n'
    text += "#ifdef __shared__\n#error CUDA\n#endif\n"
    kw.compile(text)
    with pytest.raises(kw.CompileError, match="CUDA"):
        kw.compile(text, language="cuda")


def test_a_string_needs_no_include():
    module = kw.compile("KW_KERNEL void f(std::span<int> a) { a[kw::global_id()] = 1; }")
    assert filled(module.f) == 1
    with pytest.raises(kw.KernelError, match=r"<string>:1:"):
        module.f(np.zeros(1, np.int32), items=2)


def test_definitions_and_text_are_part_of_the_cache_key():
    assert filled(kw.compile(FILL, definitions={"VALUE": 3}).fill) == 3
    assert filled(kw.compile(FILL, definitions="VALUE=4").fill) == 4
    assert filled(kw.compile(FILL.replace("VALUE", "-VALUE"), definitions=["VALUE=4"]).fill) == -4


def test_a_module_outlives_its_files(tmp_path, monkeypatch):
    folder = tmp_path / "ké rnels"
    (folder / "more").mkdir(parents=True)
    (folder / "beside.hpp").write_text("#define VALUE (FAR + 1)\n")
    (folder / "more/far.hpp").write_text("#define FAR 6\n")
    text = '#include "beside.hpp"\n#include <far.hpp>\n' + FILL
    text += "template <int n> KW_KERNEL void add(std::span<int> out) { out[0] = VALUE + n; }\n"
    (folder / "k.hpp").write_text(text, encoding="utf-8-sig", newline="\r\n")
    monkeypatch.chdir(folder)
    module = kw.load("k.hpp", include_directories="more")
    monkeypatch.chdir(tmp_path)
    (folder / "k.hpp").write_text("spoilt")
    assert filled(module["add<10>"]) == 17

    (folder / "beside.hpp").unlink()
    assert filled(pickle.loads(pickle.dumps(module.fill))) == 7
    assert filled(pickle.loads(pickle.dumps(module["add<10>"]))) == 17
    assert filled(copy.deepcopy(module).fill) == 7


def test_a_pickle_from_another_kind_of_machine_is_compiled_again(monkeypatch):
    module = kw.compile(FILL, definitions={"VALUE": 3})
    monkeypatch.setattr(module, "_image", module._image._replace(machine=("other",), code=b"unusable"))
    assert filled(pickle.loads(pickle.dumps(module)).fill) == 3


def test_math_and_unchecked_have_their_effect():
    text = HEADER + "KW_KERNEL void f(float a, std::span<float> out) { out[0] = (a + 1e8f) - 1e8f; }"
    out = np.zeros(2, np.float32)
    kw.compile(text, math="strict").f(1, out, items=1, device="cpu")
    assert out[0] == 0
    kw.compile(text, math="fast", unchecked=np.True_).f(1, out[:1], items=1, device="cpu")
    assert out[0] == 1
    wide = np.zeros(2, np.int32)
    kw.compile(FILL, definitions={"VALUE": 3}, unchecked=True).fill(wide[:1], items=2, device="cpu")
    assert wide.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: kw.load("no such file.hpp"), FileNotFoundError, "no such file.hpp"),
        (lambda: kw.load(FILL), kw.Error, "kw.compile takes source text"),
        (lambda: kw.load("."), kw.Error, "directory"),
        (lambda: kw.load("a\0b"), kw.Error, "cannot read"),
        (lambda: kw.load(3), TypeError, "path"),
        (lambda: kw.compile(None), TypeError, "text"),
        (lambda: kw.compile("", definitons=[]), TypeError, "did you mean 'definitions'"),
        (lambda: kw.compile("", math="quick"), ValueError, "'strict', 'precise', 'fast'"),
        (lambda: kw.compile("", unchecked="no"), TypeError, "True or False"),
        (lambda: kw.compile("", kernels=[1]), TypeError, "kernels must be a string"),
        (lambda: kw.compile("", definitions=["A\0"]), ValueError, "null"),
        (lambda: kw.compile("", language="c"), ValueError, "'cuda'"),
        (lambda: kw.compile(b"int \xff x"), kw.CompileError, "<string>:1"),
    ],
)
def test_bad_input_is_named(call, kind, text):
    with pytest.raises(kind, match=text) as caught:
        call()
    assert isinstance(caught.value, kw.Error)


def test_warnings_point_at_the_caller_also_from_the_cache():
    for _ in range(2):
        with pytest.warns(kw.CompileWarning, match="mine.hpp:1:2: warning: careful") as caught:
            module = kw.compile("#warning careful\n", name="mine.hpp")
        assert caught[0].filename == __file__
        assert "careful" in module.warnings


def test_a_kernel_error_has_its_place_and_pickles():
    with pytest.raises(kw.KernelError) as caught:
        kw.compile(FILL, definitions={"VALUE": 3}).fill(np.zeros(2, np.int32), items=3)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        line = FILL.splitlines()[1]
        assert (error.file, error.line, error.item) == ("<string>", 2, (2, 0, 0))
        assert line.index("out[") < error.column <= line.index("VALUE")
        assert f"2 | {line}" in str(error)


@pytest.mark.parametrize("name", [name for name in kw.__all__ if name.endswith("Error")])
def test_every_error_pickles(name):
    error = getattr(kw, name)("what happened")
    error.extra = 1
    twin = pickle.loads(pickle.dumps(error))
    assert isinstance(twin, kw.Error)
    assert (type(twin), str(twin), twin.extra) == (type(error), "what happened", 1)
    assert traceback.format_exception_only(error) == [f"kernway.{name}: what happened\n"]


def test_printf_keeps_its_order_with_print(sample, capsys, opencl):
    for number, device in enumerate(["cpu", opencl, kw.Bridge(), "reference"]):
        print("before")
        sample.say(number, items=2, device=device)
    print("after")
    assert capsys.readouterr().out == "".join(f"before\nsaid {n}\nsaid {n}\n" for n in range(4)) + "after\n"


def test_printf_can_be_redirected(sample, capsys):
    queue, lines = kw.Queue("cpu"), []
    queue.redirect_printf(lines.append)

    def say_and_look(number):
        sample.say(number, items=1, device=queue)
        return f"said {number}\n" in lines

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(say_and_look, range(200)))
    queue.redirect_printf(None)
    sample.say(-1, items=1, device=queue)
    assert (len(lines), capsys.readouterr().out) == (200, "said -1\n")


def test_the_cache_is_reported_and_cleared(run_python, tmp_path):
    script = """
        import kernway as kw, pathlib
        kw.compile("int x;")
        status = kw.cache_status()
        assert status.directory == pathlib.Path("own").absolute() and status.kinds["module"].entries == 1
        assert kw.trim_cache(status.total.bytes).entries == 0
        assert kw.clear_cache() == status.total and kw.cache_status().total.entries == 0
    """
    run_python(script, environment={"KERNWAY_CACHE_DIR": str(tmp_path / "own")})


def test_a_module_and_its_kernels_describe_themselves(sample):
    assert list(sample) == [kernel.__name__ for kernel in sample.kernels()]
    assert "saxpy(float a, const float[] x, float[] y)" in pydoc.render_doc(sample.saxpy)
    with pytest.raises(ValueError, match=r"kw\.load takes a path"):
        kw.compile("my kernels/blur.cu")
