// Plans with a field, whole and from pieces, against the closed form of one point. It takes a device as its argument.

#include <math.h>
#include <string.h>

#include "reference.h"

enum { MANY = 6000, PIECE = 2000 };
static const double RADIUS = 1e-7, CENTRE = 3e-6;
static double u[MANY], v[MANY], weights[MANY];
static cittert_complex vis[MANY];

static double point_chi2(double east) {
    double sum = 0;
    for (size_t row = 0; row < MANY; row++)
        sum += weights[row] * pow(cabs(vis[row].re + I * vis[row].im - cexp(2 * M_PI * I * u[row] * east)), 2);
    return sum;
}

static void count_warning(const char *message, void *count) { *(int *)count += strstr(message, "field_radius") != NULL; }

int main(int count, char **arguments) {
    if (count > 1) require_gpu("the C tests of compression on a GPU");
    for (size_t row = 0; row < MANY; row++) {
        u[row] = uniform(-LONGEST, LONGEST), v[row] = uniform(-LONGEST, LONGEST), weights[row] = uniform(0.5, 1);
        vis[row] = (cittert_complex){uniform(-0.5, 0.5), uniform(-0.5, 0.5)};
    }
    int warnings = 0;
    cittert_options options = {.size = sizeof options, .device = arguments[1], .field_radius = RADIUS};
    options.field_dra = CENTRE, options.warn = count_warning, options.warn_context = &warnings;
    cittert_data data = {.size = sizeof data, .rows = MANY, .u = u, .v = v, .vis = vis, .weights = weights};
    cittert_plan *plans[2], *none;
    cittert_pieces *pieces;
    OK(cittert_plan_new(&data, &options, &plans[0]));
    OK(cittert_pieces_new(&options, &pieces));
    for (size_t at = 0; at < MANY; at += PIECE) {
        cittert_data piece = {sizeof piece, PIECE, u + at, v + at, vis + at, NULL, NULL};
        REFUSED("without weights", cittert_pieces_add(pieces, &piece, NULL));
        piece.weights = weights + at;
        OK(cittert_pieces_add(pieces, &piece, NULL));
    }
    OK(cittert_pieces_finish(pieces, &plans[1]));
    REFUSED("have been finished", cittert_pieces_add(pieces, &data, NULL));
    REFUSED("have been finished", cittert_pieces_finish(pieces, &none));
    OK(cittert_pieces_free(pieces));

    cittert_model *model = one_point(1, CENTRE - RADIUS);
    double chi2, radius;
    OK(cittert_enclosing_radius(model, &options, &radius));
    CLOSE(radius, RADIUS, 1e-18);
    for (int which = 0; which < 2; which++) {
        cittert_plan_info info = {.size = sizeof info};
        OK(cittert_plan_get_info(plans[which], &info));
        CHECK(info.rows == MANY && info.nodes < MANY / 3);
        OK(cittert_chi2(plans[which], model, &chi2, 1));
        CLOSE(chi2, point_chi2(CENTRE - RADIUS), 1e-10 * MANY / 2);
    }

    cittert_stats stats = {.size = sizeof stats};
    OK(cittert_model_set(model, 0, CITTERT_DRA, 0));
    for (int call = 0; call < 2; call++) OK(cittert_chi2(plans[0], model, &chi2, 1));
    CLOSE(chi2, point_chi2(0), 1e-12 * MANY);
    OK(cittert_plan_get_stats(plans[0], &stats));
    CHECK(stats.uncompressed_models == 2 && warnings == 1);
    REFUSED("past its field_radius", cittert_chi2(plans[1], model, &chi2, 1));
    REFUSED("needs the rows", cittert_sample(plans[1], model, vis, MANY, NULL));
    OK(cittert_model_free(model));
    for (int which = 0; which < 2; which++) OK(cittert_plan_free(plans[which]));

    OK(cittert_pieces_new(&options, &pieces));
    REFUSED("no pieces", cittert_pieces_finish(pieces, &none));
    OK(cittert_pieces_free(pieces));
    options.field_radius = 0;
    REFUSED("needs a field_radius", cittert_pieces_new(&options, &pieces));
    REFUSED("field_radius is not", cittert_plan_new(&data, &options, &none));
    REFUSED("options is NULL", cittert_pieces_new(NULL, &pieces));
    REFUSED("pieces is NULL", cittert_pieces_add(NULL, &data, NULL));
    return failed();
}
