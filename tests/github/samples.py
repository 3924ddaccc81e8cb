REFUSAL = "[E] no variants support SM103"
CRASH = f"The engine build fails on a B300:\n\n```\n{REFUSAL}\n```\n"
NO_IMAGE = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
GATE = """#include <stdexcept>

void select_variant(int sm) {
    if (sm != 90 && sm != 100) {
        throw std::runtime_error("no variants support SM" + std::to_string(sm));
    }
}
"""
