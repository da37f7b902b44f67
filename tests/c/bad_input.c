// Bad values in well-formed calls: each gets a status that names the cause, and the plan still works.
// The Rust suite goes through the bad rows and models.

#include <math.h>
#include <string.h>

#include "reference.h"

static observation seen;
static cittert_plan *plan;
static cittert_options plain = {.size = sizeof plain};

static cittert_status try_plan(const cittert_options *options) {
    cittert_data data = data_of(&seen);
    cittert_plan *made = plan;
    cittert_status status = cittert_plan_new(&data, options, &made);
    CHECK((made == NULL) == (status != CITTERT_OK));
    OK(cittert_plan_free(made));
    return status;
}

#define BAD_OPTIONS(words, ...) REFUSED(words, try_plan(&(cittert_options){.size = sizeof plain, __VA_ARGS__}))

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
    FAILS(CITTERT_DEVICE_ERROR, "", try_plan(&absent));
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
    double before = chi2_of(plan, model), chi2;

    bad_options();
    OK(cittert_model_set(model, 0, CITTERT_INC, NAN));
    REFUSED("inc is NaN", cittert_chi2(plan, model, &chi2, 1));
    OK(cittert_model_set(model, 0, CITTERT_INC, disc.values[CITTERT_INC][0]));
    rows_of_weight_zero_are_left_out(&disc, model);
    plans_without_rows_or_visibilities(model);

    CHECK(chi2_of(plan, model) == before);
    CHECK(memcmp(&disc, &untouched, sizeof disc) == 0);
    release(plan, model);
    return failed();
}
