// Arrays in GPU memory, on the caller's own stream. It needs the CUDA runtime to build.

#include <cuda_runtime_api.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "reference.h"

#define CUDA(call) CHECK((call) == cudaSuccess)

static observation seen;
static cudaStream_t stream;

static void stall(void *unused) {
    (void)unused;
    usleep(200000);
}

// The values arrive late, so a call that does not wait for the stream sees zeros.
static void upload_late(void *on_gpu, const void *pinned, size_t bytes) {
    CUDA(cudaMemsetAsync(on_gpu, 0, bytes, stream));
    CUDA(cudaStreamSynchronize(stream));
    CUDA(cudaLaunchHostFunc(stream, stall, NULL));
    CUDA(cudaMemcpyAsync(on_gpu, pinned, bytes, cudaMemcpyHostToDevice, stream));
}

static void field_on_the_gpu(const char *device, int precision, int kind, int field) {
    set_case("plan on %s, precision %d, kind %d", device, precision, kind);
    cittert_options options = {.size = sizeof options, .device = device, .precision = precision};
    cittert_storage doubles = {.size = sizeof doubles, .device = "cuda:0", .stream = stream}, storage = doubles;
    storage.precision = precision;
    source s = example(kind);
    size_t count = s.count[field], bytes = count * (precision == CITTERT_SINGLE ? sizeof(float) : sizeof(double));
    double tolerance = precision == CITTERT_SINGLE ? 1e-4 : 1e-6, chi2, slope[MOST_VALUES], host_slope[MOST_VALUES];
    cittert_complex got[ROWS];
    void *pinned = NULL, *values = NULL, *out = NULL;
    CUDA(cudaMallocHost(&pinned, bytes));
    CUDA(cudaMalloc(&values, bytes));
    CUDA(cudaMalloc(&out, sizeof got));
    for (size_t k = 0; k < count; k++) {
        double value = s.values[field][k] = (float)s.values[field][k];
        if (precision == CITTERT_SINGLE) ((float *)pinned)[k] = (float)value;
        else ((double *)pinned)[k] = value;
    }

    // This also compiles the kernels, which would outlast the stall.
    cittert_plan *plan = plan_of(&seen, &options);
    cittert_model *model = model_of(&s, 1);
    cittert_derivative asked = {sizeof asked, 0, field, host_slope, count, NULL};
    double expected = exact_chi2(&s, 1, &seen, &options);
    OK(cittert_sample(plan, model, got, ROWS, NULL));
    OK(cittert_gradient(plan, model, &chi2, 1, &asked, 1));
    CLOSE(chi2_of(plan, model), expected, 4 * tolerance * expected);

    OK(cittert_model_set_array(model, 0, field, values, count, &storage));
    upload_late(values, pinned, bytes);
    CLOSE(chi2_of(plan, model), expected, 4 * tolerance * expected);

    upload_late(values, pinned, bytes);
    OK(cittert_sample(plan, model, out, ROWS, &doubles));
    memset(got, 0, sizeof got);
    CUDA(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    CLOSE(worst_error(got, &s, 1, &seen, &options), 0, tolerance);

    asked.out = out, asked.storage = &doubles;
    OK(cittert_gradient(plan, model, &chi2, 1, &asked, 1));
    CUDA(cudaMemcpy(slope, out, count * sizeof *slope, cudaMemcpyDeviceToHost));
    double largest = 0;
    for (size_t k = 0; k < count; k++) largest = fmax(largest, fabs(host_slope[k]));
    for (size_t k = 0; k < count; k++) CLOSE(slope[k], host_slope[k], tolerance * largest);

    release(plan, model);
    CUDA(cudaFree(out));
    CUDA(cudaFree(values));
    CUDA(cudaFreeHost(pinned));
}

int main(void) {
    require_gpu("the C tests of GPU arrays");
    seen = observe();
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int precision = CITTERT_DOUBLE; precision <= CITTERT_SINGLE; precision++) {
        field_on_the_gpu("cuda", precision, CITTERT_KIND_CUBE, CITTERT_PIXELS);
        field_on_the_gpu("cuda", precision, CITTERT_KIND_PROFILE, CITTERT_INTENSITY);
    }
    field_on_the_gpu("cuda", CITTERT_DOUBLE, CITTERT_KIND_POINTS, CITTERT_FLUX);
    field_on_the_gpu("cpu", CITTERT_DOUBLE, CITTERT_KIND_IMAGE, CITTERT_PIXELS);
    CUDA(cudaStreamDestroy(stream));
    return failed();
}
