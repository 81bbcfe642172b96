// Kernels of a small weather model.

constexpr int LEVELS = 24;
constexpr int TILE = 2048;

// Advances one column of the atmosphere in each thread.
__global__ void __launch_bounds__(256, 4) advect(float* columns, int steps, float dt) {
    float* column = columns + blockIdx.x * blockDim.x * LEVELS + threadIdx.x;
    float state[LEVELS];
#pragma unroll
    for (int z = 0; z < LEVELS; ++z) state[z] = column[z * blockDim.x];
    for (int step = 0; step < steps; ++step) {
#pragma unroll
        for (int z = 0; z < LEVELS; ++z)
            state[z] += dt * (state[(z + 1) % LEVELS] - state[(z + LEVELS - 1) % LEVELS]);
    }
#pragma unroll
    for (int z = 0; z < LEVELS; ++z) column[z * blockDim.x] = state[z];
}

// Averages each value with its neighbours, a tile at a time.
__global__ void __launch_bounds__(256) smooth(const float* in, float* out) {
    __shared__ float tile[TILE];
    int start = blockIdx.x * TILE;
#pragma unroll 1
    for (int i = threadIdx.x; i < TILE; i += 256) tile[i] = in[start + i];
    __syncthreads();
#pragma unroll 1
    for (int i = threadIdx.x + 1; i < TILE - 1; i += 256)
        out[start + i] = (tile[i - 1] + tile[i] + tile[i + 1]) * (1.0f / 3.0f);
}

// Not touched by the change, so it never reaches ptxas.
__global__ void __launch_bounds__(256) scale(float* values, float factor) {
    values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}
