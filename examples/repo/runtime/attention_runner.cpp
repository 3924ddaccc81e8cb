#include <stdexcept>
#include <string>

#include "arch.h"

void prepareAttention(int sm)
{
    if (!isDatacenterBlackwell(sm))
    {
        throw std::runtime_error("attention kernels are not available on SM" + std::to_string(sm));
    }
}
