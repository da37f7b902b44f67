// Draws a disc, as src/numerics/drawing.rs explains and src/cpu/disc.rs does, and mixes the planes of a cube.

// One surface at one pixel.
struct Surface {
    double centre, wing;
    // The velocity over the cube of the radius.
    double shear;
    real sigma, tau, intensity, cover;
};

// Where a line of sight meets the front (0) or the back (1). A surface that it misses covers nothing.
__device__ inline Surface meet(const DiscArguments &disc, double x, double y, double width, u32 face) {
    const double side = face ? -1 : 1;
    const auto excess = [&](const Knot &knot) {
        return knot.radius * knot.radius - (x + side * knot.lift) * (x + side * knot.lift) - y * y;
    };
    u32 inner = 0, outer = disc.knot_count - 1;
    if (excess(disc.knots[outer]) <= 0) return {0, 0, 0, 1, 0, 0, 0};
    while (outer - inner > 1) {
        const u32 middle = (inner + outer) / 2;
        (excess(disc.knots[middle]) <= 0 ? inner : outer) = middle;
    }
    const Knot from = disc.knots[inner], to = disc.knots[outer];
    const double outward = to.radius - from.radius, sideways = side * (to.lift - from.lift);
    const double a = outward * outward - sideways * sideways;
    const double b = from.radius * outward - (x + side * from.lift) * sideways;
    const double root = sqrt(b * b - a * excess(from)), part = b > 0 ? -excess(from) / (b + root) : (root - b) / a;
    const auto between = [&](double first, double second) { return first + part * (second - first); };
    const double radius = between(from.radius, to.radius);
    const double inside = fmin(radius - disc.outline.edges[0], disc.outline.edges[1] - radius);
    return {disc.outline.centre + between(from.velocity, to.velocity) * y / fmax(radius, 1e-30),
            between(from.wing, to.wing),
            between(from.velocity, to.velocity) / fmax(radius * radius * radius, 1e-90),
            (real)between(from.sigma, to.sigma),
            (real)between(from.tau, to.tau),
            (real)(face ? between(from.intensity[1], to.intensity[1]) : between(from.intensity[0], to.intensity[0])),
            (real)fmin(fmax(inside / width + 0.5, 0.0), 1.0)};
}

__device__ inline real line_at(const Surface &surface, real rate, u32 sample) {
    const real offset = (real)(sample - surface.centre);
    return exp(rate * offset * offset);
}

// A thread for each pixel, those of the centre first, and a row of blocks for each block of planes.
extern "C" __global__ void __launch_bounds__(THREADS) draw_disc(const DiscArguments disc) {
    u64 pixel = (u64)blockIdx.x * THREADS + threadIdx.x;
    const bool is_centre = pixel < CENTRE_SIDE * CENTRE_SIDE;
    const Patch patch = is_centre ? disc.centre_patch : disc.patch;
    const u64 len = (u64)patch.rows * patch.columns;
    if (!is_centre) pixel -= CENTRE_SIDE * CENTRE_SIDE;
    if (pixel >= len) return;
    const u32 row = pixel / patch.columns, column = pixel % patch.columns;
    const auto line = [&](u32 axis, u32 index) -> CentreLine {
        if (is_centre) return disc.lines[index];
        return {patch.first[axis] + column * patch.across[axis] + row * patch.down[axis], 1};
    };
    const CentreLine across = line(0, column), down = line(1, row);
    const double x = across.place, y = down.place, width = across.width, height = down.width;
    constexpr double RADII[2] = HAND_OVER;
    const double t = fmin(fmax((sqrt(x * x + y * y) - RADII[0]) / (RADII[1] - RADII[0]), 0.0), 1.0);
    const double share = patch.areas[0] + (patch.areas[1] - patch.areas[0]) * t * t * t * (10 + t * (6 * t - 15));
    const real area = share * width * height;

    const bool is_flared = disc.outline.is_flared;
    Surface front = meet(disc, x, y, fmax(width, height), 0);
    Surface back = is_flared ? meet(disc, x, y, fmax(width, height), 1) : front;
    if (is_centre) {
        const double step = NARROWEST_IN_PIXEL * front.shear * x * hypot(x * height, y * width) / front.sigma;
        const double fourth = step * step * step * step, widening = sqrt(sqrt(sqrt(1 + fourth * fourth)));
        front.sigma *= widening, back.sigma *= widening, front.wing *= widening, back.wing *= widening;
        if (is_flared) front.intensity /= widening, back.intensity /= widening;
    }
    const auto lowest = [](const Surface &one) { return one.cover > 0 ? one.centre - one.wing + 1 : 1e300; };
    const auto highest = [](const Surface &one) { return one.cover > 0 ? one.centre + one.wing + 1 : 0.0; };
    const double from = fmin(lowest(front), lowest(back)), to = area != 0 ? fmax(highest(front), highest(back)) : 0;
    const real front_rate = real(-0.5) / (front.sigma * front.sigma), back_rate = real(-0.5) / (back.sigma * back.sigma);
    const real thin = front.intensity * front.cover / front.sigma;

    real *planes = (is_centre ? disc.centre : disc.pixels) + pixel;
    for (u32 block = blockIdx.y; block * BLOCK < disc.planes; block += gridDim.y) {
        const Span span = disc.spans[block];
        const auto within = [&](double sample) { return (u32)fmin(fmax(sample, (double)span.first), (double)span.end); };
        real sums[BLOCK] = {};
        for (u32 sample = within(from), end = within(to); sample < end; sample++) {
            real seen = line_at(front, front_rate, sample);
            if (is_flared) {
                const real behind = -back.intensity * back.cover * expm1(-back.tau * line_at(back, back_rate, sample));
                seen = behind + front.cover * expm1(-front.tau * seen) * (behind - front.intensity);
            } else {
                seen *= thin;
            }
            const double *weights = disc.elements + (span.start + sample - span.first) * BLOCK;
#pragma unroll
            for (u32 plane = 0; plane < BLOCK; plane++) sums[plane] += seen * (real)weights[plane];
        }
#pragma unroll
        for (u32 plane = 0; plane < BLOCK; plane++)
            if (block * BLOCK + plane < disc.planes) planes[(block * BLOCK + plane) * len] = area * sums[plane];
    }
}

// A block for each plane and each row that the centre is filtered onto.
extern "C" __global__ void __launch_bounds__(CENTRE_SIDE) filter_centre(const DiscArguments disc) {
    __shared__ double sums[CENTRE_SIDE];
    const auto filtered = [&](u32 line, auto finer) {
        double sum = 0;
        for (u64 index = disc.filter_starts[line]; index < disc.filter_starts[line + 1]; index++)
            sum += disc.filter_shares[index].weight * finer(disc.filter_shares[index].column);
        return sum;
    };
    const u32 row = blockIdx.y, column = threadIdx.x;
    const real *centre = disc.centre + (u64)blockIdx.x * CENTRE_SIDE * CENTRE_SIDE;
    sums[column] = filtered(row, [&](u64 finer) { return centre[finer * CENTRE_SIDE + column]; });
    __syncthreads();
    real *line = disc.pixels + ((u64)blockIdx.x * disc.patch.rows + row) * disc.patch.columns + disc.first_filtered;
    if (column < FILTERED_SIDE) line[column] += (real)filtered(column, [&](u64 finer) { return sums[finer]; });
}

// A thread for each pixel, and a row of blocks for each plane that is written.
extern "C" __global__ void __launch_bounds__(THREADS) mix_planes(const MixArguments mix) {
    const u64 pixel = (u64)blockIdx.x * THREADS + threadIdx.x;
    for (u64 row = blockIdx.y; pixel < mix.len && row < mix.rows; row += gridDim.y) {
        double sum = 0;
        for (u64 index = mix.starts[row]; index < mix.starts[row + 1]; index++)
            sum += mix.shares[index].weight * get(mix.from, mix.shares[index].column * mix.len + pixel);
        put(mix.into, row * mix.len + pixel, sum);
    }
}
