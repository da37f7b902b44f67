// Calls that are wrong in form: null pointers, absurd sizes, bad constants and structs from other headers.
// It runs under valgrind, with arrays and structs on the heap wherever reading past their end is the risk.

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"

static observation seen;
static cittert_data data;
static cittert_plan *plan, *no_plan;
static cittert_model *model;  // An image, then a ring.
static double number, *room;  // Room for ROWS complex numbers.

// A heap copy of the first `known` bytes of a struct, as a header that makes it `size` long would have it.
static void *resized(const void *original, size_t known, size_t size) {
    void *copy = memcpy(calloc(1, size), original, known < size ? known : size);
    return memcpy(copy, &size, sizeof size);
}

static void null_pointers(void) {
    cittert_plan_info info = {.size = sizeof info};
    cittert_stats stats = {.size = sizeof stats};
    cittert_data no_v = data;
    cittert_derivative no_out = {sizeof no_out, 1, CITTERT_INC, NULL, 1, NULL};
    size_t count;
    no_v.v = NULL;
    REFUSED("data is NULL", cittert_plan_new(NULL, NULL, &no_plan));
    REFUSED("v is NULL", cittert_plan_new(&no_v, NULL, &no_plan));
    REFUSED("plan is NULL", cittert_plan_new(&data, NULL, NULL));
    REFUSED("plan is NULL", cittert_plan_get_info(NULL, &info));
    REFUSED("info is NULL", cittert_plan_get_info(plan, NULL));
    REFUSED("plan is NULL", cittert_plan_get_stats(NULL, &stats));
    REFUSED("stats is NULL", cittert_plan_get_stats(plan, NULL));
    REFUSED("plan is NULL", cittert_plan_set_profiling(NULL, 1));
    OK(cittert_plan_free(NULL));
    OK(cittert_model_free(NULL));

    REFUSED("model is NULL", cittert_model_new(NULL));
    REFUSED("model is NULL", cittert_model_add(NULL, CITTERT_KIND_POINT));
    REFUSED("model is NULL", cittert_model_add_image(NULL, room, 2, 2, PIXEL, 0));
    REFUSED("pixels is NULL", cittert_model_add_image(model, NULL, 2, 2, PIXEL, 0));
    REFUSED("model is NULL", cittert_model_add_profile(NULL, room, room, 2));
    REFUSED("radius is NULL", cittert_model_add_profile(model, NULL, room, 2));
    REFUSED("intensity is NULL", cittert_model_add_profile(model, room, NULL, 2));
    REFUSED("model is NULL", cittert_model_set(NULL, 0, CITTERT_PA, 0));
    REFUSED("model is NULL", cittert_model_set_array(NULL, 0, CITTERT_PA, room, 1, NULL));
    REFUSED("values is NULL", cittert_model_set_array(model, 0, CITTERT_PA, NULL, 1, NULL));
    REFUSED("model is NULL", cittert_model_set_batch(NULL, 0, CITTERT_PA, room, 1, 1, NULL));
    REFUSED("values is NULL", cittert_model_set_batch(model, 0, CITTERT_PA, NULL, 1, 1, NULL));
    REFUSED("model is NULL", cittert_model_set_shape(NULL, 0, 2, 2, 0));
    REFUSED("model is NULL", cittert_model_get_walkers(NULL, &count));
    REFUSED("walkers is NULL", cittert_model_get_walkers(model, NULL));

    const cittert_model *listed = model;
    cittert_model *made;
    REFUSED("model is NULL", cittert_model_scaled(NULL, 1, &made));
    REFUSED("out is NULL", cittert_model_scaled(model, 1, NULL));
    REFUSED("model is NULL", cittert_model_shifted(NULL, 0, 0, &made));
    REFUSED("out is NULL", cittert_model_shifted(model, 0, 0, NULL));
    REFUSED("model is NULL", cittert_model_blurred(NULL, 0, &made));
    REFUSED("out is NULL", cittert_model_blurred(model, 0, NULL));
    REFUSED("models is NULL", cittert_model_stack(NULL, 1, &made));
    REFUSED("out is NULL", cittert_model_stack(&listed, 1, NULL));

    for (int which = 0; which < 3; which++) {
        const char *words = which == 0 ? "plan is NULL" : which == 1 ? "model is NULL" : "is NULL";
        cittert_plan *p = which == 0 ? NULL : plan;
        cittert_model *m = which == 1 ? NULL : model;
        double *out = which == 2 ? NULL : room;
        REFUSED(words, cittert_chi2(p, m, out, 1));
        REFUSED(words, cittert_sample(p, m, out, ROWS, NULL));
        REFUSED(words, cittert_gradient(p, m, out, 1, NULL, 0));
        REFUSED(words, cittert_beam_variation(p, m, out));
        if (m) REFUSED(words, cittert_dirty_image(p, m, 2, 2, PIXEL, 0, out, 4));
        if (p) REFUSED(words, cittert_to_image(m, 2, 2, PIXEL, 0, out, 4));
        if (p) REFUSED(words, cittert_to_image_at(m, 0, 0, 0, 2, 2, PIXEL, 0, out, 4));
    }
    REFUSED("plan is NULL", cittert_normal_equations(NULL, model, NULL, 0, room, &number, 1));
    REFUSED("basis is NULL", cittert_normal_equations(plan, NULL, model, 0, room, &number, 1));
    REFUSED("matrix is NULL", cittert_normal_equations(plan, model, NULL, 0, NULL, &number, 1));
    REFUSED("vector is NULL", cittert_normal_equations(plan, model, NULL, 0, room, NULL, 1));
    REFUSED("must hold 1 walker", cittert_normal_equations(plan, model, NULL, 0, room, room + 4, 2));
    REFUSED("more than any memory", cittert_normal_equations(plan, model, NULL, 0, room, room, (size_t)1 << 32));
    REFUSED("derivatives is NULL", cittert_gradient(plan, model, &number, 1, NULL, 1));
    REFUSED("derivatives[0]: out is NULL", cittert_gradient(plan, model, &number, 1, &no_out, 1));

    REFUSED("u is NULL", cittert_image_size(NULL, seen.v, ROWS, 1e-5, &count, &number));
    REFUSED("v is NULL", cittert_image_size(seen.u, NULL, ROWS, 1e-5, &count, &number));
    REFUSED("side is NULL", cittert_image_size(seen.u, seen.v, ROWS, 1e-5, NULL, &number));
    REFUSED("pixel_size is NULL", cittert_image_size(seen.u, seen.v, ROWS, 1e-5, &count, NULL));
    REFUSED("east is NULL", cittert_pixel_coordinates(2, 2, PIXEL, 0, 0, 0, 0, NULL, room, 4));
    REFUSED("north is NULL", cittert_pixel_coordinates(2, 2, PIXEL, 0, 0, 0, 0, room, NULL, 4));
    REFUSED("version is NULL", cittert_get_version(NULL));
    REFUSED("text is NULL", cittert_describe(NULL));
    REFUSED("count is NULL", cittert_get_gpu_count(NULL));
    REFUSED("threads is NULL", cittert_get_default_threads(NULL));
    REFUSED("folder is NULL", cittert_add_cuda_library_path(NULL));
}

static void huge_sizes(size_t huge) {
    set_case("size %zu", huge);
    cittert_data many = data;
    cittert_derivative one = {sizeof one, 1, CITTERT_INC, room, huge, NULL};
    size_t side;
    cittert_model *made;
    many.rows = huge;
    REFUSED("u is said to hold", cittert_plan_new(&many, NULL, &no_plan));
    REFUSED("u is said to hold", cittert_image_size(room, room, huge, 1e-5, &side, &number));
    REFUSED("pixels is said to hold", cittert_model_add_image(model, room, huge, huge, PIXEL, 0));
    REFUSED("radius is said to hold", cittert_model_add_profile(model, room, room, huge));
    REFUSED("values is said to hold", cittert_model_set_array(model, 0, CITTERT_PIXELS, room, huge, NULL));
    REFUSED("values is said to hold", cittert_model_set_batch(model, 0, CITTERT_PIXELS, room, huge, huge, NULL));
    REFUSED("models is said to hold", cittert_model_stack((const cittert_model **)room, huge, &made));
    REFUSED("component is", cittert_model_set(model, huge, CITTERT_PA, 0));
    REFUSED("chi2 is said to hold", cittert_chi2(plan, model, room, huge));
    REFUSED("out is said to hold", cittert_sample(plan, model, room, huge, NULL));
    REFUSED("out is said to hold", cittert_gradient(plan, model, &number, 1, &one, 1));
    REFUSED("derivatives is said to hold", cittert_gradient(plan, model, &number, 1, &one, huge));
    one.count = 1, one.component = huge;
    REFUSED("component", cittert_gradient(plan, model, &number, 1, &one, 1));
    // Products of these sizes wrap around to 0 or 1.
    for (size_t count = 0; count < 2; count++) {
        REFUSED("out has room", cittert_dirty_image(plan, NULL, huge, huge, PIXEL, 0, room, count));
        REFUSED("out has room", cittert_to_image(model, huge, huge, PIXEL, 0, room, count));
        REFUSED("out has room", cittert_to_image_at(model, 0, 0, 0, huge, huge, PIXEL, 0, room, count));
        REFUSED("east has room", cittert_pixel_coordinates(huge, huge, PIXEL, 0, 0, 0, 0, room, room, count));
    }
}

static void zero_and_wrong_sizes(void) {
    cittert_derivative short_out = {sizeof short_out, 0, CITTERT_PIXELS, room, 69, NULL};
    size_t side;
    REFUSED("chi2 has room for 0", cittert_chi2(plan, model, room, 0));
    REFUSED("chi2 has room for 2", cittert_gradient(plan, model, room, 2, NULL, 0));
    REFUSED("", cittert_sample(plan, model, room, ROWS - 1, NULL));
    REFUSED("pixels", cittert_gradient(plan, model, &number, 1, &short_out, 1));
    REFUSED("", cittert_dirty_image(plan, NULL, 0, 0, PIXEL, 0, NULL, 0));
    REFUSED("", cittert_image_size(NULL, NULL, 0, 1e-5, &side, &number));
    REFUSED("not aligned", cittert_sample(plan, model, (char *)room + 1, ROWS, NULL));

    cittert_model *empty;
    OK(cittert_model_new(&empty));
    REFUSED("the model has 0", cittert_model_set(empty, 0, CITTERT_FLUX, 1));
    OK(cittert_model_add(empty, CITTERT_KIND_POINT));
    OK(cittert_model_set_array(empty, 0, CITTERT_FLUX, NULL, 0, NULL));
    OK(cittert_chi2(plan, empty, NULL, 0));
    OK(cittert_sample(plan, empty, NULL, 0, NULL));
    OK(cittert_model_set(empty, 0, CITTERT_FLUX, 1));
    OK(cittert_model_add_image(empty, NULL, 0, 5, PIXEL, 0));
    REFUSED("0 rows", cittert_chi2(plan, empty, &number, 1));
    OK(cittert_model_free(empty));
}

static void bad_constants(int bad) {
    set_case("constant %d", bad);
    cittert_options precision = {.size = sizeof precision, .precision = bad}, beam = {.size = sizeof beam, .beam = bad};
    cittert_storage storage = {.size = sizeof storage, .precision = bad};
    cittert_derivative field = {sizeof field, 0, bad, room, 1, NULL};
    REFUSED("cittert_precision", cittert_plan_new(&data, &precision, &no_plan));
    REFUSED("cittert_beam", cittert_plan_new(&data, &beam, &no_plan));
    REFUSED("cittert_kind", cittert_model_add(model, bad));
    REFUSED("cittert_origin", cittert_model_add_image(model, room, 2, 2, PIXEL, bad));
    REFUSED("cittert_origin", cittert_model_set_shape(model, 0, 2, 2, bad));
    REFUSED("cittert_field", cittert_model_set(model, 0, bad, 1));
    REFUSED("cittert_precision", cittert_model_set_array(model, 0, CITTERT_PIXELS, room, 70, &storage));
    REFUSED("cittert_precision", cittert_sample(plan, model, room, ROWS, &storage));
    REFUSED("cittert_field", cittert_gradient(plan, model, &number, 1, &field, 1));
    REFUSED("cittert_origin", cittert_dirty_image(plan, NULL, 2, 2, PIXEL, bad, room, 4));
    REFUSED("cittert_origin", cittert_to_image(model, 2, 2, PIXEL, bad, room, 4));
    REFUSED("cittert_origin", cittert_to_image_at(model, 0, 0, 0, 2, 2, PIXEL, bad, room, 4));
    REFUSED("cittert_origin", cittert_pixel_coordinates(2, 2, PIXEL, bad, 0, 0, 0, room, room + 4, 4));
}

static void fields_and_storage_that_make_no_sense(double *pixels) {
    cittert_storage automatic = {.size = sizeof automatic, .device = "auto"};
    cittert_storage stream = {.size = sizeof stream, .stream = room};
    cittert_derivative asked[] = {{sizeof asked[0], 0, CITTERT_PIXELS, room, 70, NULL},
                                  {sizeof asked[0], 1, CITTERT_INC, room + 69, 1, NULL},
                                  {sizeof asked[0], 0, CITTERT_PIXEL_SIZE, room, 1, NULL}};
    REFUSED("Image has no inc", cittert_model_set(model, 0, CITTERT_INC, 1));
    REFUSED("Ring has no shape", cittert_model_set_shape(model, 1, 2, 2, 0));
    REFUSED("auto", cittert_sample(plan, model, room, ROWS, &automatic));
    REFUSED("stream", cittert_sample(plan, model, room, ROWS, &stream));
    REFUSED("overlaps", cittert_sample(plan, model, pixels + 69, ROWS, NULL));
    REFUSED("overlap", cittert_gradient(plan, model, &number, 1, asked, 2));
    REFUSED("pixel_size", cittert_gradient(plan, model, &number, 1, &asked[2], 1));
    asked[1].out = room + 70;
    OK(cittert_gradient(plan, model, &number, 1, asked, 2));
}

static void input_structs_from_other_headers(void) {
    const size_t unset[] = {0, 3, 20, 100000, SIZE_MAX};
    for (size_t index = 0; index < LENGTH(unset); index++) {
        size_t *lone = malloc(sizeof *lone);
        *lone = unset[index];
        REFUSED("data.size", cittert_plan_new((cittert_data *)lone, NULL, &no_plan));
        REFUSED("options.size", cittert_plan_new(&data, (cittert_options *)lone, &no_plan));
        REFUSED("storage.size", cittert_sample(plan, model, room, ROWS, (cittert_storage *)lone));
        REFUSED("derivative.size", cittert_gradient(plan, model, &number, 1, (cittert_derivative *)lone, 1));
        REFUSED("info.size", cittert_plan_get_info(plan, (cittert_plan_info *)lone));
        REFUSED("stats.size", cittert_plan_get_stats(plan, (cittert_stats *)lone));
        free(lone);
    }
    cittert_options options = {.size = sizeof options, .tolerance = 1e-3};
    for (size_t size = sizeof size; size <= sizeof options + 32; size += sizeof size) {
        set_case("structs of %zu bytes", size);
        cittert_data *other_data = resized(&data, sizeof data, size < sizeof data ? offsetof(cittert_data, vis) : size);
        cittert_options *other = resized(&options, sizeof options, size);
        cittert_plan_info info = {.size = sizeof info};
        cittert_plan *made;
        OK(cittert_plan_new(other_data, other, &made));
        OK(cittert_plan_get_info(made, &info));
        CHECK(info.rows == ROWS && info.tolerance == (size > offsetof(cittert_options, tolerance) ? 1e-3 : 1e-6));
        OK(cittert_plan_free(made));
        ((char *)other)[size - 1] = 1;
        if (size > sizeof options) REFUSED("newer", cittert_plan_new(other_data, other, &no_plan));
        free(other_data);
        free(other);
    }
}

static void arrays_of_structs_from_other_headers(size_t size) {
    set_case("derivatives of %zu bytes", size);
    double expected[2];
    cittert_derivative asked[] = {{sizeof asked[0], 1, CITTERT_INC, &expected[0], 1, NULL},
                                  {sizeof asked[0], 1, CITTERT_PA, &expected[1], 1, NULL}};
    char *other = calloc(2, size);
    OK(cittert_gradient(plan, model, &number, 1, asked, 2));
    for (size_t index = 0; index < 2; index++) {
        asked[index].size = size, asked[index].out = room + index, room[index] = 0;
        memcpy(other + index * size, &asked[index], size < sizeof asked[0] ? size : sizeof asked[0]);
    }
    OK(cittert_gradient(plan, model, &number, 1, (cittert_derivative *)other, 2));
    CHECK(room[0] == expected[0] && room[1] == expected[1]);
    free(other);
}

static void output_structs_from_other_headers(void) {
    struct {
        cittert_stats known;
        uint64_t future;
    } newer = {{.size = sizeof newer}, 7};
    cittert_stats *older = resized(&newer, sizeof newer, offsetof(cittert_stats, models));
    uint64_t calls;
    OK(cittert_plan_get_stats(plan, &newer.known));
    OK(cittert_plan_get_stats(plan, older));
    memcpy(&calls, (char *)older + offsetof(cittert_stats, calls), sizeof calls);
    CHECK(newer.known.size == sizeof newer && newer.future == 0 && calls > 0 && calls == newer.known.calls);
    free(older);
}

int main(void) {
    const size_t huge[] = {SIZE_MAX, SIZE_MAX / 2 + 1, SIZE_MAX / 8 + 1, SIZE_MAX >> 16};
    const int bad[] = {-1, 16, INT_MAX, INT_MIN};
    source pair[] = {example(CITTERT_KIND_IMAGE), example(CITTERT_KIND_RING)};
    CHECK(strcmp(cittert_last_error(), "") == 0);
    seen = observe(), data = data_of(&seen), plan = plan_of(&seen, NULL), model = model_of(pair, 2);
    room = calloc(2 * ROWS, sizeof *room);
    double before = chi2_of(plan, model);

    null_pointers();
    zero_and_wrong_sizes();
    fields_and_storage_that_make_no_sense(pair[0].values[CITTERT_PIXELS]);
    for (size_t index = 0; index < LENGTH(huge); index++) huge_sizes(huge[index]);
    for (size_t index = 0; index < LENGTH(bad); index++) bad_constants(bad[index]);
    input_structs_from_other_headers();
    arrays_of_structs_from_other_headers(offsetof(cittert_derivative, storage));
    arrays_of_structs_from_other_headers(sizeof(cittert_derivative) + 16);
    output_structs_from_other_headers();

    CHECK(no_plan == NULL && chi2_of(plan, model) == before);
    release(plan, model);
    free(room);
    return failed();
}
