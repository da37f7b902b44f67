// Terms that are more than a plain table: galaxies, heights, modes and blurs. src/cpu/shaping.rs is the other side.
// With SHAPED unset, none of this is compiled.

constexpr u64 ONE_BITS = 1023ull << 52;

__device__ inline double power_of_two(int exponent) { return __hiloint2double((1023 + exponent) << 20, 0); }

constexpr double LARGEST_EXPONENT = 46;

__device__ inline real decay(double x) { return exp(-(real)fmin(x, LARGEST_EXPONENT)); }

__device__ inline double blur_exponent(const Term &term, double u, double v) {
    return fmin(term.blur * (u * u + v * v), LARGEST_EXPONENT);
}

// Sums the Chebyshev series whose coefficients the layers hold, and moves the cell to the first of them.
__device__ inline real read_layers(const Term &term, const real *radials, double height, Lookup &out, real &by_t) {
    const double z = fmin(height * height, power_of_two(2 * term.zones - 2) * (1 - 1e-15));
    const int zone = max((__double2hiint(z) >> 20) - 1021, 0) / 2;
    const double scale = zone == 0 ? 2 : power_of_two(3 - 2 * zone) * (1.0 / 3);
    const real place = out.in_zone = (real)(z * scale - (zone == 0 ? 1 : 5.0 / 3));
    out.cell += (u64)zone * term.layers * term.stride;
    real now = 1, before = place, rise = 0, rise_before = 1, value = 0, by_place = 0;
    by_t = 0;
    for (u32 layer = 0; layer < term.layers; layer++) {
        real slope;
        const real coefficient = read_interval(radials, out.cell + (u64)layer * term.stride, out.t[0], slope);
        value += coefficient * now, by_t += slope * now, by_place += coefficient * rise;
        const real next = 2 * place * now - before, next_rise = 2 * place * rise - rise_before + 2 * now;
        before = now, now = next, rise_before = rise, rise = next_rise;
    }
    out.by_height = by_place * (real)(2 * height * scale);
    return value;
}

__device__ inline void look_up_shaped(const Term &term, const real *radials, double u, double v, Lookup &out) {
    const double x = term.map[0] * u + term.map[1] * v, y = term.map[2] * u + term.map[3] * v;
    // The derivative of t by x is x times `inverse`, and the same for y.
    double radius = 0, inverse;
    int interval;
    if (term.octave_parts > 0) {
        const int bits = __ffs(term.octave_parts) - 1;
        const u64 above_one = __double_as_longlong(fmin(1 + x * x + y * y, term.limit)) - ONE_BITS;
        interval = above_one >> (52 - bits);
        out.t[0] = (real)(__longlong_as_double(ONE_BITS | (above_one << bits & (1ull << 52) - 1)) - 1.5);
        inverse = power_of_two(bits + 1 - (int)(above_one >> 52));
    } else {
        radius = root_of(x * x + (y * y + 1e-60), inverse);
        out.t[0] = split(radius < term.limit ? radius : term.limit, interval);
    }
    out.cell = term.offset + interval;
    out.by_height = out.by_angle = out.in_zone = 0, out.factor = 1;
    const double height = term.height[0] * u + term.height[1] * v;
    real by_t, value;
    if (term.layers > 0) {
        value = read_layers(term, radials, height, out, by_t);
    } else {
        value = read_interval(radials, out.cell, out.t[0], by_t);
        if (term.height[0] != 0 || term.height[1] != 0) {
            out.factor = decay(height * height);
            value *= out.factor, by_t *= out.factor;
            out.by_height = (real)(-2 * height) * value;
        }
    }
    const real sin = (real)(x * inverse), cos = (real)(y * inverse);
    real turning = 0;
    if (term.mode > 0) {
        complex wave = {(real)term.mode_phase[0], (real)term.mode_phase[1]};
        for (u32 power = 0; power < term.mode; power++) wave = wave * complex{cos, sin};
        // Near the origin, the value over the radius is better had from the slope.
        turning = (radius < 1e-3 ? by_t : value * (real)inverse * term.mode) * wave.im;
        out.by_angle = value * wave.im * term.mode;
        value *= wave.re, by_t *= wave.re, out.by_height *= wave.re, out.factor *= wave.re;
    }
    out.value = {value, 0};
    out.slope[0] = {by_t * sin - turning * cos, 0};
    out.slope[1] = {by_t * cos + turning * sin, 0};
}

// Any radial term.
__device__ inline void look_up_round(const Term &term, const real *radials, double u, double v, Lookup &out) {
    if (SHAPED) look_up_shaped(term, radials, u, v, out);
    else look_up_radial(term, radials, u, v, out);
}
