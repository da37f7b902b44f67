#include "reference.h"

#include <math.h>

#define NUMBER(field) (s->values[CITTERT_##field][0])

static void draw(source *s, int field, size_t count, double least, double most) {
    s->count[field] = count;
    for (size_t index = 0; index < count; index++) s->values[field][index] = uniform(least, most);
}

source example(int kind) {
    source s = {.kind = kind};
    if (kind == CITTERT_KIND_IMAGE || kind == CITTERT_KIND_CUBE) {
        size_t planes = kind == CITTERT_KIND_CUBE ? CHANNELS : 1;
        s.rows = 7, s.columns = 10, s.origin = planes > 1 ? CITTERT_ORIGIN_LOWER : CITTERT_ORIGIN_UPPER;
        draw(&s, CITTERT_PIXELS, planes * s.rows * s.columns, 0, 0.03);
        draw(&s, CITTERT_PIXEL_SIZE, 1, PIXEL, PIXEL);
        if (planes > 1) s.count[CITTERT_FREQUENCY] = planes;
        for (size_t plane = 0; plane < planes; plane++) s.values[CITTERT_FREQUENCY][plane] = BAND(plane);
    } else if (kind == CITTERT_KIND_POINTS) {
        draw(&s, CITTERT_EAST, 9, -3e-6, 3e-6);
        draw(&s, CITTERT_NORTH, 9, -3e-6, 3e-6);
        draw(&s, CITTERT_FLUX, 9, 0, 0.2);
    } else {
        draw(&s, CITTERT_INC, 1, 0.3, 1.2);
        if (kind != CITTERT_KIND_PROFILE) draw(&s, CITTERT_FLUX, 1, 0.5, 1);
    }
    if (kind == CITTERT_KIND_PROFILE) {
        draw(&s, CITTERT_INTENSITY, 8, 0, 3e11);
        draw(&s, CITTERT_RADIUS, 8, 0.5e-7, 3e-7);
        for (size_t index = 1; index < 8; index++)
            s.values[CITTERT_RADIUS][index] += s.values[CITTERT_RADIUS][index - 1];
    }
    if (kind == CITTERT_KIND_DISK || kind == CITTERT_KIND_RING || kind == CITTERT_KIND_SPHERE)
        draw(&s, CITTERT_RADIUS, 1, 1e-6, 2e-6);
    if (kind == CITTERT_KIND_GAUSSIAN || kind == CITTERT_KIND_RING) draw(&s, CITTERT_SIGMA, 1, 1e-7, 3e-7);
    draw(&s, CITTERT_PA, 1, 0.2, 3);
    draw(&s, CITTERT_DRA, 1, 1e-6, 2e-6);
    draw(&s, CITTERT_DDEC, 1, -3e-6, -1e-6);
    draw(&s, CITTERT_SPECTRAL_INDEX, 1, 0.5, 2);
    draw(&s, CITTERT_REFERENCE_FREQUENCY, 1, BAND(1), BAND(2));
    return s;
}

cittert_options with_beam(int beam) {
    // The reference takes the beam at each component's centre.
    cittert_options options = {.size = sizeof options, .beam = beam, .exact_beam = -1};
    if (beam != CITTERT_BEAM_NONE) options.beam_dra = -1e-6, options.beam_ddec = 0.5e-6;
    if (beam == CITTERT_BEAM_GAUSSIAN) options.beam_fwhm = 1.2e-5, options.beam_reference_frequency = BAND(0);
    if (beam == CITTERT_BEAM_AIRY) options.beam_diameter = 100;
    return options;
}

cittert_model *model_of(const source *sources, size_t count) {
    cittert_model *model;
    OK(cittert_model_new(&model));
    for (size_t index = 0; index < count; index++) {
        const source *s = &sources[index];
        OK(cittert_model_add(model, s->kind));
        if (s->rows) OK(cittert_model_set_shape(model, index, s->rows, s->columns, s->origin));
        for (int field = 1; field <= FIELDS; field++) {
            if (s->count[field] == 1) OK(cittert_model_set(model, index, field, s->values[field][0]));
            if (s->count[field] > 1)
                OK(cittert_model_set_array(model, index, field, s->values[field], s->count[field], NULL));
        }
    }
    return model;
}

static double jinc(double x) { return x == 0 ? 1 : 2 * j1(x) / x; }

typedef struct {
    double u, v, frequency;
    const cittert_options *options;
} baseline;

// A unit flux that lies, before rotation, this far from the source's centre.
static double complex unit_point(const source *s, baseline b, double x, double y) {
    const cittert_options *o = b.options;
    double east = NUMBER(DRA) + x * cos(NUMBER(PA)) + y * sin(NUMBER(PA));
    double north = NUMBER(DDEC) - x * sin(NUMBER(PA)) + y * cos(NUMBER(PA));
    double off_axis = hypot(east - o->beam_dra, north - o->beam_ddec), beam = 1;
    if (o->beam == CITTERT_BEAM_AIRY) beam = pow(jinc(M_PI * o->beam_diameter * b.frequency / 299792458 * off_axis), 2);
    if (o->beam == CITTERT_BEAM_GAUSSIAN) {
        double scale = o->beam_reference_frequency ? o->beam_reference_frequency / b.frequency : 1;
        beam = pow(0.5, pow(2 * off_axis / (o->beam_fwhm * scale), 2));
    }
    return beam * cexp(2 * M_PI * I * (b.u * east + b.v * north));
}

// By the five-point Gauss rule, on four panels between each pair of radii.
static double hankel(const source *s, double q) {
    const double inner = sqrt(5 - 2 * sqrt(10. / 7)) / 3, outer = sqrt(5 + 2 * sqrt(10. / 7)) / 3;
    const double heavy = (322 + 13 * sqrt(70)) / 900, light = (322 - 13 * sqrt(70)) / 900;
    const double nodes[] = {-outer, -inner, 0, inner, outer}, weights[] = {light, heavy, 128. / 225, heavy, light};
    const double *radius = s->values[CITTERT_RADIUS], *intensity = s->values[CITTERT_INTENSITY];
    double sum = 0;
    for (size_t k = 0; k + 1 < s->count[CITTERT_RADIUS]; k++)
        for (int node = 0; node < 20; node++) {
            double t = (node / 5 + (1 + nodes[node % 5]) / 2) / 4, step = radius[k + 1] - radius[k];
            double r = radius[k] + t * step, brightness = intensity[k] + t * (intensity[k + 1] - intensity[k]);
            sum += weights[node % 5] * step / 8 * 2 * M_PI * r * brightness * j0(2 * M_PI * q * r);
        }
    return sum * fabs(cos(NUMBER(INC)));
}

static double complex without_spectrum(const source *s, baseline b) {
    double complex sum = 0;
    if (s->rows) {
        const double *pixel = s->values[CITTERT_PIXELS];
        for (size_t plane = 0; s->kind == CITTERT_KIND_CUBE && BAND(plane) != b.frequency; plane++)
            pixel += s->rows * s->columns;
        double step = NUMBER(PIXEL_SIZE), up = s->origin == CITTERT_ORIGIN_UPPER ? step : -step;
        for (long row = 0; row < (long)s->rows; row++)
            for (long column = 0; column < (long)s->columns; column++)
                sum +=
                    *pixel++ * unit_point(s, b, ((long)s->columns / 2 - column) * step, ((long)s->rows / 2 - row) * up);
        return sum;
    }
    if (s->kind == CITTERT_KIND_POINTS) {
        for (size_t k = 0; k < s->count[CITTERT_FLUX]; k++)
            sum +=
                s->values[CITTERT_FLUX][k] * unit_point(s, b, s->values[CITTERT_EAST][k], s->values[CITTERT_NORTH][k]);
        return sum;
    }
    double minor = b.u * cos(NUMBER(PA)) - b.v * sin(NUMBER(PA)), major = b.u * sin(NUMBER(PA)) + b.v * cos(NUMBER(PA));
    double q = hypot(minor * cos(NUMBER(INC)), major), x = 2 * M_PI * q * NUMBER(RADIUS);
    if (s->kind == CITTERT_KIND_SPHERE)
        return NUMBER(FLUX) * (x < 1e-3 ? 1 - x * x / 10 : 3 * (sin(x) - x * cos(x)) / pow(x, 3)) * unit_point(s, b, 0, 0);
    double amplitude = s->kind == CITTERT_KIND_PROFILE ? hankel(s, q)
                       : s->kind == CITTERT_KIND_DISK
                           ? NUMBER(FLUX) * jinc(x)
                           : NUMBER(FLUX) * j0(x) * exp(-2 * pow(M_PI * q * NUMBER(SIGMA), 2));
    return amplitude * unit_point(s, b, 0, 0);
}

static double complex sum_at(const source *sources, size_t count, baseline b) {
    double complex sum = 0;
    for (const source *s = sources; s < sources + count; s++)
        sum += without_spectrum(s, b) * pow(b.frequency / NUMBER(REFERENCE_FREQUENCY), NUMBER(SPECTRAL_INDEX));
    return sum;
}

double complex exact(const source *sources, size_t count, const observation *seen, const cittert_options *options,
                     size_t row) {
    return sum_at(sources, count, (baseline){seen->u[row], seen->v[row], seen->frequency[row], options});
}

double exact_chi2(const source *sources, size_t count, const observation *seen, const cittert_options *options) {
    double chi2 = 0;
    for (size_t row = 0; row < ROWS; row++) {
        if (seen->weights[row] == 0) continue;
        double complex residual = seen->vis[row].re + I * seen->vis[row].im - exact(sources, count, seen, options, row);
        chi2 += seen->weights[row] * pow(cabs(residual), 2);
    }
    return chi2;
}

double worst_error(const cittert_complex *got, const source *sources, size_t count, const observation *seen,
                   const cittert_options *options) {
    cittert_options no_beam = with_beam(CITTERT_BEAM_NONE);
    double worst = 0;
    for (size_t row = 0; row < ROWS; row++) {
        double flux = creal(sum_at(sources, count, (baseline){0, 0, seen->frequency[row], &no_beam}));
        double error = cabs(got[row].re + I * got[row].im - exact(sources, count, seen, options, row)) / flux;
        if (isnan(error) || error > worst) worst = error;
    }
    return worst;
}
