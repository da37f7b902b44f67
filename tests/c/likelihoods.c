// Pulling a cotangent back, and smoothed channels, against closed forms. Runs on the device named by the first argument.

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
    OK(cittert_model_free(model));
    OK(cittert_plan_free(plan));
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
    OK(cittert_model_free(model));
    OK(cittert_plan_free(plan));

    REFUSED("each row's spectrum and channel", cittert_plan_new(&data, &options, &plan));
    channel[3] = 0;
    REFUSED("channel[2] and channel[3]", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    options.hanning_binning = (size_t)-1;
    REFUSED("hanning_binning", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
}

int main(int count, char **arguments) {
    if (count > 1) require_gpu("the C tests of other likelihoods on a GPU");
    observation seen = observe();
    cittert_options options = {.size = sizeof options, .device = arguments[1]};
    any_cotangent_is_pulled_back(&seen, &options);
    pairs_of_smoothed_channels(seen, options);
    return failed();
}
