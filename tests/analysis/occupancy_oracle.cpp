// Prints what NVIDIA's own headers calculate, in the columns of the corpus's occupancy table.
#include <cstdio>
#include <cstdlib>
#include <cuda/__device/arch_traits.h>
#include <cuda_occupancy.h>

// The one thing that the headers want from the CUDA runtime.
extern "C" const char *cudaGetErrorString(cudaError_t) { return "unknown architecture"; }

static void print_row(int number, const cudaOccDeviceProp &device, int threads, int registers,
                      int shared, int barriers) {
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = registers;
  kernel.numBlockBarriers = barriers;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = shared;
  cudaOccDeviceState state;
  cudaOccResult result;
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared))
    std::exit(1);
  std::printf("sm_%d,%d,%d,%d,%d,%d,%d\n", number, threads, registers, shared, barriers,
              result.activeBlocksPerMultiprocessor, device.maxThreadsPerMultiprocessor / 32);
}

int main(int count, char **arguments) {
  std::puts("arch,block_size,registers,shared_bytes,barriers,blocks_per_sm,max_warps_per_sm");
  for (int index = 1; index < count; index++) {
    int number = std::atoi(arguments[index]);
    // CCCL leaves out sm_72, which the programming guide lists with the limits of sm_70.
    auto traits = cuda::arch_traits_for(cuda::compute_capability{number == 72 ? 70 : number});
    cudaOccDeviceProp device;
    device.computeMajor = number / 10;
    device.computeMinor = number % 10;
    device.maxThreadsPerBlock = traits.max_threads_per_block;
    device.maxThreadsPerMultiprocessor = traits.max_threads_per_multiprocessor;
    device.regsPerBlock = traits.max_registers_per_block;
    device.regsPerMultiprocessor = traits.max_registers_per_multiprocessor;
    device.warpSize = traits.warp_size;
    device.sharedMemPerBlock = traits.max_shared_memory_per_block;
    device.sharedMemPerMultiprocessor = traits.max_shared_memory_per_multiprocessor;
    device.sharedMemPerBlockOptin = traits.max_shared_memory_per_block_optin;
    device.reservedSharedMemPerBlock = traits.reserved_shared_memory_per_block;
    device.numSms = 1;

    for (int threads = 1; threads <= 1025; threads += 32)
      for (int registers = 0; registers <= 255; registers++)
        print_row(number, device, threads, registers, 0, 1);
    for (int shared = 0; shared <= 230 * 1024; shared += 128)
      for (int extra : {0, 1})
        print_row(number, device, 32, 16, shared + extra, 1);
    for (int threads : {32, 128, 1024})
      for (int barriers = 0; barriers <= 16; barriers++)
        print_row(number, device, threads, 32, 2000, barriers);
  }
}
