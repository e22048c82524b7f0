// Kernels in which a block of 256 threads, or one of its warps, works on a row together.
#include "common.cuh"

constexpr int BLOCK = 256, WARPS = BLOCK / 32;

template <typename Op> __device__ inline float block_all_reduce(float value, Op op) {
    __shared__ float of_warp[WARPS];
    value = warp_all_reduce(value, op);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < WARPS; warp++) value = op(value, of_warp[warp]);
    __syncthreads();
    return value;
}

KERNEL __launch_bounds__(BLOCK) softmax(const float *__restrict__ in, float *__restrict__ out, int width) {
    in += (size_t)blockIdx.x * width, out += (size_t)blockIdx.x * width;
    float greatest = -INFINITY, total = 0;
    for (int i = threadIdx.x; i < width; i += BLOCK) greatest = fmaxf(greatest, in[i]);
    greatest = block_all_reduce(greatest, Max());
    for (int i = threadIdx.x; i < width; i += BLOCK) total += expf(in[i] - greatest);
    float scale = 1.0f / block_all_reduce(total, Add());
    for (int i = threadIdx.x; i < width; i += BLOCK) out[i] = expf(in[i] - greatest) * scale;
}

KERNEL __launch_bounds__(BLOCK) layer_norm(const float *__restrict__ in, const float *__restrict__ gain,
                                           const float *__restrict__ bias, float *__restrict__ out, int width) {
    in += (size_t)blockIdx.x * width, out += (size_t)blockIdx.x * width;
    float total = 0, squares = 0;
    for (int i = threadIdx.x; i < width; i += BLOCK) total += in[i];
    float mean = block_all_reduce(total, Add()) / width;
    for (int i = threadIdx.x; i < width; i += BLOCK) squares += (in[i] - mean) * (in[i] - mean);
    float scale = rsqrtf(block_all_reduce(squares, Add()) / width + 1e-5f);
    for (int i = threadIdx.x; i < width; i += BLOCK) out[i] = (in[i] - mean) * scale * gain[i] + bias[i];
}

KERNEL __launch_bounds__(BLOCK) scan(const uint4 *__restrict__ in, uint4 *__restrict__ out) {
    __shared__ unsigned of_warp[WARPS];
    unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    uint4 v = in[global_index()];
    v.y += v.x, v.z += v.y, v.w += v.z;
    unsigned through = v.w;
    for (int distance = 1; distance < 32; distance *= 2) {
        unsigned below = __shfl_up_sync(FULL_WARP, through, distance);
        if (lane >= distance) through += below;
    }
    if (lane == 31) of_warp[warp] = through;
    __syncthreads();
    unsigned before = through - v.w;
#pragma unroll
    for (int earlier = 0; earlier < WARPS - 1; earlier++)
        if (earlier < warp) before += of_warp[earlier];
    out[global_index()] = make_uint4(v.x + before, v.y + before, v.z + before, v.w + before);
}

KERNEL __launch_bounds__(BLOCK) spmv(const unsigned *__restrict__ starts, const unsigned *__restrict__ columns,
                                     const float *__restrict__ values, const float *__restrict__ x,
                                     float *__restrict__ y) {
    size_t row = global_index() / 32;
    unsigned lane = threadIdx.x % 32;
    float sum = 0;
    for (unsigned i = starts[row] + lane, end = starts[row + 1]; i < end; i += 32) sum += values[i] * x[columns[i]];
    sum = warp_all_reduce(sum, Add());
    if (lane == 0) y[row] = sum;
}

struct __align__(16) Bf16x8 {
    __nv_bfloat162 pairs[4];
};

// `width` counts 16-byte vectors.
KERNEL __launch_bounds__(BLOCK) gemv_bf16(const uint4 *__restrict__ a, const uint4 *__restrict__ x,
                                          float *__restrict__ y, int width) {
    size_t row = global_index() / 32;
    int lane = threadIdx.x % 32;
    float sum = 0;
    for (int i = lane; i < width; i += 32) {
        uint4 of_a = a[row * width + i], of_x = x[i];
        for (int pair = 0; pair < 4; pair++) {
            float2 u = __bfloat1622float2(reinterpret_cast<Bf16x8 &>(of_a).pairs[pair]);
            float2 v = __bfloat1622float2(reinterpret_cast<Bf16x8 &>(of_x).pairs[pair]);
            sum += u.x * v.x;
            sum += u.y * v.y;
        }
    }
    sum = warp_all_reduce(sum, Add());
    if (lane == 0) y[row] = sum;
}

KERNEL __launch_bounds__(BLOCK) gemv_int8(const int4 *__restrict__ a, const int4 *__restrict__ x,
                                          int *__restrict__ y, int width) {
    size_t row = global_index() / 32;
    int lane = threadIdx.x % 32, sum = 0;
    for (int i = lane; i < width; i += 32) {
        int4 u = a[row * width + i], v = x[i];
        sum = __dp4a(u.w, v.w, __dp4a(u.z, v.z, __dp4a(u.y, v.y, __dp4a(u.x, v.x, sum))));
    }
    sum = warp_all_reduce(sum, Add());
    if (lane == 0) y[row] = sum;
}

struct Weighted {
    float4 sum;
    float greatest, weight;
};

__device__ inline Weighted merge(Weighted a, Weighted b) {
    float greatest = fmaxf(a.greatest, b.greatest), s = expf(a.greatest - greatest), t = expf(b.greatest - greatest);
    return {{a.sum.x * s + b.sum.x * t, a.sum.y * s + b.sum.y * t, a.sum.z * s + b.sum.z * t, a.sum.w * s + b.sum.w * t},
            greatest,
            a.weight * s + b.weight * t};
}

// `width` counts the 16-byte vectors of one head's keys.
KERNEL __launch_bounds__(BLOCK) attention(const float4 *__restrict__ queries, const float4 *__restrict__ keys,
                                          const float4 *__restrict__ values, float4 *__restrict__ out, int width) {
    __shared__ Weighted partials[BLOCK];
    const Weighted empty = {{0, 0, 0, 0}, -3.40282347e38f, 0};
    size_t head = blockIdx.x;
    keys += head * width, values += head * width;
    float4 q = queries[head * 32 + threadIdx.x % 32];
    Weighted partial = empty;
    for (int i = threadIdx.x; i < width; i += BLOCK) {
        float4 k = keys[i];
        float score = warp_all_reduce(q.x * k.x + q.y * k.y + q.z * k.z + q.w * k.w, Add());
        partial = merge(partial, {values[i], score, 1});
    }
    partials[threadIdx.x] = partial;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    Weighted total = empty;
    for (int warp = 0; warp < WARPS; warp++) total = merge(total, partials[warp * 32 + threadIdx.x]);
    float scale = 1.0f / total.weight;
    out[head * 32 + threadIdx.x] = {total.sum.x * scale, total.sum.y * scale, total.sum.z * scale, total.sum.w * scale};
}
