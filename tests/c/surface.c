// The released ABI, spelt out apart from the header: constants, struct layouts and signatures. Add to it, and let a
// struct's size grow; any other change means that compiled programs would break. Also the calls that only report.

#include <stdio.h>
#include <string.h>

#include "reference.h"

#define SIGNATURE(name, ...)                                                                                           \
    {                                                                                                                  \
        cittert_status (*same)(__VA_ARGS__) = cittert_##name;                                                          \
        CHECK(same != NULL);                                                                                           \
    }
#define FIELD(name, type, offset)                                                                                      \
    {                                                                                                                  \
        type *same = &fields.name;                                                                                     \
        CHECK((char *)same - (char *)&fields == offset);                                                               \
    }

typedef const cittert_plan *in_plan;
typedef const cittert_model *in_model;
typedef const cittert_storage *in_storage;
typedef int (*callback)(void *);
typedef void (*listener)(const char *, void *);

// clang-format off
static void signatures(void) {
    SIGNATURE(get_version, const char **)
    SIGNATURE(describe, const char **)
    SIGNATURE(get_gpu_count, size_t *)
    SIGNATURE(add_cuda_library_path, const char *)
    SIGNATURE(get_default_threads, size_t *)
    SIGNATURE(set_default_threads, size_t)
    SIGNATURE(plan_new, const cittert_data *, const cittert_options *, cittert_plan **)
    SIGNATURE(plan_free, cittert_plan *)
    SIGNATURE(plan_get_info, in_plan, cittert_plan_info *)
    SIGNATURE(plan_get_stats, in_plan, cittert_stats *)
    SIGNATURE(plan_set_profiling, in_plan, int)
    SIGNATURE(model_new, cittert_model **)
    SIGNATURE(model_free, cittert_model *)
    SIGNATURE(model_add, cittert_model *, int)
    SIGNATURE(model_add_image, cittert_model *, const double *, size_t, size_t, double, int)
    SIGNATURE(model_add_profile, cittert_model *, const double *, const double *, size_t)
    SIGNATURE(model_set, cittert_model *, size_t, int, double)
    SIGNATURE(model_set_array, cittert_model *, size_t, int, const void *, size_t, in_storage)
    SIGNATURE(model_set_batch, cittert_model *, size_t, int, const void *, size_t, size_t, in_storage)
    SIGNATURE(model_set_shape, cittert_model *, size_t, size_t, size_t, int)
    SIGNATURE(model_get_walkers, in_model, size_t *)
    SIGNATURE(model_scaled, in_model, double, cittert_model **)
    SIGNATURE(model_shifted, in_model, double, double, cittert_model **)
    SIGNATURE(model_blurred, in_model, double, cittert_model **)
    SIGNATURE(model_stack, const in_model *, size_t, cittert_model **)
    SIGNATURE(chi2, in_plan, in_model, double *, size_t)
    SIGNATURE(sample, in_plan, in_model, void *, size_t, in_storage)
    SIGNATURE(gradient, in_plan, in_model, double *, size_t, const cittert_derivative *, size_t)
    SIGNATURE(marginal_gradient, in_plan, in_model, double *, size_t, const cittert_derivative *, size_t)
    SIGNATURE(solve_gains, in_plan, in_model, cittert_gain *, size_t)
    SIGNATURE(pull_back, in_plan, in_model, const void *, size_t, in_storage, const cittert_derivative *, size_t)
    SIGNATURE(dirty_image, in_plan, in_model, size_t, size_t, double, int, double *, size_t)
    SIGNATURE(dirty_image_at, in_plan, in_model, double, double, size_t, size_t, double, int, double *, size_t)
    SIGNATURE(plan_new_with_columns, const cittert_data *, const cittert_columns *, const cittert_options *, cittert_plan **)
    SIGNATURE(log_likelihood, in_plan, in_model, double *, size_t)
    SIGNATURE(normal_equations, in_plan, in_model, in_model, int, double *, double *, size_t)
    SIGNATURE(beam_variation, in_plan, in_model, double *)
    SIGNATURE(pieces_new, const cittert_options *, cittert_pieces **)
    SIGNATURE(pieces_add, cittert_pieces *, const cittert_data *, const cittert_columns *)
    SIGNATURE(pieces_finish, cittert_pieces *, cittert_plan **)
    SIGNATURE(pieces_free, cittert_pieces *)
    SIGNATURE(enclosing_radius, in_model, const cittert_options *, double *)
    SIGNATURE(image_size, const double *, const double *, size_t, double, size_t *, double *)
    SIGNATURE(pixel_coordinates, size_t, size_t, double, int, double, double, double, double *, double *, size_t)
    SIGNATURE(to_image, in_model, size_t, size_t, double, int, double *, size_t)
    SIGNATURE(to_image_at, in_model, double, double, double, size_t, size_t, double, int, double *, size_t)
}

#define COUNT_FROM(first, ...) { \
    const int values[] = {__VA_ARGS__}; \
    for (int index = 0; index < (int)LENGTH(values); index++) CHECK(values[index] == first + index); }

static void constants(void) {
    COUNT_FROM(0, CITTERT_OK, CITTERT_INVALID_INPUT, CITTERT_OUT_OF_MEMORY, CITTERT_DEVICE_ERROR, CITTERT_INTERRUPTED,
               CITTERT_INTERNAL_ERROR)
    COUNT_FROM(0, CITTERT_DOUBLE, CITTERT_SINGLE)
    COUNT_FROM(0, CITTERT_ORIGIN_UPPER, CITTERT_ORIGIN_LOWER)
    COUNT_FROM(0, CITTERT_BEAM_NONE, CITTERT_BEAM_GAUSSIAN, CITTERT_BEAM_AIRY)
    COUNT_FROM(1, CITTERT_KIND_IMAGE, CITTERT_KIND_CUBE, CITTERT_KIND_PROFILE, CITTERT_KIND_POINT,
               CITTERT_KIND_GAUSSIAN, CITTERT_KIND_DISK, CITTERT_KIND_RING, CITTERT_KIND_POINTS, CITTERT_KIND_SPHERE,
               CITTERT_KIND_CALIBRATION, CITTERT_KIND_SERSIC, CITTERT_KIND_SPERGEL, CITTERT_KIND_ROTATING_DISK,
               CITTERT_KIND_FLARED_DISK)
    COUNT_FROM(1, CITTERT_PIXELS, CITTERT_PIXEL_SIZE, CITTERT_FREQUENCY, CITTERT_RADIUS, CITTERT_INTENSITY,
               CITTERT_FLUX, CITTERT_SIGMA, CITTERT_EAST, CITTERT_NORTH, CITTERT_INC, CITTERT_PA, CITTERT_DRA,
               CITTERT_DDEC, CITTERT_SPECTRAL_INDEX, CITTERT_REFERENCE_FREQUENCY)
    COUNT_FROM(32, CITTERT_GAIN, CITTERT_WEIGHT_SCALE, CITTERT_INDEX, CITTERT_NU, CITTERT_MODE, CITTERT_MODE_ANGLE,
               CITTERT_ASPECT, CITTERT_OPTICALLY_THIN, CITTERT_BLUR_SIGMA, CITTERT_VELOCITY, CITTERT_BACK_INTENSITY,
               CITTERT_TAU, CITTERT_HEIGHT, CITTERT_REST_FREQUENCY, CITTERT_SYSTEMIC_VELOCITY, CITTERT_OVERSAMPLING)
    CLOSE(CITTERT_ARCSEC, 4.84813681109536e-6, 1e-20);
}

// As 64-bit platforms have them.
static void layouts(void) {
    { cittert_complex fields;
      FIELD(re, double, 0) FIELD(im, double, 8) CHECK(sizeof fields == 16); }
    { cittert_data fields;
      FIELD(size, size_t, 0) FIELD(rows, size_t, 8) FIELD(u, const double *, 16) FIELD(v, const double *, 24)
      FIELD(vis, const cittert_complex *, 32) FIELD(weights, const double *, 40) FIELD(frequency, const double *, 48)
      CHECK(sizeof fields == 56); }
    { cittert_columns fields;
      FIELD(size, size_t, 0) FIELD(w, const double *, 8) FIELD(pointing, const uint32_t *, 16)
      FIELD(dataset, const uint32_t *, 24) FIELD(spectrum, const uint32_t *, 32) FIELD(channel, const uint32_t *, 40)
      FIELD(setup, const uint32_t *, 48) FIELD(antenna1, const uint32_t *, 56) FIELD(antenna2, const uint32_t *, 64)
      FIELD(interval, const uint32_t *, 72) CHECK(sizeof fields == 80); }
    { cittert_gain_prior fields;
      FIELD(size, size_t, 0) FIELD(antenna, uint32_t, 8) FIELD(phase, double, 16) FIELD(amplitude, double, 24)
      CHECK(sizeof fields == 32); }
    { cittert_gain fields;
      FIELD(dataset, uint32_t, 0) FIELD(interval, uint32_t, 4) FIELD(antenna, uint32_t, 8) FIELD(phase, double, 16)
      FIELD(log_amplitude, double, 24) FIELD(phase_error, double, 32) FIELD(amplitude_error, double, 40)
      CHECK(sizeof fields == 48); }
    { cittert_setup fields;
      FIELD(size, size_t, 0) FIELD(channel_width, double, 8) FIELD(integration_time, double, 16)
      FIELD(declination, double, 24) FIELD(dra, double, 32) FIELD(ddec, double, 40) FIELD(first_channel_width, double, 48)
      FIELD(first_integration_time, double, 56) FIELD(first_dra, double, 64) FIELD(first_ddec, double, 72)
      FIELD(correlations[0], double, 80) FIELD(channel_spacing, double, 96) FIELD(hanning_binning, size_t, 104)
      CHECK(sizeof fields == 112); }
    { cittert_pointing fields;
      FIELD(size, size_t, 0) FIELD(beam, int, 8) FIELD(beam_fwhm, double, 16) FIELD(beam_reference_frequency, double, 24)
      FIELD(beam_diameter, double, 32) FIELD(beam_blockage, double, 40) FIELD(beam_dra, double, 48)
      FIELD(beam_ddec, double, 56) FIELD(beam_other_diameter, double, 64) FIELD(beam_other_blockage, double, 72)
      FIELD(beam_trusted_above, double, 80) CHECK(sizeof fields == 88); }
    { cittert_options fields;
      FIELD(size, size_t, 0) FIELD(device, const char *, 8) FIELD(precision, int, 16) FIELD(tolerance, double, 24)
      FIELD(threads, size_t, 32) FIELD(memory_limit, size_t, 40) FIELD(beam, int, 48) FIELD(beam_fwhm, double, 56)
      FIELD(beam_reference_frequency, double, 64) FIELD(beam_diameter, double, 72) FIELD(beam_dra, double, 80)
      FIELD(beam_ddec, double, 88) FIELD(interrupt, callback, 96) FIELD(interrupt_context, void *, 104)
      FIELD(warn, listener, 112) FIELD(warn_context, void *, 120) FIELD(beam_blockage, double, 128)
      FIELD(pointings, const cittert_pointing *, 136) FIELD(pointing_count, size_t, 144) FIELD(exact_beam, int, 152)
      FIELD(w_dra, double, 160) FIELD(w_ddec, double, 168) FIELD(keep_channels, int, 176)
      FIELD(field_radius, double, 184) FIELD(field_dra, double, 192) FIELD(field_ddec, double, 200)
      FIELD(hanning_binning, size_t, 208) FIELD(setups, const cittert_setup *, 216) FIELD(setup_count, size_t, 224)
      FIELD(gain_phase, double, 232) FIELD(gain_amplitude, double, 240)
      FIELD(gain_priors, const cittert_gain_prior *, 248) FIELD(gain_prior_count, size_t, 256)
      CHECK(sizeof fields == 264); }
    { cittert_storage fields;
      FIELD(size, size_t, 0) FIELD(precision, int, 8) FIELD(device, const char *, 16) FIELD(stream, void *, 24)
      CHECK(sizeof fields == 32); }
    { cittert_derivative fields;
      FIELD(size, size_t, 0) FIELD(component, size_t, 8) FIELD(field, int, 16) FIELD(out, void *, 24)
      FIELD(count, size_t, 32) FIELD(storage, in_storage, 40) CHECK(sizeof fields == 48); }
    { cittert_plan_info fields;
      FIELD(size, size_t, 0) FIELD(rows, size_t, 8) FIELD(device, const char *, 16) FIELD(precision, int, 24)
      FIELD(tolerance, double, 32) FIELD(threads, size_t, 40) FIELD(datasets, size_t, 48) FIELD(nodes, size_t, 56)
      FIELD(gains, size_t, 64) CHECK(sizeof fields == 72); }
    { cittert_stats fields;
      FIELD(size, size_t, 0) FIELD(calls, uint64_t, 8) FIELD(models, uint64_t, 16) FIELD(bytes_to_device, uint64_t, 24)
      FIELD(bytes_from_device, uint64_t, 32) FIELD(host_memory, uint64_t, 40) FIELD(device_memory, uint64_t, 48)
      FIELD(prepare_seconds, double, 56) FIELD(upload_seconds, double, 64) FIELD(transform_seconds, double, 72)
      FIELD(pass_seconds, double, 80) FIELD(download_seconds, double, 88) FIELD(uncompressed_models, uint64_t, 96)
      CHECK(sizeof fields == 104); }
}

// clang-format on

static void the_library_reports_on_itself(void) {
    const char *version = "", *text = "";
    char header[40];
    size_t gpus = 99;
    snprintf(header, sizeof header, "%d.%d.%d", CITTERT_VERSION_MAJOR, CITTERT_VERSION_MINOR, CITTERT_VERSION_PATCH);
    OK(cittert_add_cuda_library_path("no-such-folder"));
    OK(cittert_get_version(&version));
    OK(cittert_describe(&text));
    OK(cittert_get_gpu_count(&gpus));
    CHECK(strcmp(version, header) == 0 && strstr(text, version) && strstr(text, "FFT engine"));
    CHECK(strstr(text, gpus ? ", cuda:0" : "not usable") != NULL);

    observation seen = observe();
    cittert_options options = {.size = sizeof options, .device = gpus ? "cpu,cpu" : "cpu,auto"};
    cittert_plan_info info = {.size = sizeof info, .device = ""};
    options.precision = CITTERT_SINGLE, options.threads = 3;
    cittert_plan *plan = plan_of(&seen, &options);
    OK(cittert_plan_get_info(plan, &info));
    CHECK(strcmp(info.device, "cpu,cpu") == 0 && info.rows == ROWS && info.threads == 3);
    CHECK(info.precision == CITTERT_SINGLE && info.tolerance == 1e-4);

    source image = example(CITTERT_KIND_IMAGE);
    cittert_model *model = model_of(&image, 1);
    double pa[] = {0, 1}, chi2[2];
    OK(cittert_model_set_array(model, 0, CITTERT_PA, pa, 2, NULL));
    for (int on = 0; on < 2; on++) {
        cittert_stats stats = {.size = sizeof stats};
        OK(cittert_plan_set_profiling(plan, on));
        OK(cittert_chi2(plan, model, chi2, 2));
        OK(cittert_plan_get_stats(plan, &stats));
        CHECK(stats.calls == 1u + on && stats.models == 2 * stats.calls && stats.host_memory > 0);
        CHECK((stats.pass_seconds > 0) == on && (stats.transform_seconds > 0) == on && stats.bytes_to_device == 0);
    }
    release(plan, model);
}

static void keep_warning(const char *message, void *kept) { snprintf(kept, 200, "%s", message); }

static void a_slip_in_units_is_told_to_the_listener(void) {
    char kept[200] = "";
    observation seen = observe();
    cittert_options options = {.size = sizeof options, .warn = keep_warning, .warn_context = kept};
    cittert_plan *plan = plan_of(&seen, &options);
    source disk = example(CITTERT_KIND_DISK);
    cittert_model *model = model_of(&disk, 1);
    chi2_of(plan, model);
    CHECK(kept[0] == 0);
    OK(cittert_model_set(model, 0, CITTERT_INC, 35));
    chi2_of(plan, model);
    CHECK(strstr(kept, "inc of the Disk") && strstr(kept, "degrees"));
    release(plan, model);
}

int main(void) {
    signatures();
    constants();
    if (sizeof(void *) == 8) layouts();
    else fputs("SKIPPED the struct layouts: they are recorded for 64-bit platforms\n", stderr);
    the_library_reports_on_itself();
    a_slip_in_units_is_told_to_the_listener();
    return failed();
}
