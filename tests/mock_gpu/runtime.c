/* libcudart: errors, devices, streams and events. */
#include "runtime.h"

static __thread cudaError_t last_error;

cudaError_t fail(cudaError_t error) { return last_error = error; }

cudaError_t cudaPeekAtLastError(void) { return last_error; }

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorNoKernelImageForDevice: return "no kernel image is available for execution on the device";
    default: return "an error of the mock GPU";
    }
}

const char *cudaGetErrorName(cudaError_t error) {
    switch (error) {
    case cudaSuccess: return "cudaSuccess";
    case cudaErrorMemoryAllocation: return "cudaErrorMemoryAllocation";
    case cudaErrorInvalidDevice: return "cudaErrorInvalidDevice";
    case cudaErrorNoKernelImageForDevice: return "cudaErrorNoKernelImageForDevice";
    default: return "cudaErrorUnknown";
    }
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = mock->cuda_version;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = mock_visible_cards();
    return *count ? cudaSuccess : fail(cudaErrorNoDevice);
}

cudaError_t cudaGetDevice(int *device) {
    *device = mock_ordinal;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    if (mock_card_at(device) < 0) return fail(cudaErrorInvalidDevice);
    mock_ordinal = device;
    NEEDS_CONTEXT();
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    if (mock_card_at(device) < 0) return fail(cudaErrorInvalidDevice);
    *value = mock_attribute(mock_card_at(device), attribute);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    int card = mock_card_at(device);
    if (card < 0) return fail(cudaErrorInvalidDevice);
#define OF(attribute) mock_attribute(card, cudaDevAttr##attribute)
    *properties = (struct cudaDeviceProp){
        .name = MOCK_NAME,
        .totalGlobalMem = mock->cards[card].total_bytes,
        .major = OF(ComputeCapabilityMajor),
        .minor = OF(ComputeCapabilityMinor),
        .multiProcessorCount = OF(MultiProcessorCount),
        .warpSize = OF(WarpSize),
        .maxThreadsPerBlock = OF(MaxThreadsPerBlock),
        .maxThreadsPerMultiProcessor = OF(MaxThreadsPerMultiProcessor),
        .maxThreadsDim = {OF(MaxBlockDimX), OF(MaxBlockDimY), OF(MaxBlockDimZ)},
        .maxGridSize = {OF(MaxGridDimX), OF(MaxGridDimY), OF(MaxGridDimZ)},
        .regsPerBlock = OF(MaxRegistersPerBlock),
        .regsPerMultiprocessor = OF(MaxRegistersPerMultiprocessor),
        .sharedMemPerBlock = OF(MaxSharedMemoryPerBlock),
        .sharedMemPerBlockOptin = OF(MaxSharedMemoryPerBlockOptin),
        .sharedMemPerMultiprocessor = OF(MaxSharedMemoryPerMultiprocessor),
        .l2CacheSize = OF(L2CacheSize),
        .unifiedAddressing = OF(UnifiedAddressing),
        .cooperativeLaunch = OF(CooperativeLaunch),
    };
    mock_uuid(card, (unsigned char *)properties->uuid.bytes);
    return cudaSuccess;
}

/* Work is over as soon as it is queued, so a stream or an event needs only an address of its own. */
static void *fresh_address(void) {
    static _Atomic uintptr_t last = 4096;
    return (void *)(last += 16);
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    NEEDS_CONTEXT();
    *stream = fresh_address();
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) { return cudaStreamCreate(stream); }

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    return cudaStreamCreate(stream);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    *least = *greatest = 0;
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    *status = cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    NEEDS_CONTEXT();
    *event = fresh_address();
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) { return cudaEventCreate(event); }

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    function(data);
    return cudaSuccess;
}

static cudaError_t synchronize(void) {
    mock_counts()->synchronizations++;
    mock_wait();
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void) {
    NEEDS_CONTEXT();
    return synchronize();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return synchronize(); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return synchronize(); }
