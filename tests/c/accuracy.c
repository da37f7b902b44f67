// Every way to evaluate a model, against direct sums. Runs on the device named by the first argument.

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "reference.h"

static const char *device;
static observation seen;
static source all[KINDS];

static cittert_options options_for(int beam, int precision, double tolerance) {
    cittert_options options = with_beam(beam);
    options.device = device, options.precision = precision, options.tolerance = tolerance;
    return options;
}

static void check_model(const cittert_plan *plan, const cittert_options *options, const cittert_model *model,
                        const source *sources, size_t count) {
    cittert_complex got[ROWS] = {{0}};
    OK(cittert_sample(plan, model, got, ROWS, NULL));
    CLOSE(worst_error(got, sources, count, &seen, options), 0, options->tolerance);
    double chi2 = exact_chi2(sources, count, &seen, options);
    CLOSE(chi2_of(plan, model), chi2, 4 * options->tolerance * chi2);
}

static void each_kind_and_their_sum(int beam, int precision, double tolerance) {
    cittert_options options = options_for(beam, precision, tolerance);
    cittert_plan *plan = plan_of(&seen, &options);
    for (size_t index = 0; index <= KINDS; index++) {
        set_case("kind %zu, beam %d, precision %d", index + 1, beam, precision);
        const source *sources = all + index % KINDS;
        size_t count = index < KINDS ? 1 : KINDS;
        cittert_model *model = model_of(sources, count);
        check_model(plan, &options, model, sources, count);
        OK(cittert_model_free(model));
    }
    OK(cittert_plan_free(plan));
}

static void shortcuts_borrow_arrays_that_may_change(const cittert_plan *plan, const cittert_options *options) {
    set_case("shortcuts");
    source pair[] = {example(CITTERT_KIND_IMAGE), example(CITTERT_KIND_PROFILE)};
    double *pixels = pair[0].values[CITTERT_PIXELS], *radius = pair[1].values[CITTERT_RADIUS];
    cittert_model *model;
    pair[0].origin = CITTERT_ORIGIN_LOWER;
    OK(cittert_model_new(&model));
    OK(cittert_model_add_image(model, pixels, pair[0].rows, pair[0].columns, PIXEL, pair[0].origin));
    OK(cittert_model_add_profile(model, radius, pair[1].values[CITTERT_INTENSITY], pair[1].count[CITTERT_RADIUS]));
    for (size_t index = 0; index < 2; index++)
        for (int field = CITTERT_INC; field <= FIELDS; field++)
            if (pair[index].count[field]) OK(cittert_model_set(model, index, field, pair[index].values[field][0]));
    check_model(plan, options, model, pair, 2);
    pixels[0] += 0.5, radius[7] *= 1.1, pair[1].values[CITTERT_INTENSITY][2] *= 3;
    check_model(plan, options, model, pair, 2);
    OK(cittert_model_free(model));
}

static void floats_go_in_and_out(const cittert_plan *plan, const cittert_options *options, int kind, int field) {
    set_case("floats, kind %d", kind);
    cittert_storage floats = {.size = sizeof floats, .precision = CITTERT_SINGLE};
    source s = example(kind);
    float narrow[MOST_VALUES], out[ROWS][2];
    cittert_complex widened[ROWS];
    cittert_model *model = model_of(&s, 1);
    for (size_t k = 0; k < s.count[field]; k++) s.values[field][k] = narrow[k] = (float)(2 * s.values[field][k]);
    OK(cittert_model_set_array(model, 0, field, narrow, s.count[field], &floats));
    check_model(plan, options, model, &s, 1);
    OK(cittert_sample(plan, model, out, ROWS, &floats));
    for (size_t row = 0; row < ROWS; row++) widened[row] = (cittert_complex){out[row][0], out[row][1]};
    CLOSE(worst_error(widened, &s, 1, &seen, options), 0, 2e-7);
    OK(cittert_model_free(model));
}

static void a_batch_is_its_walkers(const cittert_options *options, int kind, int field) {
    enum { WALKERS = 3 };
    set_case("batch, kind %d, device %s", kind, options->device);
    source walker[WALKERS] = {example(kind)};
    size_t each = walker[0].count[field], walkers = 0;
    double values[WALKERS * MOST_VALUES], pa[WALKERS], chi2[WALKERS];
    cittert_complex got[WALKERS][ROWS];
    for (size_t w = 0; w < WALKERS; w++) {
        walker[w] = walker[0];
        walker[w].values[CITTERT_PA][0] = pa[w] = uniform(0, 3);
        for (size_t k = 0; k < each; k++) values[w * each + k] = walker[w].values[field][k] *= uniform(0.5, 1.5);
    }
    cittert_plan *plan = plan_of(&seen, options);
    cittert_model *model = model_of(walker, 1);
    OK(cittert_model_set_batch(model, 0, field, values, WALKERS * each, WALKERS, NULL));
    OK(cittert_model_set_array(model, 0, CITTERT_PA, pa, WALKERS, NULL));
    OK(cittert_model_get_walkers(model, &walkers));
    CHECK(walkers == WALKERS);
    OK(cittert_chi2(plan, model, chi2, WALKERS));
    OK(cittert_sample(plan, model, got, WALKERS * ROWS, NULL));
    for (size_t w = 0; w < WALKERS; w++) {
        CLOSE(worst_error(got[w], &walker[w], 1, &seen, options), 0, options->tolerance);
        CLOSE(chi2[w], exact_chi2(&walker[w], 1, &seen, options), 4 * options->tolerance * chi2[w]);
    }
    release(plan, model);
}

// Compares the change of chi-squared when every number of the field moves by a small random share of itself.
static void a_shared_field_has_a_derivative_for_each_walker(const cittert_plan *plan, const cittert_options *options,
                                                            int kind, int field) {
    set_case("derivatives, kind %d, field %d", kind, field);
    source pair[] = {example(CITTERT_KIND_POINT), example(kind)};
    size_t each = pair[1].count[field];
    double pa[] = {0.2, 0.9}, chi2[2];
    float slopes[2 * MOST_VALUES];
    cittert_storage floats = {.size = sizeof floats, .precision = CITTERT_SINGLE};
    cittert_derivative asked = {sizeof asked, 1, field, slopes, 2 * each, &floats};
    cittert_model *model = model_of(pair, 2);
    OK(cittert_model_set_array(model, 1, CITTERT_PA, pa, 2, NULL));
    OK(cittert_gradient(plan, model, chi2, 2, &asked, 1));
    for (size_t walker = 0; walker < 2; walker++) {
        pair[1].values[CITTERT_PA][0] = pa[walker];
        CLOSE(chi2[walker], exact_chi2(pair, 2, &seen, options), 1e-9 * chi2[walker]);
        source ahead[] = {pair[0], pair[1]}, behind[] = {pair[0], pair[1]};
        double predicted = 0, scale = 0;
        for (size_t k = 0; k < each; k++) {
            double step = pair[1].values[field][k] * uniform(-1e-5, 1e-5), change = 2 * step * slopes[walker * each + k];
            ahead[1].values[field][k] += step, behind[1].values[field][k] -= step;
            predicted += change, scale += fabs(change);
        }
        CLOSE(predicted, exact_chi2(ahead, 2, &seen, options) - exact_chi2(behind, 2, &seen, options), 1e-5 * scale);
    }
    OK(cittert_model_free(model));
}

static void normal_equations_are_weighted_products(const cittert_plan *plan, const cittert_options *options,
                                                   int differences) {
    set_case("normal equations, differences %d", differences);
    source walkers[] = {example(CITTERT_KIND_RING), example(CITTERT_KIND_RING)};
    cittert_model *each[] = {model_of(walkers, 1), model_of(walkers + 1, 1)}, *model = model_of(all, 2), *basis;
    const cittert_model *listed[] = {each[0], each[1]};
    double matrix[2][2], vector[2], cross = 0, last = 0, weight = 0;
    OK(cittert_model_stack(listed, 2, &basis));
    OK(cittert_normal_equations(plan, basis, model, differences, matrix[0], vector, 2));
    for (size_t row = 0; row < ROWS; row++) {
        double complex sky = exact(all, 2, &seen, options, row), observed = seen.vis[row].re + I * seen.vis[row].im;
        double complex first = exact(walkers, 1, &seen, options, row) - differences * sky,
                       second = exact(walkers + 1, 1, &seen, options, row) - differences * sky;
        cross += seen.weights[row] * creal(conj(first) * second);
        last += seen.weights[row] * creal(conj(second) * (observed - sky));
        weight += seen.weights[row];
    }
    CLOSE(matrix[0][1], cross, 20 * options->tolerance * weight);
    CLOSE(vector[1], last, 20 * options->tolerance * weight);
    cittert_model *made[] = {each[0], each[1], model, basis};
    for (size_t index = 0; index < LENGTH(made); index++) OK(cittert_model_free(made[index]));
}

static void a_dirty_image_is_the_weighted_sum(const cittert_plan *plan, const cittert_options *options,
                                              size_t sources) {
    enum { HEIGHT = 5, WIDTH = 8, PIXELS = HEIGHT * WIDTH };
    set_case("dirty image, less %zu sources", sources);
    double image[PIXELS], east[PIXELS], north[PIXELS];
    double complex residual[ROWS];
    cittert_model *model = sources ? model_of(all, sources) : NULL;
    OK(cittert_dirty_image(plan, model, HEIGHT, WIDTH, PIXEL, CITTERT_ORIGIN_LOWER, image, PIXELS));
    OK(cittert_pixel_coordinates(HEIGHT, WIDTH, PIXEL, CITTERT_ORIGIN_LOWER, 0, 0, 0, east, north, PIXELS));
    for (size_t row = 0; row < ROWS; row++)
        residual[row] = seen.vis[row].re + I * seen.vis[row].im - exact(all, sources, &seen, options, row);
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        double l = (WIDTH / 2 - pixel % WIDTH) * PIXEL, m = (pixel / WIDTH - HEIGHT / 2) * PIXEL, sum = 0, weight = 0;
        for (size_t row = 0; row < ROWS; row++) {
            sum += seen.weights[row] * creal(residual[row] * cexp(-2 * M_PI * I * (seen.u[row] * l + seen.v[row] * m)));
            weight += seen.weights[row];
        }
        CLOSE(image[pixel], sum / weight, 10 * options->tolerance);
        CLOSE(hypot(east[pixel] - l, north[pixel] - m), 0, 1e-20);
    }
    OK(cittert_model_free(model));
}

static void pixel_coordinates_turn_and_move(void) {
    double east[3], north[3];
    OK(cittert_pixel_coordinates(3, 1, 1e-6, CITTERT_ORIGIN_UPPER, 90 * CITTERT_DEG, 2e-6, 5e-6, east, north, 3));
    CLOSE(east[0], 3e-6, 1e-20);
    CLOSE(north[0], 5e-6, 1e-20);
}

static void image_size_covers_the_field(void) {
    size_t side = 0;
    double pixel_size = 0;
    OK(cittert_image_size(seen.u, seen.v, ROWS, 1e-5, &side, &pixel_size));
    CHECK(pixel_size <= 0.5 / LONGEST && (double)side * pixel_size >= 1e-5 * (1 - 1e-12) && side <= 128);
}

static void beam_variation_follows_the_beam(const cittert_plan *without_beam) {
    set_case("beam variation");
    cittert_options options = options_for(CITTERT_BEAM_GAUSSIAN, CITTERT_DOUBLE, 1e-6);
    options.beam_reference_frequency = 0;
    cittert_plan *plan = plan_of(&seen, &options);
    const source *disk = &all[CITTERT_KIND_DISK - 1];
    cittert_model *model = model_of(disk, 1);
    double variation = -1;
    check_model(plan, &options, model, disk, 1);
    OK(cittert_beam_variation(without_beam, model, &variation));
    CHECK(variation == 0);
    OK(cittert_beam_variation(plan, model, &variation));
    CHECK(variation > 0.01 && variation < 1);
    release(plan, model);
}

int main(int argc, char **argv) {
    device = argc > 1 ? argv[1] : "cpu";
    if (strcmp(device, "cpu") != 0) require_gpu("the C accuracy tests on a GPU");
    seen = observe();
    for (int kind = 1; kind <= KINDS; kind++) all[kind - 1] = example(kind);

    for (int beam = CITTERT_BEAM_NONE; beam <= CITTERT_BEAM_AIRY; beam++) {
        each_kind_and_their_sum(beam, CITTERT_DOUBLE, 1e-9);
        each_kind_and_their_sum(beam, CITTERT_SINGLE, 1e-4);
    }
    cittert_options options = options_for(CITTERT_BEAM_NONE, CITTERT_DOUBLE, 1e-9);
    cittert_plan *plan = plan_of(&seen, &options);
    shortcuts_borrow_arrays_that_may_change(plan, &options);
    floats_go_in_and_out(plan, &options, CITTERT_KIND_IMAGE, CITTERT_PIXELS);
    floats_go_in_and_out(plan, &options, CITTERT_KIND_PROFILE, CITTERT_INTENSITY);
    floats_go_in_and_out(plan, &options, CITTERT_KIND_POINTS, CITTERT_EAST);
    a_dirty_image_is_the_weighted_sum(plan, &options, 0);
    a_dirty_image_is_the_weighted_sum(plan, &options, KINDS);
    a_shared_field_has_a_derivative_for_each_walker(plan, &options, CITTERT_KIND_PROFILE, CITTERT_INTENSITY);
    a_shared_field_has_a_derivative_for_each_walker(plan, &options, CITTERT_KIND_POINTS, CITTERT_EAST);
    a_shared_field_has_a_derivative_for_each_walker(plan, &options, CITTERT_KIND_POINTS, CITTERT_NORTH);
    normal_equations_are_weighted_products(plan, &options, 0);
    normal_equations_are_weighted_products(plan, &options, 1);
    pixel_coordinates_turn_and_move();
    image_size_covers_the_field();
    beam_variation_follows_the_beam(plan);
    OK(cittert_plan_free(plan));

    a_batch_is_its_walkers(&options, CITTERT_KIND_CUBE, CITTERT_PIXELS);
    a_batch_is_its_walkers(&options, CITTERT_KIND_RING, CITTERT_SIGMA);
    char twice[64];
    snprintf(twice, sizeof twice, "%s, %s", device, device);
    options.device = twice, options.memory_limit = 64 << 20;
    a_batch_is_its_walkers(&options, CITTERT_KIND_PROFILE, CITTERT_INTENSITY);
    return failed();
}
