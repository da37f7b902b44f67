// Terms on rows that are means over a band and a time. src/cpu/smearing.rs is the other side.
// With SMEARED unset, none of this is compiled.

// A row as one term sees it.
struct SubSample {
    Row row;
    // The term's phasor, times its share and its dimming.
    complex turned;
    // The derivatives of the logarithm of the dimming, as the term moves east and north.
    double slopes[2];
};

// sin(pi x) / (pi x), and the slope of its logarithm. That is divided by the sine, which must therefore not be 0.
__device__ inline double sinc(double turns, double &slope) {
    constexpr double HALF_TURN = TAU / 2;
    const double angle = HALF_TURN * turns;
    if (fabs(angle) < 1e-3) return slope = HALF_TURN * -angle / 3, 1 - angle * angle / 6;
    double sin, cos;
    sine_and_cosine(2 * turns, sin, cos);
    sin += 1e-25;
    return slope = HALF_TURN * (angle * cos - sin) / (angle * sin), sin / angle;
}

__device__ inline SubSample sub_sample(const PassArguments &pass, const Term &term, const Row &row) {
    if (!SMEARED || term.share == 0) return {row, phasor(term, row), {0, 0}};
    const Smear &smear = pass.smears[row.setup];
    const double stretch = smear.width > 0 ? smear.width / pass.frequencies[row.group] : 0;
    const double sweeps[2][3] = {
        {stretch * row.u, stretch * row.v, stretch * row.w},
        {row.w * smear.turn[0] - row.v * smear.turn[1], row.u * smear.turn[1], -row.u * smear.turn[0]}};
    SubSample out = {row, {}, {0, 0}};
    double lag = 0, factor = term.share, slope;
#pragma unroll
    for (u32 axis = 0; axis < 2; axis++) {
        const double u = sweeps[axis][0], v = sweeps[axis][1], w = sweeps[axis][2], part = term.sub_sample[axis];
        const double *centre = smear.centres[axis], *loss = smear.losses[axis];
        const double of_centre = u * centre[0] + v * centre[1] + w * centre[2];
        out.row.u += part * u, out.row.v += part * v, lag += part * of_centre;
        if (HAS_W) out.row.w += part * w;
        if (const double lost = u * loss[0] + v * loss[1] + w * loss[2]; lost != 0)
            factor *= sinc(lost, slope) / fmax(sinc(smear.ratios[axis] * lost, slope), 0.1);
        if (!term.is_dimmed[axis]) continue;
        factor *= sinc(u * term.shift[0] + v * term.shift[1] + w * term.depth - of_centre, slope);
        out.slopes[0] += slope * (u - w * term.tilt[0]), out.slopes[1] += slope * (v - w * term.tilt[1]);
    }
    out.turned = phasor(term, out.row, lag) * (real)factor;
    return out;
}
