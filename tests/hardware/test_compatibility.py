import pytest

from smtriage.hardware import parse_target, runs_on


@pytest.mark.parametrize(
    ("target", "image", "sm", "expected"),
    [
        ("100", "cubin", 103, True),
        ("100f", "cubin", 103, True),
        ("100a", "cubin", 103, False),
        ("100a", "ptx", 103, False),
        ("103f", "cubin", 100, False),
        ("90", "cubin", 103, False),
        ("90", "ptx", 103, True),
        ("120", "ptx", 103, False),
        ("120", "cubin", 121, True),
        ("100f", "cubin", 107, True),
        ("100f", "cubin", 110, False),
        ("100f", "cubin", 101, False),
        ("101a", "ptx", 110, True),
        ("101a", "cubin", 110, None),
        ("80", "cubin", 87, None),
        ("87", "cubin", 89, None),
        ("86", "cubin", 80, False),
        ("35", "ptx", 90, True),
    ],
)
def test_runs_on(hardware, target, image, sm, expected):
    assert runs_on(parse_target(target), hardware.archs[sm], image) is expected
