// Where a row's prediction meets the objective that the pass is compiled for. src/objective explains each.

// Threads past the end get no weight.
__device__ inline Observation read_observation(const PassArguments &pass, u32 index) {
    if (OBJECTIVE == SAMPLE || OBJECTIVE == PROJECTION || index >= pass.rows) return {};
    return {{pass.columns.re[index], pass.columns.im[index]}, pass.columns.weight[index]};
}

// Returns 0, or NaN if the value is not finite.
__device__ inline real write_row(const PassArguments &pass, u32 walker, u32 index, complex value) {
    if (index < pass.rows) {
        const u64 place = walker * pass.out_stride + (pass.columns.origin ? pass.columns.origin[index] : index);
        put(pass.out, 2 * place, value.re);
        put(pass.out, 2 * place + 1, value.im);
    }
    return value.re * 0 + value.im * 0;
}

// Returns the row's value, and sets its derivatives by the prediction.
__device__ inline real meet(const PassArguments &pass, u32 walker, u32 index, const Observation &observed,
                            complex predicted, complex &cotangent) {
    if (OBJECTIVE == SAMPLE) return write_row(pass, walker, index, predicted);
    if (OBJECTIVE == PROJECTION) {
        cotangent = index < pass.rows ? pass.cotangents[(u64)walker * pass.rows + index] : complex{};
        return cotangent.re * predicted.re + cotangent.im * predicted.im;
    }
    if (OBJECTIVE == QUADRATIC) {
        const complex half = predicted * observed.weight + observed.vis * -1;
        cotangent = half + half;
        return (half.re - observed.vis.re) * predicted.re + (half.im - observed.vis.im) * predicted.im;
    }
    const complex difference = {predicted.re - observed.vis.re, predicted.im - observed.vis.im};
    const complex weighted = difference * observed.weight;
    cotangent = weighted + weighted;
    if (OBJECTIVE == RESIDUALS) return write_row(pass, walker, index, cotangent);
    return weighted.re * difference.re + weighted.im * difference.im;
}
