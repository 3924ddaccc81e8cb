import lz4.block
import pytest

from smtriage import Document, audit
from smtriage.binaries.fatbin import zstd
from tests.support.binaries import NO_KERNEL, archive, cubin, elf, fatbin, library


def judged(data, gpu="B300", name="lib.so"):
    (binary,) = audit(Document(name, data), gpu=gpu).binaries
    return binary


@pytest.mark.parametrize(
    ("targets", "gpu", "runs", "via"),
    [
        ("sm_100", "B300", "yes", "cubin"),
        ("sm_100f", "B300", "yes", "cubin"),
        ("sm_100a compute_100a", "B300", "no", None),
        ("sm_103", "B200", "no", None),
        ("sm_90 compute_90", "B300", "yes", "ptx"),
        ("sm_100 compute_90", "B300", "yes", "cubin"),
        ("sm_120 compute_120", "B300", "no", None),
        ("compute_100f", "sm_120", "no", None),
        ("sm_80", "Orin", "uncertain", None),
        ("sm_80 compute_80", "Orin", "yes", "ptx"),
        ("lto_90", "B300", "uncertain", None),
        ("lto_120", "B300", "no", None),
        ("sm_90 future_100", "B300", "uncertain", None),
    ],
)
def test_what_runs_where(targets, gpu, runs, via):
    binary = judged(library(targets), gpu)
    assert (binary.runs, binary.via) == (runs, via)


def test_each_container_is_judged_alone():
    binary = judged(library("sm_90 sm_100", "sm_90 sm_100", "sm_90a"))
    assert (binary.runs, binary.running, binary.containers) == ("partly", 2, 3)
    assert binary.targets == ("sm_90", "sm_90a", "sm_100")
    assert binary.reason == "2 of its 3 fatbins run as sm_100; 1 is built only for sm_90a."


@pytest.mark.parametrize(("ptx", "driver"), [((8, 7), "570.26"), ((9, 0), "580.65.06"), ((19, 0), None)])
def test_ptx_names_the_driver_that_compiles_it(ptx, driver):
    binary = judged(library(fatbin("compute_80", ptx=(7, 8)), fatbin("compute_90", ptx=ptx)))
    assert (binary.via, binary.driver) == ("ptx", driver)
    assert (driver or "newer than every known driver") in binary.reason


@pytest.mark.parametrize(
    "stored",
    [
        {},
        {"flags": 0x8000, "compress": zstd.compress},
        {"flags": 0x2000, "compress": lambda data: lz4.block.compress(data, store_size=False)},
    ],
)
def test_a_link_stub_says_nothing_of_where_a_library_runs(stored):
    stub = fatbin("sm_100 compute_75", NO_KERNEL, **stored)
    binary = judged(library(stub, fatbin(""), fatbin("sm_90", **stored)))
    assert (binary.runs, binary.targets) == ("no", ("sm_90",))


def test_fatbins_outside_the_usual_section_count_and_a_stray_magic_number_does_not():
    data = elf({".text": fatbin("sm_120")[:24], ".cask_resource": b"odd" + fatbin("sm_100f")})
    assert judged(data).targets == ("sm_100f",)


@pytest.mark.parametrize(
    ("parts", "runs"),
    [(["sm_80 compute_80"] * 2, "yes"), (["sm_80 compute_80", "sm_80"], "no"), (["lto_80"], "no")],
)
def test_the_driver_links_relocatable_code_again_only_if_it_can_load_every_part(parts, runs):
    data = elf({".nv_fatbin": fatbin("sm_80"), "__nv_relfatbin": b"".join(map(fatbin, parts))})
    assert judged(data).runs == runs
    assert set(judged(data).targets) == {"sm_80", *" ".join(parts).split()}


@pytest.mark.parametrize(
    ("linked", "own", "gpu", "runs"), [("sm_80", "sm_80 compute_80", "B300", "yes"), ("", "compute_90", "T4", "no")]
)
def test_the_device_runtime_decides_nothing(linked, own, gpu, runs):
    parts = fatbin(own) + fatbin("sm_75 sm_80 sm_103 compute_121")
    modules = b"def _1_k_cu\0def _2_cuda_device_runtime_cu\0"
    data = elf({"__nv_module_id": modules, ".nv_fatbin": fatbin(linked), "__nv_relfatbin": parts})
    assert judged(data, gpu).runs == runs


@pytest.mark.parametrize(
    ("name", "data", "targets"),
    [
        ("k.cubin", cubin("sm_100"), "sm_100"),
        ("k.cubin", cubin("sm_100a"), "sm_100a"),
        ("no-suffix", cubin("sm_100f"), "sm_100f"),
        ("cuda12.cubin", elf({}, machine=190, abi=7, flags=0x800 | 90), "sm_90a"),
        ("cuda128.cubin", elf({}, machine=190, abi=8, flags=100 << 8 | 0x8), "sm_100a"),
        ("k.fatbin", fatbin("sm_90 compute_90"), "sm_90 compute_90"),
        ("k.a", archive(b"odd", library("sm_80", kind=1), library("sm_90", kind=1)), "sm_80 sm_90"),
        ("k.ptx", b"// .version 1.0 .target sm_10\n.version 8.8\n.target sm_100f, debug\n", "compute_100f"),
        ("K.PTX", ".version 8.0\r\n.target texmode_independent, sm_90a\r\n".encode("utf-16"), "compute_90a"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_format_gives_its_targets(name, data, targets):
    assert " ".join(judged(data, name=name).targets) == targets
