// Every derivative against central differences of the direct sums. Runs on the device named by the first argument.

#include <math.h>
#include <string.h>

#include "reference.h"

static observation seen;

static int has_derivative(const source *s, int field) {
    int fixed = field == CITTERT_PIXEL_SIZE || field == CITTERT_FREQUENCY || field == CITTERT_REFERENCE_FREQUENCY ||
                (field == CITTERT_RADIUS && s->kind == CITTERT_KIND_PROFILE);
    return s->count[field] && !fixed;
}

// Compares the change of chi-squared when every number of a field moves by a small random share of itself.
static void check_slope(const source pair[2], int field, const double *slope, const cittert_options *options) {
    source moved[2][2] = {{pair[0], pair[1]}, {pair[0], pair[1]}};
    double predicted = 0, scale = 0;
    for (size_t k = 0; k < pair[1].count[field]; k++) {
        double step = pair[1].values[field][k] * uniform(0.5e-5, 1e-5) * (random_below(2) ? 1 : -1);
        moved[0][1].values[field][k] += step;
        moved[1][1].values[field][k] -= step;
        predicted += 2 * step * slope[k];
        scale += fabs(2 * step * slope[k]);
    }
    double change = exact_chi2(moved[0], 2, &seen, options) - exact_chi2(moved[1], 2, &seen, options);
    CLOSE(predicted, change, 1e-5 * scale + 1e-11);
}

static void each_field_of_the_second_component(const cittert_plan *plan, const cittert_options *options, int kind) {
    source pair[] = {example(CITTERT_KIND_POINT), example(kind)};
    static double slopes[FIELDS][MOST_VALUES];
    cittert_derivative asked[FIELDS];
    size_t count = 0;
    for (int field = 1; field <= FIELDS; field++) {
        if (!has_derivative(&pair[1], field)) continue;
        asked[count] = (cittert_derivative){sizeof asked[0], 1, field, slopes[count], pair[1].count[field], NULL};
        count++;
    }
    cittert_model *model = model_of(pair, 2);
    double chi2 = 0;
    set_case("kind %d, beam %d", kind, options->beam);
    OK(cittert_gradient(plan, model, &chi2, 1, asked, count));
    CLOSE(chi2, exact_chi2(pair, 2, &seen, options), 1e-9 * chi2);
    for (size_t index = 0; index < count; index++) {
        set_case("kind %d, beam %d, field %d", kind, options->beam, asked[index].field);
        check_slope(pair, asked[index].field, slopes[index], options);
    }
    OK(cittert_model_free(model));
}

static void a_shared_field_has_a_derivative_for_each_walker(const cittert_plan *plan, const cittert_options *options) {
    set_case("batch");
    source pair[] = {example(CITTERT_KIND_POINT), example(CITTERT_KIND_PROFILE)};
    double inc[] = {0.2, 0.9}, chi2[2], widened[8];
    float slopes[2][8];
    cittert_storage floats = {.size = sizeof floats, .precision = CITTERT_SINGLE};
    cittert_derivative asked = {sizeof asked, 1, CITTERT_INTENSITY, slopes, 16, &floats};
    cittert_model *model = model_of(pair, 2);
    OK(cittert_model_set_array(model, 1, CITTERT_INC, inc, 2, NULL));
    OK(cittert_gradient(plan, model, chi2, 2, &asked, 1));
    for (size_t walker = 0; walker < 2; walker++) {
        pair[1].values[CITTERT_INC][0] = inc[walker];
        for (size_t k = 0; k < 8; k++) widened[k] = slopes[walker][k];
        check_slope(pair, CITTERT_INTENSITY, widened, options);
    }
    OK(cittert_model_free(model));
}

int main(int argc, char **argv) {
    const char *device = argc > 1 ? argv[1] : "cpu";
    if (strcmp(device, "cpu") != 0) require_gpu("the C gradient tests on a GPU");
    seen = observe();
    for (int beam = CITTERT_BEAM_NONE; beam <= CITTERT_BEAM_GAUSSIAN; beam++) {
        cittert_options options = with_beam(beam);
        options.device = device, options.tolerance = 1e-11;
        cittert_plan *plan = plan_of(&seen, &options);
        for (int kind = 1; kind <= KINDS; kind++) each_field_of_the_second_component(plan, &options, kind);
        a_shared_field_has_a_derivative_for_each_walker(plan, &options);
        OK(cittert_plan_free(plan));
    }
    return failed();
}
