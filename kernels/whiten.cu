// A whitening's recurrence, with one thread for each spectrum. src/cpu/whiten.rs has the same steps.

// Lines whose loads are issued together, since each step of the recurrence would otherwise wait for its own.
constexpr u32 AHEAD = 8;

struct Line {
    Link link;
    Factor factor;
    complex value;
};

// Calls visit(line) for each live channel of this thread's spectrum, from the first or from the last.
template <bool BACKWARD, class Visit>
__device__ inline void along_spectrum(const WhiteningArguments &pass, const complex *vector, const complex *origin,
                                      Visit visit) {
    const Link *links = pass.links + pass.starts[blockIdx.x] + threadIdx.x;
    const u64 count = (pass.starts[blockIdx.x + 1] - pass.starts[blockIdx.x]) / BUNDLE;
    for (u64 first = 0; first < count; first += AHEAD) {
        Line lines[AHEAD];
#pragma unroll
        for (u32 k = 0; k < AHEAD; k++) {
            const u64 place = BACKWARD ? count - 1 - (first + k) : first + k;
            lines[k].link = first + k < count ? links[place * BUNDLE] : Link{NO_ROW, 0, 0};
        }
#pragma unroll
        for (Line &line : lines) {
            const bool is_live = line.link.row != NO_ROW;
            line.factor = pass.factors[line.link.factor];
            line.value = is_live ? vector[line.link.row] : complex{};
            if (is_live && origin) line.value = line.value + origin[line.link.row] * -1;
        }
#pragma unroll
        for (const Line &line : lines) {
            if (line.link.row != NO_ROW) visit(line);
        }
    }
}

extern "C" __global__ void __launch_bounds__(BUNDLE) whiten(const WhiteningArguments pass) {
    const u64 lane = (u64)blockIdx.x * BUNDLE + threadIdx.x;
    complex *vector = pass.vectors + blockIdx.y * pass.rows;
    const double scale = pass.scales ? pass.scales[lane] : 1;
    complex last = {}, before = {};
    double sum = 0;
    along_spectrum<false>(pass, vector, pass.origin, [&](const Line &line) {
        const auto &[link, factor, value] = line;
        const double root_weight = pass.is_weighted ? 0.5 / link.root_weight : link.root_weight;
        const complex white =
            value * (scale * root_weight * factor.scale) + before * -factor.carry[1] + last * -factor.carry[0];
        vector[link.row] = white;
        before = last, last = white;
        sum += white.re * white.re + white.im * white.im;
    });
    pass.sums[(u64)blockIdx.y * gridDim.x * BUNDLE + lane] = sum;
    if (!pass.pulls_back) return;

    complex now = {}, next = {};
    along_spectrum<true>(pass, vector, nullptr, [&](const Line &line) {
        const auto &[link, factor, value] = line;
        const complex solved = value + now * -1;
        vector[link.row] = solved * (2 * factor.scale * link.root_weight);
        now = next + solved * factor.carry[0], next = solved * factor.carry[1];
    });
}
