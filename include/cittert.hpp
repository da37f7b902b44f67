// cittert for C++11: the C interface of cittert.h, with RAII and exceptions. Its conventions hold here too.

#ifndef CITTERT_HPP
#define CITTERT_HPP

#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "cittert.h"

namespace cittert {

constexpr double deg = CITTERT_DEG;
constexpr double arcsec = CITTERT_ARCSEC;

// Every failure of the library.
class Error : public std::runtime_error {
public:
    Error(cittert_status status, const std::string &message) : std::runtime_error(message), status_(status) {}
    cittert_status status() const noexcept { return status_; }

private:
    cittert_status status_;
};

// Throws for a C call that failed.
inline void check(cittert_status status) {
    if (status != CITTERT_OK) throw Error(status, cittert_last_error());
}

namespace detail {

struct Free {
    void operator()(cittert_plan *plan) const noexcept { cittert_plan_free(plan); }
    void operator()(cittert_pieces *pieces) const noexcept { cittert_pieces_free(pieces); }
    void operator()(cittert_model *model) const noexcept { cittert_model_free(model); }
};

template <class Struct> Struct zeroed() {
    Struct value = Struct();
    value.size = sizeof value;
    return value;
}

// What a C call gives through its last argument.
template <class Result, class Call, class... Arguments> Result fetch(Call call, Arguments... arguments) {
    Result result = Result();
    check(call(arguments..., &result));
    return result;
}

inline cittert_precision precision_of(const double *) { return CITTERT_DOUBLE; }
inline cittert_precision precision_of(const float *) { return CITTERT_SINGLE; }
inline cittert_precision precision_of(const std::complex<double> *) { return CITTERT_DOUBLE; }
inline cittert_precision precision_of(const std::complex<float> *) { return CITTERT_SINGLE; }

inline void require_length(const char *name, std::size_t length, std::size_t rows) {
    if (length == rows) return;
    throw Error(CITTERT_INVALID_INPUT, std::string(name) + " has length " + std::to_string(length) +
                                           ", but u has length " + std::to_string(rows));
}

// Room for images, refusing a shape that the library would before anything is allocated for it.
inline std::vector<double> images(std::size_t walkers, std::size_t rows, std::size_t columns) {
    if (rows > 65536 || columns > 65536) throw Error(CITTERT_INVALID_INPUT, "an image has at most 65536 pixels a side");
    if (double(walkers) * double(rows) * double(columns) > 1e13) throw Error(CITTERT_OUT_OF_MEMORY, "too many images");
    return std::vector<double>(walkers * rows * columns);
}

// A borrowed array of Wide or Narrow elements, which are const for an array that is only read.
template <class Wide, class Narrow, class Void> class Buffer {
    template <class T>
    using IfElement = typename std::enable_if<std::is_convertible<T *, Wide *>::value ||
                                              std::is_convertible<T *, Narrow *>::value>::type;

public:
    // `device` and `stream` are as in cittert_storage.
    template <class T, class = IfElement<T>>
    Buffer(T *start, std::size_t length, const char *device = nullptr, void *stream = nullptr)
        : data(start), count(length), storage(zeroed<cittert_storage>()) {
        storage.precision = precision_of(start);
        storage.device = device;
        storage.stream = stream;
    }
    template <class T, class = IfElement<T>> Buffer(std::vector<T> &all) : Buffer(all.data(), all.size()) {}
    template <class T, class = IfElement<const T>> Buffer(const std::vector<T> &all) : Buffer(all.data(), all.size()) {}
    // A temporary would be gone before it was used.
    template <class T> Buffer(const std::vector<T> &&) = delete;

    Void *data;
    std::size_t count;
    cittert_storage storage;
};

}  // namespace detail

// Floats or doubles, from a std::vector or from {pointer, count[, device[, stream]]}.
using Array = detail::Buffer<const double, const float, const void>;
using Output = detail::Buffer<double, float, void>;
using ComplexArray = detail::Buffer<const std::complex<double>, const std::complex<float>, const void>;
using ComplexOutput = detail::Buffer<std::complex<double>, std::complex<float>, void>;

// An array for Data or a Model to keep. It owns a copy of a std::vector, and borrows {pointer, count}.
template <class T> struct Column {
    Column(const T *start, std::size_t length) : data(start), count(length) {}
    Column(const std::vector<T> &all) : Column(std::vector<T>(all)) {}
    Column(std::vector<T> &&all) : Column(static_cast<const T *>(nullptr), 0) {
        const auto kept = std::make_shared<std::vector<T>>(std::move(all));
        data = kept->data();
        count = kept->size();
        owner_ = kept;
    }
    // There are no moves, which would leave the source pointing at a vector that it no longer keeps.
    Column(const Column &) = default;
    Column &operator=(const Column &) = default;

    const T *data;
    std::size_t count;

private:
    friend class Data;
    friend class Values;
    std::shared_ptr<const void> owner_;
};

// Lends a vector in place of a copy. Its values may change between calls, but it must not move or be freed.
template <class T> Column<T> borrow(const std::vector<T> &all) { return Column<T>(all.data(), all.size()); }
template <class T> void borrow(const std::vector<T> &&) = delete;

// The value of a field: a number, a std::vector, which is copied, or a borrowed array.
// An array for a field that holds one number is a batch.
class Values {
public:
    Values(double number) : number_(number), array_(static_cast<double *>(nullptr), 0), form_(Number) {}
    Values(Array array) : array_(array) {}
    template <class T> Values(const Column<T> &column) : array_(column.data, column.count), owner_(column.owner_) {}
    template <class T> Values(std::vector<T> all) : Values(Column<T>(std::move(all))) {}
    template <class T>
    Values(const T *start, std::size_t count, const char *device = nullptr, void *stream = nullptr)
        : array_(start, count, device, stream) {}
    // As with a Column, a move is a copy.
    Values(const Values &) = default;
    Values &operator=(const Values &) = default;

    // The arrays of `walkers` walkers, one after another.
    static Values batch(Values values, std::size_t walkers) {
        values.form_ = Batch;
        values.walkers_ = walkers;
        return values;
    }

private:
    friend class Component;
    double number_ = 0;
    Array array_;
    std::shared_ptr<const void> owner_;
    enum { Number, Shared, Batch } form_ = Shared;
    std::size_t walkers_ = 0;
};

namespace detail {

// A C model, and the arrays that its fields point at.
struct Held {
    std::map<std::pair<std::size_t, int>, std::shared_ptr<const void>> arrays;
    std::unique_ptr<cittert_model, Free> handle;
};

inline cittert_model *handle_of(const std::shared_ptr<Held> &held) { return held ? held->handle.get() : nullptr; }

}  // namespace detail

// Refers to one component of a Model.
class Component {
public:
    std::size_t index() const noexcept { return index_; }

    Component set(cittert_field field, const Values &values) const {
        const Array &array = values.array_;
        cittert_model *model = detail::handle_of(held_);
        if (!model) throw Error(CITTERT_INVALID_INPUT, "the model was moved from");
        // The place is made first, so that nothing can fail once the field points at the array.
        std::shared_ptr<const void> &kept = held_->arrays[{index_, field}];
        if (values.form_ == Values::Number) check(cittert_model_set(model, index_, field, values.number_));
        else if (values.form_ == Values::Shared)
            check(cittert_model_set_array(model, index_, field, array.data, array.count, &array.storage));
        else
            check(cittert_model_set_batch(model, index_, field, array.data, array.count, values.walkers_,
                                          &array.storage));
        kept = values.owner_;
        return *this;
    }
    Component shape(std::size_t rows, std::size_t columns, cittert_origin origin = CITTERT_ORIGIN_UPPER) const {
        check(cittert_model_set_shape(detail::handle_of(held_), index_, rows, columns, origin));
        return *this;
    }
    Component inc(const Values &angle) const { return set(CITTERT_INC, angle); }
    Component pa(const Values &angle) const { return set(CITTERT_PA, angle); }
    Component offset(const Values &dra, const Values &ddec) const {
        return set(CITTERT_DRA, dra).set(CITTERT_DDEC, ddec);
    }
    Component spectral_index(const Values &power, const Values &reference_frequency) const {
        return set(CITTERT_SPECTRAL_INDEX, power).set(CITTERT_REFERENCE_FREQUENCY, reference_frequency);
    }
    // Multiplies the brightness by cos order (azimuth - angle).
    Component mode(int order, const Values &angle = 0.0) const {
        return set(CITTERT_MODE, order).set(CITTERT_MODE_ANGLE, angle);
    }
    Component aspect(const Values &ratio) const { return set(CITTERT_ASPECT, ratio); }
    Component optically_thin(bool is_thin = true) const { return set(CITTERT_OPTICALLY_THIN, is_thin); }
    Component gain(const Values &factor) const { return set(CITTERT_GAIN, factor); }
    Component weight_scale(const Values &factor) const { return set(CITTERT_WEIGHT_SCALE, factor); }

private:
    friend class Model;
    Component(std::shared_ptr<detail::Held> held, std::size_t number) : held_(std::move(held)), index_(number) {}
    std::shared_ptr<detail::Held> held_;
    std::size_t index_;
};

// A sum of components. It owns a copy of each std::vector that it is given; `borrow` saves the copy.
class Model {
    // A model in a braced list, which could not copy it.
    struct Listed {
        Listed(const Model &listed) : model(listed) {}
        const Model &model;
    };

public:
    Model() { held_->handle.reset(detail::fetch<cittert_model *>(cittert_model_new)); }
    Model(Model &&) = default;
    Model &operator=(Model &&) = default;

    Component add(cittert_kind kind) {
        check(cittert_model_add(detail::handle_of(held_), kind));
        return Component(held_, components_++);
    }
    Component add_image(const Values &pixels, std::size_t rows, std::size_t columns, const Values &pixel_size,
                        cittert_origin origin = CITTERT_ORIGIN_UPPER) {
        return add(CITTERT_KIND_IMAGE)
            .shape(rows, columns, origin)
            .set(CITTERT_PIXELS, pixels)
            .set(CITTERT_PIXEL_SIZE, pixel_size);
    }
    Component add_cube(const Values &pixels, std::size_t rows, std::size_t columns, const Values &pixel_size,
                       const Values &frequency, cittert_origin origin = CITTERT_ORIGIN_UPPER) {
        return add(CITTERT_KIND_CUBE)
            .shape(rows, columns, origin)
            .set(CITTERT_PIXELS, pixels)
            .set(CITTERT_PIXEL_SIZE, pixel_size)
            .set(CITTERT_FREQUENCY, frequency);
    }
    Component add_profile(const Values &radius, const Values &intensity) {
        return add(CITTERT_KIND_PROFILE).set(CITTERT_RADIUS, radius).set(CITTERT_INTENSITY, intensity);
    }
    Component add_point(const Values &flux) { return add(CITTERT_KIND_POINT).set(CITTERT_FLUX, flux); }
    Component add_gaussian(const Values &flux, const Values &sigma) {
        return add(CITTERT_KIND_GAUSSIAN).set(CITTERT_FLUX, flux).set(CITTERT_SIGMA, sigma);
    }
    Component add_disk(const Values &flux, const Values &radius) {
        return add(CITTERT_KIND_DISK).set(CITTERT_FLUX, flux).set(CITTERT_RADIUS, radius);
    }
    Component add_sphere(const Values &flux, const Values &radius) {
        return add(CITTERT_KIND_SPHERE).set(CITTERT_FLUX, flux).set(CITTERT_RADIUS, radius);
    }
    Component add_ring(const Values &flux, const Values &radius, const Values &sigma) {
        return add(CITTERT_KIND_RING).set(CITTERT_FLUX, flux).set(CITTERT_RADIUS, radius).set(CITTERT_SIGMA, sigma);
    }
    Component add_sersic(const Values &flux, const Values &radius, const Values &index) {
        return add(CITTERT_KIND_SERSIC).set(CITTERT_FLUX, flux).set(CITTERT_RADIUS, radius).set(CITTERT_INDEX, index);
    }
    Component add_spergel(const Values &flux, const Values &radius, const Values &nu) {
        return add(CITTERT_KIND_SPERGEL).set(CITTERT_FLUX, flux).set(CITTERT_RADIUS, radius).set(CITTERT_NU, nu);
    }
    Component add_rotating_disk(const Values &radius, const Values &intensity, const Values &velocity,
                                const Values &sigma, const Values &rest_frequency) {
        Component disc = add(CITTERT_KIND_ROTATING_DISK).set(CITTERT_RADIUS, radius).set(CITTERT_INTENSITY, intensity);
        return disc.set(CITTERT_VELOCITY, velocity).set(CITTERT_SIGMA, sigma).set(CITTERT_REST_FREQUENCY, rest_frequency);
    }
    Component add_flared_disk(const Values &radius, const Values &intensity, const Values &back_intensity,
                              const Values &tau, const Values &height, const Values &velocity, const Values &sigma,
                              const Values &rest_frequency) {
        Component disc = add(CITTERT_KIND_FLARED_DISK).set(CITTERT_RADIUS, radius).set(CITTERT_INTENSITY, intensity);
        disc.set(CITTERT_BACK_INTENSITY, back_intensity).set(CITTERT_TAU, tau).set(CITTERT_HEIGHT, height);
        return disc.set(CITTERT_VELOCITY, velocity).set(CITTERT_SIGMA, sigma).set(CITTERT_REST_FREQUENCY, rest_frequency);
    }
    Component add_points(const Values &east, const Values &north, const Values &flux) {
        return add(CITTERT_KIND_POINTS).set(CITTERT_EAST, east).set(CITTERT_NORTH, north).set(CITTERT_FLUX, flux);
    }
    // Each dataset's errors, which act on the sum of the other components. Set its gain, offset and weight_scale to one
    // number for all datasets, an array of one for each, or a batch of either.
    Component add_calibration() { return add(CITTERT_KIND_CALIBRATION); }

    Component component(std::size_t index) { return Component(held_, index); }

    // New models, which own a copy of the numbers as they are now. Those must be in host memory.
    Model scaled(double factor) const { return derived(cittert_model_scaled, factor); }
    Model shifted(double dra, double ddec) const { return derived(cittert_model_shifted, dra, ddec); }
    Model blurred(double sigma) const { return derived(cittert_model_blurred, sigma); }
    // A batch with a walker for each of these models, which have the same form.
    static Model stack(const std::vector<Model> &models) { return stack_all(models); }
    static Model stack(std::initializer_list<Listed> models) { return stack_all(models); }

    // 1 when no field holds a batch.
    std::size_t walkers() const { return detail::fetch<std::size_t>(cittert_model_get_walkers, get()); }
    std::vector<double> to_image(std::size_t rows, std::size_t columns, double pixel_size,
                                 cittert_origin origin = CITTERT_ORIGIN_UPPER) const {
        std::vector<double> out = detail::images(walkers(), rows, columns);
        check(cittert_to_image(get(), rows, columns, pixel_size, origin, out.data(), out.size()));
        return out;
    }
    // A frequency of 0 applies no spectral index.
    std::vector<double> to_image_at(double dra, double ddec, double frequency, std::size_t rows, std::size_t columns,
                                    double pixel_size, cittert_origin origin = CITTERT_ORIGIN_UPPER) const {
        std::vector<double> out = detail::images(walkers(), rows, columns);
        check(cittert_to_image_at(get(), dra, ddec, frequency, rows, columns, pixel_size, origin, out.data(),
                                  out.size()));
        return out;
    }
    const cittert_model *get() const noexcept { return detail::handle_of(held_); }

private:
    using Handle = std::unique_ptr<cittert_model, detail::Free>;
    Model(Handle made, std::size_t components) : components_(components) { held_->handle = std::move(made); }
    template <class Call, class... Numbers> Model derived(Call call, Numbers... numbers) const {
        return Model(Handle(detail::fetch<cittert_model *>(call, get(), numbers...)), components_);
    }
    template <class Models> static Model stack_all(const Models &models) {
        std::vector<const cittert_model *> handles;
        for (Listed listed : models) handles.push_back(listed.model.get());
        Handle made(detail::fetch<cittert_model *>(cittert_model_stack, handles.data(), handles.size()));
        return Model(std::move(made), Listed(*models.begin()).model.components_);
    }
    std::shared_ptr<detail::Held> held_ = std::make_shared<detail::Held>();
    std::size_t components_ = 0;
};

inline Model operator*(double factor, const Model &model) { return model.scaled(factor); }
inline Model operator*(const Model &model, double factor) { return model.scaled(factor); }

// One beam of a mosaic, for the options' `pointings`, which borrow it until a Plan is made.
inline cittert_pointing airy_pointing(double diameter, double blockage, double dra, double ddec) {
    cittert_pointing pointing = detail::zeroed<cittert_pointing>();
    pointing.beam = CITTERT_BEAM_AIRY;
    pointing.beam_diameter = diameter, pointing.beam_blockage = blockage;
    pointing.beam_dra = dra, pointing.beam_ddec = ddec;
    return pointing;
}

inline cittert_pointing gaussian_pointing(double fwhm, double reference_frequency, double dra, double ddec) {
    cittert_pointing pointing = detail::zeroed<cittert_pointing>();
    pointing.beam = CITTERT_BEAM_GAUSSIAN;
    pointing.beam_fwhm = fwhm, pointing.beam_reference_frequency = reference_frequency;
    pointing.beam_dra = dra, pointing.beam_ddec = ddec;
    return pointing;
}

// How the correlator made some rows, for the options' `setups`, which borrow it until a Plan is made.
inline cittert_setup setup(double channel_width, double integration_time = 0, double declination = 0) {
    cittert_setup made = detail::zeroed<cittert_setup>();
    made.channel_width = channel_width, made.integration_time = integration_time, made.declination = declination;
    return made;
}

// One antenna's own priors, for the options' `gain_priors`, which borrow it until a Plan is made.
inline cittert_gain_prior gain_prior(std::uint32_t antenna, double phase, double amplitude = 0) {
    cittert_gain_prior made = detail::zeroed<cittert_gain_prior>();
    made.antenna = antenna, made.phase = phase, made.amplitude = amplitude;
    return made;
}

// The defaults, whose fields you then set.
struct Options : cittert_options {
    Options() : cittert_options(detail::zeroed<cittert_options>()) {}
};

// The rows of an observation, for a Plan to copy. It owns a copy of each std::vector; `borrow` saves the copy.
class Data {
public:
    Data(Column<double> u, Column<double> v)
        : data_(detail::zeroed<cittert_data>()), columns_(detail::zeroed<cittert_columns>()) {
        data_.rows = u.count;
        keep("u", u, data_.u).keep("v", v, data_.v);
    }
    // As with a Column, a move is a copy.
    Data(const Data &) = default;
    Data &operator=(const Data &) = default;

    Data &vis(Column<std::complex<double>> column) { return keep("vis", column, data_.vis); }
    Data &weights(Column<double> column) { return keep("weights", column, data_.weights); }
    Data &frequency(Column<double> column) { return keep("frequency", column, data_.frequency); }
    Data &w(Column<double> column) { return keep("w", column, columns_.w); }
    Data &pointing(Column<std::uint32_t> column) { return keep("pointing", column, columns_.pointing); }
    Data &dataset(Column<std::uint32_t> column) { return keep("dataset", column, columns_.dataset); }
    // Each row's place among the options' `setups`.
    Data &setup(Column<std::uint32_t> column) { return keep("setup", column, columns_.setup); }
    // For `hanning_binning` or correlations: a number that each row shares with the others of its spectrum.
    Data &spectrum(Column<std::uint32_t> column) { return keep("spectrum", column, columns_.spectrum); }
    Data &channel(Column<std::uint32_t> column) { return keep("channel", column, columns_.channel); }
    // For gains: the numbers of each row's two antennas.
    Data &antennas(Column<std::uint32_t> first, Column<std::uint32_t> second) {
        return keep("antenna1", first, columns_.antenna1).keep("antenna2", second, columns_.antenna2);
    }
    Data &interval(Column<std::uint32_t> column) { return keep("interval", column, columns_.interval); }
    const cittert_data *get() const noexcept { return &data_; }
    const cittert_columns *columns() const noexcept { return &columns_; }

private:
    // Every column comes through here, to be checked and to live as long as this does.
    template <class T, class InC> Data &keep(const char *name, const Column<T> &column, const InC *&place) {
        static_assert(sizeof(T) == sizeof(InC), "C has the same elements, if under another name");
        detail::require_length(name, column.count, data_.rows);
        owners_[name] = column.owner_;
        place = reinterpret_cast<const InC *>(column.data);
        return *this;
    }
    cittert_data data_;
    cittert_columns columns_;
    std::map<std::string, std::shared_ptr<const void>> owners_;
};

// One derivative for Plan::gradient or Plan::pull_back to write.
struct Derivative {
    Component component;
    cittert_field field;
    Output out;
};

// The multiples x of a basis that best complete a model solve matrix x = vector. The matrix lies row after row, and its
// inverse is their covariance.
struct NormalEquations {
    std::vector<double> matrix, vector;
};

// The data, prepared on their devices. Many threads may call one plan at once.
class Plan {
public:
    explicit Plan(const Data &data, const Options &options = Options())
        : handle_(detail::fetch<cittert_plan *>(cittert_plan_new_with_columns, data.get(), data.columns(), &options)) {}

    double chi2(const Model &model) const {
        double result;
        check(cittert_chi2(get(), model.get(), &result, 1));
        return result;
    }
    std::vector<double> chi2_batch(const Model &model) const {
        std::vector<double> results(model.walkers());
        check(cittert_chi2(get(), model.get(), results.data(), results.size()));
        return results;
    }
    double log_likelihood(const Model &model) const {
        double result;
        check(cittert_log_likelihood(get(), model.get(), &result, 1));
        return result;
    }
    std::vector<double> log_likelihood_batch(const Model &model) const {
        std::vector<double> results(model.walkers());
        check(cittert_log_likelihood(get(), model.get(), results.data(), results.size()));
        return results;
    }
    void sample(const Model &model, const ComplexOutput &out) const {
        check(cittert_sample(get(), model.get(), out.data, out.count, &out.storage));
    }
    std::vector<std::complex<double>> sample(const Model &model) const {
        std::vector<std::complex<double>> out(model.walkers() * info().rows);
        sample(model, out);
        return out;
    }
    // Returns chi-squared for each walker. A marginal one adds the determinant of any gains, as the likelihood does.
    std::vector<double> gradient(const Model &model, const std::vector<Derivative> &derivatives,
                                 bool marginal = false) const {
        const std::vector<cittert_derivative> asked = requests(derivatives);
        std::vector<double> results(model.walkers());
        const auto call = marginal ? cittert_marginal_gradient : cittert_gradient;
        check(call(get(), model.get(), results.data(), results.size(), asked.data(), asked.size()));
        return results;
    }
    std::vector<cittert_gain> solve_gains(const Model &model) const {
        std::vector<cittert_gain> gains(info().gains);
        check(cittert_solve_gains(get(), model.get(), gains.data(), gains.size()));
        return gains;
    }
    // Writes the derivatives of the sum of Re(conj(c) V), where `cotangent` has a c for each of the model's samples V.
    void pull_back(const Model &model, const ComplexArray &cotangent, const std::vector<Derivative> &derivatives) const {
        const std::vector<cittert_derivative> asked = requests(derivatives);
        check(cittert_pull_back(get(), model.get(), cotangent.data, cotangent.count, &cotangent.storage, asked.data(),
                                asked.size()));
    }
    // With `differences`, the basis is each of its walkers less the model, as for a Gauss-Newton step.
    NormalEquations normal_equations(const Model &basis, const Model *model = nullptr, bool differences = false) const {
        const std::size_t size = basis.walkers();
        NormalEquations out{detail::images(1, size, size), std::vector<double>(size)};
        check(cittert_normal_equations(get(), basis.get(), model ? model->get() : nullptr, differences,
                                       out.matrix.data(), out.vector.data(), size));
        return out;
    }
    // Of the data, or of the residuals of `model`.
    std::vector<double> dirty_image(std::size_t rows, std::size_t columns, double pixel_size,
                                    const Model *model = nullptr, cittert_origin origin = CITTERT_ORIGIN_UPPER) const {
        return dirty_image_at(0, 0, rows, columns, pixel_size, model, origin);
    }
    std::vector<double> dirty_image_at(double dra, double ddec, std::size_t rows, std::size_t columns,
                                       double pixel_size, const Model *model = nullptr,
                                       cittert_origin origin = CITTERT_ORIGIN_UPPER) const {
        std::vector<double> out = detail::images(model ? model->walkers() : 1, rows, columns);
        check(cittert_dirty_image_at(get(), model ? model->get() : nullptr, dra, ddec, rows, columns, pixel_size,
                                     origin, out.data(), out.size()));
        return out;
    }
    double beam_variation(const Model &model) const {
        return detail::fetch<double>(cittert_beam_variation, get(), model.get());
    }
    cittert_plan_info info() const {
        cittert_plan_info result = detail::zeroed<cittert_plan_info>();
        check(cittert_plan_get_info(get(), &result));
        return result;
    }
    cittert_stats stats() const {
        cittert_stats result = detail::zeroed<cittert_stats>();
        check(cittert_plan_get_stats(get(), &result));
        return result;
    }
    void set_profiling(bool on) const { check(cittert_plan_set_profiling(get(), on)); }
    const cittert_plan *get() const noexcept { return handle_.get(); }

private:
    friend class Pieces;
    struct Owning {};
    Plan(Owning, cittert_plan *plan) : handle_(plan) {}
    static std::vector<cittert_derivative> requests(const std::vector<Derivative> &derivatives) {
        std::vector<cittert_derivative> asked;
        for (const Derivative &wanted : derivatives) {
            cittert_derivative one = detail::zeroed<cittert_derivative>();
            one.component = wanted.component.index();
            one.field = wanted.field;
            one.out = wanted.out.data;
            one.count = wanted.out.count;
            one.storage = &wanted.out.storage;
            asked.push_back(one);
        }
        return asked;
    }
    std::unique_ptr<cittert_plan, detail::Free> handle_;
};

// An observation that is compressed piece by piece, so that no rows are kept. The options need a field_radius.
class Pieces {
public:
    explicit Pieces(const Options &options) : handle_(detail::fetch<cittert_pieces *>(cittert_pieces_new, &options)) {}
    void add(const Data &data) { check(cittert_pieces_add(handle_.get(), data.get(), data.columns())); }
    Plan finish() { return Plan(Plan::Owning(), detail::fetch<cittert_plan *>(cittert_pieces_finish, handle_.get())); }

private:
    std::unique_ptr<cittert_pieces, detail::Free> handle_;
};

// The least field_radius that holds every walker of the model.
inline double enclosing_radius(const Model &model, const Options &options = Options()) {
    return detail::fetch<double>(cittert_enclosing_radius, model.get(), &options);
}

// The pixels a side, and their size.
inline std::pair<std::size_t, double> image_size(Column<double> u, Column<double> v, double field_of_view) {
    detail::require_length("v", v.count, u.count);
    std::pair<std::size_t, double> chosen;
    check(cittert_image_size(u.data, v.data, u.count, field_of_view, &chosen.first, &chosen.second));
    return chosen;
}

// East, then north, of each pixel.
inline std::pair<std::vector<double>, std::vector<double>>
pixel_coordinates(std::size_t rows, std::size_t columns, double pixel_size,
                  cittert_origin origin = CITTERT_ORIGIN_UPPER, double pa = 0, double dra = 0, double ddec = 0) {
    std::vector<double> east = detail::images(1, rows, columns), north(east.size());
    check(cittert_pixel_coordinates(rows, columns, pixel_size, origin, pa, dra, ddec, east.data(), north.data(),
                                    east.size()));
    return std::make_pair(std::move(east), std::move(north));
}

inline std::size_t gpu_count() { return detail::fetch<std::size_t>(cittert_get_gpu_count); }

inline std::string describe() { return detail::fetch<const char *>(cittert_describe); }

}  // namespace cittert

#endif  // CITTERT_HPP
