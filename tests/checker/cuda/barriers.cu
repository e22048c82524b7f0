// Threads that disagree on a barrier, or on who takes part in a warp-wide instruction.

KERNEL(barrier_for_odd_threads) {
    out[I] = input[I];
    if (T % 2 == 1 || MENDED) {
        __syncthreads();
        spare[I] = input[I ^ 1];
    }
    __syncthreads();
    out[I] += 1;
}

KERNEL(each_warp_at_its_own_barrier) {
    if (MENDED ? blockIdx.x == 0 : T < 32) {
        out[I] = input[I];
        __syncthreads();
        spare[I] = 1;
    } else {
        __syncthreads();
        atomicAdd(out + I, 2);
    }
}

KERNEL(mask_that_leaves_out_its_own_lane) {
    if (T % 32 <= 16) out[I] = __shfl_sync(MENDED ? 0x1ffff : 0xffff, input[I], 0);
}

KERNEL(warp_barrier_with_differing_masks) {
    out[I] = input[I];
    __syncwarp(T % 32 == 0 && !MENDED ? 3 : ALL);
    __syncthreads();
    out[I] += 1;
}

KERNEL(barrier_in_a_ragged_loop) {
    for (int at = T; at < (MENDED ? 128 : 100); at += blockDim.x) {
        out[I] += input[at];
        __syncthreads();
    }
    out[I] *= 2;
    __syncthreads();
    out[I] += 1;
}
