// An ordinary CUDA C++ library, which knows nothing of Olivine or of partitions.

#include <cuda_runtime.h>

__global__ void square(float *values, size_t len, unsigned *sm_ids) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < len) values[i] *= values[i];
    if (threadIdx.x == 0) asm volatile("mov.u32 %0, %%smid;" : "=r"(sm_ids[blockIdx.x]));
}

// Squares each value, and notes the SM of each block of 256. Returns a cudaError_t.
extern "C" int library_square(cudaStream_t stream, float *values, size_t len, unsigned *sm_ids) {
    square<<<(len + 255) / 256, 256, 0, stream>>>(values, len, sm_ids);
    return cudaGetLastError();
}
