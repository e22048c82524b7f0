// The source of saxpy.ptx: nvcc -ptx -arch=sm_75 saxpy.cu
extern "C" __global__ void saxpy(float a, const float *__restrict__ x, float *y, size_t n) {
    size_t stride = (size_t)gridDim.x * blockDim.x;
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride)
        y[i] += a * x[i];
}
