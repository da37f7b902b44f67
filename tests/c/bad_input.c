// Bad values in well-formed calls: each gets a status that names the cause, and the plan still works.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"

static observation seen;
static cittert_plan *plan;
static cittert_options plain = {.size = sizeof plain};

static cittert_status try_plan(const observation *rows, const cittert_options *options) {
    cittert_data data = data_of(rows);
    cittert_plan *made = plan;
    cittert_status status = cittert_plan_new(&data, options, &made);
    CHECK((made == NULL) == (status != CITTERT_OK));
    OK(cittert_plan_free(made));
    return status;
}

static cittert_status try_source(const source *s) {
    cittert_model *model = model_of(s, 1);
    cittert_complex out[ROWS];
    double chi2;
    cittert_status status = cittert_chi2(plan, model, &chi2, 1);
    CHECK(cittert_sample(plan, model, out, ROWS, NULL) == status);
    OK(cittert_model_free(model));
    return status;
}

#define BAD_ROW(words, change)                                                                                         \
    {                                                                                                                  \
        observation rows = seen;                                                                                       \
        change;                                                                                                        \
        REFUSED(words, try_plan(&rows, NULL));                                                                         \
    }
#define BAD_OPTIONS(words, ...) REFUSED(words, try_plan(&seen, &(cittert_options){.size = sizeof plain, __VA_ARGS__}))
#define BAD_SOURCE(words, kind, change)                                                                                \
    {                                                                                                                  \
        source s = example(CITTERT_KIND_##kind);                                                                       \
        change;                                                                                                        \
        REFUSED(words, try_source(&s));                                                                                \
    }

static void bad_rows(void) {
    BAD_ROW("u[7]", rows.u[7] = rows.u[9] = NAN);
    BAD_ROW("v[0]", rows.v[0] = INFINITY);
    BAD_ROW("vis[199]", rows.vis[199].im = NAN);
    BAD_ROW("weights[3]", rows.weights[3] = -1);
    BAD_ROW("weights[4]", rows.weights[4] = NAN);
    BAD_ROW("frequency[5]", rows.frequency[5] = 0);
}

static void bad_options(void) {
    BAD_OPTIONS("tolerance", .tolerance = 1e-13);
    BAD_OPTIONS("tolerance", .tolerance = 1e-6, .precision = CITTERT_SINGLE);
    BAD_OPTIONS("tolerance", .tolerance = NAN);
    BAD_OPTIONS("\"gpu\"", .device = "cpu,gpu");
    BAD_OPTIONS("device", .device = "");
    BAD_OPTIONS("UTF-8", .device = "\xff");
    BAD_OPTIONS("fwhm", .beam = CITTERT_BEAM_GAUSSIAN);
    BAD_OPTIONS("arcsec", .beam = CITTERT_BEAM_GAUSSIAN, .beam_fwhm = 26);
    BAD_OPTIONS("beam_fwhm", .beam_fwhm = 1e-4);
    BAD_OPTIONS("beam_fwhm", .beam = CITTERT_BEAM_AIRY, .beam_diameter = 12, .beam_fwhm = 1e-4);
    BAD_OPTIONS("beam_diameter", .beam = CITTERT_BEAM_GAUSSIAN, .beam_diameter = 12, .beam_fwhm = 1e-4);
    cittert_options absent = {.size = sizeof absent, .device = "cuda:99"};
    FAILS(CITTERT_DEVICE_ERROR, "", try_plan(&seen, &absent));
}

static void bad_models(void) {
    BAD_SOURCE("pixels[2, 3]", IMAGE, s.values[CITTERT_PIXELS][23] = NAN);
    BAD_SOURCE("pixels[1, 0, 1]", CUBE, s.values[CITTERT_PIXELS][71] = INFINITY);
    BAD_SOURCE("intensity[6]", PROFILE, s.values[CITTERT_INTENSITY][6] = -INFINITY);
    BAD_SOURCE("north[8]", POINTS, s.values[CITTERT_NORTH][8] = NAN);
    BAD_SOURCE("inc", RING, s.values[CITTERT_INC][0] = NAN);
    BAD_SOURCE("radius[4]", PROFILE, s.values[CITTERT_RADIUS][4] = 0);
    BAD_SOURCE("pixel_size", IMAGE, s.values[CITTERT_PIXEL_SIZE][0] = 0);
    BAD_SOURCE("pixel_size", IMAGE, s.values[CITTERT_PIXEL_SIZE][0] = -PIXEL);
    BAD_SOURCE("intensity has length 7", PROFILE, s.count[CITTERT_INTENSITY] = 7);
    BAD_SOURCE("pixels has 69", IMAGE, s.count[CITTERT_PIXELS] = 69);
    BAD_SOURCE("sigma", GAUSSIAN, s.count[CITTERT_SIGMA] = 0);
    BAD_SOURCE("no plane", CUBE, s.values[CITTERT_FREQUENCY][2] *= 2);
    BAD_SOURCE("arcsec", PROFILE, s.values[CITTERT_RADIUS][7] = 1.5);
    BAD_SOURCE("arcsec", IMAGE, s.values[CITTERT_PIXEL_SIZE][0] = 0.01);
    BAD_SOURCE("arcsec", POINT, s.values[CITTERT_DRA][0] = 0.4);
}

static void a_coarse_pixel_is_told_the_size_that_would_do(void) {
    source image = example(CITTERT_KIND_IMAGE);
    image.values[CITTERT_PIXEL_SIZE][0] = 0.501 / LONGEST;
    for (int turn = 0; turn < 8; turn++) {
        image.values[CITTERT_PA][0] = turn * 0.2;
        REFUSED("at most ", try_source(&image));
    }
    const char *advice = strstr(cittert_last_error(), "at most ");
    image.values[CITTERT_PIXEL_SIZE][0] = advice ? atof(advice + strlen("at most ")) : 0;
    CLOSE(image.values[CITTERT_PIXEL_SIZE][0], 0.5 / LONGEST, 1e-5 / LONGEST);
    OK(try_source(&image));
}

static void bad_batches(void) {
    source pair[] = {example(CITTERT_KIND_POINT), example(CITTERT_KIND_DISK)};
    cittert_model *model = model_of(pair, 2);
    double flux[] = {1, 2, NAN}, chi2[3];
    OK(cittert_model_set_array(model, 1, CITTERT_FLUX, flux, 3, NULL));
    REFUSED("walker 2: component 1: flux", cittert_chi2(plan, model, chi2, 3));
    OK(cittert_model_set_array(model, 0, CITTERT_FLUX, flux, 2, NULL));
    REFUSED("batch of", cittert_chi2(plan, model, chi2, 3));
    OK(cittert_model_free(model));
}

static void rows_of_weight_zero_are_left_out(const source *disc, const cittert_model *model) {
    observation rows = seen;
    rows.weights[10] = rows.weights[11] = 0;
    rows.vis[10].re = rows.u[11] = NAN;
    cittert_plan *masked = plan_of(&rows, NULL);
    double expected = exact_chi2(disc, 1, &rows, &plain);
    memset(&rows, 0xff, sizeof rows);  // The plan has its own copy.
    CLOSE(chi2_of(masked, model), expected, 1e-6 * expected);
    OK(cittert_plan_free(masked));
}

static void plans_without_rows_or_visibilities(const cittert_model *model) {
    cittert_data data = {.size = sizeof data};
    cittert_plan *made;
    cittert_complex out[ROWS];
    double chi2;
    OK(cittert_plan_new(&data, NULL, &made));
    CHECK(chi2_of(made, model) == 0);
    OK(cittert_sample(made, model, NULL, 0, NULL));
    OK(cittert_plan_free(made));

    data = data_of(&seen), data.weights = NULL;
    REFUSED("weights", cittert_plan_new(&data, NULL, &made));
    data.vis = NULL;
    OK(cittert_plan_new(&data, NULL, &made));
    OK(cittert_sample(made, model, out, ROWS, NULL));
    REFUSED("vis", cittert_chi2(made, model, &chi2, 1));
    OK(cittert_plan_free(made));

    data = data_of(&seen), data.frequency = NULL;
    OK(cittert_plan_new(&data, NULL, &made));
    REFUSED("frequency", cittert_chi2(made, model, &chi2, 1));
    OK(cittert_plan_free(made));
}

int main(void) {
    seen = observe();
    plan = plan_of(&seen, NULL);
    source disc = example(CITTERT_KIND_PROFILE), untouched;
    memcpy(&untouched, &disc, sizeof disc);
    cittert_model *model = model_of(&disc, 1);
    double before = chi2_of(plan, model);

    bad_rows();
    bad_options();
    bad_models();
    a_coarse_pixel_is_told_the_size_that_would_do();
    bad_batches();
    rows_of_weight_zero_are_left_out(&disc, model);
    plans_without_rows_or_visibilities(model);

    CHECK(chi2_of(plan, model) == before);
    CHECK(memcmp(&disc, &untouched, sizeof disc) == 0);
    OK(cittert_model_free(model));
    OK(cittert_plan_free(plan));
    return failed();
}
