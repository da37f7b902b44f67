// Where a row's prediction meets the objective that the pass is compiled for. src/objective explains each.

// Threads past the end get no weight.
__device__ inline Observation read_observation(const PassArguments &pass, u32 index) {
    if (OBJECTIVE == SAMPLE || OBJECTIVE == PROJECTION || index >= pass.rows) return {};
    return {{pass.columns.re[index], pass.columns.im[index]}, pass.columns.weight[index]};
}

// The place of a row's real part among the pass's row_values.
__device__ inline u64 place_of(const PassArguments &pass, u32 walker, u32 index) {
    return 2 * (walker * pass.row_stride + (pass.columns.origin ? pass.columns.origin[index] : index));
}

// Returns 0, or NaN if the value is not finite.
__device__ inline real write_row(const PassArguments &pass, u32 walker, u32 index, complex value) {
    if (index < pass.rows) {
        const u64 place = place_of(pass, walker, index);
        put(pass.row_values, place, value.re);
        put(pass.row_values, place + 1, value.im);
    }
    return value.re * 0 + value.im * 0;
}

__device__ inline complex read_cotangent(const PassArguments &pass, u32 walker, u32 index) {
    if (index >= pass.rows) return {};
    const u64 place = place_of(pass, walker, index);
    return {(real)get(pass.row_values, place), (real)get(pass.row_values, place + 1)};
}

// Writes a walker's vector for the normal equations. The first walker is the model, whose residuals follow the last.
__device__ inline void keep_vectors(const PassArguments &pass, u32 walker, u32 index, complex predicted, real weight,
                                    complex cotangent) {
    write_row(pass, walker, index, predicted);
    if (walker != 0 || index >= pass.rows) return;
    write_row(pass, pass.walkers, index, cotangent * (real)-0.5);
    pass.kept_weights[index] = weight;
}

// Returns the row's value, and sets its derivatives by the prediction.
__device__ inline real apply_objective(const PassArguments &pass, u32 walker, u32 index, const Observation &observed,
                            complex predicted, complex &cotangent) {
    if (OBJECTIVE == SAMPLE) return write_row(pass, walker, index, predicted);
    if (OBJECTIVE == PROJECTION) {
        cotangent = read_cotangent(pass, walker, index);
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
