//! What a transformer block needs besides matrix products.
//!
//! A row of `projected` is one token's query, key and value. A row of `cache` is one position's key
//! and value. Each of those is all its heads, one after the other.

#![no_std]
#![forbid(unsafe_code)]

use olivine_device::prelude::*;

/// The width of one head.
pub const HEAD: usize = 64;
/// The most positions that a token can attend to.
pub const LONGEST_CONTEXT: usize = 1024;

const THREADS: usize = 256;
const EPSILON: f32 = 1e-5;

/// Scales each row to a root mean square of 1, and then each column by its gain.
#[kernel(block = 256)]
pub fn rms_norm(input: Matrix<f32>, gain: &[f32], output: OutputRows<f32>) {
    for (row, elements) in output {
        let row = input.row(row);
        let squares = block::stride(row.len()).map(|i| row[i] * row[i]);
        let scale = (block::sum(squares.sum::<f32>()) / row.len() as f32 + EPSILON).rsqrt();
        for (column, out) in elements {
            *out = row[column] * scale * gain[column];
        }
    }
}

/// Stores the tokens' keys and values in the cache, from row `first` on.
///
/// `first` is in memory because a graph fixes the arguments that are values.
#[kernel(block = 256)]
pub fn append(projected: Matrix<f32>, first: &u32, cache: OutputRows<f32>) {
    let (first, width) = (*first as usize, projected.columns() / 3);
    let (end, room) = (first + projected.rows(), cache.rows());
    assert!(end <= room, "{end} tokens do not fit a cache of {room}");
    for (position, elements) in cache {
        if (first..end).contains(&position) {
            let key_and_value = &projected.row(position - first)[width..];
            for (column, out) in elements {
                *out = key_and_value[column];
            }
        }
    }
}

/// Causal attention. `output` has a row for each head of each token, which one block computes.
#[kernel(block = 256)]
pub fn attend(
    projected: Matrix<f32>,
    cache: Matrix<f32>,
    first: &u32,
    output: OutputRows<f32>,
    mut scores: Shared<[f32; LONGEST_CONTEXT]>,
    mut partial_sums: Shared<[f32; THREADS]>,
) {
    let width = projected.columns() / 3;
    let heads = width / HEAD;
    for (row, elements) in output {
        let (token, head) = (row / heads, row % heads * HEAD);
        let visible = *first as usize + token + 1;
        let query = &projected.row(token)[head..][..HEAD];

        let scores = scores.write(|owned| {
            for (position, score) in owned.take_while(|(position, _)| *position < visible) {
                let key = &cache.row(position)[head..][..HEAD];
                let dot: f32 = query.iter().zip(key).map(|(q, k)| q * k).sum();
                *score = dot / (HEAD as f32).sqrt();
            }
        });
        let scores = &scores[..visible];
        let mine = || block::stride(visible).map(|position| scores[position]);
        let highest = block::reduce(mine().fold(f32::NEG_INFINITY, f32::max), f32::max);
        let total = block::sum(mine().map(|score| (score - highest).exp()).sum::<f32>());

        // Each group of `HEAD` threads adds up the values of its own run of positions.
        let run = visible.div_ceil(THREADS / HEAD);
        let partial_sums = partial_sums.fill(|thread| {
            let start = visible.min(thread / HEAD * run);
            let values = cache.column(width + head + thread % HEAD).skip(start);
            (scores[start..visible.min(start + run)].iter().zip(values))
                .map(|(score, value)| (score - highest).exp() * value)
                .sum()
        });
        for (column, out) in elements {
            *out = partial_sums[column..].iter().step_by(HEAD).sum::<f32>() / total;
        }
    }
}
