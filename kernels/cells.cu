// Adds up the samples that a pass wrote for one piece of the rows, as Sums::of_row in src/objective/gains/sums.rs does.
// A warp takes one cell of one walker, so the order is fixed.

// The place of a cell's first member that is not before this row.
__device__ inline u32 first_member(const CellArguments &cells, u32 cell, u32 row) {
    u32 low = cells.starts[cell], high = cells.starts[cell + 1];
    while (low < high) {
        const u32 middle = low + (high - low) / 2;
        if (cells.members[middle] < row) low = middle + 1;
        else high = middle;
    }
    return low;
}

extern "C" __global__ void __launch_bounds__(THREADS) add_up_cells(const CellArguments cells) {
    const u32 cell = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (cell >= cells.count) return;
    const u32 first = first_member(cells, cell, cells.first_row), end = first_member(cells, cell, cells.first_row + cells.rows);
    for (u64 walker = blockIdx.y; walker < cells.walkers; walker += gridDim.y) {
        double own[3] = {};
#pragma unroll 4
        for (u64 member = (u64)first + lane; member < end; member += WARP) {
            const u32 row = cells.members[member] - cells.first_row;
            const complex sample = cells.samples[walker * cells.rows + row];
            const double re = cells.columns.re[row], im = cells.columns.im[row], weight = cells.columns.weight[row];
            const double x = cells.differences ? sample.re - re : sample.re, y = cells.differences ? sample.im - im : sample.im;
            own[0] += re * (weight * x) + im * (weight * y);
            own[1] += im * (weight * x) - re * (weight * y);
            own[2] += (weight * x) * x + (weight * y) * y;
        }
        double *sums = cells.sums + 3 * (walker * cells.count + cell);
#pragma unroll
        for (u32 part = 0; part < 3; part++) {
            const double sum = warp_sum(own[part]);
            if (lane == 0) sums[part] = cells.add ? sums[part] + sum : sum;
        }
    }
}
