#include <algorithm>
#include <array>

#include "arch.h"

constexpr std::array<int, 7> kDecodeSmVersions{80, 86, 89, 100, 101, 120, 121};

bool canCompileDecode(int sm)
{
    return std::find(kDecodeSmVersions.begin(), kDecodeSmVersions.end(), sm) != kDecodeSmVersions.end();
}
