// A mosaic of two datasets with a w, against the closed form of one point. It takes a device as its argument.

#include <math.h>

#include "reference.h"

static const double EAST = 2e-6, NORTH = -1e-6, W_EAST = 1e-3;
static const double GAIN[] = {1, 1.1}, OFFSET[] = {0, 1e-7}, WEIGHT_SCALE[] = {1, 0.4};

static double aperture(double diameter, double angle, double frequency) {
    double x = M_PI * diameter * angle * frequency / 299792458;
    return x == 0 ? diameter * diameter : diameter * diameter * 2 * j1(x) / x;
}

static double power(const cittert_pointing *p, double frequency) {
    double angle = hypot(EAST - p->beam_dra, NORTH - p->beam_ddec);
    if (p->beam == CITTERT_BEAM_GAUSSIAN) return pow(0.5, pow(2 * angle / p->beam_fwhm, 2));
    double lit = aperture(p->beam_diameter, angle, frequency) - aperture(p->beam_blockage, angle, frequency);
    return pow(lit / (pow(p->beam_diameter, 2) - pow(p->beam_blockage, 2)), 2);
}

static double sinc(double turns) { return turns == 0 ? 1 : sin(M_PI * turns) / (M_PI * turns); }

// A point between unlike dishes, on rows that are means over a channel or over an integration in turn.
static void smeared_rows(const observation *seen, const double *w, const char *device) {
    set_case("smeared rows");
    uint32_t setup[ROWS];
    for (size_t row = 0; row < ROWS; row++) setup[row] = row % 2;
    cittert_setup setups[] = {{.size = sizeof *setups, .channel_width = 4e9, .dra = -4 * EAST},
                              {.size = sizeof *setups, .integration_time = 600, .declination = 0.5}};
    cittert_pointing pair = {.size = sizeof pair, .beam = CITTERT_BEAM_AIRY, .beam_diameter = 200, .beam_other_diameter = 70};
    cittert_data data = data_of(seen);
    cittert_columns columns = {.size = sizeof columns, .w = w, .setup = setup};
    cittert_options options = {.size = sizeof options, .device = device, .pointings = &pair, .pointing_count = 1,
                               .setups = setups, .setup_count = 2};
    cittert_plan *plan;
    cittert_model *model = one_point(1, EAST);
    cittert_complex samples[ROWS];
    OK(cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    OK(cittert_sample(plan, model, samples, ROWS, NULL));
    for (size_t row = 0; row < ROWS; row++) {
        double u = data.u[row], frequency = data.frequency[row];
        double turns = row % 2 ? 600 * 7.292115e-5 * (w[row] * cos(0.5) - data.v[row] * sin(0.5)) * EAST : 4e9 / frequency * u * 5 * EAST;
        double expected = sinc(turns) * aperture(200, EAST, frequency) * aperture(70, EAST, frequency) / pow(200 * 70, 2);
        CHECK(fabs(hypot(samples[row].re, samples[row].im) - fabs(expected)) < 1e-3);
    }
    release(plan, model);
    setups[1].integration_time = -1;
    REFUSED("setup 1: integration_time is -1", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
}

int main(int count, char **arguments) {
    if (count > 1) require_gpu("the C tests of mosaics on a GPU");
    observation seen = observe();
    double w[ROWS];
    uint32_t pointing[ROWS], dataset[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        w[row] = uniform(-LONGEST, LONGEST), pointing[row] = random_below(2), dataset[row] = random_below(2);
    smeared_rows(&seen, w, count > 1 ? arguments[1] : NULL);
    cittert_data data = data_of(&seen);
    cittert_columns columns = {.size = sizeof columns, .w = w, .pointing = pointing, .dataset = dataset};
    cittert_pointing pointings[] = {
        {.size = sizeof *pointings, .beam = CITTERT_BEAM_AIRY, .beam_diameter = 200, .beam_blockage = 50},
        {.size = sizeof *pointings, .beam = CITTERT_BEAM_GAUSSIAN, .beam_fwhm = 8e-6, .beam_ddec = 2e-6},
    };
    cittert_options options = {.size = sizeof options, .pointings = pointings, .pointing_count = 2, .w_dra = W_EAST};
    options.device = arguments[1], options.tolerance = 1e-10, options.exact_beam = 1;
    cittert_plan *plan;
    OK(cittert_plan_new_with_columns(&data, &columns, &options, &plan));

    // The disk is far too small to be resolved, but large enough to be made an image.
    cittert_model *model;
    OK(cittert_model_new(&model));
    OK(cittert_model_add(model, CITTERT_KIND_DISK));
    OK(cittert_model_set(model, 0, CITTERT_FLUX, 1));
    OK(cittert_model_set(model, 0, CITTERT_RADIUS, 1e-12));
    OK(cittert_model_set(model, 0, CITTERT_DRA, EAST));
    OK(cittert_model_set(model, 0, CITTERT_DDEC, NORTH));
    OK(cittert_model_add(model, CITTERT_KIND_CALIBRATION));
    OK(cittert_model_set_array(model, 1, CITTERT_GAIN, GAIN, 2, NULL));
    OK(cittert_model_set_array(model, 1, CITTERT_DRA, OFFSET, 2, NULL));
    OK(cittert_model_set_array(model, 1, CITTERT_WEIGHT_SCALE, WEIGHT_SCALE, 2, NULL));

    cittert_complex samples[ROWS];
    double likelihood, chi2, by_scale[2], pixel, expected = 0, expected_by_scale[2] = {0}, sum = 0, sensitivity = 0;
    cittert_derivative asked = {sizeof asked, 1, CITTERT_WEIGHT_SCALE, by_scale, 2, NULL};
    OK(cittert_sample(plan, model, samples, ROWS, NULL));
    OK(cittert_log_likelihood(plan, model, &likelihood, 1));
    OK(cittert_gradient(plan, model, &chi2, 1, &asked, 1));
    OK(cittert_dirty_image_at(plan, model, EAST, NORTH, 1, 1, PIXEL, CITTERT_ORIGIN_UPPER, &pixel, 1));
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t set = dataset[row];
        double depth = sqrt(1 - pow(EAST - W_EAST, 2) - NORTH * NORTH) - 1;
        double turns = seen.u[row] * (EAST + OFFSET[set]) + seen.v[row] * NORTH + w[row] * depth;
        double complex unit = GAIN[set] * power(&pointings[pointing[row]], seen.frequency[row]) * cexp(2 * M_PI * I * turns);
        CLOSE(cabs(samples[row].re + I * samples[row].im - unit), 0, 1e-8);
        if (seen.weights[row] == 0) continue;
        double complex residual = seen.vis[row].re + I * seen.vis[row].im - unit;
        double weight = seen.weights[row] * WEIGHT_SCALE[set], square = pow(cabs(residual), 2);
        expected += log(weight / (2 * M_PI)) - weight * square / 2;
        expected_by_scale[set] += seen.weights[row] * square;
        sum += weight * creal(conj(unit) * residual), sensitivity += weight * pow(cabs(unit), 2);
    }
    CLOSE(likelihood, expected, 1e-7 * fabs(expected));
    for (int set = 0; set < 2; set++) CLOSE(by_scale[set], expected_by_scale[set], 1e-7 * by_scale[set]);
    CLOSE(pixel, sum / sensitivity, 1e-7);
    cittert_plan_info info = {.size = sizeof info};
    OK(cittert_plan_get_info(plan, &info));
    CHECK(info.datasets == 2);
    REFUSED("Calibration has no pa", cittert_model_set(model, 1, CITTERT_PA, 0));
    release(plan, model);

    options.pointing_count = 1;
    REFUSED("there are 1 beams", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    options.pointing_count = 2, pointings[1].beam_blockage = 1;
    REFUSED("pointings[1]: beam_blockage is set", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    pointings[1].size = 0;
    REFUSED("pointings[1]: pointing.size", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    options.beam = CITTERT_BEAM_AIRY, options.beam_diameter = 12;
    REFUSED("both a beam and pointings", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    options.beam = options.beam_diameter = 0, options.pointings = NULL;
    REFUSED("pointings is NULL", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    return failed();
}
