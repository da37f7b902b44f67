// cittert.hpp: that it hands everything on unchanged, owns what it makes, and throws. It runs under valgrind.

#include <cittert.hpp>

#include <cmath>
#include <cstring>

#include "check.h"

using Complex = std::complex<double>;
using Reals = std::vector<double>;

static_assert(!std::is_copy_constructible<cittert::Plan>::value, "a plan has one owner");
static_assert(!std::is_constructible<cittert::Values, Reals>::value, "a model must not borrow a temporary");
static_assert(!std::is_constructible<cittert::Output, const Reals &>::value, "an output must be writable");

template <class Call> static bool is_refused(const char *words, Call call) {
    try {
        call();
    } catch (const cittert::Error &error) {
        return error.status() == CITTERT_INVALID_INPUT && std::strstr(error.what(), words);
    }
    return false;
}

static const Reals u{0, 2e5, -4e5}, v{0, 1e5, 3e5}, weights{1, 2, 3}, frequency(3, 2e11);
static const std::vector<Complex> vis(3);

// Each kind is made small enough to be a point source, whose visibilities are plain.
static void every_kind_adds_its_flux(const cittert::Plan &plan) {
    const double tiny = 1e-12, dra = 0.3 * cittert::arcsec, ddec = -0.1 * cittert::arcsec;
    const Reals pixels{0, 0, 1, 0}, radius{0, tiny}, intensity(2, 1 / (M_PI * tiny * tiny)), plane{2e11}, zero{0};
    const std::vector<float> floats{0, 1, 0};
    cittert::Model sky;
    const cittert::Component parts[] = {
        sky.add_image(floats, 1, 3, 1e-7),
        sky.add_cube(pixels, 4, 1, 1e-7, plane, CITTERT_ORIGIN_LOWER),
        sky.add_profile(radius, {intensity.data(), 2}).inc(60 * cittert::deg).spectral_index(1, 1e11),
        sky.add_point(1),
        sky.add_gaussian(1, tiny),
        sky.add_disk(1, tiny),
        sky.add_ring(1, tiny, tiny).pa(1),
        sky.add_points(zero, zero, {&pixels[2], 1}),
    };
    for (const cittert::Component &part : parts) part.offset(dra, ddec);
    const cittert::Model moved = std::move(sky);
    std::vector<std::complex<float>> narrow(3);
    plan.sample(moved, narrow);
    for (size_t row = 0; row < 3; row++) {
        const Complex expected = std::polar(8.0, 2 * M_PI * (u[row] * dra + v[row] * ddec));
        CLOSE(std::abs(plan.sample(moved)[row] - expected), 0, 8e-6);
        CLOSE(std::abs(Complex(narrow[row]) - expected), 0, 1e-5);
    }
    CLOSE(plan.chi2(moved), 6 * 64, 1e-3);
    CHECK(plan.beam_variation(moved) == 0);
    CHECK(is_refused("model is NULL", [&] { plan.chi2(sky); }));
}

static void batches_gradients_and_images(const cittert::Plan &plan) {
    const Reals flux{1, 2};
    Reals slope(2);
    cittert::Model sky;
    const cittert::Component point = sky.add_point(cittert::Values::batch(flux, 2));
    CLOSE(plan.chi2_batch(sky).at(1), 24, 1e-4);
    CLOSE(plan.gradient(sky, {{point, CITTERT_FLUX, slope}}).at(0), 6, 1e-4);
    CLOSE(slope[1], 24, 1e-4);
    CLOSE(plan.dirty_image(1, 3, 1e-7, &sky).at(4), -2, 1e-5);
    CHECK(plan.dirty_image(2, 2, 1e-7) == Reals(4));
    CHECK(is_refused("2 walker", [&] { plan.chi2(sky); }));
    CHECK(is_refused("65536", [&] { plan.dirty_image(1 << 20, 1 << 20, 1e-7); }));

    cittert::Model blob;
    blob.add_gaussian(3, 3e-7);
    double total = 0;
    for (double pixel : blob.to_image(48, 50, 1e-7)) total += pixel;
    CLOSE(total, 3, 1e-4);
    CHECK(cittert::pixel_coordinates(1, 3, 1e-7).first.at(0) == 1e-7);
    CHECK(cittert::image_size(u, v, 1e-5).second <= 1e-6);
}

int main() {
    cittert::Options options;
    options.threads = 1;
    cittert::Plan first(cittert::Data(u, {v.data(), 3}).vis(vis).weights(weights).frequency(frequency), options);
    const cittert::Plan plan = std::move(first);
    plan.set_profiling(true);
    every_kind_adds_its_flux(plan);
    batches_gradients_and_images(plan);
    CHECK(plan.info().threads == 1 && plan.stats().pass_seconds > 0);
    CHECK(is_refused("weights has length 2", [] { cittert::Data(u, v).weights(Reals(2)); }));
    CHECK(is_refused("u[1]", [] { cittert::Plan(cittert::Data(Reals{0, NAN, 0}, v)); }));
    return failed();
}
