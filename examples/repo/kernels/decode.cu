#ifdef __CUDA_ARCH__

#if __CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 890 || __CUDA_ARCH__ == 1200 || __CUDA_ARCH__ == 1210
constexpr int kStages = 2;
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 1000 || __CUDA_ARCH__ == 1010 || __CUDA_ARCH__ == 1100
constexpr int kStages = 4;
#else
#error "no pipeline depth for this architecture"
#endif

#if __CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 890 || __CUDA_ARCH__ == 1200 || __CUDA_ARCH__ == 1210
constexpr int kSharedBytes = 99 * 1024;
#elif __CUDA_ARCH__ == 800
constexpr int kSharedBytes = 163 * 1024;
#elif __CUDA_ARCH__ == 1000 || __CUDA_ARCH__ == 1010 || __CUDA_ARCH__ == 1100
constexpr int kSharedBytes = 227 * 1024;
#endif

#endif

__global__ void decode(int* stageBytes)
{
#ifdef __CUDA_ARCH__
    *stageBytes = kSharedBytes / kStages;
#endif
}
