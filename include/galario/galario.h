// galario's C++ interface, on cittert. Build with `pkg-config --cflags --libs cittert-galario`.
//
// DOUBLE_PRECISION chooses the number types. Two more macros, which all files of a program must agree on, change
// the four main calls: CITTERT_GALARIO_CUDA runs them on a GPU, and CITTERT_GALARIO_INEXACT gives them galario's own
// approximations in place of the exact methods. Every array is in host memory.
//
// Wrong arguments throw std::invalid_argument, a lack of memory std::bad_alloc, and the rest std::runtime_error.

#ifndef CITTERT_GALARIO_H
#define CITTERT_GALARIO_H

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <string>

#include "../cittert.h"
#include "galario_defs.h"

namespace galario {
namespace ct_impl {

#ifdef CITTERT_GALARIO_CUDA
constexpr bool on_gpu = true;
#else
constexpr bool on_gpu = false;
#endif

#ifdef CITTERT_GALARIO_INEXACT
constexpr bool exact = false;
#else
constexpr bool exact = true;
#endif

constexpr int precision = sizeof(dreal) == sizeof(double) ? CITTERT_DOUBLE : CITTERT_SINGLE;

inline void check(cittert_status status) {
    if (status == CITTERT_INVALID_INPUT) throw std::invalid_argument(cittert_last_error());
    if (status == CITTERT_OUT_OF_MEMORY) throw std::bad_alloc();
    if (status != CITTERT_OK) throw std::runtime_error(cittert_last_error());
}

inline size_t count(const char *name, int value) {
    if (value < 0) throw std::invalid_argument(name + (" is negative: " + std::to_string(value)));
    return static_cast<size_t>(value);
}

inline int origin(double v_origin) {
    if (v_origin > 0) return CITTERT_ORIGIN_UPPER;
    if (v_origin < 0) return CITTERT_ORIGIN_LOWER;
    throw std::invalid_argument("v_origin must be 1 (north in the first row) or -1 (north in the last)");
}

inline std::atomic<int> &chosen_gpu() {
    static std::atomic<int> ordinal(0);
    return ordinal;
}

inline cittert_galario_profile profile(int nr, const dreal *intensity, dreal Rmin, dreal dR, int nxy, dreal dxy,
                                       dreal inc) {
    return {sizeof(cittert_galario_profile), intensity, count("nr", nr), Rmin, dR, count("nxy", nxy), dxy, inc};
}

// A template, so that files of both precisions can be in one program.
template <class Real> class Call {
public:
    Call(int side, Real dRA, Real dDec, Real duv, Real PA, int nd, const Real *u, const Real *v)
        : device_(on_gpu ? "cuda:" + std::to_string(chosen_gpu().load()) : "cpu"), call_() {
        if (!(duv > 0)) throw std::invalid_argument("duv must be positive");
        call_.size = sizeof call_;
        call_.precision = precision;
        call_.exact = exact ? 1 : -1;
        call_.device = device_.c_str();
        call_.pixel_size = 1 / (static_cast<double>(side) * duv);
        call_.pa = PA;
        call_.dra = dRA;
        call_.ddec = dDec;
        call_.rows = count("nd", nd);
        call_.u = u;
        call_.v = v;
    }

    Call &of(const cittert_galario_profile &swept) {
        call_.profile = &swept;
        return *this;
    }

    Call &of(int nx, int ny, const Real *image, Real v_origin) {
        call_.image = image;
        call_.image_rows = count("nx", nx);
        call_.image_columns = count("ny", ny);
        call_.origin = origin(v_origin);
        // One duv gives a pixel size only to a square.
        if (nx != ny) throw std::invalid_argument("Expect a square image, but nx and ny differ");
        return *this;
    }

    void sample(void *out) const { check(cittert_galario_sample(&call_, out)); }

    Real chi2(const Real *re, const Real *im, const Real *weights) const {
        double sum;
        check(cittert_galario_chi2(&call_, re, im, weights, &sum));
        return static_cast<Real>(sum);
    }

private:
    std::string device_;
    cittert_galario_call call_;
};

}  // namespace ct_impl

// The four main calls. Angles are in radians, baselines in wavelengths, and duv is 1 / (nxy dxy).

inline void sample_profile(int nr, const dreal *intensity, dreal Rmin, dreal dR, dreal dxy, int nxy, dreal inc,
                           dreal dRA, dreal dDec, dreal duv, dreal PA, int nd, const dreal *u, const dreal *v,
                           dcomplex *vis) {
    const auto swept = ct_impl::profile(nr, intensity, Rmin, dR, nxy, dxy, inc);
    ct_impl::Call<dreal>(nxy, dRA, dDec, duv, PA, nd, u, v).of(swept).sample(vis);
}

inline void sample_image(int nx, int ny, const dreal *image, dreal v_origin, dreal dRA, dreal dDec, dreal duv, dreal PA,
                         int nd, const dreal *u, const dreal *v, dcomplex *vis) {
    ct_impl::Call<dreal>(nx, dRA, dDec, duv, PA, nd, u, v).of(nx, ny, image, v_origin).sample(vis);
}

inline dreal chi2_profile(int nr, const dreal *intensity, dreal Rmin, dreal dR, dreal dxy, int nxy, dreal inc,
                          dreal dRA, dreal dDec, dreal duv, dreal PA, int nd, const dreal *u, const dreal *v,
                          const dreal *re, const dreal *im, const dreal *weights) {
    const auto swept = ct_impl::profile(nr, intensity, Rmin, dR, nxy, dxy, inc);
    return ct_impl::Call<dreal>(nxy, dRA, dDec, duv, PA, nd, u, v).of(swept).chi2(re, im, weights);
}

inline dreal chi2_image(int nx, int ny, const dreal *image, dreal v_origin, dreal dRA, dreal dDec, dreal duv, dreal PA,
                        int nd, const dreal *u, const dreal *v, const dreal *re, const dreal *im,
                        const dreal *weights) {
    return ct_impl::Call<dreal>(nx, dRA, dDec, duv, PA, nd, u, v).of(nx, ny, image, v_origin).chi2(re, im, weights);
}

// Their stages, on the CPU. A padded image has ny / 2 + 1 complex numbers in each row, whose first ny reals are pixels.

inline void sweep(int nr, const dreal *intensity, dreal Rmin, dreal dR, int nxy, dreal dxy, dreal inc,
                  dcomplex *padded) {
    const auto swept = ct_impl::profile(nr, intensity, Rmin, dR, nxy, dxy, inc);
    ct_impl::check(cittert_galario_sweep(ct_impl::precision, &swept, padded));
}

inline void uv_rotate(dreal PA, dreal dRA, dreal dDec, dreal *dRArot, dreal *dDecrot, int nd, const dreal *u,
                      const dreal *v, dreal *urot, dreal *vrot) {
    ct_impl::check(cittert_galario_rotate(ct_impl::precision, PA, &dRA, &dDec, 1, dRArot, dDecrot));
    ct_impl::check(cittert_galario_rotate(ct_impl::precision, PA, u, v, ct_impl::count("nd", nd), urot, vrot));
}

// A padded copy, to be released with galario_free.
inline dcomplex *copy_input(int nx, int ny, const dreal *image) {
    const size_t rows = ct_impl::count("nx", nx), columns = ct_impl::count("ny", ny), stride = columns / 2 + 1;
    if (!image) throw std::invalid_argument("image is NULL");
    void *memory = std::calloc(std::max<size_t>(rows * stride, 1), sizeof(dcomplex));
    if (!memory) throw std::bad_alloc();
    for (size_t row = 0; row < rows; row++) {
        std::copy_n(image + row * columns, columns, static_cast<dreal *>(memory) + 2 * row * stride);
    }
    return static_cast<dcomplex *>(memory);
}

inline void galario_free(void *padded) { std::free(padded); }

inline void fft2d(int nx, int ny, dcomplex *padded) {
    ct_impl::check(
        cittert_galario_fft2d(ct_impl::precision, ct_impl::count("nx", nx), ct_impl::count("ny", ny), padded));
}

inline void fftshift(int nx, int ny, dcomplex *padded) {
    ct_impl::check(
        cittert_galario_fftshift(ct_impl::precision, ct_impl::count("nx", nx), ct_impl::count("ny", ny), padded));
}

// Swaps the upper and the lower half of nrow by ncol complex numbers.
inline void fftshift_axis0(int nrow, int ncol, dcomplex *matrix) {
    if (nrow % 2) throw std::invalid_argument("nrow is odd");
    if (!matrix) throw std::invalid_argument("matrix is NULL");
    dcomplex *middle = matrix + ct_impl::count("nrow", nrow) / 2 * ct_impl::count("ncol", ncol);
    std::swap_ranges(matrix, middle, middle);
}

inline void interpolate(int nrow, int ncol, const dcomplex *table, dreal v_origin, int nd, const dreal *u,
                        const dreal *v, dreal duv, dcomplex *vis) {
    ct_impl::check(cittert_galario_interpolate(ct_impl::precision, table, ct_impl::count("nrow", nrow),
                                               ct_impl::count("ncol", ncol), ct_impl::origin(v_origin), duv, u, v,
                                               ct_impl::count("nd", nd), vis));
}

inline void apply_phase_sampled(dreal dRA, dreal dDec, int nd, const dreal *u, const dreal *v, dcomplex *vis) {
    ct_impl::check(cittert_galario_shift_phase(ct_impl::precision, dRA, dDec, u, v, ct_impl::count("nd", nd), vis));
}

inline dreal reduce_chi2(int nd, const dreal *re, const dreal *im, const dcomplex *vis, const dreal *weights) {
    double sum;
    ct_impl::check(
        cittert_galario_reduce_chi2(ct_impl::precision, re, im, weights, vis, ct_impl::count("nd", nd), &sum));
    return static_cast<dreal>(sum);
}

// The library sets itself up.
inline void init() {}
inline void cleanup() {}

// The host threads for each call, after setting them for the whole process if num is positive.
inline int threads(int num = 0) {
    size_t now;
    if (num > 0) ct_impl::check(cittert_set_default_threads(static_cast<size_t>(num)));
    ct_impl::check(cittert_get_default_threads(&now));
    return static_cast<int>(now);
}

// 0 without CITTERT_GALARIO_CUDA.
inline int ngpus() {
    size_t usable = 0;
    if (ct_impl::on_gpu) ct_impl::check(cittert_get_gpu_count(&usable));
    return static_cast<int>(usable);
}

// Chooses the GPU for the rest of the process. It does nothing without CITTERT_GALARIO_CUDA.
inline void use_gpu(int device_id) {
    if (ct_impl::on_gpu && (device_id < 0 || device_id >= ngpus())) {
        throw std::invalid_argument("there is no usable GPU with the device_id " + std::to_string(device_id));
    }
    ct_impl::chosen_gpu() = device_id;
}

}  // namespace galario

#endif
