// The number types of galario.h: doubles if DOUBLE_PRECISION is defined, or else floats.

#ifndef CITTERT_GALARIO_DEFS_H
#define CITTERT_GALARIO_DEFS_H

#include <complex>

#ifdef DOUBLE_PRECISION
using dreal = double;
#else
using dreal = float;
#endif

// Programs that nvcc compiles expect CUDA's complex types, which have the same layout.
#ifndef __CUDACC__
using dcomplex = std::complex<dreal>;
#else
#include <cuComplex.h>
#include <type_traits>
using dcomplex = std::conditional<sizeof(dreal) == sizeof(double), cuDoubleComplex, cuFloatComplex>::type;
#endif

#endif
