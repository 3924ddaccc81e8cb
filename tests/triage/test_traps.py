"""The ways in which logs and reports mislead."""

import pytest

from tests.support.diagnosing import diagnosed, steps_of

NO_IMAGE = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
TRITON = """
    | NVIDIA-SMI 580.95.05    Driver Version: 580.95.05    CUDA Version: 13.0 |
    {package}
    triton.runtime.errors.PTXASError: PTXAS error: Internal Triton PTX codegen error
    {binary} fatal   : Value 'sm_103a' is not defined for option 'gpu-name'
"""


def test_a_message_that_its_own_gpu_satisfies_is_a_faulty_gate():
    message = "RuntimeError: FlashAttention only supports Ampere GPUs or newer."
    assert diagnosed(message, gpu="RTX 5090").playbook == "refusal-is-false"
    assert diagnosed(message, gpu="T4").cause == "hardware-lacks-feature"


@pytest.mark.parametrize(("gpu", "cause"), [("B300", "gate-excludes-arch"), ("GB10", "hardware-lacks-feature")])
def test_the_kernels_instructions_tell_a_right_gate_from_a_narrow_one(gpu, cause):
    log = """
          File "/venv/cutlass/cute/nvgpu/tcgen05/mma.py", line 153, in __post_init__
        OpError: expects arch to be one of ['sm_100a', 'sm_100f']
    """
    diagnosis = diagnosed(log, gpu=gpu)
    assert (diagnosis.cause, diagnosis.certainty) == (cause, "likely")


def test_even_a_sibling_lacks_an_instruction():
    log = "ptxas k.ptx, line 9; error   : Feature '.kind::i8' not supported on .target 'sm_103a'"
    assert diagnosed(log, gpu="B300").cause == "hardware-lacks-feature"


def test_a_gate_may_be_deliberate():
    diagnosis = diagnosed("ValueError: TRTLLM attention requires SM100", gpu="GB300")
    assert "on purpose" in diagnosis.explanation
    assert diagnosis.certainty != "confirmed"


def test_family_code_is_no_mismatch_on_a_sibling_but_is_one_on_thor():
    crash = diagnosed("RuntimeError: Error occurred when running GEMM! (Kernel: bmm_Bfloat16_sm100f)", gpu="B300")
    assert crash.cause == "kernel-fault"
    assert "valid on this GPU" in crash.explanation
    assert "ARCH_LIST" not in steps_of(crash)
    assert diagnosed("This kernel only supports sm100f.", gpu="Thor").cause == "binary-missing-arch"


def test_a_kernels_name_is_not_the_users_gpu():
    assert diagnosed("RuntimeError: Error occurred when running GEMM! (Kernel: bmm_Bfloat16_sm100f)").arch is None


def test_the_visible_cuda_is_not_the_failing_one():
    diagnosis = diagnosed(TRITON.format(package="triton==3.5.0", binary="ptxas"))
    assert diagnosis.summary == "The ptxas inside Triton is 12.8; sm_103a needs 12.9."
    assert "TRITON_PTXAS_PATH=" in diagnosis.steps[0]
    assert "BLACKWELL" not in diagnosis.steps[0]


def test_the_failing_binarys_name_tells_which_variable():
    first_step = diagnosed(TRITON.format(package="triton==3.6.0", binary="ptxas-blackwell")).steps[0]
    assert "export TRITON_PTXAS_BLACKWELL_PATH=" in first_step
    assert "TRITON_PTXAS_PATH=" not in first_step


def test_an_arch_list_describes_the_build_and_not_the_card():
    diagnosis = diagnosed(f">>> torch.cuda.get_arch_list()\n['sm_80', 'sm_86', 'sm_90']\n{NO_IMAGE}")
    assert (diagnosis.cause, diagnosis.arch) == ("binary-missing-arch", None)


@pytest.mark.parametrize(
    "wrapper",
    [
        "RuntimeError: Engine core initialization failed. See root cause above.",
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:",
        "##[error]Process completed with exit code 1.",
        "Killed",
        "Segmentation fault (core dumped)",
    ],
)
def test_the_last_error_is_a_wrapper(wrapper):
    diagnosis = diagnosed(f"{NO_IMAGE}\n\n{wrapper}")
    assert (diagnosis.cause, diagnosis.evidence[0].line, diagnosis.other_failures) == ("binary-missing-arch", 1, ())
    assert diagnosed(wrapper).cause == "unknown"


@pytest.mark.parametrize(
    "harmless",
    [
        "torch/cuda/__init__.py:283: UserWarning:\n    Found GPU0 NVIDIA GB10 which is of cuda capability 12.1.\n"
        "    Minimum and Maximum cuda capability supported by this version of PyTorch is\n    (8.0) - (12.0)",
        "    requires device with capability > (9, 0) but your GPU has capability (8, 6) (too old)",
        "E0501 10:00:00.1 77 select_algorithm.py:1] Runtime error during autotuning:\n"
        "E0501 10:00:00.1 77 select_algorithm.py:1] No valid triton configs. OutOfMemoryError: out of resource: "
        "triton_mm Required: 131072 Hardware limit:101376 Reducing block sizes or `num_stages` may help..\n"
        "E0501 10:00:00.1 77 select_algorithm.py:1] Ignoring this choice.",
        "-- CUDA supported arches: 7.5;8.0;9.0;10.0\n-- Not building scaled_mm_sm120 as no compatible archs found",
        "WARNING 05-01 10:00:00 [fa.py:9] FA3 requires Hopper GPUs, falling back to FA2.",
        "tests/test_mla.py::test_decode SKIPPED (requires SM90)\n412 passed, 0 failed, 1 skipped",
    ],
)
def test_harmless_lines(harmless):
    assert not diagnosed(f"{harmless}\nDone.").failure_seen
    assert diagnosed(f"{harmless}\n\n{OUT_OF_MEMORY}").playbook == "out-of-memory"


def test_pytorchs_range_warning_is_the_cause_below_the_range():
    log = """
        UserWarning: Found GPU0 NVIDIA GeForce GTX 1060 which is of cuda capability 6.1.
            Minimum and Maximum cuda capability supported by this version of PyTorch is
            (7.0) - (12.0)
    """
    assert diagnosed(log).cause == "binary-missing-arch"


def test_the_path_tells_whose_copy_failed():
    log = "CUDA error (/__w/xformers/third_party/flash-attention/hopper/flash_fwd_launch_template.h:188): "
    diagnosis = diagnosed(log + "no kernel image is available for execution on the device", gpu="RTX 5090")
    assert "the copy inside xformers" in steps_of(diagnosis)


def test_people_misstate_their_gpu_and_mention_others():
    diagnosis = diagnosed(f"It works on H100. On my B300 (sm_120) I get:\n\n{NO_IMAGE}")
    assert diagnosis.arch == "sm_103"
    assert [(each.path, each.line, each.fix) for each in diagnosis.corrections] == [("job.log", 1, "sm_103")]


def test_the_first_gpu_listed_need_not_be_the_one_that_failed():
    log = """
        GPU 0: NVIDIA GeForce RTX 4090
        GPU 1: Tesla T4
        ValueError: Bfloat16 needs compute capability 8.0 or higher. Your Tesla T4 GPU has compute capability 7.5.
    """
    diagnosis = diagnosed(log)
    assert (diagnosis.gpu, diagnosis.cause) == ("T4", "hardware-lacks-feature")


def test_the_decisive_text_may_stand_only_in_the_title():
    diagnosis = diagnosed("[Bug]: This flash attention build does not support sinks\n\nIt dies as in the title.")
    assert (diagnosis.cause, diagnosis.evidence[0].line) == ("feature-not-built", 1)


@pytest.mark.parametrize(
    ("line", "playbook"),
    [
        ("OutOfMemoryError: out of resource: triton_tem Required: 107008 Hardware limit:101376", "shared-memory-limit"),
        ("NCCL WARN Error while creating shared memory segment nccl-shm-recv-1 (size 9637888)", "host-shared-memory"),
        ("ValueError: Model architectures ['QuuxForCausalLM'] are not supported for now.", "model-or-data"),
        ("ptxas k.ptx, line 1; fatal   : Unsupported .version 8.7; current version is '8.5'", "toolkit-predates-code"),
        ("OSError: libbitsandbytes_cuda120.so: cannot open shared object file", "broken-installation"),
        ("ImportError: sgl_kernel/sm100/common_ops.so: undefined symbol: _ZN3c104cuda", "broken-installation"),
    ],
)
def test_look_alikes(line, playbook):
    diagnosis = diagnosed(line)
    assert (diagnosis.playbook, diagnosis.arch) == (playbook, None)


@pytest.mark.parametrize(
    "log",
    [
        "ValueError: this kernel is only supported on devices with\n  capability 10.0, got 10.3",
        "ValueError: Unsupported CUDA architecture: ‘sm103’",
        "[E] Error Code 1: Internal Error (Unsupported SM: 0xa03)",
        '[rank3]:   File "a.py", line 5, in f [rank3]: RuntimeError: Unsupported SM 103',
        "\x1b[1;36m(Worker pid=7)\x1b[0m RuntimeError: \x1b[31mUnsupported\x1b[0m SM 103",
        " 40%|████      | 4/10 [00:04<00:06]\rRuntimeError: Unsupported SM 103",
    ],
)
def test_formatting(log):
    diagnosis = diagnosed(log)
    assert (diagnosis.cause, diagnosis.arch, diagnosis.evidence[0].line) == ("gate-excludes-arch", "sm_103", 1)


def test_an_error_that_a_scheduler_passes_on_as_information_is_still_one():
    diagnosis = diagnosed(f"2026-05-01 10:00:00,123 INFO {NO_IMAGE}")
    assert (diagnosis.cause, diagnosis.certainty) == ("binary-missing-arch", "likely")
