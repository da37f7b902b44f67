// Simulates an inclined ring, then fits it by Levenberg-Marquardt and prints each parameter with its error.
//
//     c++ fit_ring.cpp -o fit_ring $(pkg-config --cflags --libs cittert)

#include <cittert.hpp>

#include <array>
#include <cmath>
#include <cstdio>
#include <random>

using cittert::arcsec;
using cittert::deg;

constexpr std::size_t N = 5;
using Parameters = std::array<double, N>;
const char *const names[N] = {"flux (Jy)", "radius (arcsec)", "sigma (arcsec)", "inc (deg)", "pa (deg)"};
// Each is far below its parameter's error.
const Parameters steps = {1e-6, 1e-6, 1e-6, 1e-4, 1e-4};

cittert::Model ring(const Parameters &p) {
    cittert::Model model;
    model.add_ring(p[0], std::abs(p[1]) * arcsec, std::abs(p[2]) * arcsec).inc(p[3] * deg).pa(p[4] * deg);
    return model;
}

// The equations for the change of each parameter, counted in its steps.
cittert::NormalEquations linearise(const cittert::Plan &plan, const Parameters &p) {
    std::vector<cittert::Model> moved;
    for (std::size_t i = 0; i < N; i++) {
        Parameters one = p;
        one[i] += steps[i];
        moved.push_back(ring(one));
    }
    const cittert::Model model = ring(p);
    return plan.normal_equations(cittert::Model::stack(moved), &model, /* differences */ true);
}

// Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix.
std::vector<double> solve(std::vector<double> matrix, std::vector<double> x, double damping) {
    for (std::size_t i = 0; i < N; i++) matrix[i * N + i] *= 1 + damping;
    for (std::size_t i = 0; i < N; i++)
        for (std::size_t row = 0; row < N; row++) {
            const double factor = row == i ? 0 : matrix[row * N + i] / matrix[i * N + i];
            for (std::size_t column = 0; column < N; column++) matrix[row * N + column] -= factor * matrix[i * N + column];
            x[row] -= factor * x[i];
        }
    for (std::size_t i = 0; i < N; i++) x[i] /= matrix[i * N + i];
    return x;
}

Parameters fit(const cittert::Plan &plan, Parameters p) {
    double chi2 = plan.chi2(ring(p)), damping = 0.1;
    for (int iteration = 0; iteration < 100; iteration++) {
        const cittert::NormalEquations equations = linearise(plan, p);
        const std::vector<double> change = solve(equations.matrix, equations.vector, damping);
        Parameters trial = p;
        for (std::size_t i = 0; i < N; i++) trial[i] += change[i] * steps[i];
        const double gain = chi2 - plan.chi2(ring(trial));
        if (std::abs(gain) < 1e-4) return trial;
        if (gain > 0) p = trial, chi2 -= gain;
        damping *= gain > 0 ? 0.1 : 10;
    }
    throw std::runtime_error("the fit did not converge");
}

int main() try {
    const std::size_t rows = 5000;
    const double noise = 0.01;
    const Parameters truth = {0.1, 0.62, 0.04, 35, 86};
    std::mt19937 engine(1);
    std::normal_distribution<double> normal;
    std::vector<double> u(rows), v(rows), weights(rows, 1 / (noise * noise));
    for (std::size_t row = 0; row < rows; row++) u[row] = 5e5 * normal(engine), v[row] = 5e5 * normal(engine);
    std::vector<std::complex<double>> vis = cittert::Plan(cittert::Data(u, v)).sample(ring(truth));
    for (auto &value : vis) value += noise * std::complex<double>{normal(engine), normal(engine)};

    const cittert::Plan plan(cittert::Data(u, v).vis(vis).weights(weights));
    const Parameters best = fit(plan, {0.05, 0.55, 0.1, 25, 70});
    const std::vector<double> matrix = linearise(plan, best).matrix;
    bool is_recovered = true;
    for (std::size_t i = 0; i < N; i++) {
        std::vector<double> unit(N);
        unit[i] = 1;
        const double error = std::sqrt(solve(matrix, unit, 0)[i]) * steps[i];
        std::printf("%-16s %9.4f +- %.4f (true %g)\n", names[i], best[i], error, truth[i]);
        is_recovered &= std::abs(best[i] - truth[i]) < 4 * error && error < 0.05 * truth[i];
    }
    return is_recovered ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
