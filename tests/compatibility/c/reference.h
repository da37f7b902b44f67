// An example of each kind of component, and its visibilities by direct sums that use nothing of the library.

#ifndef REFERENCE_H
#define REFERENCE_H

#include <complex.h>

#include "check.h"

enum { KINDS = CITTERT_KIND_POINTS, FIELDS = CITTERT_REFERENCE_FREQUENCY, MOST_VALUES = 256 };
#define PIXEL (0.4 / LONGEST)

// `count` and `values` are indexed by cittert_field. A field that is not set has a count of 0 and reads as 0.
typedef struct {
    int kind, origin;
    size_t rows, columns, count[FIELDS + 1];
    double values[FIELDS + 1][MOST_VALUES];
} source;

// With random values in every field that the kind has, and about 1 Jy in all.
source example(int kind);
// Options with a beam of this kind, narrow enough to matter across the examples.
cittert_options with_beam(int beam);
// A model that borrows the sources' arrays.
cittert_model *model_of(const source *sources, size_t count);

double complex exact(const source *sources, size_t count, const observation *seen, const cittert_options *options,
                     size_t row);
double exact_chi2(const source *sources, size_t count, const observation *seen, const cittert_options *options);
// The largest error of any row, as a fraction of the sources' flux, which is all positive.
double worst_error(const cittert_complex *got, const source *sources, size_t count, const observation *seen,
                   const cittert_options *options);

#endif
