// The Hankel transform of profiles, and its adjoint. src/numerics/hankel.rs explains the method.
// Blocks are laid out as (panel, profile).

constexpr u32 HANKEL_WARPS = HANKEL_THREADS / WARP;

// Every thread gets the sum over the warps of its lane's `part`.
__device__ inline double across_warps(double part) {
    __shared__ double parts[HANKEL_WARPS][NODES];
    const u32 lane = threadIdx.x % WARP;
    parts[threadIdx.x / WARP][lane] = part;
    __syncthreads();
    double sum = 0;
    for (u32 warp = 0; warp < HANKEL_WARPS; warp++) sum += parts[warp][lane];
    return sum;
}

// The sum of `count` rows of NODES numbers, each times its weight. Every thread gets the sum for its lane.
__device__ inline double combine(const double *rows, const double *weights, u32 count) {
    double sum = 0;
#pragma unroll 6
    for (u32 row = threadIdx.x / WARP; row < count; row += HANKEL_WARPS)
        sum += rows[(u64)row * NODES + threadIdx.x % WARP] * weights[row];
    return across_warps(sum);
}

// `near` holds the scale of a table's argument, and then the table.
__device__ inline double near_bessel(double x, const double *near) {
    const double position = x * near[0], t = position - floor(position) - 0.5;
    const double *powers = near + 1 + (u32)position * COEFFICIENTS;
    double value = 0;
#pragma unroll
    for (int power = COEFFICIENTS - 1; power >= 0; power--) value = value * t + powers[power];
    return value;
}

// By so many terms of the asymptotic series, and less its factor of the root of 2 / pi.
template <int TERMS> __device__ inline double far_bessel(double x, u32 order, const double *series) {
    double root, sin, cos;
    root_of(x, root);
    const double inverse = root * root, square = inverse * inverse;
    double in_phase = series[TERMS - 2], quadrature = series[TERMS - 1];
#pragma unroll
    for (int power = TERMS - 4; power >= 0; power -= 2)
        in_phase = in_phase * square + series[power], quadrature = quadrature * square + series[power + 1];
    sine_and_cosine(x * (4 / TAU) - (0.5 + order), sin, cos);
    return root * (in_phase * cos + quadrature * inverse * sin);
}

// Multiplies the masses of several profiles by a matrix that it computes once, and leaves the values after them.
// Each block sums one part of the sources for one panel of results.
extern "C" __global__ void __launch_bounds__(HANKEL_THREADS, 2) wide_values(const WideProfiles *sets) {
    const WideProfiles set = sets[blockIdx.y];
    const u32 result = blockIdx.x / WIDE_PARTS, part = blockIdx.x % WIDE_PARTS;
    if (result >= set.panels) return;
    const u32 nodes = set.panels * NODES;
    const double phase = (result + set.tables[threadIdx.x % WARP]) * set.phase;
    constexpr double ROOT_OF_2_OVER_PI = 0.7978845608028654;
    // From here on, six terms of the series are enough for order 0.
    constexpr double VERY_FAR = 200, OF_ORDER_0[] = J0_SERIES;
    constexpr int TERMS = sizeof(OF_ORDER_0) / sizeof(double);
    const double *series = set.tables + NODES, *near = series + TERMS;
    // Each warp has the same two nodes of every panel of sources.
    static_assert(NODES == 2 * HANKEL_WARPS);
    const u32 own = threadIdx.x / WARP * 2;
    const double places[2] = {set.tables[own], set.tables[own + 1]};
    double sums[PROFILES_TOGETHER] = {}, panel = part;
    for (u32 node = part * NODES + own; node < nodes; node += WIDE_PARTS * NODES, panel += WIDE_PARTS) {
        double elements[2] = {phase * (panel + places[0]), phase * (panel + places[1])};
        if (set.order == 0 && result * set.phase * panel >= VERY_FAR) {
#pragma unroll
            for (double &x : elements) x = far_bessel<6>(x, 0, OF_ORDER_0);
        } else {
#pragma unroll
            for (double &x : elements)
                x = x < BESSEL_FAR ? near_bessel(x, near) * (1 / ROOT_OF_2_OVER_PI) : far_bessel<TERMS>(x, set.order, series);
        }
#pragma unroll
        for (u32 k = 0; k < PROFILES_TOGETHER; k++) {
            if (k >= set.count) break;
            const double *masses = (const double *)set.masses[k] + node;
            sums[k] = sums[k] + elements[0] * masses[0] + elements[1] * masses[1];
        }
    }
#pragma unroll
    for (u32 k = 0; k < PROFILES_TOGETHER; k++) {
        if (k >= set.count) break;
        const double value = ROOT_OF_2_OVER_PI * across_warps(sums[k]);
        if (threadIdx.x < NODES) ((double *)set.masses[k])[(1 + part) * nodes + result * NODES + threadIdx.x] = value;
        __syncthreads();
    }
}

// The weight of a thick profile's layer at the node of this block and lane: see src/numerics/strata.rs. Every thread
// of the block calls it, and its warps share the nodes of z out.
__device__ inline double layer_weight(const ProfileTransform &profile) {
    if (profile.layers == 0) return 1;
    const double radius = blockIdx.x + profile.nodes[threadIdx.x % WARP];
    double sum = 0;
    for (u32 node = threadIdx.x / WARP; node < profile.layers; node += HANKEL_WARPS) {
        const double angle = (node + 0.5) / profile.layers;
        const double z = profile.zone[0] + (profile.zone[1] - profile.zone[0]) * 0.5 * (1 + cospi(angle));
        sum += cospi(profile.layer * angle) * exp(-z * radius * radius);
    }
    // The last sum over the warps may still be being read.
    __syncthreads();
    return across_warps(sum) * (profile.layer == 0 ? 1 : 2) / profile.layers;
}

// A layer's weights belong to the nodes in r, which come first in the transform and last in its adjoint.
template <bool ADJOINT> __device__ inline void coarsen(const ProfileTransform &profile, const double *moments) {
    double mass = combine(profile.coarsen, moments, profile.intervals_per_panel * COEFFICIENTS);
    if (!ADJOINT) mass *= layer_weight(profile);
    if (threadIdx.x < NODES) profile.masses[blockIdx.x * NODES + threadIdx.x] = mass;
}

template <bool ADJOINT, class Out>
__device__ inline void multiply_and_refine(const ProfileTransform &profile, Out *coefficients) {
    __shared__ double values[NODES];
    const u32 nodes = profile.panels * NODES, panel_len = profile.intervals_per_panel * COEFFICIENTS;
    double value = 0;
    if (profile.matrix) {
        value = combine(profile.matrix + (u64)blockIdx.x * nodes * NODES, profile.masses, nodes);
    } else {
        for (u32 part = 1; part <= WIDE_PARTS; part++)
            value += profile.masses[part * nodes + blockIdx.x * NODES + threadIdx.x % WARP];
    }
    if (ADJOINT) value *= layer_weight(profile);
    if (threadIdx.x < NODES) values[threadIdx.x] = value;
    __syncthreads();
    for (u32 index = threadIdx.x; index < panel_len; index += HANKEL_THREADS) {
        const double *column = profile.refine + index / NODES * NODES * NODES + index % NODES;
        double sum = 0;
#pragma unroll 16
        for (u32 node = 0; node < NODES; node++) sum += column[node * NODES] * values[node];
        coefficients[blockIdx.x * panel_len + index] = (Out)sum;
    }
}

// Calls visit(weight in the integral of r dr, fraction along the segment, t) for the part of a segment in an interval.
template <class Visit>
__device__ inline void for_each_node(const ProfileTransform &profile, u32 segment, u32 interval, Visit visit) {
    constexpr double nodes[][2] = GAUSS;
    const double inner = profile.radius[segment], outer = profile.radius[segment + 1];
    // No fused multiply here: neighbouring intervals must agree on their common edge to the bit.
    const double start = fmax(inner, __dmul_rn(interval, profile.interval));
    const double length = fmax(fmin(outer, __dmul_rn(interval + 1, profile.interval)) - start, 0.0);
    const double per_length = 1 / fmax(outer - inner, 1e-300), per_interval = 1 / profile.interval;
#pragma unroll
    for (u32 node = 0; node < sizeof(nodes) / sizeof(nodes[0]); node++) {
        const double along = (start - inner) + length * nodes[node][0], radius = inner + along;
        visit(radius * length * nodes[node][1], along * per_length, radius * per_interval - (interval + 0.5));
    }
}

extern "C" __global__ void __launch_bounds__(HANKEL_THREADS) profile_masses(const ProfileTransform *profiles) {
    __shared__ u32 segments_below[MOST_INTERVALS_PER_PANEL + 1];
    __shared__ double moments[MOST_INTERVALS_PER_PANEL * COEFFICIENTS];
    const ProfileTransform profile = profiles[blockIdx.y];
    if (blockIdx.x >= profile.panels) return;
    const u32 first = blockIdx.x * profile.intervals_per_panel, lane = threadIdx.x % WARP;
    if (threadIdx.x <= profile.intervals_per_panel) {
        const double edge = __dmul_rn(first + threadIdx.x, profile.interval);
        u32 low = 0, high = profile.len - 1;
        while (low < high) {
            const u32 middle = low + (high - low) / 2;
            if (profile.radius[middle + 1] <= edge) low = middle + 1;
            else high = middle;
        }
        segments_below[threadIdx.x] = low;
    }
    __syncthreads();
    for (u32 interval = threadIdx.x / WARP; interval < profile.intervals_per_panel; interval += HANKEL_WARPS) {
        double sums[COEFFICIENTS] = {};
        const u32 end = min(segments_below[interval + 1] + 1, profile.len - 1);
        for (u32 segment = segments_below[interval] + lane; segment < end; segment += WARP) {
            const double inner = get(profile.intensity, segment), rise = get(profile.intensity, segment + 1) - inner;
            for_each_node(profile, segment, first + interval, [&](double weight, double along, double t) {
                weight *= inner + rise * along;
#pragma unroll
                for (u32 power = 0; power < COEFFICIENTS; power++, weight *= t) sums[power] += weight;
            });
        }
        const double sum = warp_sum_of_eight(sums);
        if (lane % 4 == 0) moments[interval * COEFFICIENTS + lane / 4] = sum;
    }
    __syncthreads();
    coarsen<false>(profile, moments);
}

extern "C" __global__ void __launch_bounds__(HANKEL_THREADS) profile_table(const ProfileTransform *profiles) {
    const ProfileTransform profile = profiles[blockIdx.y];
    if (blockIdx.x >= profile.panels) return;
    multiply_and_refine<false>(profile, profile.table);
    if (blockIdx.x == 0 && threadIdx.x < COEFFICIENTS) {
        profile.table[profile.panels * profile.intervals_per_panel * COEFFICIENTS + threadIdx.x] = 0;
    }
}

extern "C" __global__ void __launch_bounds__(HANKEL_THREADS) adjoint_masses(const ProfileTransform *profiles) {
    const ProfileTransform profile = profiles[blockIdx.y];
    if (blockIdx.x >= profile.panels || !profile.derivatives.data) return;
    coarsen<true>(profile, profile.moments + blockIdx.x * profile.intervals_per_panel * COEFFICIENTS);
}

extern "C" __global__ void __launch_bounds__(HANKEL_THREADS) adjoint_table(const ProfileTransform *profiles) {
    const ProfileTransform profile = profiles[blockIdx.y];
    if (blockIdx.x >= profile.panels || !profile.derivatives.data) return;
    multiply_and_refine<true>(profile, profile.moments);
}

// One thread for each radius, which integrates over the segment on either side.
extern "C" __global__ void __launch_bounds__(THREADS) profile_derivatives(const ProfileTransform *profiles) {
    const ProfileTransform profile = profiles[blockIdx.y];
    const u32 index = blockIdx.x * THREADS + threadIdx.x, intervals = profile.panels * profile.intervals_per_panel;
    if (index >= profile.len || !profile.derivatives.data) return;
    double sum = 0;
    for (u32 segment = max(index, 1u) - 1; segment <= min(index, profile.len - 2); segment++) {
        const u32 first = (u32)fmax(profile.radius[segment] / profile.interval - 1e-6, 0.0);
        const u32 end = min((u32)(profile.radius[segment + 1] / profile.interval + 1e-6) + 1, intervals);
        for (u32 interval = first; interval < end; interval++) {
            for_each_node(profile, segment, interval, [&](double weight, double along, double t) {
                double value = 0;
#pragma unroll
                for (int power = COEFFICIENTS - 1; power >= 0; power--)
                    value = value * t + profile.moments[interval * COEFFICIENTS + power];
                sum += weight * value * (segment == index ? 1 - along : along);
            });
        }
    }
    put(profile.derivatives, index, sum);
}
