// The fused pass with derivatives, and the spreading that follows it. src/cpu/backward.rs explains the sums.
// Each thread has one row, and blockIdx.y is the walker.

// Times a change in a table's value, the real part of this is the change in the objective for unit gain.
__device__ inline complex sensitivity(complex cotangent, complex phasor) {
    return complex{cotangent.re, -cotangent.im} * phasor;
}

// Writes the block's sums of the first `count` of eight values to consecutive slots of the partial sums.
__device__ inline void store_block_sums(const PassArguments &pass, u64 first_slot, u32 count, double (&values)[8]) {
    __shared__ double sums[THREADS / WARP][8];
    const double sum = warp_sum_of_eight(values);
    __syncthreads();
    if (threadIdx.x % 4 == 0) sums[threadIdx.x / WARP][threadIdx.x % WARP / 4] = sum;
    __syncthreads();
    if (threadIdx.x < count) {
        double total = 0;
        for (u32 warp = 0; warp < THREADS / WARP; warp++) total += sums[warp][threadIdx.x];
        pass.partials[(first_slot + threadIdx.x) * gridDim.x + blockIdx.x] = total;
    }
}

// Neighbouring rows share an interval, so a warp adds its moments up before it goes to memory.
__device__ inline void add_moments(const PassArguments &pass, const Lookup &lookup, u64 offset, double weight) {
    for_each_key(true, lookup.cell, [&](u64 interval, u32) {
        double powers[COEFFICIENTS] = {lookup.cell == interval ? weight : 0};
#pragma unroll
        for (u32 power = 1; power < COEFFICIENTS; power++) powers[power] = powers[power - 1] * lookup.t[0];
        const double sum = warp_sum_of_eight(powers);
        double *moments = pass.moments + (offset + interval) * COEFFICIENTS;
        if (threadIdx.x % 4 == 0) atomicAdd(moments + threadIdx.x % WARP / 4, sum);
    });
}

// Adds the moments of each layer of a shaped term.
__device__ inline void add_layers(const PassArguments &pass, const Term &term, const Lookup &lookup, double weight) {
    double now = weight * lookup.factor, before = now * lookup.in_zone;
    for (u32 layer = 0; layer < max(term.layers, 1u); layer++) {
        add_moments(pass, lookup, (u64)layer * term.stride, now);
        const double next = 2 * lookup.in_zone * now - before;
        before = now, now = next;
    }
}

// A term's derivatives at one row: the first eight, and those that only a shaped term has.
struct TermSums {
    double plain[8], shaped[8];
};

// Adds the derivatives by a term's fields, and by its table if that is radial. All the lanes of a warp take part.
__device__ inline void backpropagate(const PassArguments &pass, const Term &term, const SubSample &sample,
                                     const Lookup &lookup, complex cotangent, TermSums &totals) {
    const Row &row = sample.row;
    const real scale = gain(pass, term, row);
    const complex factor = sensitivity(cotangent, sample.turned), by_gain = factor * lookup.value;
    const double by_phase = -TAU * by_gain.im * scale;
    const double by_x = (factor * lookup.slope[0]).re * scale, by_y = (factor * lookup.slope[1]).re * scale;
    const Row seen = seen_by(term, row);
    const double by_value = factor.re * scale, by_height = SHAPED ? by_value * lookup.by_height : 0;
    double sums[8] = {by_gain.re,    0,             by_phase * seen.u, by_phase * seen.v,
                      by_x * seen.u, by_x * seen.v, by_y * seen.u,     by_y * seen.v};
    if (SMEARED) sums[2] += by_gain.re * scale * sample.slopes[0], sums[3] += by_gain.re * scale * sample.slopes[1];
    if (HAS_W) {
        // Moving the term changes its tilt: see Facet::tilt_change.
        double east = term.map[0] * by_x + term.map[2] * by_y, north = term.map[1] * by_x + term.map[3] * by_y;
        if (SHAPED) east += term.height[0] * by_height, north += term.height[1] * by_height;
        const double along = term.tilt[0] * east + term.tilt[1] * north, lever = row.w / (1 + term.depth);
        sums[2] -= lever * (east + term.tilt[0] * along);
        sums[3] -= lever * (north + term.tilt[1] * along);
    }
    if (term.entries >= 0) {
        const double *response = pass.entries[term.entries + row.group].response;
        sums[0] *= response[0];
#pragma unroll
        for (u32 element = 1; element < 4; element++) sums[element] += by_gain.re * term.gain * response[element];
    }
    const double more[8] = {by_height * seen.u, by_height * seen.v, SHAPED ? by_value * lookup.by_angle : 0,
                            SHAPED ? -blur_exponent(term, row.u, row.v) * by_gain.re * scale : 0};
#pragma unroll
    for (u32 element = 0; element < 8; element++) {
        totals.plain[element] = HAS_WAVES ? totals.plain[element] + sums[element] : sums[element];
        totals.shaped[element] = HAS_WAVES ? totals.shaped[element] + more[element] : more[element];
    }
    if (term.kind != RADIAL || !term.has_adjoint) return;
    if (SHAPED) add_layers(pass, term, lookup, by_value);
    else add_moments(pass, lookup, 0, by_value);
}

// The blocks that a multiprocessor has registers for. Left alone, the compiler may take a few too many for the last.
constexpr bool IS_LIGHT = sizeof(real) == 4 && WIDTHS < (1 << 8), IS_HEAVY = WIDTHS >= (1 << 14);
constexpr u32 LEAST_BLOCKS = IS_HEAVY ? 1 : SHAPED || HAS_WAVES || SMEARED ? 2 : WIDTHS == 0 ? 4 : IS_LIGHT ? 3 : 2;

extern "C" __global__ void __launch_bounds__(THREADS, LEAST_BLOCKS) backward(const PassArguments pass) {
    const u32 index = blockIdx.x * THREADS + threadIdx.x, walker = blockIdx.y;
    const u32 first = pass.term_starts[walker], count = pass.is_blank ? 0 : pass.term_starts[walker + 1] - first;
    const Row row = read_row(pass, index);
    Visibility model = {};
    complex cotangent = {};
    SubSample sample;
    Lookup lookup;

    // One loop goes up through the terms and back down, so that the lookup is compiled once. At the turn it
    // still holds the last term.
    for (u32 visit = 0; visit <= 2 * count; visit++) {
        if (visit == count) {
            Observation observed = read_observation(pass, index);
            Calibrated calibrated;
            calibrated.apply(pass, walker, row, model, observed);
            double value[8] = {apply_objective(pass, walker, index, observed, model, cotangent)};
            calibrated.pull_back(pass, walker, row, value[0], cotangent);
            if (pass.cotangents && index < pass.rows) pass.cotangents[(u64)walker * pass.rows + index] = cotangent;
            store_block_sums(pass, walker, 1, value);
            continue;
        }
        const u32 which = first + (visit < count ? visit : 2 * count - visit);
        const Term &term = pass.terms[which];
        const bool has_waves = HAS_WAVES && term.has_waves;
        if (visit != count + 1) {
            sample = sub_sample(pass, term, row);
            if (visit < count || !has_waves) evaluate<true>(pass, term, sample.row, lookup);
        }
        if (visit < count) {
            model.add(term, lookup, sample.turned, gain(pass, term, sample.row));
            continue;
        }
        TermSums sums = {};
        if (has_waves) {
            const Waves waves(pass, term, sample.row);
            for (u32 wave = 0; __any_sync(ALL_LANES, wave < waves.count); wave++) {
                SubSample moved = sample;
                moved.turned = sample.turned * waves.read(pass, term, wave, moved.row, lookup);
                backpropagate(pass, term, moved, lookup, cotangent, sums);
            }
        } else {
            backpropagate(pass, term, sample, lookup, cotangent, sums);
        }
        const u64 slot = pass.walkers + (u64)which * SUMS;
        store_block_sums(pass, slot, 8, sums.plain);
        if (SHAPED) store_block_sums(pass, slot + 8, SUMS - 8, sums.shaped);
    }
}

// Each lane weighs its own row; then the whole warp covers one window at a time, adding up the rows that share it.
template <int WIDTH>
__device__ inline void spread_term(const PassArguments &pass, const Term &term, bool live, const Lookup &place, complex value,
                                   real *shared) {
    constexpr u32 ROW_LEN = 3 * WIDTH + 1, REALS = 2 * WIDTH * WIDTH, REALS_PER_LANE = (REALS + WARP - 1) / WARP;
    const u32 lane = threadIdx.x % WARP;
    const real *window = pass.windows + term.window * WINDOW_LEN;
    real *across = shared + lane * ROW_LEN, *along = across + WIDTH;
    __syncwarp();
#pragma unroll 1
    for (u32 tap = 0; tap < WIDTH / 2; tap++) {
        const u32 mirror = WIDTH - 1 - tap;
        real near, far;
        weigh<WIDTH, false>(window, tap, place.t[0], across[tap], across[mirror]);
        weigh<WIDTH, false>(window, tap, place.t[1], near, far);
        along[2 * tap] = near * value.re, along[2 * tap + 1] = near * value.im;
        along[2 * mirror] = far * value.re, along[2 * mirror + 1] = far * value.im;
    }
    __syncwarp();
    for_each_key(live, place.cell, [&](u64 cell, u32 lanes) {
        real sums[REALS_PER_LANE] = {};
        for (; lanes != 0; lanes &= lanes - 1) {
            const real *row = shared + (__ffs(lanes) - 1) * ROW_LEN;
#pragma unroll
            for (u32 k = 0; k < REALS_PER_LANE; k++) {
                const u32 element = k * WARP + lane;
                if (element < REALS) sums[k] += row[element / (2 * WIDTH)] * row[WIDTH + element % (2 * WIDTH)];
            }
        }
#pragma unroll
        for (u32 k = 0; k < REALS_PER_LANE; k++) {
            const u32 element = k * WARP + lane;
            double *column = pass.adjoint_grids + 2 * (cell + (u64)(element / (2 * WIDTH)) * term.stride);
            if (element < REALS) atomicAdd(column + element % (2 * WIDTH), (double)sums[k]);
        }
    });
}

constexpr u32 widest_compiled(u32 widths) { return widths > 1 ? 1 + widest_compiled(widths / 2) : 0; }

extern "C" __global__ void __launch_bounds__(SPREAD_THREADS) spread(const PassArguments pass) {
    __shared__ real shared[SPREAD_THREADS / WARP][WARP * (3 * widest_compiled(WIDTHS) + 1)];
    const u32 index = blockIdx.x * SPREAD_THREADS + threadIdx.x, walker = blockIdx.y;
    const Row row = read_row(pass, index);
    const complex cotangent = pass.cotangents[(u64)walker * pass.rows + min(index, pass.rows - 1)];
    for (u32 which = pass.term_starts[walker]; which < pass.term_starts[walker + 1]; which++) {
        const Term &term = pass.terms[which];
        if (term.kind != GRID || !term.has_adjoint) continue;
        Lookup place;
        const SubSample sample = sub_sample(pass, term, row);
        locate(pass, term, seen_by(term, sample.row), place);
        complex value = sensitivity(cotangent, sample.turned) * gain(pass, term, sample.row);
        value.im *= place.sign;
        with_width(term.width, [&](auto width) {
            spread_term<decltype(width)::value>(pass, term, index < pass.rows, place, value,
                                                shared[threadIdx.x / WARP]);
        });
    }
}
