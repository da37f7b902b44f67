// Simulates a ring with a central star, then recovers the ring's radius by trying many in one batch.
//
//     c++ fit_ring.cpp -o fit_ring $(pkg-config --cflags --libs cittert)

#include <cittert.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>

using cittert::arcsec;
using cittert::deg;

int main() try {
    const std::size_t rows = 5000;
    const double true_radius = 0.62 * arcsec, noise = 0.01;
    std::mt19937 engine(1);
    std::normal_distribution<double> normal;
    std::vector<double> u(rows), v(rows), weights(rows, 1 / (noise * noise));
    for (std::size_t row = 0; row < rows; row++) {
        u[row] = 5e5 * normal(engine);
        v[row] = 5e5 * normal(engine);
    }

    cittert::Model sky;
    sky.add_point(0.005);
    cittert::Component ring = sky.add_ring(0.1, true_radius, 0.04 * arcsec).inc(35 * deg).pa(86 * deg);
    std::vector<std::complex<double>> vis = cittert::Plan(cittert::Data(u, v)).sample(sky);
    for (auto &value : vis) value += noise * std::complex<double>{normal(engine), normal(engine)};

    std::vector<double> radii;
    for (int step = 1; step <= 200; step++) radii.push_back(step * 0.005 * arcsec);
    ring.set(CITTERT_RADIUS, radii);
    const cittert::Plan plan(cittert::Data(u, v).vis(vis).weights(weights));
    const std::vector<double> chi2 = plan.chi2_batch(sky);
    const double best = radii[std::min_element(chi2.begin(), chi2.end()) - chi2.begin()];

    std::cout << "radius " << best / arcsec << " arcsec; the true one is " << true_radius / arcsec << '\n';
    return std::abs(best - true_radius) < 0.003 * arcsec ? 0 : 1;
} catch (const cittert::Error &error) {
    std::cerr << "cittert: " << error.what() << '\n';
    return 1;
}
