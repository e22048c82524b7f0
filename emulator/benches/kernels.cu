// The benchmark's kernels. To make kernels.ptx: nvcc -O3 -arch=sm_75 -ptx kernels.cu
template <int TILE>
__device__ void tiled_gemm(const float* a, const float* b, float* c, size_t n) {
  __shared__ float rows[TILE][TILE], columns[TILE][TILE];
  size_t x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0;
  for (size_t k = 0; k < n; k += TILE) {
    rows[y][x] = a[row * n + k + x];
    columns[y][x] = b[(k + y) * n + column];
    __syncthreads();
    for (int i = 0; i < TILE; i++) sum += rows[y][i] * columns[i][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

extern "C" {
__global__ void saxpy(const float* x, float* y, float* unused, size_t n) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2.0f * x[i] + y[i];
}

__global__ void reduce(const float* x, float* sums, float* unused, size_t n) {
  __shared__ float partial[32];
  float sum = 0;
  for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += (size_t)gridDim.x * blockDim.x) sum += x[i];
  for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x < 32) {
    sum = threadIdx.x < blockDim.x / 32 ? partial[threadIdx.x] : 0;
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
  }
}

__global__ void gemm(const float* a, const float* b, float* c, size_t n) { tiled_gemm<32>(a, b, c, n); }

__global__ void gemm_16(const float* a, const float* b, float* c, size_t n) { tiled_gemm<16>(a, b, c, n); }

// No two lanes store side by side, which is the worst case for the checks.
__global__ void transpose(const float* a, float* b, float* unused, size_t n) {
  size_t row = blockIdx.y * 32 + threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
  b[column * n + row] = a[row * n + column];
}
}
