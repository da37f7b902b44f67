// Galaxies, modes, heights, models made from other models, and images of them, against closed forms and direct sums.
// It takes a device as its argument.

#include <math.h>
#include <string.h>

#include "reference.h"

static observation seen;
static cittert_options options;
static cittert_plan *plan;
static const cittert_options NO_BEAM = {.size = sizeof NO_BEAM};

static double complex value(cittert_complex z) { return z.re + I * z.im; }

static double flux_of(const source *sources, size_t count) {
    double most = 0;
    observation centre = {.u = {0}};
    for (size_t channel = 0; channel < CHANNELS; channel++) {
        centre.frequency[0] = BAND(channel);
        most = fmax(most, creal(exact(sources, count, &centre, &NO_BEAM, 0)));
    }
    return most;
}

static void check_rows(const cittert_complex *got, const double complex *expected, double flux) {
    double worst = 0;
    for (size_t row = 0; row < ROWS; row++) {
        double error = cabs(value(got[row]) - expected[row]) / flux;
        if (isnan(error) || error > worst) worst = error;
    }
    CLOSE(worst, 0, options.tolerance);
}

static void check_model(const cittert_model *model, const double complex *expected, double flux) {
    cittert_complex got[ROWS] = {{0, 0}};
    OK(cittert_sample(plan, model, got, ROWS, NULL));
    check_rows(got, expected, flux);
}

// Against central differences of chi-squared, which single precision is too coarse for.
static void check_slope(cittert_model *model, int field, double at) {
    if (options.precision == CITTERT_SINGLE) return;
    double chi2, slope = NAN, step = 1e-4 * at;
    cittert_derivative asked = {sizeof asked, 0, field, &slope, 1, NULL};
    OK(cittert_model_set(model, 0, field, at + step));
    double change = chi2_of(plan, model);
    OK(cittert_model_set(model, 0, field, at - step));
    change -= chi2_of(plan, model);
    OK(cittert_model_set(model, 0, field, at));
    OK(cittert_gradient(plan, model, &chi2, 1, &asked, 1));
    CLOSE(2 * step * slope, change, 1e-4 * fabs(change) + 1e-9);
}

// A row's baseline along a source's own axes, and what a point of 1 Jy at its centre gives there.
typedef struct {
    double across, q, direction;
    double complex unit;
} view;

static view view_of(const source *s, size_t row) {
    double pa = s->values[CITTERT_PA][0], u = seen.u[row], v = seen.v[row];
    double across = u * cos(pa) - v * sin(pa), along = u * sin(pa) + v * cos(pa);
    double squeezed = across * cos(s->values[CITTERT_INC][0]);
    source point = *s;
    point.kind = CITTERT_KIND_POINT, point.values[CITTERT_FLUX][0] = 1;
    point.values[CITTERT_RADIUS][0] = point.values[CITTERT_SIGMA][0] = 0;
    return (view){across, hypot(squeezed, along), atan2(squeezed, along), exact(&point, 1, &seen, &NO_BEAM, row)};
}

// Of unit flux, where k is 2 pi q times the half-light radius.
static double exponential(double k) { return pow(1 + pow(k / 1.6783469900166605, 2), -1.5); }
static double gaussian(double k) { return exp(-k * k / (4 * M_LN2)); }
static double exponential_over_radius(double k) { return 1 / hypot(1, k / M_LN2); }

static void a_galaxy_is_its_closed_form(int kind, int field, double index, double (*form)(double)) {
    set_case("precision %d, kind %d, index %g", options.precision, kind, index);
    source s = example(CITTERT_KIND_DISK);
    s.kind = kind;
    double flux = s.values[CITTERT_FLUX][0], radius = s.values[CITTERT_RADIUS][0] /= 4;
    double complex expected[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        view at = view_of(&s, row);
        expected[row] = flux * form(2 * M_PI * at.q * radius) * at.unit;
    }
    cittert_model *model = model_of(&s, 1);
    OK(cittert_model_set(model, 0, field, index));
    check_model(model, expected, flux_of(&s, 1));
    check_slope(model, field, index);
    check_slope(model, CITTERT_RADIUS, radius);
    OK(cittert_model_free(model));
}

static double annulus(const source *s, view at, double radius, int mode, double aspect) {
    double height = 2 * M_PI * at.across * sin(s->values[CITTERT_INC][0]) * aspect * radius;
    return jn(mode, 2 * M_PI * at.q * radius) * exp(-height * height / 2);
}

// By Simpson's rule, and with no factor for the inclination.
static double annuli(const source *s, view at, int mode, double aspect) {
    enum { STEPS = 200 };
    const double *radius = s->values[CITTERT_RADIUS], *intensity = s->values[CITTERT_INTENSITY];
    double sum = 0;
    for (size_t k = 0; k + 1 < s->count[CITTERT_RADIUS]; k++)
        for (int node = 0; node <= STEPS; node++) {
            double t = (double)node / STEPS, width = radius[k + 1] - radius[k], r = radius[k] + t * width;
            double weight = (node % STEPS == 0 ? 1 : node % 2 ? 4 : 2) * width / (3 * STEPS);
            double brightness = intensity[k] + t * (intensity[k + 1] - intensity[k]);
            sum += weight * 2 * M_PI * r * brightness * annulus(s, at, r, mode, aspect);
        }
    return sum;
}

static void a_disc_has_a_mode_and_a_height(int kind, int mode, double aspect, int is_thin) {
    set_case("precision %d, kind %d, mode %d, aspect %g, thin %d", options.precision, kind, mode, aspect, is_thin);
    const double angle = 0.7;
    source s = example(kind);
    double cosine = cos(s.values[CITTERT_INC][0]);
    double complex expected[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        view at = view_of(&s, row);
        double radial = kind == CITTERT_KIND_PROFILE
                            ? annuli(&s, at, mode, aspect) * (is_thin ? 1 : cosine)
                            : s.values[CITTERT_FLUX][0] * annulus(&s, at, s.values[CITTERT_RADIUS][0], mode, aspect) *
                                  exp(-2 * pow(M_PI * at.q * s.values[CITTERT_SIGMA][0], 2));
        expected[row] = cexp(I * M_PI / 2 * mode) * cos(mode * (at.direction - angle)) * radial * at.unit;
    }
    cittert_model *model = model_of(&s, 1);
    OK(cittert_model_set(model, 0, CITTERT_MODE, mode));
    OK(cittert_model_set(model, 0, CITTERT_MODE_ANGLE, angle));
    OK(cittert_model_set(model, 0, CITTERT_ASPECT, aspect));
    if (is_thin) OK(cittert_model_set(model, 0, CITTERT_OPTICALLY_THIN, 1));
    check_model(model, expected, flux_of(&s, 1) / (is_thin ? cosine : 1));
    if (mode) check_slope(model, CITTERT_MODE_ANGLE, angle);
    if (aspect) check_slope(model, CITTERT_ASPECT, aspect);
    OK(cittert_model_free(model));
}

// Each model is freed, and the arrays are overwritten, before what was made from them is evaluated.
static void a_new_model_is_a_factor_on_the_old(int kind) {
    set_case("precision %d, new models of kind %d", options.precision, kind);
    const double factor = -2.5, dra = 4e-7, ddec = -9e-7, first_blur = 0.9e-7, second_blur = 1.2e-7, blur = 1.5e-7;
    source pair[] = {example(kind), example(CITTERT_KIND_POINT)};
    double flux = flux_of(pair, 2);
    double complex scaled[ROWS], shifted[ROWS], blurred[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        double complex plain = exact(pair, 2, &seen, &NO_BEAM, row);
        scaled[row] = factor * plain;
        shifted[row] = plain * cexp(2 * M_PI * I * (seen.u[row] * dra + seen.v[row] * ddec));
        blurred[row] = plain * exp(-2 * pow(M_PI * blur * hypot(seen.u[row], seen.v[row]), 2));
    }
    cittert_model *model = model_of(pair, 2), *made[3], *halfway;
    OK(cittert_model_scaled(model, factor, &made[0]));
    OK(cittert_model_shifted(model, dra, ddec, &made[1]));
    OK(cittert_model_blurred(model, first_blur, &halfway));
    OK(cittert_model_blurred(halfway, second_blur, &made[2]));
    OK(cittert_model_free(model));
    OK(cittert_model_free(halfway));
    memset(pair[0].values, 0xff, sizeof pair[0].values);
    check_model(made[0], scaled, fabs(factor) * flux);
    check_model(made[1], shifted, flux);
    check_model(made[2], blurred, flux);
    check_slope(made[2], CITTERT_BLUR_SIGMA, blur);
    for (size_t index = 0; index < LENGTH(made); index++) OK(cittert_model_free(made[index]));
}

static void a_stack_is_its_models(int kind) {
    set_case("precision %d, a stack of kind %d", options.precision, kind);
    enum { WALKERS = 3 };
    static source each[WALKERS];
    cittert_model *models[WALKERS], *stack, *doubled;
    cittert_complex got[WALKERS][ROWS] = {{{0, 0}}};
    for (size_t walker = 0; walker < WALKERS; walker++)
        each[walker] = example(kind), models[walker] = model_of(&each[walker], 1);
    OK(cittert_model_stack((const cittert_model *const *)models, WALKERS, &stack));
    OK(cittert_model_scaled(stack, 2, &doubled));
    for (size_t walker = 0; walker < WALKERS; walker++) OK(cittert_model_free(models[walker]));
    for (int factor = 1; factor <= 2; factor++) {
        OK(cittert_sample(plan, factor == 1 ? stack : doubled, got, WALKERS * ROWS, NULL));
        for (size_t walker = 0; walker < WALKERS; walker++) {
            double complex expected[ROWS];
            for (size_t row = 0; row < ROWS; row++)
                expected[row] = factor * exact(&each[walker], 1, &seen, &NO_BEAM, row);
            check_rows(got[walker], expected, factor * flux_of(&each[walker], 1));
        }
        OK(cittert_model_free(factor == 1 ? stack : doubled));
    }
}

static void a_new_model_keeps_batches_and_can_be_changed(void) {
    set_case("precision %d, a batch of floats", options.precision);
    const float flux[] = {1, 2};
    cittert_storage floats = {.size = sizeof floats, .precision = CITTERT_SINGLE};
    cittert_model *model, *tripled;
    cittert_complex got[2][ROWS] = {{{0, 0}}};
    OK(cittert_model_new(&model));
    OK(cittert_model_add(model, CITTERT_KIND_POINT));
    OK(cittert_model_set_array(model, 0, CITTERT_FLUX, flux, 2, &floats));
    OK(cittert_model_scaled(model, 3, &tripled));
    OK(cittert_model_add(tripled, CITTERT_KIND_POINT));
    OK(cittert_model_set(tripled, 1, CITTERT_FLUX, 10));
    OK(cittert_sample(plan, tripled, got, 2 * ROWS, NULL));
    for (int walker = 0; walker < 2; walker++) CLOSE(got[walker][1].re, 13 + 3 * walker, 16 * options.tolerance);
    OK(cittert_model_free(model));
    OK(cittert_model_free(tripled));
}

// Two round Gaussians, wide enough that the band limit takes nothing from them.
static void an_image_shows_the_sky_at_its_centre_and_frequency(void) {
    set_case("images");
    enum { HEIGHT = 20, WIDTH = 25, PIXELS = HEIGHT * WIDTH };
    const double sigma = 4 * PIXEL, east[] = {3 * PIXEL, -2.5 * PIXEL}, north[] = {-PIXEL, 4.2 * PIXEL};
    const double dra = 1.5 * PIXEL, ddec = -2 * PIXEL;
    double plain[PIXELS], moved[PIXELS];
    cittert_model *model;
    OK(cittert_model_new(&model));
    for (size_t index = 0; index < 2; index++) {
        OK(cittert_model_add(model, CITTERT_KIND_GAUSSIAN));
        OK(cittert_model_set(model, index, CITTERT_FLUX, 1));
        OK(cittert_model_set(model, index, CITTERT_SIGMA, sigma));
        OK(cittert_model_set(model, index, CITTERT_DRA, east[index]));
        OK(cittert_model_set(model, index, CITTERT_DDEC, north[index]));
    }
    OK(cittert_to_image(model, HEIGHT, WIDTH, PIXEL, CITTERT_ORIGIN_UPPER, plain, PIXELS));
    OK(cittert_to_image_at(model, 0, 0, 0, HEIGHT, WIDTH, PIXEL, CITTERT_ORIGIN_UPPER, moved, PIXELS));
    CHECK(memcmp(plain, moved, sizeof plain) == 0);
    OK(cittert_model_set(model, 1, CITTERT_SPECTRAL_INDEX, 2));
    OK(cittert_model_set(model, 1, CITTERT_REFERENCE_FREQUENCY, 1e11));
    REFUSED("needs a frequency", cittert_to_image_at(model, 0, 0, 0, HEIGHT, WIDTH, PIXEL, 0, moved, PIXELS));
    REFUSED("frequency is -1", cittert_to_image_at(model, 0, 0, -1, HEIGHT, WIDTH, PIXEL, 0, moved, PIXELS));
    REFUSED("centre", cittert_to_image_at(model, NAN, 0, 1e11, HEIGHT, WIDTH, PIXEL, 0, moved, PIXELS));
    OK(cittert_to_image_at(model, dra, ddec, 3e11, HEIGHT, WIDTH, PIXEL, CITTERT_ORIGIN_LOWER, moved, PIXELS));
    double peak = PIXEL * PIXEL / (2 * M_PI * sigma * sigma), error = 0;
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        double l = (WIDTH / 2 - pixel % WIDTH) * PIXEL, m = (HEIGHT / 2 - pixel / WIDTH) * PIXEL;
        for (size_t index = 0; index < 2; index++) {
            double x = l - east[index], upper = m - north[index], lower = -m - north[index];
            plain[pixel] -= peak * exp(-pow(hypot(x, upper) / sigma, 2) / 2);
            moved[pixel] -= (index ? 9 : 1) * peak * exp(-pow(hypot(x + dra, lower + ddec) / sigma, 2) / 2);
        }
        error += fabs(plain[pixel]) + fabs(moved[pixel]);
    }
    CLOSE(error, 0, 1e-5);
    OK(cittert_model_free(model));
}

static void a_bad_number_is_named(int kind, int field, double number, const char *words) {
    set_case("kind %d, field %d", kind, field);
    source s = example(kind > KINDS ? CITTERT_KIND_DISK : kind);
    s.kind = kind;
    double chi2;
    cittert_model *model = model_of(&s, 1);
    OK(cittert_model_set(model, 0, field, number));
    REFUSED(words, cittert_chi2(plan, model, &chi2, 1));
    OK(cittert_model_free(model));
}

static void bad_input(void) {
    a_bad_number_is_named(CITTERT_KIND_SERSIC, CITTERT_INDEX, 6.5, "index is 6.5, but must be from 0.4 to 6");
    a_bad_number_is_named(CITTERT_KIND_SERSIC, CITTERT_FLUX, 1, "index");
    a_bad_number_is_named(CITTERT_KIND_SPERGEL, CITTERT_NU, -1, "nu is -1, but must be from -0.85 to 4");
    a_bad_number_is_named(CITTERT_KIND_RING, CITTERT_MODE, 1.5, "mode is 1.5, but must be a whole number from 0 to 8");
    a_bad_number_is_named(CITTERT_KIND_RING, CITTERT_MODE, 9, "mode is 9");
    a_bad_number_is_named(CITTERT_KIND_RING, CITTERT_ASPECT, -0.1, "aspect is -0.1");
    a_bad_number_is_named(CITTERT_KIND_PROFILE, CITTERT_OPTICALLY_THIN, 2, "optically_thin is 2");
    a_bad_number_is_named(CITTERT_KIND_IMAGE, CITTERT_BLUR_SIGMA, -1e-7, "blur_sigma");

    set_case("bad new models");
    source ring = example(CITTERT_KIND_RING), points = example(CITTERT_KIND_POINTS), fewer = points;
    fewer.count[CITTERT_FLUX] = fewer.count[CITTERT_EAST] = fewer.count[CITTERT_NORTH] = 5;
    cittert_model *models[] = {model_of(&ring, 1), model_of(&points, 1), model_of(&fewer, 1), NULL};
    const cittert_model *const *list = (const cittert_model *const *)models;
    cittert_model *out = models[0];
    REFUSED("Points has no mode", cittert_model_set(models[1], 0, CITTERT_MODE, 1));
    REFUSED("Ring has no optically_thin", cittert_model_set(models[0], 0, CITTERT_OPTICALLY_THIN, 1));
    REFUSED("factor is NaN", cittert_model_scaled(models[0], NAN, &out));
    CHECK(out == NULL);
    REFUSED("dra and ddec", cittert_model_shifted(models[0], 0, INFINITY, &out));
    REFUSED("sigma is -1", cittert_model_blurred(models[0], -1, &out));
    REFUSED("no models", cittert_model_stack(NULL, 0, &out));
    REFUSED("model 1 has other components", cittert_model_stack(list, 2, &out));
    REFUSED("length 5 in model 1", cittert_model_stack(list + 1, 2, &out));
    REFUSED("models[1] is NULL", cittert_model_stack(list + 2, 2, &out));

    cittert_storage gpu = {.size = sizeof gpu, .device = "cuda:0"};
    OK(cittert_model_set_array(models[1], 0, CITTERT_EAST, points.values[CITTERT_EAST], 9, &gpu));
    REFUSED("east is on a GPU", cittert_model_scaled(models[1], 2, &out));

    cittert_model *single = models[0];
    OK(cittert_model_stack(list, 1, &models[0]));
    REFUSED("model 0 is a batch", cittert_model_stack(list, 1, &out));
    OK(cittert_model_free(single));
    for (size_t index = 0; index < LENGTH(models); index++) OK(cittert_model_free(models[index]));
}

int main(int count, char **arguments) {
    if (count > 1) require_gpu("the C tests of shapes on a GPU");
    seen = observe();
    for (int precision = CITTERT_DOUBLE; precision <= CITTERT_SINGLE; precision++) {
        options = (cittert_options){.size = sizeof options, .device = arguments[1], .precision = precision};
        options.tolerance = precision == CITTERT_SINGLE ? 1e-4 : 1e-9;
        plan = plan_of(&seen, &options);
        a_galaxy_is_its_closed_form(CITTERT_KIND_SERSIC, CITTERT_INDEX, 1, exponential);
        a_galaxy_is_its_closed_form(CITTERT_KIND_SERSIC, CITTERT_INDEX, 0.5, gaussian);
        a_galaxy_is_its_closed_form(CITTERT_KIND_SPERGEL, CITTERT_NU, 0.5, exponential);
        a_galaxy_is_its_closed_form(CITTERT_KIND_SPERGEL, CITTERT_NU, -0.5, exponential_over_radius);
        for (int mode = 0; mode <= 8; mode++)
            a_disc_has_a_mode_and_a_height(CITTERT_KIND_RING, mode, mode % 3 ? 0 : 0.2, 0);
        a_disc_has_a_mode_and_a_height(CITTERT_KIND_PROFILE, 0, 0, 1);
        a_disc_has_a_mode_and_a_height(CITTERT_KIND_PROFILE, 1, 0, 0);
        a_disc_has_a_mode_and_a_height(CITTERT_KIND_PROFILE, 2, 0.15, 1);
        for (int kind = 1; kind <= KINDS; kind++) {
            a_new_model_is_a_factor_on_the_old(kind);
            a_stack_is_its_models(kind);
        }
        a_new_model_keeps_batches_and_can_be_changed();
        if (precision == CITTERT_DOUBLE) bad_input();
        OK(cittert_plan_free(plan));
    }
    an_image_shows_the_sky_at_its_centre_and_frequency();
    return failed();
}
