// Prints the chi-squared of a Gaussian disc, given as a radial profile, against a table of visibilities.
//
//     cc chi2.c -o chi2 $(pkg-config --cflags --libs cittert) -lm
//     ./chi2 uvtable.txt 1e-3
//
// The table has five columns, u v Re Im weight, and may have comment lines that start with #. Give the wavelength
// in metres when u and v are in metres, and 1 when they are in wavelengths. The disc is the best fit to the table
// in galario's quickstart.

#include <cittert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void stop(const char *subject, const char *problem) {
    fprintf(stderr, "%s: %s\n", subject, problem);
    exit(1);
}

static void check(cittert_status status) {
    if (status != CITTERT_OK) stop("cittert", cittert_last_error());
}

static void *resize(void *array, size_t bytes) {
    if (!(array = realloc(array, bytes))) stop("chi2", "out of memory");
    return array;
}

static cittert_plan *plan_from_table(const char *path, double wavelength) {
    FILE *file = fopen(path, "r");
    if (!file) stop(path, "cannot be opened");
    double *u = NULL, *v = NULL, *weights = NULL;
    cittert_complex *vis = NULL;
    size_t rows = 0, room = 0;
    char line[4096], extra;
    for (size_t number = 1; fgets(line, sizeof line, file); number++) {
        if (strchr("#", line[strspn(line, " \t\r\n")])) continue;  // A comment, or the end of a blank line.
        if (rows == room) {
            room = 2 * room + 1024;
            u = resize(u, room * sizeof *u), v = resize(v, room * sizeof *v);
            vis = resize(vis, room * sizeof *vis), weights = resize(weights, room * sizeof *weights);
        }
        if (sscanf(line, "%lf %lf %lf %lf %lf %c", &u[rows], &v[rows], &vis[rows].re, &vis[rows].im, &weights[rows],
                   &extra) != 5) {
            snprintf(line, sizeof line, "line %zu is not five numbers", number);
            stop(path, line);
        }
        u[rows] /= wavelength, v[rows] /= wavelength;
        rows++;
    }
    if (ferror(file) || rows == 0) stop(path, "no table could be read");
    fclose(file);

    cittert_data data = {.size = sizeof data, .rows = rows, .u = u, .v = v, .vis = vis, .weights = weights};
    cittert_plan *plan;
    check(cittert_plan_new(&data, NULL, &plan));
    free(u), free(v), free(vis), free(weights);  // The plan has its own copy.
    return plan;
}

int main(int argc, char **argv) {
    if (argc != 3 || !(atof(argv[2]) > 0)) stop("usage", "chi2 TABLE WAVELENGTH");
    cittert_plan *plan = plan_from_table(argv[1], atof(argv[2]));

    enum { RADII = 1000 };
    double radius[RADII], intensity[RADII], sigma = 0.2850 * CITTERT_ARCSEC, chi2;
    for (int k = 0; k < RADII; k++) {
        radius[k] = k * 0.002 * CITTERT_ARCSEC;
        intensity[k] = pow(10, 10.7084) * exp(-0.5 * pow(radius[k] / sigma, 2));
    }
    cittert_model *disc;
    check(cittert_model_new(&disc));
    check(cittert_model_add_profile(disc, radius, intensity, RADII));
    check(cittert_model_set(disc, 0, CITTERT_INC, 73.21 * CITTERT_DEG));
    check(cittert_model_set(disc, 0, CITTERT_PA, 59.17 * CITTERT_DEG));
    check(cittert_model_set(disc, 0, CITTERT_DRA, -0.3427 * CITTERT_ARCSEC));
    check(cittert_model_set(disc, 0, CITTERT_DDEC, -0.0806 * CITTERT_ARCSEC));
    check(cittert_chi2(plan, disc, &chi2, 1));
    printf("chi2 = %.15g\n", chi2);

    cittert_model_free(disc);
    cittert_plan_free(plan);
    return 0;
}
