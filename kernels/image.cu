// What lies between cuFFT's two rounds, from images to grids and back. src/cpu/image.rs explains the method.
// blockIdx.y picks one of the images that share a layout.

__device__ inline u32 pair_count(const ImageSet &set) { return (set.rows + 1) / 2; }

__device__ inline complex *pair_at(const ImageSet &set, u32 index) {
    return set.pairs + ((u64)blockIdx.y * pair_count(set) + index) * set.fft_across;
}

__device__ inline complex *column_at(const ImageSet &set, u32 index) {
    return set.transposed + ((u64)blockIdx.y * set.columns + index) * set.fft_down;
}

template <class Cell> __device__ inline Cell *cells_at(const ImageSet &set, u32 column) {
    return (Cell *)set.grids + set.images[blockIdx.y].offset + (u64)column * set.stride;
}

// The place in an FFT of `len` of `index - below`.
__device__ inline u32 wrapped(u32 index, u32 below, u32 len) { return (index + len - below % len) % len; }

// The pixel at a place in an FFT whose first element is the central pixel, or -1 in the padding.
__device__ inline int pixel_at(u32 place, u32 pixels, u32 len) {
    const u32 centre = pixels / 2;
    return place < pixels - centre ? int(place + centre) : place >= len - centre ? int(place + centre - len) : -1;
}

// Each block takes LINE_BLOCK elements of one line; calls visit(line, element).
template <class Visit> __device__ inline void along_lines(u32 line_len, Visit visit) {
    const u32 blocks = (line_len + LINE_BLOCK - 1) / LINE_BLOCK, line = blockIdx.x / blocks;
#pragma unroll
    for (u32 step = 0; step < LINE_BLOCK; step += THREADS) {
        const u32 element = blockIdx.x % blocks * LINE_BLOCK + step + threadIdx.x;
        if (element < line_len) visit(line, element);
    }
}

// Each block moves one tile: neighbouring threads read(a, b) neighbouring a, and write neighbouring b.
template <class Read, class Write> __device__ inline void transpose(u32 a_len, u32 b_len, Read read, Write write) {
    __shared__ complex tile[WARP][WARP + 1];
    const u32 tiles = (a_len + WARP - 1) / WARP, a = blockIdx.x % tiles * WARP, b = blockIdx.x / tiles * WARP;
    const u32 lane = threadIdx.x % WARP;
#pragma unroll
    for (u32 step = 0; step < WARP; step += THREADS / WARP) {
        const u32 line = step + threadIdx.x / WARP;
        if (a + lane < a_len && b + line < b_len) tile[line][lane] = read(a + lane, b + line);
    }
    __syncthreads();
#pragma unroll
    for (u32 step = 0; step < WARP; step += THREADS / WARP) {
        const u32 line = step + threadIdx.x / WARP;
        if (a + line < a_len && b + lane < b_len) write(a + line, b + lane, tile[lane][line]);
    }
}

// See Sweep::pixel in src/numerics/sweep.rs. Unfused arithmetic puts a pixel on the same side of the last radius.
__device__ inline double swept_pixel(const ImageTransform &image, double down, double across) {
    if (down == 0 && across == 0) return image.centre_pixel;
    const double deprojected = across / image.cos_inc;
    const double position =
        (sqrt(__dmul_rn(deprojected, deprojected) + __dmul_rn(down, down)) - image.first_radius) / image.radius_step;
    if (!(position < image.sweep_len - 1.0)) return 0;
    const u32 below = (u32)fmax(position, 0.0);
    const double inner = get(image.pixels, below), outer = get(image.pixels, below + 1);
    return inner + (position - below) * (outer - inner);
}

// A pixel, with what its neighbours in a cube leak into it.
__device__ inline double smoothed(const ImageTransform &image, u64 pixel, double own) {
    return (1 - 2 * image.leak) * own + image.leak * (get(image.before, pixel) + get(image.after, pixel));
}

__device__ inline Lookup beam_at(const ImageSet &set, const ImageTransform &image, u32 row, u32 column) {
    Lookup beam;
    look_up_radial(image.beam, set.radials, row - image.beam_centre[0], column - image.beam_centre[1], beam);
    return beam;
}

extern "C" __global__ void __launch_bounds__(THREADS) pack_rows(const ImageSet set) {
    const ImageTransform &image = set.images[blockIdx.y];
    const Array pixels = image.pixels;
    const bool is_swept = image.sweep_len != 0, has_beam = image.has_beam, leaks = image.leak != 0;
    along_lines(set.fft_across, [&](u32 pair, u32 place) {
        const int column = pixel_at(place, set.row_len, set.fft_across);
        real parts[2] = {};
#pragma unroll
        for (u32 part = 0; part < 2; part++) {
            const u32 row = 2 * pair + part;
            if (column < 0 || row >= set.rows) continue;
            double pixel = is_swept ? swept_pixel(image, (double)row - set.rows / 2, (double)column - set.row_len / 2)
                                    : get(pixels, (u64)row * set.row_len + column);
            if (leaks) pixel = smoothed(image, (u64)row * set.row_len + column, pixel);
            if (has_beam) pixel *= beam_at(set, image, row, column).value.re;
            parts[part] = (real)(pixel * set.column_correction[column]);
        }
        pair_at(set, pair)[place] = {parts[0], parts[1]};
    });
}

extern "C" __global__ void __launch_bounds__(THREADS) unpack_columns(const ImageSet set) {
    const auto read = [&](u32 column, u32 place) -> complex {
        const int row = pixel_at(place, set.rows, set.fft_down);
        if (row < 0) return {};
        const u32 wave = wrapped(column, set.margin, set.fft_across);
        const complex z = pair_at(set, row / 2)[wave], mirror = pair_at(set, row / 2)[wave ? set.fft_across - wave : 0];
        const complex doubled =
            row % 2 ? complex{z.im + mirror.im, mirror.re - z.re} : complex{z.re + mirror.re, z.im - mirror.im};
        return doubled * (real)(0.5 * set.row_correction[row]);
    };
    transpose(set.columns, set.fft_down, read,
              [&](u32 column, u32 place, complex value) { column_at(set, column)[place] = value; });
}

extern "C" __global__ void __launch_bounds__(THREADS) crop_columns(const ImageSet set) {
    // The transform of a sweep is real; see transform_columns in src/cpu/image.rs.
    const bool is_swept = set.images[blockIdx.y].sweep_len != 0;
    along_lines(set.height, [&](u32 column, u32 cell) {
        complex value = column_at(set, column)[wrapped(cell, set.margin + set.half_height, set.fft_down)];
        if (is_swept) value.im = 0;
        cells_at<complex>(set, column)[cell] = value;
    });
}

// The adjoints, in the order they run. A grid may be larger than its FFT, so one place can have several cells.

extern "C" __global__ void __launch_bounds__(THREADS) uncrop_columns(const ImageSet set) {
    along_lines(set.fft_down, [&](u32 column, u32 place) {
        complex sum = {};
        for (u32 cell = (place + set.margin + set.half_height) % set.fft_down; cell < set.height;
             cell += set.fft_down) {
            const double2 value = cells_at<double2>(set, column)[cell];
            sum = sum + complex{(real)value.x, (real)value.y};
        }
        column_at(set, column)[place] = sum;
    });
}

extern "C" __global__ void __launch_bounds__(THREADS) repack_rows(const ImageSet set) {
    const auto read = [&](u32 pair, u32 place) {
        complex sum = {};
#pragma unroll
        for (u32 mirrored = 0; mirrored < 2; mirrored++) {
            const u32 first = ((mirrored ? set.fft_across - place : place) + set.margin) % set.fft_across;
            for (u32 column = first; column < set.columns; column += set.fft_across) {
                for (u32 row = 2 * pair; row < min(2 * pair + 2, set.rows); row++) {
                    complex value = column_at(set, column)[wrapped(row, set.rows / 2, set.fft_down)];
                    if (mirrored) value.im = -value.im;
                    add_scaled(sum, row % 2 ? complex{-value.im, value.re} : value,
                               (real)(0.5 * set.row_correction[row]));
                }
            }
        }
        return sum;
    };
    transpose(pair_count(set), set.fft_across, read,
              [&](u32 pair, u32 place, complex value) { pair_at(set, pair)[place] = value; });
}

extern "C" __global__ void __launch_bounds__(THREADS) pixel_derivatives(const ImageSet set) {
    const ImageTransform &image = set.images[blockIdx.y];
    const Array derivatives = image.derivatives;
    const bool has_beam = image.has_beam, has_neighbours = image.by_before.data;
    double by_centre[2] = {};
    along_lines(set.row_len, [&](u32 pair, u32 column) {
        const complex parts = pair_at(set, pair)[wrapped(column, set.row_len / 2, set.fft_across)];
        for (u32 row = 2 * pair; row < min(2 * pair + 2, set.rows); row++) {
            const u64 pixel = (u64)row * set.row_len + column;
            double derivative = (row % 2 ? parts.im : parts.re) * set.column_correction[column];
            if (has_beam) {
                const Lookup beam = beam_at(set, image, row, column);
                double value = image.pixels.data ? get(image.pixels, pixel) : 0;
                if (image.leak != 0) value = smoothed(image, pixel, value);
                const double by_beam = derivative * value * image.beam.map[0];
                for (u32 axis = 0; axis < 2; axis++) by_centre[axis] -= by_beam * beam.slope[axis].re;
                derivative *= beam.value.re;
            }
            if (has_neighbours) {
                put(image.by_before, pixel, image.leak * derivative);
                put(image.by_after, pixel, image.leak * derivative);
                derivative *= 1 - 2 * image.leak;
            }
            if (derivatives.data) put(derivatives, pixel, derivative);
        }
    });
    for (u32 axis = 0; has_beam && axis < 2; axis++) {
        const double sum = warp_sum(by_centre[axis]);
        if (threadIdx.x % WARP == 0) atomicAdd(image.by_beam_centre + axis, sum);
    }
}
