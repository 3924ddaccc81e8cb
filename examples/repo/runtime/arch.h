#pragma once

inline bool isDatacenterBlackwell(int sm)
{
    return sm == 100 || sm == 101 || sm == 110;
}

bool canCompileDecode(int sm);
void prepareAttention(int sm);
