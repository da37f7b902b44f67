// Pulling a cotangent back, smoothed channels and gains, against closed forms. Runs on the device named by the first
// argument.

#include <math.h>

#include "reference.h"

static const double EAST = 2e-7, FLUX = 0.7;

static double complex fringe(const observation *seen, size_t row) { return cexp(2 * M_PI * I * seen->u[row] * EAST); }

static void any_cotangent_is_pulled_back(const observation *seen, const cittert_options *options) {
    cittert_plan *plan = plan_of(seen, options);
    cittert_model *model = one_point(FLUX, EAST);
    double complex cotangent[ROWS];
    double slopes[2], by_flux = 0, by_east = 0;
    for (size_t row = 0; row < ROWS; row++) {
        cotangent[row] = uniform(-1, 1) + I * uniform(-1, 1);
        double complex product = conj(cotangent[row]) * fringe(seen, row);
        by_flux += creal(product), by_east -= 2 * M_PI * seen->u[row] * FLUX * cimag(product);
    }
    cittert_derivative asked[] = {{sizeof *asked, 0, CITTERT_FLUX, &slopes[0], 1, NULL},
                                  {sizeof *asked, 0, CITTERT_DRA, &slopes[1], 1, NULL}};
    OK(cittert_pull_back(plan, model, cotangent, ROWS, NULL, asked, 2));
    CLOSE(slopes[0], by_flux, 1e-9);
    CLOSE(slopes[1], by_east, 1e-9 * LONGEST);

    REFUSED("cotangent is NULL", cittert_pull_back(plan, model, NULL, ROWS, NULL, asked, 2));
    REFUSED("cotangent has 3 complex numbers", cittert_pull_back(plan, model, cotangent, 3, NULL, asked, 2));
    cotangent[5] = NAN;
    REFUSED("cotangent[5] is NaN", cittert_pull_back(plan, model, cotangent, ROWS, NULL, asked, 2));
    asked[0].out = cotangent;
    REFUSED("overlaps the cotangent", cittert_pull_back(plan, model, cotangent, ROWS, NULL, asked, 2));
    release(plan, model);
}

// Each spectrum has two channels, whose correlation is easy to invert.
static void pairs_of_smoothed_channels(observation seen, cittert_options options) {
    const double correlation = 0.3;
    uint32_t spectrum[ROWS], channel[ROWS];
    double chi2 = 0;
    for (size_t row = 0; row < ROWS; row++) spectrum[row] = row / 2, channel[row] = row % 2, seen.weights[row] = 1 + row;
    for (size_t row = 0; row < ROWS; row += 2) {
        double complex scaled[2];
        for (size_t k = 0; k < 2; k++) {
            cittert_complex vis = seen.vis[row + k];
            scaled[k] = sqrt(seen.weights[row + k]) * (vis.re + I * vis.im - FLUX * fringe(&seen, row + k));
        }
        double squares = pow(cabs(scaled[0]), 2) + pow(cabs(scaled[1]), 2);
        chi2 += (squares - 2 * correlation * creal(conj(scaled[0]) * scaled[1])) / (1 - correlation * correlation);
    }
    cittert_data data = data_of(&seen);
    cittert_columns columns = {.size = sizeof columns, .spectrum = spectrum, .channel = channel};
    cittert_plan *plan;
    REFUSED("no spectral response", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    options.hanning_binning = 2;
    OK(cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    cittert_model *model = one_point(FLUX, EAST);
    CLOSE(chi2_of(plan, model), chi2, 1e-11 * chi2);
    release(plan, model);

    REFUSED("each row's spectrum and channel", cittert_plan_new(&data, &options, &plan));
    channel[3] = 0;
    REFUSED("channel[2] and channel[3]", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    options.hanning_binning = (size_t)-1;
    REFUSED("hanning_binning", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
}

// One baseline between antennas 3 and 7, in two intervals. Only the second antenna has a gain.
static void gains_on_one_baseline(observation seen, cittert_options options) {
    const double phases[] = {0.4, -2.5}, prior = 0.3;
    uint32_t first[ROWS], second[ROWS], interval[ROWS];
    double power[2] = {0}, chi2, slope;
    for (size_t row = 0; row < ROWS; row++) {
        first[row] = 3, second[row] = 7, interval[row] = row % 2;
        power[row % 2] += seen.weights[row] * FLUX * FLUX;
        double complex vis = FLUX * fringe(&seen, row) * cexp(-I * phases[row % 2]);
        seen.vis[row] = (cittert_complex){creal(vis), cimag(vis)};
    }
    cittert_data data = data_of(&seen);
    cittert_columns columns = {.size = sizeof columns, .antenna1 = first, .antenna2 = second, .interval = interval};
    cittert_gain_prior own = {.size = sizeof own, .antenna = 7, .phase = INFINITY};
    options.gain_priors = &own, options.gain_prior_count = 1;
    cittert_plan *plan;
    cittert_model *model = one_point(FLUX, EAST);
    REFUSED("antenna", cittert_plan_new(&data, &options, &plan));
    OK(cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    CLOSE(chi2_of(plan, model), 0, 1e-9);
    cittert_gain gains[4];
    REFUSED("must hold 4", cittert_solve_gains(plan, model, gains, 3));
    OK(cittert_solve_gains(plan, model, gains, 4));
    for (size_t k = 0; k < 2; k++) {
        const cittert_gain gain = gains[2 * k + 1];
        CHECK(gain.antenna == 7 && gain.interval == k && gains[2 * k].phase == 0);
        CLOSE(gain.phase, phases[k], 1e-7);
        CLOSE(gain.phase_error, 1 / sqrt(power[k]), 1e-7);
    }
    OK(cittert_plan_free(plan));

    // With data that equal the model, the determinant is 1 + prior^2 * power, and power is linear in the model's flux.
    for (size_t row = 0; row < ROWS; row++)
        seen.vis[row] = (cittert_complex){FLUX * creal(fringe(&seen, row)), FLUX * cimag(fringe(&seen, row))};
    own.phase = prior;
    OK(cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    cittert_derivative by_flux = {sizeof by_flux, 0, CITTERT_FLUX, &slope, 1, NULL};
    OK(cittert_marginal_gradient(plan, model, &chi2, 1, &by_flux, 1));
    const double grown[] = {1 + prior * prior * power[0], 1 + prior * prior * power[1]};
    CLOSE(chi2, log(grown[0] * grown[1]), 1e-8);
    CLOSE(slope, (2 - 1 / grown[0] - 1 / grown[1]) / FLUX, 1e-7);
    OK(cittert_plan_free(plan));

    // No rows have no gains, also where the host adds up the samples of several devices.
    cittert_data none = data;
    none.rows = 0, options.device = "cpu,cpu";
    OK(cittert_plan_new_with_columns(&none, &columns, &options, &plan));
    OK(cittert_solve_gains(plan, model, gains, 0));
    OK(cittert_plan_free(plan));

    own.phase = -1;
    REFUSED("phase is -1", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    OK(cittert_model_free(model));
}

int main(int count, char **arguments) {
    if (count > 1) require_gpu("the C tests of other likelihoods on a GPU");
    observation seen = observe();
    cittert_options options = {.size = sizeof options, .device = arguments[1]};
    any_cotangent_is_pulled_back(&seen, &options);
    pairs_of_smoothed_channels(seen, options);
    gains_on_one_baseline(seen, options);
    return failed();
}
