// A calibration, between the prediction and the objective. With CALIBRATED unset, all of this compiles to nothing.

// One walker's calibration at one row.
struct Calibrated {
    u32 dataset;
    real gain, weight_scale;
    // The dataset's phasor, and the prediction times that.
    complex turn, turned;

    // Multiplies `predicted` by the gain and phasor of the row's dataset, and scales the weight.
    __device__ void apply(const PassArguments &pass, u32 walker, const Row &row, complex &predicted,
                          Observation &observed) {
        if (!CALIBRATED) return;
        dataset = pass.datasets[row.group];
        const DatasetEntry &entry = pass.calibrations[(u64)walker * pass.dataset_count + dataset];
        gain = (real)entry.gain, weight_scale = (real)entry.weight_scale;
        turn = phasor_of((4 * entry.shift[0]) * row.u + (4 * entry.shift[1]) * row.v);
        turned = predicted * turn;
        predicted = turned * gain;
        observed.weight *= weight_scale;
        // A node's observation holds its weight.
        if (OBJECTIVE == QUADRATIC) observed.vis = observed.vis * weight_scale;
    }

    // Adds the derivatives by the dataset's entry, and takes `cotangent` back to before the calibration.
    // The whole warp calls this. `value` is the row's term of the objective.
    __device__ void pull_back(const PassArguments &pass, u32 walker, const Row &row, double value,
                              complex &cotangent) const {
        if (!CALIBRATED) return;
        const complex by_gain = complex{cotangent.re, -cotangent.im} * turned;
        const double by_phase = -TAU * by_gain.im * gain;
        for_each_key(true, dataset, [&](u64 key, u32) {
            const double own = dataset == key;
            double slopes[8] = {own * by_gain.re, own * by_phase * row.u, own * by_phase * row.v,
                                own * value / weight_scale};
            const double sum = warp_sum_of_eight(slopes);
            const u32 field = threadIdx.x % WARP / 4;
            double *sums = pass.calibration_sums + ((u64)walker * pass.dataset_count + key) * 4;
            if (threadIdx.x % 4 == 0 && field < 4) atomicAdd(sums + field, sum);
        });
        cotangent = cotangent * complex{turn.re, -turn.im} * gain;
    }
};
