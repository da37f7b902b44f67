#include "check.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int failures;
static char current_case[200];

static void fail(const char *file, int line, const char *code) {
    failures++;
    fprintf(stderr, "%s:%d: FAILED %s [%s]\n", file, line, code, current_case);
}

void check_that(int holds, const char *code, const char *file, int line) {
    if (!holds) fail(file, line, code);
}

void check_close(double got, double expected, double bound, const char *code, const char *file, int line) {
    if (fabs(got - expected) <= bound) return;
    fail(file, line, code);
    fprintf(stderr, "    %.15g is further than %.3g from %.15g\n", got, bound, expected);
}

void check_status(cittert_status got, cittert_status expected, const char *words, const char *code, const char *file,
                  int line) {
    if (got == expected && strstr(cittert_last_error(), words)) return;
    fail(file, line, code);
    fprintf(stderr, "    wanted %d \"%s\", got %d \"%s\"\n", expected, words, got, got ? cittert_last_error() : "");
}

void set_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

int failed(void) { return failures != 0; }

void require_gpu(const char *test) {
    const char *required = getenv("CITTERT_REQUIRE_GPU");
    size_t gpus = 0;
    OK(cittert_get_gpu_count(&gpus));
    if (gpus > 0) return;
    CHECK(!required || strcmp(required, "1") != 0);
    fprintf(stderr, "SKIPPED %s: no usable GPU\n", test);
    exit(failed());
}

static uint64_t state = 1;

void seed(uint64_t value) { state = value; }

uint64_t random_below(uint64_t limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 24) % limit;
}

double uniform(double least, double most) {
    return least + (most - least) * (double)random_below(1u << 30) / (1u << 30);
}

observation observe(void) {
    observation seen;
    for (size_t row = 0; row < ROWS; row++) {
        double length = row == 0 ? 0 : row == 1 ? LONGEST : uniform(0, LONGEST), angle = uniform(0, 2 * M_PI);
        seen.u[row] = length * cos(angle);
        seen.v[row] = length * sin(angle);
        seen.vis[row] = (cittert_complex){uniform(-1, 1), uniform(-1, 1)};
        seen.weights[row] = uniform(0.5, 2);
        seen.frequency[row] = BAND(random_below(CHANNELS));
    }
    return seen;
}

cittert_data data_of(const observation *seen) {
    return (cittert_data){sizeof(cittert_data), ROWS, seen->u, seen->v, seen->vis, seen->weights, seen->frequency};
}

cittert_plan *plan_of(const observation *seen, const cittert_options *options) {
    cittert_data data = data_of(seen);
    cittert_plan *plan;
    OK(cittert_plan_new(&data, options, &plan));
    return plan;
}

cittert_model *one_point(double flux, double east) {
    cittert_model *model;
    OK(cittert_model_new(&model));
    OK(cittert_model_add(model, CITTERT_KIND_POINT));
    OK(cittert_model_set(model, 0, CITTERT_FLUX, flux));
    OK(cittert_model_set(model, 0, CITTERT_DRA, east));
    return model;
}

void release(cittert_plan *plan, cittert_model *model) {
    OK(cittert_model_free(model));
    OK(cittert_plan_free(plan));
}

double chi2_of(const cittert_plan *plan, const cittert_model *model) {
    double chi2 = NAN;
    OK(cittert_chi2(plan, model, &chi2, 1));
    return chi2;
}
