"""Generated conditions, checked against real Python and the real preprocessor."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smtriage.edits import apply_edits
from smtriage.files import Document
from smtriage.gates import find_gates
from smtriage.gates.evaluation.evaluator import Evaluator, Frame
from smtriage.gates.evaluation.values import Gpu
from smtriage.gates.languages import front_end
from smtriage.gates.patching.diff import combine
from smtriage.gates.project import Project
from smtriage.hardware import load_hardware

HARDWARE = load_hardware()
SMS = st.sampled_from([80, 90, 100, 100, 100, 101, 103, 110, 120])
OPERATORS = st.sampled_from(["==", "==", "!=", "<", "<=", ">", ">="])


def joined(tests, negation, *joiners):
    def extend(inner):
        shapes = [
            f"{negation}({{}})",
            *(f"{{}} {word} {{}}" for word in joiners),
            *(f"({{}} {word} {{}})" for word in joiners),
        ]
        return st.builds(str.format, st.sampled_from(shapes), inner, inner)

    return st.recursive(tests, extend, max_leaves=5)


PYTHON = joined(
    st.one_of(
        st.builds("sm {} {}".format, OPERATORS, SMS),
        st.builds("{} {} sm".format, SMS, OPERATORS),
        st.builds(lambda op, sm: f"cc {op} {divmod(sm, 10)}", OPERATORS, SMS),
        st.builds(lambda op, sm: f"sm // 10 {op} {sm // 10}", OPERATORS, SMS),
        st.builds(lambda sm: f"(cc[0] == {sm // 10} and cc[1] == {sm % 10})", SMS),
        st.builds("sm {} {}".format, st.sampled_from(["in", "not in"]), st.lists(SMS, min_size=1, max_size=3)),
        st.builds("{} <= sm < {}".format, SMS, SMS),
        st.builds("arch == 'sm_{}'".format, SMS),
        st.just("wide"),
    ),
    "not ",
    "and",
    "or",
)
PREPROCESSOR = joined(
    st.one_of(
        st.builds("__CUDA_ARCH__ {} {}0".format, OPERATORS, SMS),
        st.builds(lambda op, sm: f"__CUDA_ARCH__ / 100 {op} {sm // 10}", OPERATORS, SMS),
        st.builds("defined(__CUDA_ARCH_FEAT_SM{}_ALL)".format, SMS),
        st.just("defined __CUDA_ARCH__"),
    ),
    "!",
    "&&",
    "||",
)


def python_says(condition, sm, wide):
    return bool(eval(condition, {"sm": sm, "cc": divmod(sm, 10), "arch": f"sm_{sm}", "wide": wide}))


def preprocessor_says(condition):
    """For every known architecture, in one run."""
    template = "#define __CUDA_ARCH__ {0}0\n#define {1}\n#if {2}\n{0}\n#endif\n#undef __CUDA_ARCH__\n#undef {1}\n"
    text = "".join(template.format(sm, f"__CUDA_ARCH_FEAT_SM{sm}_ALL", condition) for sm in HARDWARE.archs)
    output = subprocess.run(["cpp", "-P"], input=text, capture_output=True, text=True, check=True).stdout
    return set(map(int, output.split()))


def we_say(name, text):
    source = front_end(name)(Document.from_text(text, name))
    condition = source.sites([text.index("\n") - 2])[0].condition
    project = Project([source], HARDWARE)
    return {sm: Evaluator(project, Gpu(sm), Gpu(100)).truth(condition, Frame(source)) for sm in HARDWARE.archs}


def widened(name, text):
    document = Document.from_text(text, name)
    found = find_gates([document], HARDWARE.archs[103], HARDWARE.archs[100], HARDWARE).gates
    return apply_edits(document, combine(text, [gate.edits for gate in found])).text


@settings(max_examples=200)
@given(PYTHON)
def test_the_evaluator_agrees_with_python(condition):
    for sm, answer in we_say("a.py", f"if {condition}:\n    pass\n").items():
        if isinstance(answer, bool):
            assert python_says(condition, sm, wide=True) == python_says(condition, sm, wide=False) == answer
        else:
            assert "wide" in condition


@given(PREPROCESSOR)
def test_the_evaluator_agrees_with_the_preprocessor(condition):
    admitted = preprocessor_says(condition)
    assert we_say("a.cu", f"#if {condition}\n#endif\n") == {sm: sm in admitted for sm in HARDWARE.archs}


@settings(max_examples=200)
@given(PYTHON)
def test_a_python_patch_lets_the_gpu_in_and_changes_nothing_else(condition):
    after = widened("a.py", f"assert {condition}").removeprefix("assert ")
    for wide in (True, False):
        for sm in set(HARDWARE.archs) - {103, 107}:
            assert python_says(after, sm, wide) == python_says(condition, sm, wide)
        assert after == condition or python_says(after, 103, wide) == python_says(condition, 100, wide)


@given(PREPROCESSOR)
def test_a_preprocessor_patch_lets_the_gpu_in_and_changes_nothing_else(condition):
    after = widened("a.cu", f"#if {condition}\nrun();\n#else\n#error no\n#endif\n").split("\n")[0].removeprefix("#if ")
    assert after == condition or preprocessor_says(after) == preprocessor_says(condition) | {103}


@pytest.mark.parametrize("condition", ["sm == 100", "wide and 80 <= sm < 101"])
def test_the_properties_see_real_patches(condition):
    assert "103" in widened("a.py", f"assert {condition}")
