// cittert for C++11: the C interface of cittert.h, with RAII and exceptions. Its conventions hold here too.

#ifndef CITTERT_HPP
#define CITTERT_HPP

#include <complex>
#include <cstddef>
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
    void operator()(cittert_model *model) const noexcept { cittert_model_free(model); }
};

template <class Struct> Struct zeroed() {
    Struct value = Struct();
    value.size = sizeof value;
    return value;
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
using ComplexOutput = detail::Buffer<std::complex<double>, std::complex<float>, void>;

// A column of the data, from a std::vector or from {pointer, count}.
template <class T> struct Column {
    Column(const T *start, std::size_t length) : data(start), count(length) {}
    Column(const std::vector<T> &all) : data(all.data()), count(all.size()) {}
    const T *data;
    std::size_t count;
};

// The value of a field: a number, or an Array. An array for a field that holds one number is a batch.
class Values {
public:
    Values(double number) : number_(number), array_(static_cast<double *>(nullptr), 0), form_(Number) {}
    Values(Array array) : array_(array) {}
    template <class T> Values(const std::vector<T> &all) : array_(all) {}
    template <class T> Values(const std::vector<T> &&) = delete;
    template <class T>
    Values(const T *start, std::size_t count, const char *device = nullptr, void *stream = nullptr)
        : array_(start, count, device, stream) {}

    // The arrays of `walkers` walkers, one after another.
    static Values batch(Array array, std::size_t walkers) {
        Values values(array);
        values.form_ = Batch;
        values.walkers_ = walkers;
        return values;
    }

private:
    friend class Component;
    double number_ = 0;
    Array array_;
    enum { Number, Shared, Batch } form_ = Shared;
    std::size_t walkers_ = 0;
};

// Refers to one component of a Model, for as long as that lives.
class Component {
public:
    std::size_t index() const noexcept { return index_; }

    Component set(cittert_field field, const Values &values) const {
        const Array &array = values.array_;
        if (values.form_ == Values::Number) check(cittert_model_set(model_, index_, field, values.number_));
        else if (values.form_ == Values::Shared)
            check(cittert_model_set_array(model_, index_, field, array.data, array.count, &array.storage));
        else
            check(cittert_model_set_batch(model_, index_, field, array.data, array.count, values.walkers_,
                                          &array.storage));
        return *this;
    }
    Component shape(std::size_t rows, std::size_t columns, cittert_origin origin = CITTERT_ORIGIN_UPPER) const {
        check(cittert_model_set_shape(model_, index_, rows, columns, origin));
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

private:
    friend class Model;
    Component(cittert_model *model, std::size_t number) : model_(model), index_(number) {}
    cittert_model *model_;
    std::size_t index_;
};

// A sum of components. It borrows its arrays: they may change between calls, but must not move or be freed.
class Model {
public:
    Model() {
        cittert_model *model;
        check(cittert_model_new(&model));
        handle_.reset(model);
    }

    Component add(cittert_kind kind) {
        check(cittert_model_add(handle_.get(), kind));
        return Component(handle_.get(), components_++);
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
    Component add_ring(const Values &flux, const Values &radius, const Values &sigma) {
        return add(CITTERT_KIND_RING).set(CITTERT_FLUX, flux).set(CITTERT_RADIUS, radius).set(CITTERT_SIGMA, sigma);
    }
    Component add_points(const Values &east, const Values &north, const Values &flux) {
        return add(CITTERT_KIND_POINTS).set(CITTERT_EAST, east).set(CITTERT_NORTH, north).set(CITTERT_FLUX, flux);
    }

    // 1 when no field holds a batch.
    std::size_t walkers() const {
        std::size_t count;
        check(cittert_model_get_walkers(get(), &count));
        return count;
    }
    std::vector<double> to_image(std::size_t rows, std::size_t columns, double pixel_size,
                                 cittert_origin origin = CITTERT_ORIGIN_UPPER) const {
        std::vector<double> out = detail::images(walkers(), rows, columns);
        check(cittert_to_image(get(), rows, columns, pixel_size, origin, out.data(), out.size()));
        return out;
    }
    const cittert_model *get() const noexcept { return handle_.get(); }

private:
    std::unique_ptr<cittert_model, detail::Free> handle_;
    std::size_t components_ = 0;
};

// The defaults, whose fields you then set.
struct Options : cittert_options {
    Options() : cittert_options(detail::zeroed<cittert_options>()) {}
};

// The rows of an observation, borrowed until a Plan has copied them.
class Data {
public:
    Data(Column<double> u, Column<double> v) : data_(detail::zeroed<cittert_data>()) {
        data_.rows = u.count;
        data_.u = u.data;
        data_.v = checked("v", v);
    }
    Data &vis(Column<std::complex<double>> column) {
        data_.vis = reinterpret_cast<const cittert_complex *>(checked("vis", column));
        return *this;
    }
    Data &weights(Column<double> column) {
        data_.weights = checked("weights", column);
        return *this;
    }
    Data &frequency(Column<double> column) {
        data_.frequency = checked("frequency", column);
        return *this;
    }
    const cittert_data *get() const noexcept { return &data_; }

private:
    template <class T> const T *checked(const char *name, Column<T> column) const {
        detail::require_length(name, column.count, data_.rows);
        return column.data;
    }
    cittert_data data_;
};

// One derivative for Plan::gradient to write.
struct Derivative {
    Component component;
    cittert_field field;
    Output out;
};

// The data, prepared on their devices. Many threads may call one plan at once.
class Plan {
public:
    explicit Plan(const Data &data, const Options &options = Options()) {
        cittert_plan *plan;
        check(cittert_plan_new(data.get(), &options, &plan));
        handle_.reset(plan);
    }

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
    void sample(const Model &model, const ComplexOutput &out) const {
        check(cittert_sample(get(), model.get(), out.data, out.count, &out.storage));
    }
    std::vector<std::complex<double>> sample(const Model &model) const {
        std::vector<std::complex<double>> out(model.walkers() * info().rows);
        sample(model, out);
        return out;
    }
    // Returns chi-squared for each walker.
    std::vector<double> gradient(const Model &model, const std::vector<Derivative> &derivatives) const {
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
        std::vector<double> results(model.walkers());
        check(cittert_gradient(get(), model.get(), results.data(), results.size(), asked.data(), asked.size()));
        return results;
    }
    // Of the data, or of the residuals of `model`.
    std::vector<double> dirty_image(std::size_t rows, std::size_t columns, double pixel_size,
                                    const Model *model = nullptr, cittert_origin origin = CITTERT_ORIGIN_UPPER) const {
        std::vector<double> out = detail::images(model ? model->walkers() : 1, rows, columns);
        check(cittert_dirty_image(get(), model ? model->get() : nullptr, rows, columns, pixel_size, origin, out.data(),
                                  out.size()));
        return out;
    }
    double beam_variation(const Model &model) const {
        double variation;
        check(cittert_beam_variation(get(), model.get(), &variation));
        return variation;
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
    std::unique_ptr<cittert_plan, detail::Free> handle_;
};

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

inline std::size_t gpu_count() {
    std::size_t count;
    check(cittert_get_gpu_count(&count));
    return count;
}

inline std::string describe() {
    const char *text;
    check(cittert_describe(&text));
    return text;
}

}  // namespace cittert

#endif  // CITTERT_HPP
