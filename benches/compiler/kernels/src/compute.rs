//! Kernels that arithmetic bounds.

use core::array;
use core::f32::consts::TAU;

use olivine_device::prelude::*;
use olivine_device::vector::{F32x4, U32x4};

/// The pull of all bodies on each. A body is x, y, z and mass, and there is a multiple of 256.
#[kernel(block = 256)]
pub fn nbody(bodies: &[F32x4], mut accelerations: Output<F32x4>, mut tile: Shared<[F32x4; 256]>) {
    let me = bodies[thread::index_1d()];
    let mut total = F32x4::splat(0.0);
    for others in bodies.as_chunks::<256>().0 {
        for &other in tile.fill(|i| others[i]) {
            let [dx, dy, dz, _] = (other - me).0;
            let inverse = (0.01 + dx * dx + dy * dy + dz * dz).rsqrt();
            let pull = other[3] * (inverse * inverse * inverse);
            total[0] += dx * pull;
            total[1] += dy * pull;
            total[2] += dz * pull;
        }
    }
    if let Some((_, out)) = accelerations.element() {
        *out = total;
    }
}

/// The xoshiro128+ generator.
pub struct Xoshiro([u32; 4]);

impl Xoshiro {
    /// The generator with this number.
    pub fn new(seed: u32) -> Self {
        Self(array::from_fn(|i| {
            let z = (seed * 4 + i as u32 + 1).wrapping_mul(0x9e37_79b9);
            let z = (z ^ z >> 16).wrapping_mul(0x85eb_ca6b);
            z ^ z >> 13
        }))
    }

    /// The next number, in (0, 1].
    pub fn uniform(&mut self) -> f32 {
        let s = &mut self.0;
        let (result, shifted) = (s[0].wrapping_add(s[3]), s[1] << 9);
        s[2] ^= s[0];
        s[3] ^= s[1];
        s[1] ^= s[2];
        s[0] ^= s[3];
        s[2] ^= shifted;
        s[3] = s[3].rotate_left(11);
        ((result >> 8) + 1) as f32 * (1.0 / 16_777_216.0)
    }
}

/// A European call option on a log-normal price.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct CallOption {
    /// The price now.
    pub spot: f32,
    /// The price that the option lets its holder pay.
    pub strike: f32,
    /// The mean of the price's change in logarithm.
    pub drift: f32,
    /// Its standard deviation.
    pub volatility: f32,
}

/// The mean payoff of `pairs` pairs of paths, from normal deviates by the Box-Muller transform.
#[kernel]
pub fn monte_carlo(option: CallOption, pairs: u32, mut means: Output<f32>) {
    let Some((i, mean)) = means.element() else {
        return;
    };
    let mut random = Xoshiro::new(i as u32);
    let mut total = 0.0;
    for _ in 0..pairs {
        let radius = (-2.0 * random.uniform().ln()).sqrt();
        let (sine, cosine) = (TAU * random.uniform()).sin_cos();
        for deviate in [radius * sine, radius * cosine] {
            let price = option.spot * (option.drift + option.volatility * deviate).exp();
            total += (price - option.strike).max(0.0);
        }
    }
    *mean = total / (2 * pairs) as f32;
}

#[rustfmt::skip]
const ROUND_CONSTANTS: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
];

const INITIAL_STATE: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

fn compress(state: [u32; 8], mut w: [u32; 16]) -> [u32; 8] {
    let sum = |terms: [u32; 4]| terms.into_iter().fold(0, u32::wrapping_add);
    let mut working = state;
    for (i, constant) in ROUND_CONSTANTS.into_iter().enumerate() {
        if i >= 16 {
            let (x, y) = (w[(i + 1) % 16], w[(i + 14) % 16]);
            let s0 = x.rotate_right(7) ^ x.rotate_right(18) ^ x >> 3;
            let s1 = y.rotate_right(17) ^ y.rotate_right(19) ^ y >> 10;
            w[i % 16] = sum([w[i % 16], s0, w[(i + 9) % 16], s1]);
        }
        let [a, b, c, d, e, f, g, h] = working;
        let s1 = e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25);
        let s0 = a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22);
        let t1 = sum([h, s1, (e & f) ^ (!e & g), constant]).wrapping_add(w[i % 16]);
        let t2 = s0.wrapping_add((a & b) ^ (a & c) ^ (b & c));
        working = [t1.wrapping_add(t2), a, b, c, d.wrapping_add(t1), e, f, g];
    }
    array::from_fn(|i| state[i].wrapping_add(working[i]))
}

/// A SHA-256 digest, as big-endian words.
pub type Digest = [U32x4; 2];

/// Hashes each 32-byte seed `rounds` times over.
#[kernel]
pub fn sha256(seeds: &[Digest], rounds: u32, mut digests: Output<Digest>) {
    let Some((i, out)) = digests.element() else {
        return;
    };
    let seed = seeds[i];
    let mut digest: [u32; 8] = array::from_fn(|word| seed[word / 4][word % 4]);
    for _ in 0..rounds {
        let mut block = [0; 16];
        block[..8].copy_from_slice(&digest);
        (block[8], block[15]) = (1 << 31, 256);
        digest = compress(INITIAL_STATE, block);
    }
    *out = array::from_fn(|half| U32x4(array::from_fn(|word| digest[half * 4 + word])));
}
