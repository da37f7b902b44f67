// The fused pass. A block keeps its rows in registers while it goes through a set of walkers.

constexpr u32 WARPS = THREADS / WARP;

extern "C" __global__ void __launch_bounds__(THREADS) forward(const PassArguments pass) {
    __shared__ double sums[WALKERS_TOGETHER][WARPS];
    const u32 first_row = blockIdx.x * THREADS * ROWS_PER_THREAD + threadIdx.x,
              first_walker = blockIdx.y * WALKERS_TOGETHER;
    const u32 walkers = min(pass.walkers - first_walker, WALKERS_TOGETHER);
    Row rows[ROWS_PER_THREAD];
    Observation observed[ROWS_PER_THREAD];
#pragma unroll
    for (u32 k = 0; k < ROWS_PER_THREAD; k++) {
        rows[k] = read_row(pass, first_row + k * THREADS);
        observed[k] = read_observation(pass, first_row + k * THREADS);
    }
    for (u32 walker = first_walker; walker < first_walker + walkers; walker++) {
        Visibility model[ROWS_PER_THREAD] = {};
        for (u32 index = pass.term_starts[walker]; index < pass.term_starts[walker + 1]; index++) {
            const Term term = pass.terms[index];
            // The commonest case has no branch between its rows, so their arithmetic overlaps.
            if (ROWS_PER_THREAD > 1 && term.kind == RADIAL && term.entries < 0) {
#pragma unroll
                for (u32 k = 0; k < ROWS_PER_THREAD; k++) {
                    Lookup lookup;
                    const Row seen = seen_by(term, rows[k]);
                    look_up_round(term, pass.radials, seen.u, seen.v, lookup);
                    model[k].add(term, lookup, phasor(term, rows[k]), (real)term.gain);
                }
                continue;
            }
#pragma unroll
            for (u32 k = 0; k < ROWS_PER_THREAD; k++) {
                Lookup lookup;
                const SubSample sample = sub_sample(pass, term, rows[k]);
                evaluate<false>(pass, term, sample.row, lookup);
                model[k].add(term, lookup, sample.turned, gain(pass, term, sample.row));
            }
        }
        double sum = 0;
#pragma unroll
        for (u32 k = 0; k < ROWS_PER_THREAD; k++) {
            complex cotangent;
            Observation scaled = observed[k];
            Calibrated().apply(pass, walker, rows[k], model[k], scaled);
            sum += apply_objective(pass, walker, first_row + k * THREADS, scaled, model[k], cotangent);
            if (KEEPS_VECTORS) keep_vectors(pass, walker, first_row + k * THREADS, model[k], scaled.weight, cotangent);
        }
        if (KEEPS_VECTORS) continue;
        sum = warp_sum(sum);
        if (threadIdx.x % WARP == 0) sums[walker - first_walker][threadIdx.x / WARP] = sum;
    }
    __syncthreads();
    if (!KEEPS_VECTORS && threadIdx.x < walkers) {
        double sum = 0;
        for (u32 warp = 0; warp < WARPS; warp++) sum += sums[threadIdx.x][warp];
        pass.partials[(u64)(first_walker + threadIdx.x) * gridDim.x + blockIdx.x] = sum;
    }
}
