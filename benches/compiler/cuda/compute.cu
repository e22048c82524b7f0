// Kernels that arithmetic bounds.
#include "common.cuh"

// Blocks of 256 threads; `n` is a multiple of 256. A body is x, y, z and mass.
KERNEL nbody(const float4 *__restrict__ bodies, size_t n, float4 *__restrict__ accelerations) {
    __shared__ float4 tile[256];
    size_t i = global_index();
    float4 me = bodies[i];
    float ax = 0, ay = 0, az = 0;
    for (size_t start = 0; start < n; start += 256) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
#pragma unroll 16
        for (int j = 0; j < 256; j++) {
            float4 other = tile[j];
            float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
            float inverse = rsqrtf(0.01f + dx * dx + dy * dy + dz * dz);
            float pull = other.w * (inverse * inverse * inverse);
            ax += dx * pull;
            ay += dy * pull;
            az += dz * pull;
        }
        __syncthreads();
    }
    accelerations[i] = make_float4(ax, ay, az, 0);
}

struct Xoshiro {
    uint32_t s[4];

    __device__ Xoshiro(uint32_t seed) {
        for (uint32_t i = 0; i < 4; i++) {
            uint32_t z = (seed * 4 + i + 1) * 0x9e3779b9u;
            z = (z ^ z >> 16) * 0x85ebca6bu;
            s[i] = z ^ z >> 13;
        }
    }

    // In (0, 1].
    __device__ float uniform() {
        uint32_t result = s[0] + s[3], shifted = s[1] << 9;
        s[2] ^= s[0];
        s[3] ^= s[1];
        s[1] ^= s[2];
        s[0] ^= s[3];
        s[2] ^= shifted;
        s[3] = __funnelshift_l(s[3], s[3], 11);
        return (float)((result >> 8) + 1) * (1.0f / 16777216.0f);
    }
};

struct CallOption {
    float spot, strike, drift, volatility;
};

// The mean payoff of `pairs` pairs of paths, from normal deviates by the Box-Muller transform.
KERNEL monte_carlo(CallOption option, uint32_t pairs, float *__restrict__ means, size_t n) {
    size_t i = global_index();
    if (i >= n) return;
    Xoshiro random((uint32_t)i);
    float total = 0;
    for (uint32_t pair = 0; pair < pairs; pair++) {
        float radius = sqrtf(-2.0f * logf(random.uniform())), sine, cosine;
        sincosf(6.28318530717958647692f * random.uniform(), &sine, &cosine);
        total += fmaxf(option.spot * expf(option.drift + option.volatility * (radius * sine)) - option.strike, 0);
        total += fmaxf(option.spot * expf(option.drift + option.volatility * (radius * cosine)) - option.strike, 0);
    }
    means[i] = total / (2 * pairs);
}

__device__ inline uint32_t rotate_right(uint32_t x, int by) { return __funnelshift_r(x, x, by); }

__device__ inline void compress(uint32_t (&state)[8], uint32_t (&w)[16]) {
    constexpr uint32_t K[64] = {
        0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
        0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
        0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
        0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
        0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
        0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
        0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
        0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
#pragma unroll
    for (int i = 0; i < 64; i++) {
        if (i >= 16) {
            uint32_t x = w[(i + 1) % 16], y = w[(i + 14) % 16];
            w[i % 16] += (rotate_right(x, 7) ^ rotate_right(x, 18) ^ x >> 3) + w[(i + 9) % 16] +
                         (rotate_right(y, 17) ^ rotate_right(y, 19) ^ y >> 10);
        }
        uint32_t t1 = h + (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)) + ((e & f) ^ (~e & g)) +
                      K[i] + w[i % 16];
        uint32_t t2 = (rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

// Each thread hashes its 32-byte digest, as big-endian words, `rounds` times over.
KERNEL sha256(const uint4 *__restrict__ seeds, uint32_t rounds, uint4 *__restrict__ digests, size_t n) {
    size_t i = global_index();
    if (i >= n) return;
    uint4 low = seeds[2 * i], high = seeds[2 * i + 1];
    for (uint32_t round = 0; round < rounds; round++) {
        uint32_t block[16] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w, 1u << 31, 0, 0, 0, 0, 0, 0, 256};
        uint32_t state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
        compress(state, block);
        low = make_uint4(state[0], state[1], state[2], state[3]);
        high = make_uint4(state[4], state[5], state[6], state[7]);
    }
    digests[2 * i] = low;
    digests[2 * i + 1] = high;
}
