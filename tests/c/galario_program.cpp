// A program that knows only galario's interface, so it builds against that library as well as against our header.
// It prints the name and the values of each result on a line, for bindings/python/tests/galario to judge.

#include <galario.h>

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <vector>

using namespace galario;
using reals = std::vector<dreal>;
using complexes = std::vector<dcomplex>;

static void print(const char *name, const reals &values) {
    std::printf("%s", name);
    for (dreal value : values) std::printf(" %.17g", static_cast<double>(value));
    std::printf("\n");
}

// The first `kept` reals of every row.
static void print(const char *name, const dcomplex *values, int rows, int columns, int kept) {
    reals flat;
    for (int row = 0; row < rows; row++) {
        const dreal *start = reinterpret_cast<const dreal *>(values + row * columns);
        flat.insert(flat.end(), start, start + kept);
    }
    print(name, flat);
}

static void print_vis(const char *name, const complexes &values) {
    print(name, values.data(), static_cast<int>(values.size()), 1, 2);
}

template <class Formula> static reals tabulate(const char *name, int count, Formula formula) {
    reals values;
    for (int index = 0; index < count; index++) values.push_back(static_cast<dreal>(formula(index)));
    print(name, values);
    return values;
}

int main() {
    init();
    const int n = 32, half = n / 2 + 1, nd = 150, nr = 200;
    // Powers of two, so that duv is exact in either precision.
    const dreal dxy = 1.0 / (1 << 22), duv = 1 / (n * dxy), Rmin = dxy / 64, dR = dxy / 16;
    const dreal inc = 0.625, PA = 1.125, dRA = 1.5 * dxy, dDec = -0.75 * dxy;
    print("scalars", {dxy, Rmin, dR, inc, PA, dRA, dDec});
    const reals u = tabulate("u", nd, [=](int k) { return 0.09 * k * duv * std::cos(2.4 * k); });
    const reals v = tabulate("v", nd, [=](int k) { return 0.09 * k * duv * std::sin(2.4 * k); });
    const reals re = tabulate("re", nd, [](int k) { return std::cos(0.7 * k); });
    const reals im = tabulate("im", nd, [](int k) { return std::sin(1.3 * k); });
    const reals w = tabulate("w", nd, [](int k) { return 1 + k % 7; });
    const reals image = tabulate("image", n * n, [](int k) { return (1 + k * k % 61) * 3e-5; });
    const reals intensity = tabulate("intensity", nr, [](int k) { return 2e11 * std::exp(-0.03 * k); });

    complexes vis(nd), swept(n * half);
    sample_image(n, n, image.data(), -1, dRA, dDec, duv, PA, nd, u.data(), v.data(), vis.data());
    print_vis("sample_image", vis);
    print("chi2_image", {chi2_image(n, n, image.data(), 1, dRA, dDec, duv, PA, nd, u.data(), v.data(), re.data(),
                                    im.data(), w.data())});
    sample_profile(nr, intensity.data(), Rmin, dR, dxy, n, inc, dRA, dDec, duv, PA, nd, u.data(), v.data(), vis.data());
    print_vis("sample_profile", vis);
    complexes smaller(nd);
    sample_profile(nr, intensity.data(), Rmin, dR, dxy, n, inc, dRA, dDec, 2 * duv, PA, nd, u.data(), v.data(),
                   smaller.data());
    print_vis("twice_duv", smaller);
    print("chi2_profile", {chi2_profile(nr, intensity.data(), Rmin, dR, dxy, n, inc, dRA, dDec, duv, PA, nd, u.data(),
                                        v.data(), re.data(), im.data(), w.data())});
    sweep(nr, intensity.data(), Rmin, dR, n, dxy, inc, swept.data());
    print("sweep", swept.data(), n, half, n);

    // chi2_image again, stage by stage.
    reals urot(nd), vrot(nd);
    dreal dRArot, dDecrot;
    uv_rotate(PA, dRA, dDec, &dRArot, &dDecrot, nd, u.data(), v.data(), urot.data(), vrot.data());
    dcomplex *padded = copy_input(n, n, image.data());
    fftshift(n, n, padded);
    print("fftshift", padded, n, half, n);
    fft2d(n, n, padded);
    fftshift_axis0(n, half, padded);
    print("transform", padded, n, half, 2 * half);
    interpolate(n, half, padded, 1, nd, urot.data(), vrot.data(), duv, vis.data());
    galario_free(padded);
    apply_phase_sampled(dRArot, dDecrot, nd, urot.data(), vrot.data(), vis.data());
    print_vis("staged", vis);
    print("reduce_chi2", {reduce_chi2(nd, re.data(), im.data(), vis.data(), w.data())});

    dreal refused = 0;
    try {
        sweep(nr, intensity.data(), Rmin, dR, n - 1, dxy, inc, swept.data());
    } catch (const std::invalid_argument &) {
        refused = 1;
    }
    print("refused", {refused});
    if (ngpus() > 0) use_gpu(0);
    threads(3);
    print("threads", {static_cast<dreal>(threads())});
    cleanup();
}
