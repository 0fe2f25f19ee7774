/* libcudart: kernels, which are known by the addresses of their host functions. */
#include <stdlib.h>

#include "runtime.h"

/* The provider registers its kernels while it loads, on one thread. */
enum { SLOTS = 131071 };
static struct kernel {
    const void *function;
    const char *name;
} kernels[SLOTS];

static struct kernel *slot_of(const void *function) {
    size_t slot = (uintptr_t)function % SLOTS;
    while (kernels[slot].function && kernels[slot].function != function) slot = (slot + 1) % SLOTS;
    return &kernels[slot];
}

void **__cudaRegisterFatBinary(void *binary) {
    static void *module;
    return &module;
}

void __cudaRegisterFunction(void **module, const void *function, char *device_function, const char *name) {
    static int registered;
    if (++registered == SLOTS) abort();
    *slot_of(function) = (struct kernel){function, name};
}

cudaError_t __cudaGetKernel(const void **kernel, const void *function) {
    *kernel = function;
    return cudaSuccess;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) { return 0; }

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream) {
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *function) {
    NEEDS_CONTEXT();
    const char *name = slot_of(function)->name;
    bool launched = mock_launch(&mock_counts()->launches, name ? name : "unregistered");
    return launched ? cudaSuccess : fail(cudaErrorNoKernelImageForDevice);
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t stream) {
    return __cudaLaunchKernel(function);
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block, void **arguments, size_t shared,
                                        cudaStream_t stream) {
    return __cudaLaunchKernel(function);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function, void **arguments) {
    return __cudaLaunchKernel(function);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function) {
    int capability = mock->cards[mock_current_card()].capability;
    *attributes = (struct cudaFuncAttributes){
        .maxThreadsPerBlock = 1024, .binaryVersion = capability, .ptxVersion = capability};
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *function, int threads,
                                                                   size_t shared, unsigned flags) {
    *blocks = 1;
    return cudaSuccess;
}
