__global__ void gemmInt8(unsigned accumulator, unsigned long long a, unsigned long long b, unsigned shape)
{
#if defined(__CUDA_ARCH_FEAT_SM100_ALL)
    asm volatile("tcgen05.mma.cta_group::1.kind::i8 [%0], %1, %2, %3, 0;" ::"r"(accumulator), "l"(a), "l"(b), "r"(shape));
#else
    __trap();
#endif
}
