// Spreads scattered points onto their rasters; src/numerics/raster.rs explains the method. blockIdx.y picks the cloud.
// The pixels are added up as integers, whose sum does not depend on the order.

constexpr u32 CLOUD_WARPS = THREADS / WARP;
// What a pixel holds for the whole of a cloud's summed absolute flux.
constexpr double WHOLE_FLUX = 1ull << 61;

__device__ inline double tap_weight(const CloudSpread &cloud, u32 tap, double t) {
    const bool is_far = tap >= cloud.width / 2;
    const double *powers = cloud.taps + (is_far ? cloud.width - 1 - tap : tap) * MOST_TAP_COEFFICIENTS;
    double weight = 0;
#pragma unroll
    for (int power = MOST_TAP_COEFFICIENTS - 1; power >= 0; power--) weight = weight * (is_far ? -t : t) + powers[power];
    return weight;
}

// A warp for each point.
extern "C" __global__ void __launch_bounds__(THREADS) spread_points(const CloudSpread *clouds) {
    __shared__ double all_weights[CLOUD_WARPS][2 * WIDEST_INTERPOLATING];
    const CloudSpread cloud = clouds[blockIdx.y];
    const u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, width = cloud.width;
    const u64 point = (u64)blockIdx.x * CLOUD_WARPS + warp;
    if (point >= cloud.count) return;
    const double row = cloud.first_tap[0] - (cloud.north[point] - cloud.centre[1]) / cloud.pixel_size;
    const double column = cloud.first_tap[1] - (cloud.east[point] - cloud.centre[0]) / cloud.pixel_size;
    // The window's weights down the columns, then along the rows.
    double *weights = all_weights[warp];
    for (u32 index = lane; index < 2 * width; index += WARP) {
        const double position = index < width ? row : column;
        weights[index] = tap_weight(cloud, index < width ? index : index - width, position - floor(position) - 0.5);
    }
    __syncwarp();
    const double share = cloud.flux[point] / cloud.total * WHOLE_FLUX;
    u64 *first = cloud.pixels + (u64)row * cloud.columns + (u64)column;
    for (u32 index = lane; index < width * width; index += WARP) {
        const u32 down = index / width, across = index % width;
        const long long part = __double2ll_rn(share * weights[down] * weights[width + across]);
        atomicAdd(first + (u64)down * cloud.columns + across, (u64)part);
    }
}

// Leaves each pixel as a double, in Jy.
extern "C" __global__ void __launch_bounds__(THREADS) finish_raster(const CloudSpread *clouds) {
    const CloudSpread &cloud = clouds[blockIdx.y];
    const u64 pixel = (u64)blockIdx.x * THREADS + threadIdx.x;
    if (pixel >= (u64)cloud.rows * cloud.columns) return;
    cloud.pixels[pixel] = __double_as_longlong((long long)cloud.pixels[pixel] / WHOLE_FLUX * cloud.total);
}
