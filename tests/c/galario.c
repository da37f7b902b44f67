// The functions under galario.h: their released layouts, and wrong calls. Their numbers are judged from Python.

#include <math.h>
#include <stddef.h>

#include "check.h"

enum { SIDE = 4, PADDED = SIDE * (SIDE + 2) };
static const int D = CITTERT_DOUBLE;
static const double u[2] = {0, 1e5}, v[2] = {0, -2e5}, ones[2] = {1, 1};

// clang-format off
static void layouts(void) {
    if (sizeof(void *) != 8) return;
#define AT(field, offset) CHECK(offsetof(cittert_galario_profile, field) == offset);
    AT(intensity, 8) AT(count, 16) AT(first_radius, 24) AT(radius_step, 32) AT(side, 40) AT(pixel_size, 48) AT(inc, 56)
#undef AT
#define AT(field, offset) CHECK(offsetof(cittert_galario_call, field) == offset);
    AT(precision, 8) AT(exact, 12) AT(device, 16) AT(profile, 24) AT(image, 32) AT(image_rows, 40)
    AT(image_columns, 48) AT(origin, 56) AT(pixel_size, 64) AT(pa, 72) AT(dra, 80) AT(ddec, 88) AT(rows, 96)
    AT(u, 104) AT(v, 112)
#undef AT
}
// clang-format on

static void main_calls(void) {
    double image[SIDE * SIDE] = {[2 * SIDE + 2] = 3}, out[4], chi2 = 0;
    const cittert_galario_profile empty = {.size = sizeof empty};
    const cittert_galario_call good = {.size = sizeof good,
                                       .exact = -1,
                                       .image = image,
                                       .image_rows = SIDE,
                                       .image_columns = SIDE,
                                       .pixel_size = 1e-6,
                                       .rows = 2,
                                       .u = u,
                                       .v = v};
    cittert_galario_call call;
#define REFUSED_WITH(field, value, words)                                                                              \
    call = good;                                                                                                       \
    call.field = value;                                                                                                \
    REFUSED(words, cittert_galario_sample(&call, out));                                                                \
    REFUSED(words, cittert_galario_chi2(&call, ones, ones, ones, &chi2))
    REFUSED_WITH(size, 0, "call.size");
    REFUSED_WITH(precision, 7, "precision");
    REFUSED_WITH(origin, 7, "origin");
    REFUSED_WITH(device, "abacus", "device");
    REFUSED_WITH(profile, &empty, "both");
    REFUSED_WITH(image, NULL, "image is NULL");
    REFUSED_WITH(image_rows, SIZE_MAX, "more than any memory");
    REFUSED_WITH(image_rows, 0, "less than 2");
    REFUSED_WITH(image_rows, 2, "square");
    REFUSED_WITH(pixel_size, -1e-6, "dxy");
    REFUSED_WITH(pixel_size, 1e-5, "past the grid");
    REFUSED_WITH(pa, NAN, "PA");
    REFUSED_WITH(rows, SIZE_MAX, "more than any memory");
    REFUSED_WITH(v, NULL, "v is NULL");
    REFUSED("call is NULL", cittert_galario_sample(NULL, out));
    REFUSED("out is NULL", cittert_galario_sample(&good, NULL));
    REFUSED("overlaps", cittert_galario_sample(&good, image));
    REFUSED("weights is NULL", cittert_galario_chi2(&good, ones, ones, NULL, &chi2));
    REFUSED("chi2 is NULL", cittert_galario_chi2(&good, ones, ones, ones, NULL));

    // A point of 3 Jy, against 1 + i at two baselines.
    OK(cittert_galario_chi2(&good, ones, ones, ones, &chi2));
    CLOSE(chi2, 10, 1e-12);
    // The default method takes any shape. Its pixels are so small that the point stays at the centre.
    call = good, call.exact = 0, call.image_rows = 3, call.pixel_size = 1e-15, chi2 = 0;
    OK(cittert_galario_chi2(&call, ones, ones, ones, &chi2));
    CLOSE(chi2, 10, 1e-4);
}

static void stages(void) {
    double padded[PADDED] = {0}, out[4] = {0}, chi2;
    const cittert_galario_profile profile = {sizeof profile, ones, 2, 0, 1e-8, SIDE, 1e-6, 0};
    REFUSED("profile is NULL", cittert_galario_sweep(D, NULL, padded));
    REFUSED("central pixel", cittert_galario_sweep(D, &profile, padded));
    REFUSED("padded is NULL", cittert_galario_fft2d(D, SIDE, SIDE, NULL));
    REFUSED("more than any memory", cittert_galario_fft2d(D, SIZE_MAX, SIZE_MAX, padded));
    REFUSED("is odd", cittert_galario_fftshift(D, 3, 3, padded));
    REFUSED("at least 2", cittert_galario_interpolate(D, padded, 1, 3, 0, 1e6, u, v, 2, out));
    REFUSED("past the grid", cittert_galario_interpolate(D, padded, SIDE, 3, 0, 1, u, v, 2, out));
    REFUSED("v_out is NULL", cittert_galario_rotate(D, 1, u, v, 2, out, NULL));
    REFUSED("vis is NULL", cittert_galario_shift_phase(D, 0, 0, u, v, 2, NULL));
    REFUSED("negative", cittert_galario_reduce_chi2(D, ones, ones, v, out, 2, &chi2));

    double turned[2] = {1, 0};
    OK(cittert_galario_rotate(D, 90 * CITTERT_DEG, &turned[0], &turned[1], 1, &turned[0], &turned[1]));
    CLOSE(hypot(turned[0], turned[1] - 1), 0, 1e-15);
}

int main(void) {
    layouts();
    main_calls();
    stages();
    return failed();
}
