// The products of the normal equations. A block takes one tile of the matrix's lower triangle, on a share of the rows.
// src/cuda/products.rs says how the vectors lie.

// Each thread sums two by two elements of a tile, over DEPTH reals of the vectors at a time.
constexpr u32 HALF = TILE / 2, DEPTH = 32;
static_assert(HALF * HALF == THREADS);

// One real of a basis function, or of the weighted residuals, which follow the basis. It is 0 past either end.
__device__ inline double element(const ProductArguments &products, u32 function, u64 place) {
    if (function > products.size || place >= products.reals) return 0;
    const double value = products.vectors[(function + 1) * products.reals + place];
    return products.differences && function < products.size ? value - products.vectors[place] : value;
}

extern "C" __global__ void __launch_bounds__(THREADS) multiply(const ProductArguments products) {
    __shared__ double left[DEPTH][TILE + 1], right[DEPTH][TILE + 1];
    u32 tile_row = 0, tile_column = blockIdx.y;
    while (tile_column > tile_row) tile_column -= ++tile_row;
    const u32 down = threadIdx.x / HALF, across = threadIdx.x % HALF;
    double sums[2][2] = {};
    for (u64 first = (u64)blockIdx.x * DEPTH; first < products.reals; first += (u64)gridDim.x * DEPTH) {
        const u32 depth = threadIdx.x % DEPTH;
        const u64 place = first + depth;
        const double weight = products.weights && place < products.reals ? products.weights[place / 2] : 1;
#pragma unroll
        for (u32 step = 0; step < TILE; step += THREADS / DEPTH) {
            const u32 own = step + threadIdx.x / DEPTH, function = tile_row * TILE + own;
            const double value = element(products, function, place);
            left[depth][own] = function < products.size ? value * weight : value;
            right[depth][own] = tile_row == tile_column ? value : element(products, tile_column * TILE + own, place);
        }
        __syncthreads();
#pragma unroll
        for (u32 level = 0; level < DEPTH; level++) {
#pragma unroll
            for (u32 k = 0; k < 4; k++)
                sums[k / 2][k % 2] += left[level][down + k / 2 * HALF] * right[level][across + k % 2 * HALF];
        }
        __syncthreads();
    }
#pragma unroll
    for (u32 k = 0; k < 4; k++) {
        const u64 slot = ((u64)blockIdx.y * TILE + down + k / 2 * HALF) * TILE + across + k % 2 * HALF;
        products.partials[slot * gridDim.x + blockIdx.x] = sums[k / 2][k % 2];
    }
}
