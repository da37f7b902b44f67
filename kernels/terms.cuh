// One term at one row. WIDTHS has a bit set for each window width in the step; bilinear sampling counts as 2.

struct Row {
    double u, v, w;
    // The row's group, counted from the step's first.
    u32 group;
    u32 setup;
};

struct Observation {
    complex vis;
    real weight;
};

// Threads past the end read the last row, and give it no weight.
__device__ inline Row read_row(const PassArguments &pass, u32 index) {
    const Columns &columns = pass.columns;
    index = min(index, pass.rows - 1);
    return {columns.u[index], columns.v[index], HAS_W ? columns.w[index] : 0,
            columns.group ? columns.group[index] - pass.first_group : 0,
            SMEARED && columns.setup ? min(columns.setup[index], pass.smear_count - 1) : 0};
}

// The row as a term's table sees it.
__device__ inline Row seen_by(const Term &term, const Row &row) {
    return HAS_W ? Row{row.u - row.w * term.tilt[0], row.v - row.w * term.tilt[1], row.w, row.group, row.setup} : row;
}

template <int N> struct Width {
    static constexpr int value = N;
};

// Calls visit(Width<width>) where that width is among those compiled.
template <int N = 4, class Visit> __device__ inline void with_width(u32 width, Visit visit) {
    if constexpr (WIDTHS >> N & 1) {
        if (WIDTHS >> N == 1 || width == N) return visit(Width<N>());
    }
    if constexpr (WIDTHS >> N > 1) with_width<N + 2>(width, visit);
}

// A window holds the polynomials of the first half of its taps, then those of their slopes.
constexpr u32 SLOPES_AT = WIDEST / 2 * MOST_TAP_COEFFICIENTS, WINDOW_LEN = 2 * SLOPES_AT;

// The weights of tap `tap` and of its mirror image, or their slopes.
template <int WIDTH, bool SLOPE>
__device__ inline void weigh(const real *window, u32 tap, real t, real &near, real &far) {
    const complex *pairs = (const complex *)(window + SLOPE * SLOPES_AT + tap * MOST_TAP_COEFFICIENTS);
    complex sum = pairs[WIDTH / 2];
#pragma unroll
    for (int pair = WIDTH / 2 - 1; pair >= 0; pair--) sum = sum * (t * t) + pairs[pair];
    near = sum.re + t * sum.im;
    far = SLOPE ? t * sum.im - sum.re : sum.re - t * sum.im;
}

// Mirrors the row, as the term sees it, into x >= 0, and finds the first cell of its window.
__device__ inline void locate(const PassArguments &pass, const Term &term, const Row &row, Lookup &out) {
    const double x = term.map[0] * row.u + term.map[1] * row.v, y = term.map[2] * row.u + term.map[3] * row.v;
    const bool mirrored = signbit(x);
    int column, cell;
    out.sign = mirrored ? -1 : 1;
    out.t[0] = split(fabs(x), column);
    out.t[1] = split(mirrored ? -y : y, cell);
    out.cell = term.offset + (u64)column * term.stride + (cell + (int)term.half_height);
    if (term.entries >= 0) out.cell += pass.entries[term.entries + row.group].offset;
}

template <int WIDTH, bool SLOPES> __device__ inline void gather(const PassArguments &pass, const Term &term, Lookup &out) {
    const real *window = pass.windows + term.window * WINDOW_LEN;
    real weights[WIDTH], slopes[WIDTH];
#pragma unroll
    for (int tap = 0; tap < WIDTH / 2; tap++) {
        weigh<WIDTH, false>(window, tap, out.t[1], weights[tap], weights[WIDTH - 1 - tap]);
        if (SLOPES) weigh<WIDTH, true>(window, tap, out.t[1], slopes[tap], slopes[WIDTH - 1 - tap]);
    }
    out.value = out.slope[0] = out.slope[1] = {};
#pragma unroll 1
    for (int tap = 0; tap < WIDTH / 2; tap++) {
        real across[2], across_slope[2];
        weigh<WIDTH, false>(window, tap, out.t[0], across[0], across[1]);
        if (SLOPES) weigh<WIDTH, true>(window, tap, out.t[0], across_slope[0], across_slope[1]);
#pragma unroll
        for (int side = 0; side < 2; side++) {
            const complex *column = pass.grids + out.cell + (u64)(side ? WIDTH - 1 - tap : tap) * term.stride;
            complex sum = {}, slope = {};
#pragma unroll
            for (int cell = 0; cell < WIDTH; cell++) {
                const complex value = column[cell];
                add_scaled(sum, value, weights[cell]);
                if (SLOPES) add_scaled(slope, value, slopes[cell]);
            }
            add_scaled(out.value, sum, across[side]);
            if (SLOPES) {
                add_scaled(out.slope[0], sum, across_slope[side]);
                add_scaled(out.slope[1], slope, across[side]);
            }
        }
    }
    // A mirrored row sees the conjugate, and its slopes change sign as well.
    out.value.im *= out.sign;
    out.slope[0].re *= out.sign;
    out.slope[1].re *= out.sign;
}

// The amplitude is interpolated between the corners' amplitudes, and the phase is that of their interpolation.
__device__ inline void bilinear(const PassArguments &pass, const Term &term, Lookup &out) {
    complex sum = {};
    real amplitude = 0;
#pragma unroll
    for (u32 corner = 0; corner < 4; corner++) {
        const complex value = pass.grids[out.cell + corner / 2 * term.stride + corner % 2];
        const real weight =
            ((real)0.5 + (corner / 2 ? out.t[0] : -out.t[0])) * ((real)0.5 + (corner % 2 ? out.t[1] : -out.t[1]));
        add_scaled(sum, value, weight);
        amplitude += hypot(value.re, value.im) * weight;
    }
    const real norm = hypot(sum.re, sum.im);
    out.value = norm > 0 ? complex{sum.re, sum.im * out.sign} * (amplitude / norm) : complex{amplitude, 0};
}

template <bool SLOPES> __device__ inline void look_up(const PassArguments &pass, const Term &term, const Row &row, Lookup &out) {
    const Row seen = seen_by(term, row);
    if (term.kind == RADIAL) return look_up_round(term, pass.radials, seen.u, seen.v, out);
    out.value = {1, 0};
    out.by_height = out.by_angle = 0;
    out.slope[0] = out.slope[1] = {};
    if (WIDTHS == 0 || term.kind == POINT) return;
    locate(pass, term, seen, out);
    if (WIDTHS >> 2 & 1 && term.kind == BILINEAR) return bilinear(pass, term, out);
    with_width(term.width, [&](auto width) { gather<decltype(width)::value, SLOPES>(pass, term, out); });
}

__device__ inline complex phasor_of(double quarters) {
    complex turned;
    sine_and_cosine(quarters, turned.im, turned.re);
    return turned;
}

// Each power of i is a quarter of a turn. The blur is taken in too, unless the term has waves.
__device__ inline complex phasor(const Term &term, const Row &row, double lag = 0) {
    double quarters = (4 * term.shift[0]) * row.u + (4 * term.shift[1]) * row.v;
    if (SMEARED) quarters -= 4 * lag;
    if (HAS_W) quarters = (4 * term.depth) * row.w + (quarters + term.w_power);
    if (!SHAPED) return phasor_of(quarters);
    const complex turned = phasor_of(quarters + term.mode);
    return term.blur > 0 && !(HAS_WAVES && term.has_waves) ? turned * decay(blur_exponent(term, row.u, row.v)) : turned;
}

__device__ inline real gain(const PassArguments &pass, const Term &term, const Row &row) {
    double gain = term.entries < 0 ? term.gain : term.gain * pass.entries[term.entries + row.group].response[0];
    for (u32 power = 0; HAS_W && WIDTHS != 0 && power < term.w_power; power++) gain *= row.w * term.w_scale;
    return (real)gain;
}

// A model's visibility. With COMPENSATED the sum is Kahan's.
struct Visibility : complex {
    complex carry;

    __device__ void add(const Term &term, const Lookup &lookup, complex turned, real gain) {
        if ((WIDTHS != 0 && term.kind >= GRID) || (HAS_WAVES && term.has_waves)) turned = turned * lookup.value;
        else gain *= lookup.value.re;
        if (!COMPENSATED) return add_scaled(*this, turned, gain);
        const complex before = *this, addend = {turned.re * gain - carry.re, turned.im * gain - carry.im};
        re += addend.re, im += addend.im;
        carry = {(re - before.re) - addend.re, (im - before.im) - addend.im};
    }
};
