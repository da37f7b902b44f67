// What every kernel shares.

constexpr u32 ALL_LANES = 0xffffffffu;
constexpr double TAU = 6.283185307179586;

__device__ inline complex operator+(complex a, complex b) { return {a.re + b.re, a.im + b.im}; }
__device__ inline complex operator*(complex a, real b) { return {a.re * b, a.im * b}; }
__device__ inline complex operator*(complex a, complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
__device__ inline void add_scaled(complex &sum, complex a, real b) {
    sum.re += a.re * b;
    sum.im += a.im * b;
}

__device__ inline double get(const Array &array, u64 index) {
    return array.is_single ? ((const float *)array.data)[index] : ((const double *)array.data)[index];
}

__device__ inline void put(const Array &array, u64 index, double value) {
    if (array.is_single && array.add) atomicAdd((float *)array.data + index, (float)value);
    else if (array.is_single) ((float *)array.data)[index] = (float)value;
    else if (array.add) atomicAdd((double *)array.data + index, value);
    else ((double *)array.data)[index] = value;
}

// Adding this rounds a double of modest size to a whole number, and leaves that in its low 32 bits.
constexpr double ROUNDER = 6755399441055744.0;

// The whole part of a position, and the rest, from -1/2 to 1/2 about the cell's middle.
__device__ inline real split(double position, int &cell) {
    const double middle = position - 0.5, rounded = __dadd_rn(middle, ROUNDER);
    cell = __double2loint(rounded);
    return (real)(middle - __dadd_rn(rounded, -ROUNDER));
}

template <class Real, int N> __device__ inline Real polynomial(const double (&powers)[N], Real x) {
    Real sum = (Real)powers[N - 1];
#pragma unroll
    for (int power = N - 2; power >= 0; power--) sum = sum * x + (Real)powers[power];
    return sum;
}

// Changes the sign when the top bit of `bits` is set, without using the floating-point units.
__device__ inline float flip(float x, u32 bits) { return __uint_as_float(__float_as_uint(x) ^ bits & 1u << 31); }
__device__ inline double flip(double x, u32 bits) {
    return __hiloint2double(__double2hiint(x) ^ bits & 1u << 31, __double2loint(x));
}

// The pass is bound by its double arithmetic, so this reduces to the nearest quarter turn, where the series are short.
template <class Real> __device__ inline void sine_and_cosine(double quarters, Real &sine_out, Real &cosine_out) {
    // Coefficients in t^2 of sin(pi t / 2) / t and of cos(pi t / 2) for |t| <= 1/2, good to 4e-15 and to 3e-8.
    constexpr double sine[] = {1.57079632679489,      -0.645964097504309,     0.07969262615574603,
                               -0.004681752591458209, 0.00016042926504495616, -3.556386260704784e-06},
                     cosine[] = {1.0,
                                 -1.2337005501361513,
                                 0.25366950789986475,
                                 -0.02086348073494657,
                                 0.000919259950041661,
                                 -2.520013526428479e-05,
                                 4.6552961874867623e-07};
    constexpr double short_sine[] = {1.5707963219532366, -0.6459634776648118, 0.07968021764775542,
                                     -0.004602149212814176},
                     short_cosine[] = {1.0, -1.2336970074214912, 0.25359857130254576, -0.020408158392998334};
    const double rounded = __dadd_rn(quarters, ROUNDER);
    const Real t = (Real)(quarters - __dadd_rn(rounded, -ROUNDER));
    const Real sin = t * (sizeof(Real) == 4 ? polynomial(short_sine, t * t) : polynomial(sine, t * t));
    const Real cos = sizeof(Real) == 4 ? polynomial(short_cosine, t * t) : polynomial(cosine, t * t);
    const u32 quadrant = __double2loint(rounded);
    cosine_out = flip(quadrant % 2 ? sin : cos, (quadrant + 1) << 30);
    sine_out = flip(quadrant % 2 ? cos : sin, quadrant << 30);
}

// The square root of a positive number, and its reciprocal. sqrt would branch on special cases, which stops rows
// overlapping; one third-order step takes the hardware's estimate to full precision.
__device__ inline double root_of(double square, double &inverse) {
    double estimate;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(square));
    const double root = square * estimate, error = 1 - root * estimate, step = error * (0.5 + 0.375 * error);
    inverse = estimate + estimate * step;
    return root + root * step;
}

__device__ inline double warp_sum(double value) {
    for (u32 distance = WARP / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// Sums eight values over a warp in nine shuffles, not forty. Each lane gets the sum of values[lane / 4].
__device__ inline double warp_sum_of_eight(double (&values)[8]) {
#pragma unroll
    for (u32 half = 4; half > 0; half /= 2) {
        const bool upper = threadIdx.x & (4 * half);
#pragma unroll
        for (u32 k = 0; k < half; k++) {
            const double kept = upper ? values[k + half] : values[k], sent = upper ? values[k] : values[k + half];
            values[k] = kept + __shfl_xor_sync(ALL_LANES, sent, 4 * half);
        }
    }
    const double sum = values[0] + __shfl_xor_sync(ALL_LANES, values[0], 2);
    return sum + __shfl_xor_sync(ALL_LANES, sum, 1);
}

// Calls visit(key, lanes) once for each distinct key among a warp's live lanes. All lanes take part.
template <class Visit> __device__ inline void for_each_key(bool live, u64 key, Visit visit) {
    for (u32 left = __ballot_sync(ALL_LANES, live); left != 0;) {
        const u64 first = __shfl_sync(ALL_LANES, key, __ffs(left) - 1);
        const u32 lanes = __ballot_sync(ALL_LANES, live && key == first);
        visit(first, lanes);
        left &= ~lanes;
    }
}

// Where a row falls in a table, and what the table gives there.
struct Lookup {
    complex value, slope[2];
    u64 cell;
    real t[2], sign;
    // Only a shaped radial term fills these: see Shaped in src/cpu/shaping.rs.
    real by_height, by_angle, factor, in_zone;
};

// The value of an interval's polynomial, and its slope.
__device__ inline real read_interval(const real *radials, u64 interval, real t, real &slope) {
    const complex *pairs = (const complex *)(radials + interval * COEFFICIENTS);
    real value = 0;
    slope = 0;
#pragma unroll
    for (int pair = COEFFICIENTS / 2 - 1; pair >= 0; pair--) {
        const complex powers = pairs[pair];
        slope = slope * t + value;
        value = pair == COEFFICIENTS / 2 - 1 ? powers.im : value * t + powers.im;
        slope = slope * t + value;
        value = value * t + powers.re;
    }
    return value;
}

// The compiler drops the slopes where they are not used.
__device__ inline void look_up_radial(const Term &term, const real *radials, double u, double v, Lookup &out) {
    const double x = term.map[0] * u + term.map[1] * v, y = term.map[2] * u + term.map[3] * v;
    // The tiny addend keeps the origin finite.
    double inverse;
    const double radius = root_of(x * x + (y * y + 1e-280), inverse);
    int interval;
    out.t[0] = split(radius < term.limit ? radius : term.limit, interval);
    out.cell = term.offset + interval;
    real slope;
    out.value = {read_interval(radials, out.cell, out.t[0], slope), 0};
    out.slope[0] = {slope * (real)(x * inverse), 0};
    out.slope[1] = {slope * (real)(y * inverse), 0};
}
