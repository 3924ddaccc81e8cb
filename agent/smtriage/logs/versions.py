"""The versions that a log states: driver, CUDA, packages, container image, and what was built."""

import re
from collections.abc import Iterator

from smtriage.hardware import Hardware, Target, Version, parse_target

_IS = r"[\s:=|：*`\"'(]{1,40}"
_CUDA = r"(?P<version>(?:[89]|1\d)\.\d{1,2})(?!\d)"
# For each fact, the ways to state it, the most trustworthy first.
_FACTS = {
    "driver": (
        r"Driver Version: (?P<version>\d{3}\.\d{1,3}(?:\.\d{1,3})?)",
        r"(?:NVIDIA-SMI|Kernel Module(?: for \w+)?)\s+(?P<version>\d{3}\.\d{1,3}(?:\.\d{1,3})?)",
        rf"(?:driver|驱动)(?:[ _-]?version|版本| is)?(?:{_IS}|-)?(?:NVIDIA |[rv])?(?P<version>[3-9]\d\d(?:\.\d{{1,3}}){{0,2}})\b",
        r"\b(?P<version>[3-9]\d\d(?:\.\d{1,3}){1,2}) (?:nvidia )?driver",
    ),
    "driver_cuda": (
        rf"Driver Version: [\d.]+\s+CUDA Version: {_CUDA}",
        r"too old \(found version (?P<packed>\d{4,5})\)",
        rf"(?:CUDA )?driver(?: API)?(?: version)?(?: / Runtime Version)?{_IS}{_CUDA}",
    ),
    "runtime_cuda": (
        rf"CUDA used to build PyTorch{_IS}{_CUDA}",
        r"torch\b[^\n]{0,60}?[+.]cu(?P<tag>\d{3})",
        rf"(?:torch\.version\.cuda|torch cuda(?: version)?|CUDA runtime){_IS}{_CUDA}",
        r"\w[+:-]cu(?P<tag>1\d\d)\b",
    ),
    "toolkit": (
        rf"compilation tools, release {_CUDA}",
        rf"(?:CUDA compiler identification is NVIDIA|Found CUDAToolkit[^\n]{{0,200}}version \"|CUDA runtime version) ?:?\s*{_CUDA}",
        rf"(?:nvcc|(?:cuda )?toolkit)(?: --version| -V| version)?{_IS}(?:CUDA |release |V)?{_CUDA}",
        rf"(?:/cuda-|\\CUDA\\+v|nvidia/cuda:){_CUDA}",
        rf"(?<!driver )(?<!for )(?<!to )(?<!needs )(?<!requires )(?<!  )\bCUDA(?: version|版本)?(?:{_IS})?v?{_CUDA}(?!\+| or | and (?:later|above|newer))",
    ),
}
# Packages whose version a playbook may depend on, under the names that people and programs use for them.
_PACKAGES = {
    "torch": "(?:py)?torch",
    "triton": "(?:pytorch-)?triton",
    "flash-attn-4": "flash-attn-4",
    "flash-attn": "flash-attn|flash-attention",
    "flashinfer": "flashinfer(?:-python)?",
    "nvidia-cutlass-dsl": "(?:nvidia-)?cutlass-dsl",
    "tensorrt-llm": "tensorrt-llm|trt-llm",
    "transformer-engine": "transformer-engine",
    "deep-gemm": "deep-gemm",
    "sgl-kernel": "sgl(?:ang)?-kernel",
    "cupy": r"cupy(?:\Wcuda\d\dx)?",
    "nccl": r"(?:nvidia-)?nccl(?:\Wcu\d\d)?",
    "vllm": r"vllm(?:\Wopenai| (?:LLM engine|API server))?",
    **{
        name: name
        for name in (
            *("sglang", "tensorrt", "xformers", "bitsandbytes", "jax", "jaxlib", "tensorflow", "transformers"),
            *("sageattention", "deepspeed", "onnxruntime", "paddlepaddle", "fastdeploy", "torchao", "numba", "ollama"),
        )
    },
}
_PACKAGE_NAMES = [spellings.replace("-", "[-_ ]?") for spellings in _PACKAGES.values()]
_PACKAGE = re.compile(
    rf"(?<![\w.-])(?:{'|'.join(f'({names})' for names in _PACKAGE_NAMES)})"
    rf"(?:\.__version__|[ _]version(?: inside image)?|版本)?(?: is)?(?:-|{_IS})v?"
    r"(?P<version>\d{1,4}\.\d{1,4}(?:\.?(?:\d+|(?:a|b|rc|post|dev)\d*))*(?:\+\w+(?:\.\w+)*)?)",
    re.IGNORECASE,
)
_NOT_INSTALLED = re.compile(
    r"uninstall|existing installation|requires|upgrad|downgrad|\bworks?\b|worked|\bfine\b|fixed in|Collecting",
    re.IGNORECASE,
)
_IMAGE_NAME = r"(?P<image>(?:[a-z0-9][\w.-]{0,60}[/#]){1,4}[a-z][\w-]{0,60}:(?:latest|nightly|main|dev|[\w.-]{0,60}\d)[\w.-]{0,80})"
_IMAGES = (
    re.compile(
        rf"(?:image|container|docker|podman|FROM|inside|镜像)[^\n]{{0,300}}?(?<![\w./:-]){_IMAGE_NAME}(?![/\w])",
        re.IGNORECASE,
    ),
    re.compile(rf"(?<![\w./:-])(?=nvcr\.io|ghcr\.io|nvidia/cuda|vllm/vllm-|lmsysorg/|pytorch/pytorch:){_IMAGE_NAME}"),
    re.compile(rf"`{_IMAGE_NAME}`"),
)
_BUILD_LIST = re.compile(
    r"(?:supports CUDA capabilities|(?:compiled|built) for|ARCH_LIST|CUDA_ARCHITECTURES|CUDA_ARCHS|\bARCHS|arch[ _]list"
    r"|target architectures)(?:\(\)|:STRING| set to)?[\s:=\"'\[`]{1,6}"
    r"(?P<list>(?:(?:sm_?|compute_)?\d[\d.]{1,3}[af]?(?:\+PTX|-real|-virtual)?[\s,;'\"]{0,4}){1,40})"
    r"|(?:code=\[?|-arch[= ]|--gpu-name[= ])(?P<flag>sm_\d{2,3}[af]?)"
    r"|^\[(?P<printed>'sm_\d[^\]\n]{1,400})\]",
    re.IGNORECASE | re.MULTILINE,
)

VERSION_HINTS = (
    r"driver[ _-]?version|NVIDIA-SMI|\+cu\d|cuda (?:version|runtime|toolkit|used)",
    r"arch_list|cuda_arch|-gencode",
    r"(?:image|container)[:=]|docker (?:run|pull)",
    rf"(?:{'|'.join(_PACKAGE_NAMES)})(?:\.__version__|[ _]version)?[ :=|(-]+v?\d+\.\d",
)


def find_version(fact: str, text: str) -> Version | None:
    for pattern in _FACTS[fact]:
        if match := re.search(pattern, text, re.IGNORECASE | re.ASCII):
            return Version(_dotted(match))
    return None


def _dotted(match: re.Match[str]) -> str:
    written = match[match.lastgroup or 0]
    if match.lastgroup == "packed":  # 12040
        return f"{int(written) // 1000}.{int(written) % 1000 // 10}"
    return f"{written[:2]}.{written[2]}" if match.lastgroup == "tag" else written  # cu128


def find_packages(text: str) -> dict[str, str]:
    """The first version given for each, unless the line speaks of one that is not installed or a later one installs."""
    packages: dict[str, str] = {}
    for line in text.split("\n"):
        found = list(_PACKAGE.finditer(line))
        for match in found if found and not _NOT_INSTALLED.search(line) else ():
            name = next(name for name, written in zip(_PACKAGES, match.groups(), strict=False) if written)
            if match["version"].startswith(packages.get(name, "")) or "Successfully installed" in line:
                packages[name] = match["version"]
    return packages


def find_image(text: str) -> str | None:
    images = (match["image"].rstrip(".") for pattern in _IMAGES for match in pattern.finditer(text))
    return next(images, None)


def find_built_targets(text: str, hardware: Hardware) -> tuple[Target, ...]:
    return tuple(sorted({target for target in _listed_targets(text) if target.sm in hardware.archs}))


def _listed_targets(text: str) -> Iterator[Target]:
    for match in _BUILD_LIST.finditer(text):
        yield from filter(None, map(parse_target, re.findall(r"\d+(?:\.\d)?[af]?", match[match.lastgroup or 0])))
