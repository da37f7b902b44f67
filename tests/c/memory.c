// Under a cap on memory, a request that is too large gets a status, and the plan still works.

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "reference.h"

#define GIB ((size_t)1 << 30)

static void copies_are_refused(const cittert_model *large) {
    const cittert_model *twice[] = {large, large};
    cittert_model *made;
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_model_scaled(large, 2, &made));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_model_shifted(large, 1e-6, 0, &made));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_model_blurred(large, 1e-7, &made));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_model_stack(twice, 2, &made));
}

// `zeros` has room for so many complex numbers.
static void flagged_rows_are_refused(const void *zeros, size_t rows) {
    cittert_data data = {.size = sizeof data, .rows = rows, .u = zeros, .v = zeros, .vis = zeros, .weights = zeros};
    cittert_columns columns = {
        .size = sizeof columns, .w = zeros, .dataset = zeros, .spectrum = zeros, .channel = zeros};
    cittert_options options = {.size = sizeof options, .hanning_binning = 1};
    cittert_plan *plan;
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_plan_new_with_columns(&data, &columns, &options, &plan));
}

int main(void) {
    alarm(120);
    enum { SIDE = 16384, MANY = 1 << 28 };
    // Zeros that cost nothing until they are touched.
    double *zeros = mmap(NULL, 2 * GIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(zeros != MAP_FAILED);
    observation seen = observe();
    cittert_options options = {.size = sizeof options, .threads = 2};
    cittert_plan *plan = plan_of(&seen, &options), *no_plan;
    source small = example(CITTERT_KIND_IMAGE), ring = example(CITTERT_KIND_RING);
    cittert_model *model = model_of(&small, 1), *closed = model_of(&ring, 1), *large;
    double before = chi2_of(plan, model), chi2;
    OK(cittert_model_new(&large));
    OK(cittert_model_add_image(large, zeros, SIDE, SIDE, PIXEL, CITTERT_ORIGIN_UPPER));

    options.memory_limit = 1 << 20;
    cittert_plan *limited = plan_of(&seen, &options);
    FAILS(CITTERT_OUT_OF_MEMORY, "memory_limit", cittert_chi2(limited, large, &chi2, 1));
    CHECK(chi2_of(limited, model) == before);

    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){3 * GIB, 3 * GIB}) == 0);
    cittert_data data = {.size = sizeof data, .rows = MANY, .u = zeros, .v = zeros};
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_plan_new(&data, &options, &no_plan));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_chi2(plan, large, &chi2, 1));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_dirty_image(plan, NULL, SIDE, SIDE, PIXEL, 0, zeros, MANY));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_to_image(closed, SIDE, SIDE, PIXEL, 0, zeros, MANY));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory",
          cittert_pixel_coordinates(SIDE, SIDE, PIXEL, 0, 0, 0, 0, zeros, zeros, MANY));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_to_image_at(closed, 0, 0, 0, SIDE, SIDE, PIXEL, 0, zeros, MANY));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_dirty_image_at(plan, NULL, 0, 0, SIDE, SIDE, PIXEL, 0, zeros, MANY));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_normal_equations(plan, large, NULL, 0, &chi2, zeros, 1));
    cittert_derivative by_angle = {sizeof by_angle, 0, CITTERT_PA, &chi2, 1, NULL};
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_pull_back(plan, large, seen.vis, ROWS, NULL, &by_angle, 1));
    copies_are_refused(large);
    OK(cittert_model_set_array(closed, 0, CITTERT_PA, zeros, MANY / 2, NULL));
    FAILS(CITTERT_OUT_OF_MEMORY, "memory", cittert_chi2(plan, closed, zeros + MANY / 2, MANY / 2));
    CHECK(chi2_of(plan, model) == before);

    // Refused before the work began: next to nothing was touched.
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 200 << 10);

    // These are found one by one, so their list grows until it meets the cap.
    flagged_rows_are_refused(zeros, MANY / 2);
    CHECK(chi2_of(plan, model) == before);
    return failed();
}
