// Spoils valid calls with awkward sizes and values. Whatever it is given, a call must neither crash nor report a
// bug, and a chi-squared that it returns must be a number.
//
// Usage: fuzz [ROUNDS [FIRST_SEED]]. Each round has its own seed, so `fuzz 1 SEED` repeats a failure.

#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "reference.h"

enum { MOST_WALKERS = 3, ROOM = 2 * MOST_WALKERS * (ROWS + MOST_VALUES) };

static double room[ROOM], other_room[ROOM];
static size_t successes, refusals;
static unsigned long round_seed;

#define SURVIVES(call) survives(call, #call, __LINE__)

static int survives(cittert_status status, const char *code, int line) {
    if (status != CITTERT_INVALID_INPUT && status != CITTERT_OUT_OF_MEMORY)
        check_status(status, CITTERT_OK, "", code, __FILE__, line);
    return status == CITTERT_OK;
}

static int one_in(uint64_t odds) { return random_below(odds) == 0; }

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

static cittert_plan *random_plan(size_t *rows) {
    observation seen = observe();
    double scale = spoiled(1, 6);
    for (size_t row = 0; row < ROWS; row++) {
        seen.u[row] *= scale, seen.v[row] *= scale;
        seen.weights[row] = one_in(20) ? 0 : spoiled(seen.weights[row], 5000);
        double *values[] = {seen.u + row, seen.v + row, seen.frequency + row, &seen.vis[row].im};
        for (size_t index = 0; index < LENGTH(values); index++)
            *values[index] = spoiled(*values[index], seen.weights[row] == 0 ? 5 : 5000);
    }
    cittert_data data = data_of(&seen);
    data.rows = *rows = spoiled_count(ROWS, 6);
    if (one_in(40)) data.vis = NULL;
    if (one_in(30)) data.frequency = NULL;

    cittert_options options = with_beam(one_in(2) ? 0 : any_below(3));
    double *numbers[] = {&options.beam_fwhm, &options.beam_reference_frequency, &options.beam_diameter,
                         &options.beam_dra};
    for (size_t index = 0; index < LENGTH(numbers); index++)
        if (*numbers[index]) *numbers[index] = spoiled(*numbers[index], 8);
    options.device = one_in(5) ? "cpu,cpu,cpu" : NULL;
    options.precision = any_below(2);
    options.tolerance = spoiled(pow(10, -uniform(0, options.precision ? 5 : 12)), 20);
    if (one_in(4)) options.field_radius = spoiled(1e-5, 12), options.field_dra = spoiled(0, 20);
    options.threads = spoiled_count(1, 30);
    // The limit keeps a request that is merely large from taking long.
    options.memory_limit = (size_t)1 << (one_in(6) ? random_below(24) : 24);
    cittert_plan *plan;
    SURVIVES(cittert_plan_new(&data, &options, &plan));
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
    for (size_t k = 0; k < LENGTH(fields); k++)
        if (fields[k].is_set) OK(cittert_model_set(model, index, fields[k].field, spoiled(fields[k].value, 12)));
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

static void evaluate(const cittert_plan *plan, size_t rows, const cittert_model *model, const source *first) {
    cittert_storage storage = {.size = sizeof storage, .precision = any_below(2)};
    double chi2[MOST_WALKERS], pixel_size = spoiled(PIXEL, 6);
    size_t walkers = 1, height = spoiled_count(1 + random_below(12), 15),
           width = spoiled_count(1 + random_below(12), 15);
    if (!SURVIVES(cittert_model_get_walkers(model, &walkers)) || walkers > MOST_WALKERS) walkers = 1;

    int worked = SURVIVES(cittert_chi2(plan, model, chi2, walkers));
    worked ? successes++ : refusals++;
    for (size_t walker = 0; worked && walker < walkers; walker++) CHECK(chi2[walker] >= 0);
    SURVIVES(cittert_sample(plan, model, room, spoiled_count(plan ? walkers * rows : 0, 20), &storage));

    cittert_derivative asked[FIELDS];
    size_t count = 0, used = 0;
    for (int field = 1; field <= FIELDS; field++) {
        int usual = field == CITTERT_PIXELS || field == CITTERT_INTENSITY || field == CITTERT_FLUX ||
                    (field >= CITTERT_EAST && field <= CITTERT_SPECTRAL_INDEX);
        if (!first->count[field] || !one_in(usual ? 2 : 6) || used > ROOM - MOST_WALKERS * MOST_VALUES) continue;
        size_t length = walkers * first->count[field];
        asked[count++] =
            (cittert_derivative){sizeof asked[0], 0, field, room + used, spoiled_count(length, 50), &storage};
        used += length;
    }
    SURVIVES(cittert_gradient(plan, model, chi2, walkers, asked, count));
    SURVIVES(cittert_beam_variation(plan, model, chi2));
    SURVIVES(cittert_normal_equations(plan, model, one_in(2) ? model : NULL, any_below(2), room, other_room,
                                      spoiled_count(walkers, 20)));

    size_t pixels = height * width % (ROOM / MOST_WALKERS);
    int origin = any_below(2), residuals = one_in(2);
    SURVIVES(cittert_dirty_image(plan, residuals ? model : NULL, height, width, pixel_size, origin, room,
                                 (residuals ? walkers : 1) * pixels));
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
    unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 1500,
                  first = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    signal(SIGALRM, name_the_seed), signal(SIGSEGV, name_the_seed), signal(SIGABRT, name_the_seed);
    for (round_seed = first; round_seed < first + rounds; round_seed++) {
        alarm(60);
        seed(round_seed * 0x9e3779b97f4a7c15u);
        set_case("seed %lu", round_seed);
        size_t rows, walkers = random_below(MOST_WALKERS + 1), components = one_in(30) ? 0 : one_in(3) ? 3 : 1;
        cittert_plan *plan = random_plan(&rows);
        cittert_model *model;
        OK(cittert_model_new(&model));
        sources[0] = (source){0};
        for (size_t index = 0; index < components; index++)
            add_random_source(model, index, &sources[index], walkers, kept[index]);
        if (one_in(4)) model = remade(model);
        evaluate(plan, rows, model, &sources[0]);
        OK(cittert_model_free(model));
        OK(cittert_plan_free(plan));
    }
    // A fuzzer whose calls all pass, or all fail, is not reaching the edges.
    CHECK(rounds < 100 || (successes > rounds / 5 && refusals > rounds / 5));
    return failed();
}
