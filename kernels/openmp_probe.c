/* Gets through the preprocessor exactly when the compiler has OpenMP. */

#ifndef _OPENMP
#error "the compiler ignores its OpenMP flag"
#endif
#include <omp.h>
