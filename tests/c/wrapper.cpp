// cittert.hpp: that it hands everything on unchanged, owns what it makes, and throws. It runs under valgrind.

#include <cittert.hpp>

#include <cmath>
#include <cstring>

#include "check.h"

using Complex = std::complex<double>;
using Reals = std::vector<double>;

static_assert(!std::is_copy_constructible<cittert::Plan>::value, "a plan has one owner");
static_assert(!std::is_copy_constructible<cittert::Model>::value, "a model has one owner");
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
        sky.add_sphere(1, tiny),
        sky.add_ring(1, tiny, tiny).pa(1),
        sky.add_points(zero, zero, {&pixels[2], 1}),
    };
    for (const cittert::Component &part : parts) part.offset(dra, ddec);
    const cittert::Model moved = std::move(sky);
    std::vector<std::complex<float>> narrow(3);
    plan.sample(moved, narrow);
    for (size_t row = 0; row < 3; row++) {
        const Complex expected = std::polar(9.0, 2 * M_PI * (u[row] * dra + v[row] * ddec));
        CLOSE(std::abs(plan.sample(moved)[row] - expected), 0, 8e-6);
        CLOSE(std::abs(Complex(narrow[row]) - expected), 0, 1e-5);
    }
    CLOSE(plan.chi2(moved), 6 * 81, 1e-3);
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
    const std::vector<std::complex<float>> cotangent(6, {0.5f, 7.0f});
    plan.pull_back(sky, cotangent, {{point, CITTERT_FLUX, slope}});
    CLOSE(slope[1], 1.5, 1e-6);
    CHECK(is_refused("6 samples", [&] { plan.pull_back(sky, {cotangent.data(), 3}, {}); }));
    const cittert::NormalEquations equations = plan.normal_equations(sky);
    CHECK(equations.vector == Reals(2));
    CLOSE(equations.matrix.at(1), 12, 1e-4);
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

static void shapes_and_new_models(const cittert::Plan &plan) {
    const double radius = 1e-6, k = 2 * M_PI * std::hypot(u[1], v[1]) * radius;
    const double exponential = std::pow(1 + std::pow(k / 1.6783469900166605, 2), -1.5);
    cittert::Model galaxies, ring, disc;
    galaxies.add_sersic(1, radius, 1);
    galaxies.add_spergel(2, radius, 0.5);
    CLOSE(plan.sample(galaxies)[1].real(), 3 * exponential, 3e-6);
    const cittert::Component arc = ring.add_ring(1, radius, 0).mode(1, 0.3);
    CLOSE(plan.sample(ring)[1].imag(), j1(k) * std::cos(std::atan2(u[1], v[1]) - 0.3), 1e-6);
    arc.mode(0).aspect(0.5).inc(M_PI / 2);
    CLOSE(plan.sample(ring)[1].real(), j0(2 * M_PI * v[1] * radius) * std::exp(-std::pow(M_PI * u[1] * radius, 2) / 2),
          1e-6);

    std::vector<cittert::Model> both;
    {
        const Reals radii{0, radius}, intensity(2, 1 / (M_PI * radius * radius));
        disc.add_profile(radii, intensity).inc(1).optically_thin();
        both.push_back(2 * disc);
        both.push_back(disc * 3);
    }
    CLOSE(plan.sample(cittert::Model::stack(both)).at(3).real(), 3, 3e-6);
    CLOSE(plan.sample(cittert::Model::stack({both[1], both[0].scaled(2)})).at(3).real(), 4, 4e-6);
    CHECK(is_refused("no models", [] { cittert::Model::stack(std::vector<cittert::Model>()); }));
    CHECK(is_refused("other components", [&] { cittert::Model::stack({ring, galaxies}); }));

    cittert::Model star;
    star.add_point(1).spectral_index(1, 2e11);
    cittert::Model blob = star.shifted(radius, 0).blurred(radius);
    CLOSE(std::abs(plan.sample(blob)[1] - std::polar(std::exp(-k * k / 2), 2 * M_PI * u[1] * radius)), 0, 1e-6);
    blob.component(0).set(CITTERT_FLUX, 2);
    CLOSE(blob.to_image_at(radius, 0, 6e11, 1, 1, radius / 4).at(0), 6 / (32 * M_PI), 1e-6);
    CHECK(blob.add_point(1).index() == 1);
}

// Residuals of 1 in three neighbouring channels give the sum of the elements of the inverse of their correlation.
static void smoothed_channels() {
    using Labels = std::vector<std::uint32_t>;
    cittert::Options options;
    options.hanning_binning = 1;
    cittert::Data data(u, v);
    data.vis(vis).weights(Reals(3, 1)).spectrum(Labels(3, 9)).channel(Labels{1, 2, 0});
    cittert::Model sky;
    sky.add_point(1);
    CLOSE(cittert::Plan(data, options).chi2(sky), 1.8, 1e-12);
}

// Face-on discs of unit area, whose lines are far narrower than a channel. Smoothing leaves half of the thin one in its channel.
static void discs_take_the_response_of_their_channels() {
    const double rest = 2e11, channel = 1000, size = 1e-9, area = M_PI * size * size;
    cittert_setup setup{};
    setup.size = sizeof setup;
    setup.channel_spacing = rest * channel / 299792458, setup.hanning_binning = 1;
    cittert::Options options;
    options.setups = &setup, options.setup_count = 1;
    const Reals radius{0, size}, origin{0};
    const cittert::Plan plan(cittert::Data(origin, origin).frequency(Reals{rest}), options);
    const double sigma = 20, tau = 1e-3;
    cittert::Model thin, flared;
    thin.add_rotating_disk(radius, channel / area, 0.0, sigma, rest);
    CLOSE(plan.sample(thin).at(0).real(), 0.5, 5e-3);
    const double brightness = channel / (area * tau * sigma * std::sqrt(2 * M_PI));
    flared.add_flared_disk(radius, brightness, 0.5 * brightness, tau, 0.0, 0.0, sigma, rest);
    CLOSE(plan.sample(flared).at(0).real(), 0.75, 5e-3);
}

static const Reals constant_copy(const Reals &values) { return values; }

static cittert::Data data_of_temporaries() {
    const Reals local = v;
    cittert::Data data(constant_copy(u), local);
    data.vis(std::vector<Complex>(vis)).weights(Reals(3, 7));
    data.weights(Reals(weights));
    data.frequency(Reals(frequency));
    return data;
}

// Two walkers, of 1 + 2 Jy and of 1 + 4 Jy, made of arrays that are all gone once it returns.
static cittert::Model model_of_locals() {
    std::vector<float> pixels{1};
    const Reals zero{0}, flux{2, 4};
    cittert::Model sky;
    sky.add_image(pixels, 1, 1, 1e-7);
    sky.add_points(zero, Reals{0}, Reals{9}).set(CITTERT_FLUX, cittert::Values::batch(flux, 2));
    pixels[0] = 100;
    return sky;
}

static void models_own_their_vectors_unless_lent(const cittert::Plan &plan) {
    std::vector<cittert::Model> models;
    for (int count = 0; count < 3; count++) models.push_back(model_of_locals());
    cittert::Model sky = model_of_locals();
    sky = std::move(models[0]);
    models.clear();
    CLOSE(plan.chi2_batch(sky).at(0), 6 * 9, 1e-3);
    CLOSE(plan.chi2_batch(sky).at(1), 6 * 25, 1e-3);
    CHECK(is_refused("radius", [&] { sky.component(1).set(CITTERT_RADIUS, Reals{1}); }));
    CLOSE(plan.chi2_batch(sky).at(1), 6 * 25, 1e-3);

    Reals pixels{0}, flux{0, 0};
    sky.component(0).set(CITTERT_PIXELS, cittert::borrow(pixels));
    sky.component(1).set(CITTERT_FLUX, cittert::Values::batch({flux.data(), 2}, 2));
    pixels[0] = 3, flux[1] = 7;
    CLOSE(plan.chi2_batch(sky).at(1), 6 * 100, 1e-3);

    const cittert::Component outliving = model_of_locals().component(0);
    CHECK(outliving.pa(1).index() == 0);
}

static void data_own_their_vectors_unless_lent(const cittert::Plan &plan) {
    cittert::Model sky;
    sky.add_gaussian(1, 1e-6).offset(1e-6, 2e-6).spectral_index(2, 1e11);
    const auto is_whole = [&](const cittert::Data &data) { return cittert::Plan(data).chi2(sky) == plan.chi2(sky); };

    std::unique_ptr<cittert::Data> original(new cittert::Data(data_of_temporaries()));
    CHECK(is_whole(*original));
    cittert::Data copy(*original), assigned(u, v);
    original->weights(Reals(3));
    original.reset();
    CHECK(is_whole(copy));
    assigned = std::move(copy);
    CHECK(is_whole(assigned));
    assigned = cittert::Data(cittert::borrow(u), v);
    CHECK(is_whole(copy));
    CHECK(assigned.get()->u == u.data());
}

// The point is where the first beam points, and at the half power of the second.
static void a_mosaic_takes_a_calibration() {
    const cittert_pointing pointings[] = {cittert::airy_pointing(10.7, 0.75, 0, 0),
                                          cittert::gaussian_pointing(2e-5, 0, 0, 1e-5)};
    cittert::Options options;
    options.pointings = pointings, options.pointing_count = 2;
    using Places = std::vector<std::uint32_t>;
    cittert::Data data(u, v);
    data.vis(vis).weights(weights).frequency(frequency).w(Reals(3, 1e6)).pointing(Places{0, 1, 1}).dataset(Places{0, 0, 1});
    const cittert::Plan plan(data, options);
    const Reals gain{1, 4};
    cittert::Model sky;
    sky.add_point(1);
    sky.add_calibration().gain(gain).weight_scale(2);
    const double chi2 = 2 * (1 * 1 + 2 * 0.25 + 3 * 4), likelihood = std::log(8 * 6 / std::pow(2 * M_PI, 3)) - chi2 / 2;
    CLOSE(plan.chi2(sky), chi2, 1e-9);
    CLOSE(plan.log_likelihood(sky), likelihood, 1e-9);
    CLOSE(plan.log_likelihood_batch(sky).at(0), likelihood, 1e-9);
    CLOSE(plan.dirty_image_at(1e-7, 0, 1, 3, 1e-7, &sky).at(2), -1, 1e-4);
}

// Antenna 2 is too bright by a half, and the others are held.
static void gains_are_solved() {
    const cittert_gain_prior own = cittert::gain_prior(2, 0, INFINITY);
    cittert::Options options;
    options.gain_priors = &own, options.gain_prior_count = 1;
    using Places = std::vector<std::uint32_t>;
    cittert::Data data(u, v);
    data.vis(std::vector<Complex>{1, 1.5, 1.5}).weights(weights);
    const cittert::Plan plan(data.antennas(Places{0, 0, 1}, Places{1, 2, 2}).interval(Places(3, 5)), options);
    cittert::Model sky;
    sky.add_point(1);
    const cittert_gain gain = plan.solve_gains(sky).at(2);
    CHECK(gain.antenna == 2 && gain.interval == 5);
    CLOSE(gain.log_amplitude, std::log(1.5), 1e-7);
    CLOSE(plan.gradient(sky, {}, true).at(0) - plan.chi2(sky), std::log(1 + 2 * M_PI * 5 * 1.5 * 1.5), 1e-6);
}

static void a_beam_may_be_trusted_down_to_almost_nothing() {
    cittert_pointing pointing = cittert::airy_pointing(10.7, 0.75, 0, 0);
    pointing.beam_trusted_above = 1e-300;
    cittert::Options options;
    options.pointings = &pointing, options.pointing_count = 1;
    cittert::Data data(u, v);
    const cittert::Plan plan(data.frequency(frequency).pointing(std::vector<std::uint32_t>(3)), options);
    cittert::Model sky;
    sky.add_point(1);
    CLOSE(plan.sample(sky).at(1).real(), 1, 1e-9);
}

static void pieces_become_a_plan(const cittert::Plan &plan) {
    cittert::Model sky;
    sky.add_disk(1, 2e-6).offset(1e-6, 0);
    cittert::Options options;
    options.field_radius = cittert::enclosing_radius(sky);
    CLOSE(options.field_radius, 3e-6, 1e-15);
    cittert::Pieces pieces(options);
    for (int piece = 0; piece < 1000; piece++) pieces.add(cittert::Data(u, v).vis(vis).weights(weights));
    const cittert::Plan compressed = pieces.finish();
    CHECK(compressed.info().nodes < 1000);
    CLOSE(compressed.chi2(sky) / 1000, plan.chi2(sky), 1e-5);
    CHECK(is_refused("finished", [&] { pieces.finish(); }));
}

int main() {
    cittert::Options options;
    options.threads = 1;
    cittert::Plan first(cittert::Data(u, {v.data(), 3}).vis(vis).weights(weights).frequency(frequency), options);
    const cittert::Plan plan = std::move(first);
    plan.set_profiling(true);
    every_kind_adds_its_flux(plan);
    batches_gradients_and_images(plan);
    shapes_and_new_models(plan);
    smoothed_channels();
    discs_take_the_response_of_their_channels();
    a_mosaic_takes_a_calibration();
    gains_are_solved();
    a_beam_may_be_trusted_down_to_almost_nothing();
    pieces_become_a_plan(plan);
    models_own_their_vectors_unless_lent(plan);
    data_own_their_vectors_unless_lent(plan);
    CHECK(plan.info().threads == 1 && plan.stats().pass_seconds > 0);
    CHECK(is_refused("weights has length 2", [] { cittert::Data(u, v).weights(Reals(2)); }));
    CHECK(is_refused("u[1]", [] { cittert::Plan(cittert::Data(Reals{0, NAN, 0}, v)); }));
    return failed();
}
