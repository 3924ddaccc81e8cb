import pytest

TRITON = "/opt/venv/lib/python3.12/site-packages/triton/backends/nvidia/bin"
VISIBLE = "Cuda compilation tools, release 13.0, V13.0.88\n"
REFUSAL = "ptxas fatal   : Value 'sm_103a' is not defined for option 'gpu-name'\n"


def test_a_whole_report(environment_of):
    shown = environment_of(
        "| NVIDIA-SMI 580.95.05   Driver Version: 580.95.05   CUDA Version: 13.0 |\n"
        "docker run -p 8000:8000 -v /data:/data lmsysorg/sglang:v0.5.12-cu129\n"
        "PyTorch version              : 2.9.0+cu128\n"
        "Cuda compilation tools, release 12.4, V12.4.131\n"
        "[pip3] flashinfer-python==0.6.7.post2\nnvidia_cutlass_dsl     4.2.0\n| triton | 3.5.1 |\n"
        'TORCH_CUDA_ARCH_LIST="9.0a;10.0+PTX"\n'
    ).shown()
    assert shown == {
        "driver": "580.95.05",
        "driver's CUDA": "13.0",
        "CUDA runtime": "12.8",
        "CUDA toolkit": "12.4",
        "image": "lmsysorg/sglang:v0.5.12-cu129",
        "built for": "sm_90a sm_100",
        "sglang": "0.5.12",
        "torch": "2.9.0+cu128",
        "flashinfer": "0.6.7.post2",
        "nvidia-cutlass-dsl": "4.2.0",
        "triton": "3.5.1",
    }


@pytest.mark.parametrize(
    "text",
    [
        "| NVIDIA-SMI 580.95.05   Driver Version: 580.95.05   CUDA Version: 13.0 |",
        "| NVIDIA-SMI 580.95.05 Driver Version: 580.95.05 CUDA Version: 13.0 |",
        "Driver: 580.95.05, CUDA 13.0",
        "This kernel requires CUDA 12.9",
        "Please use CUDA 12.8 or newer",
        "unsatisfied condition: cuda>=12.8",
    ],
)
def test_a_ceiling_or_a_requirement_is_not_the_toolkit(environment_of, text):
    assert environment_of(text).toolkit is None


@pytest.mark.parametrize(
    ("text", "compiler"),
    [
        (VISIBLE + REFUSAL, "ptxas 13.0"),
        (f"{VISIBLE}{REFUSAL}Repro command: {TRITON}/ptxas -v", "ptxas in triton"),
        (
            f"{VISIBLE}PTXASError: PTXAS error\n{REFUSAL.replace('ptxas', 'ptxas-blackwell')}",
            "ptxas-blackwell in triton",
        ),
        (f"{VISIBLE}PTXASError: failed\n{REFUSAL}Repro command: /usr/local/cuda-12.8/bin/ptxas -v", "ptxas 12.8"),
        (f"{VISIBLE}/usr/local/cuda-12.6/bin/nvcc -c a.cu\nnvcc fatal   : Unsupported gpu architecture", "nvcc 12.6"),
        (f"{VISIBLE}ptxas a.ptx, line 1; fatal   : Unsupported .version 9.0; current version is '8.7'", "ptxas 12.8"),
        (f"{VISIBLE}torch 2.4.0+cu121\nnvrtc: error: invalid value for --gpu-architecture", "nvrtc 12.1"),
        (f"{VISIBLE}triton 3.5.0\nPTXASError: failed\n{REFUSAL}", "ptxas 12.8 in triton"),
        (f"{VISIBLE}LLVM ERROR: Cannot select: intrinsic", "llvm"),
        (f"{VISIBLE}all is well", "None"),
    ],
)
def test_the_compiler_is_the_one_that_complained(environment_of, text, compiler):
    assert str(environment_of(text).compiler) == compiler


def test_a_version_that_is_not_installed_is_left_out(environment_of):
    text = "vllm 0.9.0 works fine\nvllm 0.10.1 crashes\ntorch 2.7.0\n"
    text += "Successfully installed torch-2.9.1 flash-attn-4-4.0.0b13\nUninstalling triton-3.2.0"
    assert environment_of(text).packages == {"vllm": "0.10.1", "torch": "2.9.1", "flash-attn-4": "4.0.0b13"}


def test_the_reporter_s_claims_are_kept_for_checking(environment_of):
    claims = environment_of("It crashes.\nThe B300 is SM 9.0.\nWe have a B300.").claims
    assert [line.number for line in claims] == [2]


@pytest.mark.parametrize("width", [20, 55], ids=["--version", "-q"])
def test_nvidia_smi_s_padded_forms_give_the_driver_s_ceiling_and_no_toolkit(environment_of, width):
    shown = environment_of(f"{'Driver Version':{width}}: 580.178.04\n{'CUDA Version':{width}}: 13.0\n").shown()
    assert shown == {"driver": "580.178.04", "driver's CUDA": "13.0"}
