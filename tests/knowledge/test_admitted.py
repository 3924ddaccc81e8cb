import pytest

from smtriage.knowledge.admitted import read_admitted

PROBES = (75, 80, 86, 89, 90, 100, 103, 120, 121)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SM 10.x", [100, 103]),
        ("Hopper GPUs", [90]),
        ("sm90 and sm100 only", [90, 100]),
        ("compute capability >= 9.0, but found 7.5", [90, 100, 103, 120, 121]),
        ("Blackwell or newer", [100, 103, 120, 121]),
        ("SM100+ and CUDA 12.0", [100, 103, 120, 121]),
        ("sm80-sm90", [80, 86, 89, 90]),
        ("(8.6) - (10.0)", [86, 89, 90, 100]),
        ("sm >= 80 and sm < 100", [80, 86, 89, 90]),
        ("capability <= (8, 0)", [75, 80]),
        ("major == 12", [120, 121]),
        ("capability >= 8 excluding 8.6 and 8.9 and Blackwell", [80, 90]),
        ("Hopper and Blackwell", [90, 100, 103]),
        ("算力 10.3 以上", [103, 120, 121]),
    ],
)
def test_what_a_refusal_admits(hardware, text, expected):
    admitted = {arch.sm for arch in read_admitted(text, hardware).archs}
    assert [sm for sm in PROBES if sm in admitted] == expected


def test_versions_and_sizes_are_no_architectures(hardware):
    assert read_admitted("CUDA 12.1, head_dim 80 and 120 bytes", hardware) is None
