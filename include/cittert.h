// cittert: interferometer visibilities and chi-squared, on CPU and GPU, at a guaranteed accuracy.
//
// V(u, v) = sum of I(l, m) exp(+2 pi i (u l + v m)), with l to the east and m to the north.
// Angles are in radians, u and v in wavelengths, frequencies in Hz.
//
// Every function but cittert_last_error returns a status. After a failure its outputs are unspecified, and every
// plan and model is as it was. A pointer must be NULL, or valid for the count that comes with it; a NULL that is
// not allowed is a failure, and an empty array may be NULL. A count is in elements, never bytes.
//
// Zero each struct and set its `size` to its sizeof, as `cittert_options options = {.size = sizeof options};` does.
// That lets structs grow, and a program run with an older or newer library than it was compiled against.

#ifndef CITTERT_H
#define CITTERT_H

// Generated from src/ffi by `make header`; do not edit.

#include <stddef.h>
#include <stdint.h>

#define CITTERT_VERSION_MAJOR 0
#define CITTERT_VERSION_MINOR 3
#define CITTERT_VERSION_PATCH 0

// In radians.
#define CITTERT_DEG (3.14159265358979323846 / 180.0)
#define CITTERT_ARCSEC (CITTERT_DEG / 3600.0)

// The values of a `cittert_status`.
typedef enum cittert_status_code {
    CITTERT_OK = 0,
    // An argument is wrong, or past a stated limit.
    CITTERT_INVALID_INPUT = 1,
    // The work does not fit in host memory, in GPU memory or under the plan's memory limit.
    CITTERT_OUT_OF_MEMORY = 2,
    // A GPU was asked for and cannot be used.
    CITTERT_DEVICE_ERROR = 3,
    // The plan's interrupt callback stopped the call.
    CITTERT_INTERRUPTED = 4,
    // A bug in the library.
    CITTERT_INTERNAL_ERROR = 5,
} cittert_status_code;

// The floating-point format of a plan's arithmetic, or of an array.
typedef enum cittert_precision {
    CITTERT_DOUBLE = 0,
    CITTERT_SINGLE = 1,
} cittert_precision;

// Which way up an image is stored. East is always to the left.
typedef enum cittert_origin {
    // Row 0 is the northernmost.
    CITTERT_ORIGIN_UPPER = 0,
    // Row 0 is the southernmost, as in FITS.
    CITTERT_ORIGIN_LOWER = 1,
} cittert_origin;

// The pattern of the primary beam.
typedef enum cittert_beam {
    CITTERT_BEAM_NONE = 0,
    CITTERT_BEAM_GAUSSIAN = 1,
    // The beam of a uniformly lit dish. It needs a frequency for each row.
    CITTERT_BEAM_AIRY = 2,
} cittert_beam;

// What a component is, and the fields that it needs. Any source may also have PA, DRA, DDEC, BLUR_SIGMA, and
// SPECTRAL_INDEX with REFERENCE_FREQUENCY. Profiles, closed forms and galaxies may have INC; profiles and rings MODE,
// MODE_ANGLE and ASPECT; and profiles OPTICALLY_THIN.
typedef enum cittert_kind {
    // An image, which also needs a shape. PIXELS, PIXEL_SIZE.
    CITTERT_KIND_IMAGE = 1,
    // One image for each frequency, which also needs a shape. PIXELS, PIXEL_SIZE, FREQUENCY.
    CITTERT_KIND_CUBE = 2,
    // An axisymmetric disc, linear between its radii and zero outside them. RADIUS, INTENSITY.
    CITTERT_KIND_PROFILE = 3,
    // An unresolved source. FLUX.
    CITTERT_KIND_POINT = 4,
    // A Gaussian, circular in its own plane. FLUX, SIGMA.
    CITTERT_KIND_GAUSSIAN = 5,
    // A uniformly bright disk. FLUX, RADIUS.
    CITTERT_KIND_DISK = 6,
    // A thin ring, blurred by a Gaussian in its own plane. FLUX, RADIUS, SIGMA.
    CITTERT_KIND_RING = 7,
    // Unresolved sources at any positions. EAST, NORTH, FLUX.
    CITTERT_KIND_POINTS = 8,
    // A uniform sphere that is optically thin. FLUX, RADIUS.
    CITTERT_KIND_SPHERE = 9,
    // The GAIN, DRA, DDEC and WEIGHT_SCALE of each dataset, which act on the sum of the other components.
    CITTERT_KIND_CALIBRATION = 10,
    // A galaxy whose brightness falls as exp(-b r^(1/index)), never truncated. FLUX, RADIUS, INDEX.
    CITTERT_KIND_SERSIC = 11,
    // A galaxy whose visibility is (1 + (2 pi q r0)^2)^-(1 + nu), with r0 from its half-light radius. FLUX, RADIUS, NU.
    CITTERT_KIND_SPERGEL = 12,
    // A flat, optically thin disc that rotates, in one spectral line. RADIUS, INTENSITY, VELOCITY, SIGMA, REST_FREQUENCY.
    CITTERT_KIND_ROTATING_DISK = 13,
    // A rotating disc with two raised surfaces that absorb, in one spectral line. RADIUS, INTENSITY, BACK_INTENSITY, TAU, HEIGHT, VELOCITY, SIGMA, REST_FREQUENCY.
    CITTERT_KIND_FLARED_DISK = 14,
} cittert_kind;

// A parameter of a component.
typedef enum cittert_field {
    // The pixels of an image or cube, in Jy/pixel, row after row and plane after plane.
    CITTERT_PIXELS = 1,
    // The side of a pixel, in radians.
    CITTERT_PIXEL_SIZE = 2,
    // The frequency of each plane of a cube, in Hz.
    CITTERT_FREQUENCY = 3,
    // The increasing radii of a profile or disc, the radius of a closed form, or a galaxy's half-light radius, in radians.
    CITTERT_RADIUS = 4,
    // The brightness of a profile or disc at each radius, in Jy/sr; of a thin rotating disc, in Jy/sr times m/s.
    CITTERT_INTENSITY = 5,
    // The observed flux of a closed form, or of each scattered point, in Jy.
    CITTERT_FLUX = 6,
    // The standard deviation of a Gaussian or of a ring's blur, in radians; or of a disc's line at each radius, in m/s.
    CITTERT_SIGMA = 7,
    // The offset of each scattered point to the east, before rotation, in radians.
    CITTERT_EAST = 8,
    // The offset of each scattered point to the north, before rotation, in radians.
    CITTERT_NORTH = 9,
    // The inclination, in radians; 0 is face-on.
    CITTERT_INC = 10,
    // The position angle, in radians east of north.
    CITTERT_PA = 11,
    // The offset of the centre to the east, in radians.
    CITTERT_DRA = 12,
    // The offset of the centre to the north, in radians.
    CITTERT_DDEC = 13,
    // Scales the flux by (frequency / reference frequency) to this power.
    CITTERT_SPECTRAL_INDEX = 14,
    // The frequency at which the spectral index leaves the flux as given, in Hz.
    CITTERT_REFERENCE_FREQUENCY = 15,
    // A calibration's factor on the model, for each dataset.
    CITTERT_GAIN = 32,
    // A calibration's factor on the weights, for each dataset.
    CITTERT_WEIGHT_SCALE = 33,
    // The index of a Sérsic galaxy, from 0.4 to 6.
    CITTERT_INDEX = 34,
    // The index of a Spergel galaxy, from -0.85 to 4.
    CITTERT_NU = 35,
    // Multiplies a profile's or ring's brightness by cos mode (azimuth - mode angle). A whole number from 0 to 8.
    CITTERT_MODE = 36,
    // The azimuth of a mode's peak in the disc's plane, in radians from its own north towards its own east.
    CITTERT_MODE_ANGLE = 37,
    // The standard deviation of a profile's or ring's Gaussian height, over the radius. From 0 to 1.
    CITTERT_ASPECT = 38,
    // 1 keeps a profile's flux from scaling with its inclination, and 0 does not.
    CITTERT_OPTICALLY_THIN = 39,
    // The standard deviation of a round Gaussian on the sky that a source is convolved with, in radians.
    CITTERT_BLUR_SIGMA = 40,
    // A disc's speed of rotation at each radius, in m/s.
    CITTERT_VELOCITY = 41,
    // The brightness of a flared disc's back surface where it is opaque, at each radius, in Jy/sr.
    CITTERT_BACK_INTENSITY = 42,
    // The optical depth of each surface of a flared disc at the line's centre, at each radius.
    CITTERT_TAU = 43,
    // The height of a flared disc's surfaces at each radius, in radians.
    CITTERT_HEIGHT = 44,
    // The frequency of a disc's line at rest, in Hz.
    CITTERT_REST_FREQUENCY = 45,
    // A disc's velocity away from us in the radio convention, in m/s.
    CITTERT_SYSTEMIC_VELOCITY = 46,
    // The factor by which a disc's pixels are made finer, from 1 to 64.
    CITTERT_OVERSAMPLING = 47,
} cittert_field;

// A sum of components, numbered from 0 in the order they were added.
//
// It borrows its arrays: they must outlive its use, and may be changed between calls. Their values are checked on
// each call. Many threads may evaluate one model at once, as long as none changes it.
typedef struct cittert_model cittert_model;

// An observation that is compressed piece by piece, so that no rows are kept. One thread at a time may use it.
typedef struct cittert_pieces cittert_pieces;

// The data, prepared on their devices. Many threads may call one plan at once. It still works after any failure.
typedef struct cittert_plan cittert_plan;

// One of `cittert_status_code`. Later releases may add failures, so compare with CITTERT_OK.
typedef int cittert_status;

// How an array is stored. Where a function takes a pointer to one, NULL means doubles in host memory.
typedef struct cittert_storage {
    // `sizeof(cittert_storage)`.
    size_t size;
    // A `cittert_precision`: doubles or floats. It need not be the plan's.
    int precision;
    // NULL or "cpu" for host memory; "cuda" or "cuda:N" for memory that the CUDA runtime gave on that GPU.
    const char *device;
    // For GPU memory, the `cudaStream_t` whose queued work a call waits for; NULL is the default stream.
    // The call has finished with the array when it returns.
    void *stream;
} cittert_storage;

// One derivative to compute, and where to put it.
typedef struct cittert_derivative {
    // `sizeof(cittert_derivative)`.
    size_t size;
    size_t component;
    // A `cittert_field`: pixels, intensities, fluxes, the positions of points, the sizes and indices of closed forms
    // and galaxies, geometry, a mode's angle, an aspect, a blur, a spectral index, or any field of a calibration.
    int field;
    // Walker after walker, even for a field that the walkers share.
    void *out;
    // The length of `out`: the walkers times the numbers that the field has for each.
    size_t count;
    // How `out` is stored.
    const struct cittert_storage *storage;
} cittert_derivative;

// The best gain of one antenna in one interval.
typedef struct cittert_gain {
    uint32_t dataset;
    uint32_t interval;
    uint32_t antenna;
    // Free phases are relative to that of the lowest antenna which baselines connect them to.
    double phase;
    double log_amplitude;
    // The sigma of `phase` with the model held, which is 0 for a phase that is held or is the reference.
    double phase_error;
    // The same for `log_amplitude`.
    double amplitude_error;
} cittert_gain;

// A profile on evenly spaced radii, and the square image that galario sweeps it over.
typedef struct cittert_galario_profile {
    // `sizeof(cittert_galario_profile)`.
    size_t size;
    // Jy/sr at the `count` radii `first_radius + k * radius_step`.
    const void *intensity;
    size_t count;
    double first_radius;
    double radius_step;
    size_t side;
    double pixel_size;
    double inc;
} cittert_galario_profile;

// One of galario's four main calls. Every array of a `cittert_galario_` function is in host memory and has the
// precision that comes with it; a complex number is two reals. C++ programs use these through galario.h.
typedef struct cittert_galario_call {
    // `sizeof(cittert_galario_call)`.
    size_t size;
    // A `cittert_precision`.
    int precision;
    // Negative for galario's own approximations. Otherwise a plan's methods are used, at its default tolerance.
    int exact;
    // One device; NULL is "cpu".
    const char *device;
    // NULL to sample `image`.
    const struct cittert_galario_profile *profile;
    const void *image;
    size_t image_rows;
    size_t image_columns;
    // The image's `cittert_origin`.
    int origin;
    // 1 / (side × duv), for a profile too.
    double pixel_size;
    double pa;
    double dra;
    double ddec;
    // The length of `u` and of `v`.
    size_t rows;
    const void *u;
    const void *v;
} cittert_galario_call;

// The beam of one pointing. Its first fields are those that `cittert_options` has for a single beam.
typedef struct cittert_pointing {
    // `sizeof(cittert_pointing)`.
    size_t size;
    // A `cittert_beam`, other than CITTERT_BEAM_NONE.
    int beam;
    double beam_fwhm;
    double beam_reference_frequency;
    double beam_diameter;
    double beam_blockage;
    double beam_dra;
    double beam_ddec;
    // For baselines between unlike dishes: the diameter and the blockage of the other, whose voltage pattern
    // multiplies that of the first.
    double beam_other_diameter;
    double beam_other_blockage;
    // Says that the beam is a guess, which holds only above this response. A component farther out is then an error.
    double beam_trusted_above;
} cittert_pointing;

// How the correlator made some rows. Each row is the mean over its channel and its integration, to 1e-3 of the flux.
typedef struct cittert_setup {
    // `sizeof(cittert_setup)`.
    size_t size;
    // In Hz. The rows then need their frequencies.
    double channel_width;
    // In seconds. Rows without a w are taken to have 0.
    double integration_time;
    // The declination at which w points.
    double declination;
    // Where the rows were correlated or averaged, east of their present phase centre.
    double dra;
    // The same, to the north.
    double ddec;
    // For averages of narrower and shorter rows that had been made about another centre: those rows' own.
    double first_channel_width;
    double first_integration_time;
    double first_dra;
    double first_ddec;
    // The correlation of a channel's noise with the next channel's, and with the next but one's. For a model without a
    // line, each spectrum's weights are divided by the factor by which that raises the variance of its mean.
    double correlations[2];
    // The step from one channel to the next in Hz, which a line is averaged over. With 0 it is `channel_width`.
    double channel_spacing;
    // Above 0, says that the channels were Hanning-smoothed and averaged in bins of so many. That sets their response
    // to a line, and their `correlations`.
    size_t hanning_binning;
} cittert_setup;

// The priors on one antenna's gain, in place of the options' `gain_phase` and `gain_amplitude`.
typedef struct cittert_gain_prior {
    // `sizeof(cittert_gain_prior)`.
    size_t size;
    uint32_t antenna;
    double phase;
    double amplitude;
} cittert_gain_prior;

// How a plan computes. Zero is the default of every field.
typedef struct cittert_options {
    // `sizeof(cittert_options)`.
    size_t size;
    // "cpu" (the default), "cuda", "cuda:N", "auto", or several joined by commas.
    const char *device;
    // A `cittert_precision`.
    int precision;
    // Bounds each visibility's error, as a fraction of the model's summed absolute flux.
    // Double: 1e-6 by default, down to 1e-12. Single: 1e-4 by default, down to 1e-5.
    double tolerance;
    // Host threads for each call, in place of `cittert_get_default_threads`. It never changes a result.
    size_t threads;
    // The bytes that a call may work in on each device; by default a safe share of what is free.
    size_t memory_limit;
    // A `cittert_beam`.
    int beam;
    // The full width at half maximum of a Gaussian beam.
    double beam_fwhm;
    // Where a Gaussian beam has that width, narrowing as 1 / frequency; by default it does not scale.
    double beam_reference_frequency;
    // The dish of an Airy beam, in metres.
    double beam_diameter;
    // The pointing, east of the phase centre.
    double beam_dra;
    // The pointing, north of the phase centre.
    double beam_ddec;
    // A long call asks this, on the calling thread and about twenty times a second, whether to give up with
    // CITTERT_INTERRUPTED. It answers yes by returning non-zero, and must not throw or jump out.
    int (*interrupt)(void *context);
    // Passed to `interrupt` for as long as the plan lives.
    void *interrupt_context;
    // Is told, on the calling thread, of each warning about the plan or about the model of a call that succeeded, such
    // as an angle that looks to be in degrees. The text lasts until it returns. It must not throw or jump out.
    void (*warn)(const char *message, void *context);
    // Passed to `warn` for as long as the plan lives.
    void *warn_context;
    // The diameter that is blocked in the middle of an Airy beam's dish, in metres.
    double beam_blockage;
    // For a mosaic, in place of `beam`: `pointing_count` beams, among which the columns' `pointing` chooses.
    const struct cittert_pointing *pointings;
    size_t pointing_count;
    // By default the beams are applied across every component, to 1e-4 of its flux. 1 applies them to the tolerance,
    // and -1 only at the centre of each profile, closed form and blur.
    int exact_beam;
    // Where w points, east of the phase centre: minus any shift that the phases were given.
    double w_dra;
    // Where w points, north of the phase centre.
    double w_ddec;
    // Non-zero has a plan from `cittert_pieces` compress each channel apart, as cubes need.
    int keep_channels;
    // Says that the sky lies within this angle of the field's centre. The rows are then compressed, so that
    // chi-squared costs the same however many there are. That adds at most 1e-4 tolerance sum w (|vis|^2 + flux^2) to
    // it. A model that reaches outside is computed on the rows, which warns once.
    double field_radius;
    // The field's centre, east of the phase centre.
    double field_dra;
    // The field's centre, north of the phase centre.
    double field_ddec;
    // Says that the channels were Hanning-smoothed, and then averaged in bins of so many, which may be 1. A cube's
    // planes are then smoothed likewise, and chi-squared uses the covariance of each spectrum's channels.
    size_t hanning_binning;
    // `setup_count` setups, among which the columns' `setup` chooses.
    const struct cittert_setup *setups;
    size_t setup_count;
    // Gives each antenna an unknown phase in each interval, under a normal prior of this sigma. INFINITY leaves it
    // free. Chi-squared is then that of the best gains, with their priors, and the likelihood is marginalised over
    // them. Samples and dirty images see no gains, and the rows are not compressed.
    double gain_phase;
    // The same, for the logarithm of the gain's amplitude.
    double gain_amplitude;
    // For `gain_prior_count` antennas that have their own.
    const struct cittert_gain_prior *gain_priors;
    size_t gain_prior_count;
} cittert_options;

// Laid out as C's `double complex` and C++'s `std::complex<double>`.
typedef struct cittert_complex {
    double re;
    double im;
} cittert_complex;

// The rows of an observation, in host memory. A plan copies them.
typedef struct cittert_data {
    // `sizeof(cittert_data)`.
    size_t size;
    // The length of each array.
    size_t rows;
    const double *u;
    const double *v;
    // In Jy; NULL for a plan that only samples.
    const struct cittert_complex *vis;
    // 1 / variance; `vis` needs them. A row of weight 0 is left out of chi-squared, and may hold NaN.
    const double *weights;
    // For cubes, spectral indices and beams that scale; otherwise it may be NULL.
    const double *frequency;
} cittert_data;

// What a whole observation adds to `cittert_data`: an array of its `rows` values, or NULL, for each field.
typedef struct cittert_columns {
    // `sizeof(cittert_columns)`.
    size_t size;
    // In wavelengths; NULL for a flat sky. With it, offsets are direction cosines, and a point's phase is
    // 2 pi (u l + v m + w (n - 1)).
    const double *w;
    // Each row's place among the options' `pointings`, from 0; NULL for one beam or none.
    const uint32_t *pointing;
    // Each row's place in a calibration, from 0; NULL for one dataset.
    const uint32_t *dataset;
    // With `hanning_binning` or correlations: a number that each row shares with the others of its spectrum, which are
    // those of one baseline, time and spectral window.
    const uint32_t *spectrum;
    // Each row's channel in that spectrum. A channel that is missing counts as flagged.
    const uint32_t *channel;
    // Each row's place among the options' `setups`, from 0; NULL for one setup or none.
    const uint32_t *setup;
    // With gains: the number of each row's first antenna. A row sees its gain, times the conjugate of the second's.
    const uint32_t *antenna1;
    const uint32_t *antenna2;
    // A number that the rows of a dataset share for as long as their gains stay the same; NULL for throughout.
    const uint32_t *interval;
} cittert_columns;

// What a plan chose.
typedef struct cittert_plan_info {
    // `sizeof(cittert_plan_info)`, set by the caller.
    size_t size;
    size_t rows;
    // As in `cittert_options`, with "auto" resolved. The plan owns the string.
    const char *device;
    // A `cittert_precision`.
    int precision;
    double tolerance;
    size_t threads;
    // The length of a calibration's arrays.
    size_t datasets;
    // The terms in the chi-squared of a model with no spectrum and no calibration: the live rows, or fewer if
    // compressed.
    size_t nodes;
    // How many gains `cittert_solve_gains` writes.
    size_t gains;
} cittert_plan_info;

// What a plan has done and what it holds. The times grow only while profiling is on.
typedef struct cittert_stats {
    // `sizeof(cittert_stats)`, set by the caller.
    size_t size;
    uint64_t calls;
    // A batch counts once for each walker.
    uint64_t models;
    uint64_t bytes_to_device;
    uint64_t bytes_from_device;
    // Bytes held between calls.
    uint64_t host_memory;
    // Bytes held between calls.
    uint64_t device_memory;
    // Checking models and laying out their tables.
    double prepare_seconds;
    double upload_seconds;
    // FFTs and Hankel transforms.
    double transform_seconds;
    // The fused pass over the data.
    double pass_seconds;
    double download_seconds;
    // The models that a plan with a field computed on its rows, for whatever reason.
    uint64_t uncompressed_models;
} cittert_stats;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a new model, `factor` times as bright. It owns a copy of the numbers that `model` has now, which must be in
// host memory. Its components keep their places, and it is changed and freed like any other. `*out` is NULL after a
// failure.
cittert_status cittert_model_scaled(const struct cittert_model *model, double factor, struct cittert_model **out);

// As `cittert_model_scaled`, for a model moved `dra` to the east and `ddec` to the north.
cittert_status cittert_model_shifted(const struct cittert_model *model,
                                     double dra,
                                     double ddec,
                                     struct cittert_model **out);

// As `cittert_model_scaled`, for a model convolved with a round Gaussian on the sky, of standard deviation `sigma`.
cittert_status cittert_model_blurred(const struct cittert_model *model, double sigma, struct cittert_model **out);

// As `cittert_model_scaled`, for a batch with a walker for each of `count` models. They must have the same kinds of
// component, with arrays of the same lengths, and be no batches themselves.
cittert_status cittert_model_stack(const struct cittert_model *const *models, size_t count, struct cittert_model **out);

// Computes the sum of weight * |observed - model|^2 for each walker. `walkers`, the length of `chi2`, is 1 for a
// model that is no batch.
cittert_status cittert_chi2(const struct cittert_plan *plan,
                            const struct cittert_model *model,
                            double *chi2,
                            size_t walkers);

// Computes -chi-squared / 2 plus the sum of ln(weight / 2 pi) over the live rows, with the weights that the model's
// calibration gives. `walkers` is as for `cittert_chi2`.
cittert_status cittert_log_likelihood(const struct cittert_plan *plan,
                                      const struct cittert_model *model,
                                      double *out,
                                      size_t walkers);

// Writes the model's visibilities, walker after walker and in the order of the rows. `out` holds `count` complex
// numbers, the walkers times the rows, and must not overlap the model's arrays.
cittert_status cittert_sample(const struct cittert_plan *plan,
                              const struct cittert_model *model,
                              void *out,
                              size_t count,
                              const struct cittert_storage *storage);

// Computes chi-squared, as `cittert_chi2` does, and `count` of its exact derivatives. Their arrays must not overlap
// each other or the model's.
cittert_status cittert_gradient(const struct cittert_plan *plan,
                                const struct cittert_model *model,
                                double *chi2,
                                size_t walkers,
                                const struct cittert_derivative *derivatives,
                                size_t count);

// As `cittert_gradient`, for the marginal chi-squared: -2 times the log-likelihood less its normalisation. It differs
// from chi-squared only under gains, by the logarithm of the determinant of their curvature.
cittert_status cittert_marginal_gradient(const struct cittert_plan *plan,
                                         const struct cittert_model *model,
                                         double *chi2,
                                         size_t walkers,
                                         const struct cittert_derivative *derivatives,
                                         size_t count);

// Computes `count` derivatives of the sum of Re(conj(c) V), where V is what `cittert_sample` writes and `cotangent`
// holds a c for each of those, `samples` complex numbers in all. With c = dL/dRe(V) + i dL/dIm(V), they are the
// derivatives of any function L of the samples. Their arrays must not overlap each other, the model's or `cotangent`.
cittert_status cittert_pull_back(const struct cittert_plan *plan,
                                 const struct cittert_model *model,
                                 const void *cotangent,
                                 size_t samples,
                                 const struct cittert_storage *storage,
                                 const struct cittert_derivative *derivatives,
                                 size_t count);

// Writes the normal equations for the multiples of `basis`, a batch of `walkers`, that fit the data best when added to
// `model`, which may be NULL. With B for the basis and V for the model, `matrix` gets the `walkers` by `walkers` sums
// of weight * Re(conj(B_i) B_j), and `vector` the `walkers` sums of weight * Re(conj(B_i) (observed - V)).
//
// If `differences` is not 0, each B is a walker less the model. When walker i is the model with parameter i moved by a
// small step, the solution is then the Gauss-Newton step, counted in those steps.
// A calibration in the model also scales the weights, and applies to a basis that has none of its own.
// Under gains the matrix lacks what those can take up of the basis, and the vector is the log-likelihood's gradient.
cittert_status cittert_normal_equations(const struct cittert_plan *plan,
                                        const struct cittert_model *basis,
                                        const struct cittert_model *model,
                                        int differences,
                                        double *matrix,
                                        double *vector,
                                        size_t walkers);

// Writes the weighted dirty image in Jy/beam: of the data when `model` is NULL, or else of each walker's residuals.
// A mosaic's image is weighted by the beams, and corrected for them.
// `count`, the length of `out`, is the walkers times `rows` times `columns`. `origin` is a `cittert_origin`.
cittert_status cittert_dirty_image(const struct cittert_plan *plan,
                                   const struct cittert_model *model,
                                   size_t rows,
                                   size_t columns,
                                   double pixel_size,
                                   int origin,
                                   double *out,
                                   size_t count);

// As `cittert_dirty_image`, centred `dra` to the east and `ddec` to the north.
cittert_status cittert_dirty_image_at(const struct cittert_plan *plan,
                                      const struct cittert_model *model,
                                      double dra,
                                      double ddec,
                                      size_t rows,
                                      size_t columns,
                                      double pixel_size,
                                      int origin,
                                      double *out,
                                      size_t count);

// Gives the largest relative change of the beam across any profile or closed form, in a plan whose `exact_beam` is -1.
// In any other it is 0.
cittert_status cittert_beam_variation(const struct cittert_plan *plan,
                                      const struct cittert_model *model,
                                      double *variation);

// Writes the best gains for one model, in the order of their datasets, intervals and antennas. `count`, the length of
// `out`, is the `gains` of `cittert_plan_info`.
cittert_status cittert_solve_gains(const struct cittert_plan *plan,
                                   const struct cittert_model *model,
                                   struct cittert_gain *out,
                                   size_t count);

// Writes the call's `rows` complex visibilities.
cittert_status cittert_galario_sample(const struct cittert_galario_call *call, void *out);

// Gives χ² against the call's `rows` observations, in double whatever the precision.
cittert_status cittert_galario_chi2(const struct cittert_galario_call *call,
                                    const void *re,
                                    const void *im,
                                    const void *weights,
                                    double *chi2);

// Writes the profile's image in Jy/pixel. It is padded: each of its `side` rows has `side + 2` reals.
cittert_status cittert_galario_sweep(int precision, const struct cittert_galario_profile *profile, void *padded);

// Replaces a padded image by its half transform, which has `columns / 2 + 1` complex numbers in each row.
cittert_status cittert_galario_fft2d(int precision, size_t rows, size_t columns, void *padded);

// Swaps the opposite quadrants of a padded image.
cittert_status cittert_galario_fftshift(int precision, size_t rows, size_t columns, void *padded);

// Writes `rows` complex samples of a half transform, whose middle row is v = 0 and whose cells are `duv` apart.
cittert_status cittert_galario_interpolate(int precision,
                                           const void *table,
                                           size_t table_rows,
                                           size_t table_columns,
                                           int origin,
                                           double duv,
                                           const void *u,
                                           const void *v,
                                           size_t rows,
                                           void *out);

// Turns `rows` baselines into the frame of an image at this position angle. The results may replace `u` and `v`.
cittert_status cittert_galario_rotate(int precision,
                                      double pa,
                                      const void *u,
                                      const void *v,
                                      size_t rows,
                                      void *u_out,
                                      void *v_out);

// Changes `rows` complex visibilities into those of the source moved to the east and north.
cittert_status cittert_galario_shift_phase(int precision,
                                           double dra,
                                           double ddec,
                                           const void *u,
                                           const void *v,
                                           size_t rows,
                                           void *vis);

// Gives χ² of `rows` complex visibilities against as many observations.
cittert_status cittert_galario_reduce_chi2(int precision,
                                           const void *re,
                                           const void *im,
                                           const void *weights,
                                           const void *vis,
                                           size_t rows,
                                           double *chi2);

// Chooses a square image that covers `field_of_view` and is fine enough for `rows` baselines.
cittert_status cittert_image_size(const double *u,
                                  const double *v,
                                  size_t rows,
                                  double field_of_view,
                                  size_t *side,
                                  double *pixel_size);

// Writes where each pixel of an image with this geometry lies on the sky. `count`, the length of `east` and of
// `north`, is `rows` times `columns`. `origin` is a `cittert_origin`.
cittert_status cittert_pixel_coordinates(size_t rows,
                                         size_t columns,
                                         double pixel_size,
                                         int origin,
                                         double pa,
                                         double dra,
                                         double ddec,
                                         double *east,
                                         double *north,
                                         size_t count);

// Renders a model in Jy/pixel: a sum about the phase centre, and a lone component about its own. Give the image the
// spectral index, and a lone component's offsets. The visibilities agree for baselines up to 1 / (4 pixel_size) when
// the model ends 40 pixels inside the edge. `count` is as for `cittert_dirty_image`.
cittert_status cittert_to_image(const struct cittert_model *model,
                                size_t rows,
                                size_t columns,
                                double pixel_size,
                                int origin,
                                double *out,
                                size_t count);

// As `cittert_to_image`, centred `dra` to the east and `ddec` to the north, with every component where it lies. The
// sky is drawn at `frequency`, as cubes and sums of different spectra need; 0 applies no spectral index.
cittert_status cittert_to_image_at(const struct cittert_model *model,
                                   double dra,
                                   double ddec,
                                   double frequency,
                                   size_t rows,
                                   size_t columns,
                                   double pixel_size,
                                   int origin,
                                   double *out,
                                   size_t count);

// Gives the version of the library that is running, such as "0.3.0". The string lasts for ever.
cittert_status cittert_get_version(const char **version);

// Gives a few lines for people: the version, SIMD level, FFT engine, threads, devices, and why no GPU is usable if
// none is. The string lasts until this thread asks again or ends. This starts the CUDA driver.
cittert_status cittert_describe(const char **text);

// Gives the number of usable GPUs, "cuda:0" onwards; having none is no failure. This starts the CUDA driver, which
// a child forked afterwards cannot use.
cittert_status cittert_get_gpu_count(size_t *count);

// Adds a folder in which to look for NVRTC and cuFFT, before the system's. Call it before any GPU is used.
cittert_status cittert_add_cuda_library_path(const char *folder);

// Gives the threads that a call uses when its plan names no number: OpenMP's default, as it is now. Unless
// OMP_NUM_THREADS is set, a forked child uses one, and a rank started by MPI or SLURM its share of the machine.
cittert_status cittert_get_default_threads(size_t *threads);

// Sets that default for the whole process; 0 gives the choice back to OpenMP.
cittert_status cittert_set_default_threads(size_t threads);

// Makes an empty model. `*model` is NULL after a failure.
cittert_status cittert_model_new(struct cittert_model **model);

// Frees a model, but not the arrays that it borrows. NULL is allowed.
cittert_status cittert_model_free(struct cittert_model *model);

// Adds a component of any `cittert_kind`, with no field set.
cittert_status cittert_model_add(struct cittert_model *model, int kind);

// Adds an image of doubles in Jy/pixel, centred on pixel [rows / 2][columns / 2]. `origin` is a `cittert_origin`.
cittert_status cittert_model_add_image(struct cittert_model *model,
                                       const double *pixels,
                                       size_t rows,
                                       size_t columns,
                                       double pixel_size,
                                       int origin);

// Adds a radial profile of doubles in Jy/sr, at `count` increasing radii.
cittert_status cittert_model_add_profile(struct cittert_model *model,
                                         const double *radius,
                                         const double *intensity,
                                         size_t count);

// Sets a `cittert_field` to one number, which all walkers share.
cittert_status cittert_model_set(struct cittert_model *model, size_t component, int field, double value);

// Points a `cittert_field` at `count` values. For a field that holds an array, such as CITTERT_INTENSITY, all
// walkers share them. For one that holds a number, such as CITTERT_INC, they are a batch of `count` walkers.
cittert_status cittert_model_set_array(struct cittert_model *model,
                                       size_t component,
                                       int field,
                                       const void *values,
                                       size_t count,
                                       const struct cittert_storage *storage);

// Points a `cittert_field` at `count` values in all: those of `walkers` walkers, one walker after another.
cittert_status cittert_model_set_batch(struct cittert_model *model,
                                       size_t component,
                                       int field,
                                       const void *values,
                                       size_t count,
                                       size_t walkers,
                                       const struct cittert_storage *storage);

// Sets the shape and the `cittert_origin` of an image, or of each plane of a cube.
cittert_status cittert_model_set_shape(struct cittert_model *model,
                                       size_t component,
                                       size_t rows,
                                       size_t columns,
                                       int origin);

// Gives the number of walkers in the model's batch, or 1 when no field holds a batch.
cittert_status cittert_model_get_walkers(const struct cittert_model *model, size_t *walkers);

// Starts an observation. `options` must have a `field_radius`. `*pieces` is NULL after a failure.
cittert_status cittert_pieces_new(const struct cittert_options *options, struct cittert_pieces **pieces);

// Takes some rows, whose arrays are not needed afterwards. `columns` may be NULL for none. A piece that fails its
// checks changes nothing.
cittert_status cittert_pieces_add(struct cittert_pieces *pieces,
                                  const struct cittert_data *data,
                                  const struct cittert_columns *columns);

// Makes the plan of all the pieces, after which they can only be freed. It gives chi-squared, likelihoods and
// gradients for models inside the field. Any other model is an error, as are samples and dirty images.
cittert_status cittert_pieces_finish(struct cittert_pieces *pieces, struct cittert_plan **plan);

// NULL is allowed.
cittert_status cittert_pieces_free(struct cittert_pieces *pieces);

// The least `field_radius` that holds every walker of `model`, about the field's centre and at the tolerance of
// `options`, which may be NULL for the defaults.
cittert_status cittert_enclosing_radius(const struct cittert_model *model,
                                        const struct cittert_options *options,
                                        double *radius);

// Prepares the data. `options` may be NULL for the defaults. `*plan` is NULL after a failure.
cittert_status cittert_plan_new(const struct cittert_data *data,
                                const struct cittert_options *options,
                                struct cittert_plan **plan);

// As `cittert_plan_new`, for rows with further columns. `columns` may be NULL for none.
cittert_status cittert_plan_new_with_columns(const struct cittert_data *data,
                                             const struct cittert_columns *columns,
                                             const struct cittert_options *options,
                                             struct cittert_plan **plan);

// Frees a plan that no thread is using. NULL is allowed.
cittert_status cittert_plan_free(struct cittert_plan *plan);

// Fills `info`, whose `size` the caller has set.
cittert_status cittert_plan_get_info(const struct cittert_plan *plan, struct cittert_plan_info *info);

// Fills `stats`, whose `size` the caller has set.
cittert_status cittert_plan_get_stats(const struct cittert_plan *plan, struct cittert_stats *stats);

// Turns the timing of each stage on (non-zero) or off.
cittert_status cittert_plan_set_profiling(const struct cittert_plan *plan, int on);

// Why this thread's latest failed call failed, in UTF-8; empty if none has. It is never NULL, and lasts until
// another call fails on this thread.
const char *cittert_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CITTERT_H */
