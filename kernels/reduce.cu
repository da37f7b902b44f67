// Adds up the blocks' partial sums in a fixed order, one slot to a block, straight into the host's memory.

extern "C" __global__ void __launch_bounds__(THREADS) reduce(const Reduction reduction) {
    __shared__ double sums[THREADS / WARP];
    double sum = 0;
#pragma unroll 4
    for (u32 block = threadIdx.x; block < reduction.blocks; block += THREADS)
        sum += reduction.partials[(u64)blockIdx.x * reduction.blocks + block];
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0) sums[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        double total = reduction.add ? reduction.totals[blockIdx.x] : 0;
        for (u32 warp = 0; warp < THREADS / WARP; warp++) total += sums[warp];
        reduction.totals[blockIdx.x] = total;
    }
}
