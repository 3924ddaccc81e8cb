import pytest

from smtriage.edits import Edit
from smtriage.files import Document
from smtriage.gates import patch
from smtriage.gates.patching import proof

WIDENED = [
    ("a.py", "assert sm == 100", "assert sm in (100, 103)"),
    ("a.py", "assert not sm != 100", "assert not sm not in (100, 103)"),
    ("a.py", "assert sm == 90 or sm == 100", "assert sm == 90 or sm == 100 or sm == 103"),
    ("a.py", "assert 100 == sm", "assert 100 == sm or sm == 103"),
    ("a.py", "assert arch == 'sm_100a'", "assert arch in ('sm_100a', 'sm_103a')"),
    ("a.py", "assert cc in [(9, 0), (10, 0)]", "assert cc in [(9, 0), (10, 0), (10, 3)]"),
    ("a.py", "assert x and 80 <= sm < 101", "assert x and (80 <= sm < 101 or sm == 103)"),
    ("a.py", "WANT = (10, 0)\nassert cc == WANT", "WANT = (10, 0)\nassert cc in (WANT, (10, 3))"),
    ("a.py", "SMS_OK = (\n    100,\n    110,\n)", "SMS_OK = (\n    100,\n    103,\n    110,\n)"),
    ("a.py", "archs = (Arch.sm_100a,)", "archs = (Arch.sm_100a, Arch.sm_103a,)"),
    ("a.py", "f = {'90a': g, '100a': h}[t]", "f = {'90a': g, '100a': h, '103a': h}[t]"),
    (
        "a.py",
        "flags = ['-gencode', 'arch=compute_100a,code=sm_100a']",
        "flags = ['-gencode', 'arch=compute_100a,code=sm_100a', '-gencode', 'arch=compute_103a,code=sm_103a']",
    ),
    ("a.py", "if has_sm100:\n    add(a)\nx = has_sm103", "if has_sm100 or has_sm103:\n    add(a)\nx = has_sm103"),
    ("a.cc", "bool ok(int sm) { return x && sm == 100; }", "bool ok(int sm) { return x && (sm == 100 || sm == 103); }"),
    ("a.cc", "int kSupportedSms[2] = {90, 100};", "int kSupportedSms[3] = {90, 100, 103};"),
    (
        "a.cu",
        "#if __CUDA_ARCH__ != 1000\n#error no\n#endif",
        "#if __CUDA_ARCH__ != 1000 && __CUDA_ARCH__ != 1030\n#error no\n#endif",
    ),
    (
        "a.cu",
        "#if !defined(X_SM100A_ENABLED)\n#error no\n#endif",
        "#if !(defined(X_SM100A_ENABLED) || defined(X_SM103A_ENABLED))\n#error no\n#endif",
    ),
    (
        "a.cu",
        "#ifdef __CUDA_ARCH_FEAT_SM100_ALL\nrun();\n#endif",
        "#if defined(__CUDA_ARCH_FEAT_SM100_ALL) || defined(__CUDA_ARCH_FEAT_SM103_ALL)\nrun();\n#endif",
    ),
    ("a.cmake", "set(CUDA_ARCHS 90a 100a-real)", "set(CUDA_ARCHS 90a 100a-real 103a-real)"),
    ("a.sh", "ARCHS='10.0a'", "ARCHS='10.0a;10.3a'"),
    ("a.yml", "archs:\n  - 9.0a\n  - 10.0a\n", "archs:\n  - 9.0a\n  - 10.0a\n  - 10.3a\n"),
    ("a.toml", 'archs = ["90a", "100a"]', 'archs = ["90a", "100a", "103a"]'),
]

LEFT_TO_A_PERSON = {
    "another family": ("a.py", "assert sm == 100", "sm_110"),
    "a denial by name": ("a.py", "assert sm != 103", "sm_103"),
    "it would let in a third": ("a.py", "assert major in (10, 12) and minor == 0", "sm_121"),
    "the arm builds for the sibling": (
        "a.py",
        "if sm == 100:\n    build('-arch=sm_100a')\nelse:\n    raise E",
        "sm_103",
    ),
    "the entry names the sibling": ("a.py", "f = {90: load_sm90, 100: load_sm100}[sm]", "sm_103"),
    "the toolkit cannot name it": (
        "a.cmake",
        "if(CUDA_VERSION VERSION_GREATER_EQUAL 12.8)\nset(ARCHS 90a 100a)\nendif()",
        "sm_103",
    ),
    "the image cannot name it": (
        "Dockerfile",
        "FROM nvidia/cuda:12.8.0\n" + "RUN x\n" * 9 + "ENV ARCHS='10.0a'",
        "sm_103",
    ),
    "the enum lacks a member": (
        "a.cc",
        "enum class Sm { Sm90, Sm100 };\nvoid f(Sm sm) { CHECK(sm == Sm::Sm100); }",
        "sm_103",
    ),
    "a range over suffixes": ("a.py", "assert Arch.sm_100 <= arch <= Arch.sm_100f", "sm_103"),
    "nvcc takes one -arch": ("Makefile", "FLAGS = -arch=sm_100a", "sm_103"),
    "one value is no list": ("a.py", "compile(k, target='sm_100a')", "sm_103"),
}


@pytest.mark.parametrize(("name", "before", "after"), WIDENED)
def test_an_edit_follows_the_style_of_the_code(patched, gates, name, before, after):
    assert patched(name, before) == after
    assert not [gate for gate in gates(name, after) if gate.verdict == "excluded"]


@pytest.mark.parametrize(("name", "text", "gpu"), LEFT_TO_A_PERSON.values(), ids=LEFT_TO_A_PERSON)
def test_what_cannot_be_proved_is_reported_and_not_patched(gates, name, text, gpu):
    found = gates(name, text, gpu=gpu)
    assert [gate.verdict for gate in found] == ["excluded"]
    assert (found[0].edits, found[0].patched) == ((), None)


@pytest.mark.parametrize("replacement", [" or sm > 100", " or sm == 107", " or ("])
def test_the_proof_rejects_a_wrong_proposal(gates, monkeypatch, replacement):
    monkeypatch.setattr(proof, "propose", lambda inquiry, ruling: [Edit(16, 16, replacement)])
    assert gates("a.py", "assert sm == 100\n")[0].edits == ()


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.py", "assert sm == 100", "assert sm in (100, 103, 107)"),
        ("a.cc", "bool ok = x && sm == 100;", "bool ok = x && (sm == 100 || sm == 103 || sm == 107);"),
        ("a.cc", "std::array<int, 2> kSmList{100, 120};", "std::array<int, 5> kSmList{100, 103, 107, 120, 121};"),
        ("a.py", "assert a <= Arch.sm_110f", "assert a.major <= 11"),
    ],
)
def test_edits_for_several_gpus_add_up(patched, name, before, after):
    assert patched(name, before, gpus=("sm_103", "sm_107", "sm_121")) == after


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_git_applies_the_patch_and_other_bytes_stay(gates, git, write, encode):
    name, text = "my kernels/é.py", "# größer → 大\nassert sm\N{NO-BREAK SPACE}in (90, 100)\n"
    path = write(name, encode(text))
    git("apply", stdin=patch([Document(name, encode(text))], gates(name, encode(text))))
    assert path.read_bytes() == encode(text.replace("100", "100, 103"))
