import pytest


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("8xH100s and B300x8", ["H100", "B300"]),
        ("an RTX 6000 Ada, not an RTX A6000", ["RTX 6000 Ada", "RTX A6000"]),
        ("Only SM 10.x and sm_120a", ["SM 10.x", "sm_120a"]),
        ("capability (10, 3) or compute capability: 12.0.", ["(10, 3)", "12.0"]),
        ("B300的计算能力为10.3", ["B300", "10.3"]),
        ("CUDA 12.0, a 100 W limit, 132 SMs, gcc 12.1", []),
        ("0xb300 #a100ff GPU-12345678-9abc-a100-def0-123456789abc", []),
        ("the author adapted it", []),
    ],
)
def test_what_is_found(hardware, text, found):
    assert [mention.text for mention in hardware.mentions(text)] == found


@pytest.mark.parametrize(
    ("text", "everyday"), [("L2 cache", True), ("NVIDIA L2", False), ("Spark jobs", True), ("DGX Spark", False)]
)
def test_everyday_words_are_marked(hardware, text, everyday):
    assert hardware.mentions(text)[0].everyday is everyday


@pytest.mark.parametrize(
    ("text", "embedded"),
    [("flash_fwd_sm100.py", True), ("docs/b300/x", True), ("B200/B300", False), ("_B300_", False), ("(sm_90).", False)],
)
def test_parts_of_identifiers_are_marked(hardware, text, embedded):
    assert {mention.embedded for mention in hardware.mentions(text)} == {embedded}
