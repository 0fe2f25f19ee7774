/* A stand-in for NVIDIA's driver library, for tests. It lists one GPU and can run nothing.
 * MOCK_CUDA is the CUDA version (13000), MOCK_SM the compute capability (86), MOCK_INIT what cuInit returns. */
#include <stdio.h>
#include <stdlib.h>

static int setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }

int cuInit(unsigned flags) { return setting("MOCK_INIT"); }
int cuDriverGetVersion(int *version) { *version = setting("MOCK_CUDA"); return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Mock GPU"); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = (size_t)8 << 30; return 0; }

int cuDeviceGetUuid_v2(unsigned char *uuid, int device) {
    for (int i = 0; i < 16; i++) uuid[i] = i;
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 75 ? setting("MOCK_SM") / 10 : setting("MOCK_SM") % 10;
    return 0;
}

/* The rest of what the CUDA 13 provider links to. 801 is CUDA_ERROR_NOT_SUPPORTED. */
#define UNSUPPORTED(name) int name(void) { return 801; }
UNSUPPORTED(cuCtxGetCurrent)
UNSUPPORTED(cuCtxPopCurrent_v2)
UNSUPPORTED(cuCtxPushCurrent_v2)
UNSUPPORTED(cuCtxSetCurrent)
UNSUPPORTED(cuDevicePrimaryCtxRelease_v2)
UNSUPPORTED(cuDevicePrimaryCtxRetain)
UNSUPPORTED(cuGetErrorName)
UNSUPPORTED(cuGetErrorString)
UNSUPPORTED(cuMemGetInfo_v2)
UNSUPPORTED(cuTensorMapEncodeTiled)
