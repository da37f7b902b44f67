// Spoils valid calls with awkward sizes and values. Whatever it is given, a call must neither crash nor report a
// bug, and a chi-squared that it returns must be a number.
//
// Usage: fuzz [ROUNDS [FIRST_SEED [SECONDS]]]. Each round has its own seed, so `fuzz 1 SEED` repeats a failure. One
// that takes over so many seconds counts as a hang.

#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "reference.h"

enum { MOST_WALKERS = 3, PLACES = 3, ROOM = 2 * MOST_WALKERS * (ROWS + MOST_VALUES) };

static double room[ROOM], other_room[ROOM];
static size_t successes, refusals;
static unsigned long round_seed;
// A field past FIELDS that the first source has, or 0.
static int shaping_field;
static const int OF_CALIBRATION[] = {CITTERT_GAIN, CITTERT_DRA, CITTERT_DDEC, CITTERT_WEIGHT_SCALE};

#define SURVIVES(call) survives(call, #call, __LINE__)

static int survives(cittert_status status, const char *code, int line) {
    if (status != CITTERT_INVALID_INPUT && status != CITTERT_OUT_OF_MEMORY)
        check_status(status, CITTERT_OK, "", code, __FILE__, line);
    return status == CITTERT_OK;
}

static int one_in(uint64_t odds) { return random_below(odds) == 0; }

static int usually(int condition) { return one_in(100) ? !condition : condition; }

// Usually `value` itself.
static double spoiled(double value, uint64_t odds) {
    const double awkward[] = {
        0,      -0.0,    1,      -1,    NAN,      INFINITY, -INFINITY,    DBL_MAX,      -DBL_MAX,   DBL_MIN,
        5e-324, FLT_MAX, 1e-160, 1e160, M_PI / 2, -value,   value * 1e-9, value * 0.01, value * 30, value * 1e9};
    return one_in(odds) ? awkward[random_below(LENGTH(awkward))] : value;
}

// Never more than `count`, as a longer array would be the caller's lie, unless no memory could hold it.
static size_t spoiled_count(size_t count, uint64_t odds) {
    const size_t awkward[] = {0, count > 0, count / 2, count - 1, SIZE_MAX, SIZE_MAX / 2 + 1};
    return one_in(odds) ? awkward[random_below(LENGTH(awkward))] : count;
}

static int any_below(int limit) { return one_in(60) ? (int)random_below(40) - 20 : (int)random_below((uint64_t)limit); }

// Usually `place` itself. None is merely large, since a calibration would then take long.
static uint32_t spoiled_place(size_t place, uint64_t odds) {
    const uint32_t awkward[] = {0, 1, PLACES, 1000, UINT32_MAX / 2 + 1, UINT32_MAX - 1, UINT32_MAX};
    return one_in(odds) ? awkward[random_below(LENGTH(awkward))] : (uint32_t)place;
}

// The library must hand over a sentence.
static void hear_warning(const char *message, void *context) { CHECK(message[0] != '\0' && context == room); }

static cittert_pointing random_pointing(void) {
    cittert_options one = with_beam(1 + (int)random_below(2));
    return (cittert_pointing){.size = sizeof(cittert_pointing),
                              .beam = one_in(60) ? any_below(3) : one.beam,
                              .beam_fwhm = spoiled(one.beam_fwhm, 40),
                              .beam_reference_frequency = one_in(2) ? 0 : one.beam_reference_frequency,
                              .beam_diameter = spoiled(one.beam_diameter, 40),
                              .beam_blockage = spoiled(0.1 * one.beam_diameter, 40),
                              .beam_other_diameter = one_in(4) ? spoiled(0.6 * one.beam_diameter, 10) : 0,
                              .beam_trusted_above = one_in(4) ? spoiled(0.1, 10) : 0,
                              .beam_dra = spoiled(uniform(-1e-5, 1e-5), 30),
                              .beam_ddec = uniform(-1e-5, 1e-5)};
}

static cittert_setup random_setup(int is_smoothed) {
    cittert_setup setup = {.size = sizeof setup, .declination = spoiled(-0.5, 40), .dra = spoiled(0, 40)};
    double *numbers[] = {&setup.channel_width, &setup.integration_time, &setup.first_channel_width,
                         &setup.first_integration_time, &setup.first_ddec, &setup.channel_spacing};
    const double usual[] = {1e8, 30, 1e7, 6, 1e-5, 1e6};
    for (size_t index = 0; index < LENGTH(numbers); index++)
        if (one_in(2)) *numbers[index] = spoiled(usual[index], 40);
    if (is_smoothed && one_in(2)) setup.hanning_binning = spoiled_count(1 + random_below(3), 15);
    else if (is_smoothed) setup.correlations[0] = spoiled(0.3, 10), setup.correlations[1] = spoiled(0, 10);
    return setup;
}

static double random_prior(void) { return one_in(4) ? INFINITY : one_in(4) ? 0 : spoiled(uniform(0, 1), 10); }

// The options borrow them until the next call.
static void add_setups_and_gains(cittert_options *options) {
    static cittert_setup setups[PLACES];
    static cittert_gain_prior priors[PLACES];
    int is_smoothed = !options->hanning_binning && one_in(3);
    for (size_t index = 0; index < PLACES; index++) {
        setups[index] = random_setup(is_smoothed);
        priors[index] = (cittert_gain_prior){sizeof *priors, spoiled_place(index, 5), random_prior(), random_prior()};
    }
    if (one_in(7)) options->setups = setups, options->setup_count = spoiled_count(PLACES, 20);
    if (!one_in(7)) return;
    options->gain_phase = random_prior(), options->gain_amplitude = random_prior();
    if (one_in(2)) options->gain_priors = priors, options->gain_prior_count = spoiled_count(PLACES, 20);
}

// They borrow `pointings`.
static cittert_options random_options(cittert_pointing pointings[PLACES]) {
    int is_mosaic = one_in(5);
    cittert_options options = with_beam(one_in(2) || (is_mosaic && !one_in(20)) ? 0 : any_below(3));
    if (one_in(3)) options.beam_blockage = 0.1 * options.beam_diameter;
    double *numbers[] = {&options.beam_fwhm, &options.beam_reference_frequency, &options.beam_diameter,
                         &options.beam_blockage, &options.beam_dra};
    for (size_t index = 0; index < LENGTH(numbers); index++)
        if (*numbers[index]) *numbers[index] = spoiled(*numbers[index], 8);
    if (is_mosaic) {
        for (size_t index = 0; index < PLACES; index++) pointings[index] = random_pointing();
        options.pointings = pointings, options.pointing_count = spoiled_count(PLACES, 20);
    }
    options.exact_beam = (options.beam || is_mosaic) && one_in(4);
    options.device = one_in(5) ? "cpu,cpu,cpu" : NULL;
    options.precision = any_below(2);
    options.tolerance = spoiled(pow(10, -uniform(0, options.precision ? 5 : 12)), 20);
    if (one_in(4)) options.field_radius = spoiled(1e-5, 12), options.field_dra = spoiled(0, 20);
    if (one_in(5)) options.hanning_binning = spoiled_count(1 + random_below(3), 15);
    if (one_in(2)) options.warn = hear_warning, options.warn_context = room;
    add_setups_and_gains(&options);
    options.threads = spoiled_count(1, 30);
    // The limit keeps a request that is merely large from taking long.
    options.memory_limit = (size_t)1 << (one_in(6) ? random_below(24) : 24);
    return options;
}

// Those that the options need, as a rule, and perhaps others. They last until the next call.
static cittert_columns random_columns(const observation *seen, cittert_options *options) {
    static double w[ROWS];
    static uint32_t pointing[ROWS], dataset[ROWS], spectrum[ROWS], channel[ROWS], setup[ROWS], ends[2][ROWS],
        interval[ROWS];
    size_t antennas = 1 + random_below(12), intervals = 1 + random_below(one_in(2) ? 3 : 50);
    double depth = spoiled(LONGEST, 8);
    size_t length = 1 + random_below(one_in(2) ? 6 : ROWS), step = 1 + random_below(3);
    uint32_t first_channel = spoiled_place(0, 3);
    for (size_t row = 0; row < ROWS; row++) {
        uint64_t odds = seen->weights[row] == 0 ? 30 : 5000;
        w[row] = spoiled(depth * uniform(-1, 1), odds);
        pointing[row] = spoiled_place(random_below(PLACES), odds);
        dataset[row] = spoiled_place(row / length % PLACES, odds);
        spectrum[row] = spoiled_place(row / length, odds);
        channel[row] = spoiled_place(first_channel + row % length * step, odds);
        setup[row] = spoiled_place(row / length % PLACES, odds);
        ends[0][row] = spoiled_place(row / length % antennas, odds);
        ends[1][row] = spoiled_place((row / length * 7 + row / length / antennas + 1) % antennas, odds);
        interval[row] = spoiled_place(row / length % intervals, odds);
    }
    cittert_columns columns = {.size = sizeof columns};
    if (one_in(3)) columns.w = w, options->w_dra = spoiled(0, 20), options->w_ddec = spoiled(1e-6, 20);
    if (usually(options->pointings != NULL)) columns.pointing = pointing;
    if (one_in(3)) columns.dataset = dataset;
    const cittert_setup *first = options->setups;
    int is_smoothed = options->hanning_binning || (first && (first->hanning_binning || first->correlations[0]));
    if (usually(is_smoothed)) columns.spectrum = spectrum;
    if (usually(is_smoothed)) columns.channel = channel;
    if (usually(first != NULL)) columns.setup = setup;
    if (first && !one_in(10)) columns.w = w;
    int has_gains = options->gain_phase || options->gain_amplitude || options->gain_priors;
    if (usually(has_gains)) columns.antenna1 = ends[0];
    if (usually(has_gains)) columns.antenna2 = ends[1];
    if (has_gains && !one_in(3)) columns.interval = interval;
    return columns;
}

// The same rows several times over, with some calls out of turn.
static cittert_plan *plan_from_pieces(cittert_data data, const cittert_columns *columns, cittert_options options) {
    cittert_pieces *pieces;
    cittert_plan *plan, *again;
    options.keep_channels = one_in(2);
    SURVIVES(cittert_pieces_new(&options, &pieces));
    for (size_t left = one_in(10) ? 0 : 1 + random_below(3); left > 0; left--) {
        SURVIVES(cittert_pieces_add(pieces, &data, one_in(20) ? NULL : columns));
        if (data.rows <= ROWS) data.rows = spoiled_count(data.rows, 4);
    }
    if (SURVIVES(cittert_pieces_finish(pieces, &plan))) {
        REFUSED("", cittert_pieces_add(pieces, &data, columns));
        REFUSED("", cittert_pieces_finish(pieces, &again));
    }
    OK(cittert_pieces_free(pieces));
    return plan;
}

static cittert_plan *random_plan(void) {
    observation seen = observe();
    // Short baselines have fewer nodes than rows, and so are compressed.
    double scale = spoiled(one_in(4) ? 0.003 : 1, 6);
    for (size_t row = 0; row < ROWS; row++) {
        seen.u[row] *= scale, seen.v[row] *= scale;
        seen.weights[row] = one_in(20) ? 0 : spoiled(seen.weights[row], 5000);
        double *values[] = {seen.u + row, seen.v + row, seen.frequency + row, &seen.vis[row].im};
        for (size_t index = 0; index < LENGTH(values); index++)
            *values[index] = spoiled(*values[index], seen.weights[row] == 0 ? 5 : 5000);
    }
    cittert_data data = data_of(&seen);
    data.rows = spoiled_count(ROWS, 6);
    if (one_in(40)) data.vis = NULL;
    if (one_in(30)) data.frequency = NULL;

    cittert_pointing pointings[PLACES];
    cittert_options options = random_options(pointings);
    cittert_columns columns = random_columns(&seen, &options);
    if (one_in(options.field_radius ? 3 : 200)) return plan_from_pieces(data, &columns, options);
    cittert_plan *plan;
    SURVIVES(cittert_plan_new_with_columns(&data, &columns, &options, &plan));
    return plan;
}

static void shape_at_random(cittert_model *model, size_t index, int kind) {
    int is_disc = kind == CITTERT_KIND_PROFILE || kind == CITTERT_KIND_RING;
    const struct {
        int field, is_set;
        double value;
    } fields[] = {
        {CITTERT_INDEX, kind == CITTERT_KIND_SERSIC, uniform(0.4, 6)},
        {CITTERT_NU, kind == CITTERT_KIND_SPERGEL, uniform(-0.85, 4)},
        {CITTERT_MODE, is_disc && one_in(3), (double)random_below(9)},
        {CITTERT_MODE_ANGLE, is_disc && one_in(3), uniform(0, 3)},
        {CITTERT_ASPECT, is_disc && one_in(3), uniform(0, 1)},
        {CITTERT_OPTICALLY_THIN, kind == CITTERT_KIND_PROFILE && one_in(3), 1},
        {CITTERT_BLUR_SIGMA, one_in(5), uniform(0, 3e-7)},
    };
    for (size_t k = 0; k < LENGTH(fields); k++) {
        if (!fields[k].is_set) continue;
        OK(cittert_model_set(model, index, fields[k].field, spoiled(fields[k].value, 12)));
        if (index == 0 && (!shaping_field || one_in(2))) shaping_field = fields[k].field;
    }
}

// Frees `model` for one made from it, if that can be made.
static cittert_model *remade(cittert_model *model) {
    const cittert_model *twice[] = {model, model};
    cittert_model *made;
    switch (random_below(4)) {
    case 0: SURVIVES(cittert_model_scaled(model, spoiled(2, 4), &made)); break;
    case 1: SURVIVES(cittert_model_shifted(model, spoiled(1e-6, 6), spoiled(-1e-6, 6), &made)); break;
    case 2: SURVIVES(cittert_model_blurred(model, spoiled(1e-7, 4), &made)); break;
    default: SURVIVES(cittert_model_stack(twice, spoiled_count(2, 8), &made));
    }
    if (made) OK(cittert_model_free(model));
    return made ? made : model;
}

// Keeps the fields' values in `kept`, which the model borrows.
static void add_random_source(cittert_model *model, size_t index, source *s, size_t walkers,
                              double kept[FIELDS + 1][MOST_WALKERS * MOST_VALUES]) {
    *s = example(1 + (int)random_below(KINDS));
    if ((s->kind == CITTERT_KIND_DISK || s->kind == CITTERT_KIND_SPHERE) && one_in(2))
        s->kind = one_in(2) ? CITTERT_KIND_SERSIC : CITTERT_KIND_SPERGEL;
    OK(cittert_model_add(model, s->kind));
    shape_at_random(model, index, s->kind);
    if (s->rows && one_in(2)) {
        size_t planes = s->count[CITTERT_PIXELS] / (s->rows * s->columns);
        s->rows = 1 + random_below(8), s->columns = 1 + random_below(8);
        s->count[CITTERT_PIXELS] = planes * s->rows * s->columns;
    }
    if (s->kind == CITTERT_KIND_POINTS && one_in(3))
        s->count[CITTERT_EAST] = s->count[CITTERT_NORTH] = s->count[CITTERT_FLUX] = random_below(MOST_VALUES);
    if (s->rows) SURVIVES(cittert_model_set_shape(model, index, spoiled_count(s->rows, 30), s->columns, any_below(2)));
    for (int field = 1; field <= FIELDS; field++) {
        size_t each = s->count[field], copies = one_in(4) ? walkers : 1;
        if (each == 0 || one_in(100)) continue;
        double scale = spoiled(1, 25);
        for (size_t k = 0; k < copies * each; k++)
            kept[field][k] = spoiled(scale * s->values[field][k % each], 25 * each);
        size_t count = spoiled_count(copies * each, 100);
        if (copies != 1)
            SURVIVES(cittert_model_set_batch(model, index, field, kept[field], count, spoiled_count(copies, 40), NULL));
        else if (each > 1) SURVIVES(cittert_model_set_array(model, index, field, kept[field], count, NULL));
        else SURVIVES(cittert_model_set(model, index, field, kept[field][0]));
    }
}

// Its line is in the middle band. The model borrows the values until the next call.
static void add_random_disc(cittert_model *model, size_t index, size_t walkers) {
    enum { RADII = 4 };
    int is_flared = one_in(2);
    const struct {
        int field, is_set, by_radius;
        double value;
    } fields[] = {
        {CITTERT_RADIUS, 1, 1, 3e-7},
        {CITTERT_INTENSITY, 1, one_in(2), 1e12},
        {CITTERT_VELOCITY, 1, one_in(2), 1000},
        {CITTERT_SIGMA, 1, one_in(2), 300},
        {CITTERT_BACK_INTENSITY, is_flared, one_in(2), 1e11},
        {CITTERT_TAU, is_flared, one_in(2), 2},
        {CITTERT_HEIGHT, is_flared, 1, 5e-8},
        {CITTERT_REST_FREQUENCY, 1, 0, BAND(1)},
        {CITTERT_SYSTEMIC_VELOCITY, one_in(2), 0, 500},
        {CITTERT_INC, one_in(2), 0, uniform(0, 1.2)},
        {CITTERT_OVERSAMPLING, one_in(5), 0, 2},
    };
    static double kept[LENGTH(fields)][MOST_WALKERS * RADII];
    OK(cittert_model_add(model, is_flared ? CITTERT_KIND_FLARED_DISK : CITTERT_KIND_ROTATING_DISK));
    for (size_t k = 0; k < LENGTH(fields); k++) {
        if (!usually(fields[k].is_set)) continue;
        size_t each = fields[k].by_radius ? RADII : 1, copies = one_in(8) ? walkers : 1;
        double scale = spoiled(fields[k].value, 40);
        for (size_t place = 0; place < copies * each; place++) kept[k][place] = spoiled(scale * (1 + place % each), 200);
        size_t count = spoiled_count(copies * each, 200);
        if (copies != 1) SURVIVES(cittert_model_set_batch(model, index, fields[k].field, kept[k], count, copies, NULL));
        else SURVIVES(cittert_model_set_array(model, index, fields[k].field, kept[k], count, NULL));
    }
}

// The model borrows the values until the next call.
static void add_random_calibration(cittert_model *model, size_t index, size_t datasets, size_t walkers) {
    static double kept[LENGTH(OF_CALIBRATION)][MOST_WALKERS * PLACES];
    const double usual[] = {1, 1e-7, -1e-7, 1};
    OK(cittert_model_add(model, CITTERT_KIND_CALIBRATION));
    for (size_t k = 0; k < LENGTH(OF_CALIBRATION); k++) {
        size_t each = datasets <= PLACES && one_in(2) ? datasets : 1, copies = one_in(4) ? walkers : 1;
        for (size_t place = 0; place < copies * each; place++) kept[k][place] = spoiled(usual[k] * uniform(0.5, 2), 40);
        size_t count = spoiled_count(copies * each, 100);
        if (copies != 1)
            SURVIVES(cittert_model_set_batch(model, index, OF_CALIBRATION[k], kept[k], count, copies, NULL));
        else if (!one_in(4)) SURVIVES(cittert_model_set_array(model, index, OF_CALIBRATION[k], kept[k], count, NULL));
    }
}

// Asks for derivatives by the first source, and by any field of any component. Returns how many.
static size_t ask_at_random(cittert_derivative asked[FIELDS + 1], const source *first, size_t walkers,
                            const cittert_storage *storage) {
    size_t count = 0, used = 0;
    for (int field = 1; field <= FIELDS; field++) {
        int usual = field == CITTERT_PIXELS || field == CITTERT_INTENSITY || field == CITTERT_FLUX ||
                    (field >= CITTERT_EAST && field <= CITTERT_SPECTRAL_INDEX);
        if (!first->count[field] || !one_in(usual ? 2 : 6) || used > ROOM - 2 * MOST_WALKERS * MOST_VALUES) continue;
        size_t length = walkers * first->count[field];
        asked[count++] = (cittert_derivative){sizeof *asked, 0, field, room + used, spoiled_count(length, 50), storage};
        used += length;
    }
    if (one_in(2)) {
        int is_shaping = shaping_field && one_in(2);
        size_t component = is_shaping ? 0 : random_below(4), length = walkers * (!is_shaping && one_in(3) ? PLACES : 1);
        int field = is_shaping ? shaping_field : OF_CALIBRATION[random_below(LENGTH(OF_CALIBRATION))];
        asked[count++] = (cittert_derivative){sizeof *asked, component, field, room + used, length, storage};
    }
    return count;
}

static void compare(const cittert_plan *plan, const cittert_model *model, size_t walkers) {
    double chi2[MOST_WALKERS], likelihood[MOST_WALKERS];
    int worked = SURVIVES(cittert_chi2(plan, model, chi2, walkers));
    worked ? successes++ : refusals++;
    for (size_t walker = 0; worked && walker < walkers; walker++) CHECK(chi2[walker] >= 0 && isfinite(chi2[walker]));
    worked = SURVIVES(cittert_log_likelihood(plan, model, likelihood, walkers));
    for (size_t walker = 0; worked && walker < walkers; walker++) CHECK(isfinite(likelihood[walker]));
    worked = SURVIVES(cittert_normal_equations(plan, model, one_in(2) ? model : NULL, any_below(2), room, other_room,
                                               spoiled_count(walkers, 20)));
    for (size_t walker = 0; worked && walker < walkers; walker++)
        CHECK(isfinite(room[walker * (walkers + 1)]) && isfinite(other_room[walker]));
    SURVIVES(cittert_beam_variation(plan, model, chi2));
}

static void solve(const cittert_plan *plan, const cittert_model *model, size_t count) {
    static cittert_gain gains[2 * ROWS];
    if (!SURVIVES(cittert_solve_gains(plan, model, gains, spoiled_count(count, 20)))) return;
    for (size_t index = 0; index < count; index++)
        CHECK(isfinite(gains[index].phase) && isfinite(gains[index].log_amplitude) && gains[index].phase_error >= 0);
}

static void differentiate(const cittert_plan *plan, size_t rows, const cittert_model *model, size_t walkers,
                          const source *first) {
    cittert_storage storage = {.size = sizeof storage, .precision = any_below(2)};
    cittert_derivative asked[FIELDS + 1];
    double chi2[MOST_WALKERS];
    SURVIVES(cittert_sample(plan, model, room, spoiled_count(walkers * rows, 20), &storage));
    size_t count = ask_at_random(asked, first, walkers, &storage);
    SURVIVES((one_in(2) ? cittert_gradient : cittert_marginal_gradient)(plan, model, chi2, walkers, asked, count));

    // As floats, these bits are any numbers at all.
    for (size_t index = 0; index < ROOM; index++) other_room[index] = spoiled(uniform(-1, 1), 3000);
    count = ask_at_random(asked, first, walkers, &storage);
    SURVIVES(cittert_pull_back(plan, model, one_in(30) ? room : other_room, spoiled_count(walkers * rows, 20),
                               one_in(10) ? &storage : NULL, asked, count));
}

static void draw(const cittert_plan *plan, const cittert_model *model, size_t walkers) {
    double pixel_size = spoiled(PIXEL, 6), radius;
    size_t height = spoiled_count(1 + random_below(12), 15), width = spoiled_count(1 + random_below(12), 15);
    cittert_options field = {.size = sizeof field, .field_dra = spoiled(1e-6, 6), .tolerance = spoiled(1e-6, 10)};
    if (SURVIVES(cittert_enclosing_radius(model, &field, &radius))) CHECK(radius >= 0);

    size_t pixels = height * width % (ROOM / MOST_WALKERS);
    int origin = any_below(2), residuals = one_in(2);
    const cittert_model *subtracted = residuals ? model : NULL;
    size_t count = (residuals ? walkers : 1) * pixels;
    if (one_in(2)) SURVIVES(cittert_dirty_image(plan, subtracted, height, width, pixel_size, origin, room, count));
    else
        SURVIVES(cittert_dirty_image_at(plan, subtracted, spoiled(1e-6, 6), spoiled(-2e-6, 6), height, width,
                                        pixel_size, origin, room, count));
    if (one_in(2)) SURVIVES(cittert_to_image(model, height, width, pixel_size, origin, room, walkers * pixels));
    else
        SURVIVES(cittert_to_image_at(model, spoiled(1e-6, 6), spoiled(-2e-6, 6), spoiled(BAND(1), 4), height, width,
                                     pixel_size, origin, room, walkers * pixels));
    SURVIVES(cittert_pixel_coordinates(height, width, pixel_size, origin, spoiled(1, 4), spoiled(0, 4), 0, room,
                                       other_room, pixels));
    double u[] = {spoiled(LONGEST, 3), 1}, v[] = {spoiled(0, 3), 0};
    SURVIVES(cittert_image_size(u, v, spoiled_count(2, 5), spoiled(1e-5, 3), &width, &pixel_size));
}

static void name_the_seed(int signal_number) {
    fprintf(stderr, "FAILED with signal %d [seed %lu]\n", signal_number, round_seed);
    _exit(1);
}

int main(int argc, char **argv) {
    static source sources[3];
    static double kept[3][FIELDS + 1][MOST_WALKERS * MOST_VALUES];
    unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 3000,
                  first = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    signal(SIGALRM, name_the_seed), signal(SIGSEGV, name_the_seed), signal(SIGABRT, name_the_seed);
    for (round_seed = first; round_seed < first + rounds; round_seed++) {
        alarm(argc > 3 ? (unsigned)atoi(argv[3]) : 60);
        seed(round_seed * 0x9e3779b97f4a7c15u);
        set_case("seed %lu", round_seed);
        size_t walkers = random_below(MOST_WALKERS + 1), components = one_in(30) ? 0 : one_in(3) ? 3 : 1;
        cittert_plan *plan = random_plan();
        cittert_plan_info info = {.size = sizeof info};
        if (plan) OK(cittert_plan_get_info(plan, &info));
        cittert_model *model;
        OK(cittert_model_new(&model));
        sources[0] = (source){0}, shaping_field = 0;
        for (size_t index = 0; index < components; index++)
            add_random_source(model, index, &sources[index], walkers, kept[index]);
        if (one_in(12)) add_random_disc(model, components++, walkers);
        if (one_in(4)) model = remade(model);
        if (one_in(3)) add_random_calibration(model, components, info.datasets, walkers);
        if (!SURVIVES(cittert_model_get_walkers(model, &walkers)) || walkers > MOST_WALKERS) walkers = 1;
        compare(plan, model, walkers);
        solve(plan, model, info.gains);
        // A plan from pieces may count more rows than there is room for.
        differentiate(plan, info.rows <= ROWS ? info.rows : ROWS, model, walkers, &sources[0]);
        draw(plan, model, walkers);
        release(plan, model);
    }
    // A fuzzer whose calls all pass, or all fail, is not reaching the edges.
    CHECK(rounds < 100 || (successes > rounds / 5 && refusals > rounds / 5));
    return failed();
}
