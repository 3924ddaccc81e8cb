import json


def test_the_card(smtriage):
    result = smtriage("gpu", "NVIDIA", "B300", "SXM6", "AC")
    assert result.returncode == 0
    for expected in [
        "B300: sm_103, compute capability 10.3, Blackwell Ultra",
        "CUDA 12.9 or later",
        "575.51.03 or later",
        "sm_100 sm_100f sm_103 sm_103a sm_103f,",
        "-gencode arch=compute_103a,code=sm_103a",
        '-DCMAKE_CUDA_ARCHITECTURES="103a"',
        'TORCH_CUDA_ARCH_LIST="10.3a"',
    ]:
        assert expected in result.stdout


def test_the_card_as_json_with_a_teams_alias(smtriage, write):
    write("smtriage.toml", '[[gpus]]\nname = "RTX 5090"\naliases = ["desk"]')
    card = json.loads(smtriage("gpu", "desk", "--format", "json").stdout)
    assert (card["schema"], card["arch"], card["shared_memory_per_block_kib"]) == (1, "sm_120", 99)
    assert "tcgen05 and tensor memory" in card["lacks"]


def test_an_ambiguous_name_exits_2_with_the_candidates(smtriage):
    result = smtriage("gpu", "RTX 6000")
    assert (result.returncode, result.stdout) == (2, "")
    assert "RTX A6000 (sm_86)" in result.stderr
