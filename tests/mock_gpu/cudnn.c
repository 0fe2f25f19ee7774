/* libcudnn. Every convolution has one engine, which needs no workspace. The provider looks functions up as it needs
 * them, and reports any that is not here. */
#include <stdlib.h>
#include <string.h>

#include "work.h"

enum { DEVICE_ALLOCATION_FAILED = 4004, EXECUTION_FAILED = 5000 };
enum { TYPE_INT64 = 3, TYPE_DESCRIPTOR = 15 };
enum { KNOB_CHOICES = 302, SHARED_MEMORY_USED = 304, KNOB_INFO = 1302 };

size_t cudnnGetVersion(void) { return 92900; }

const char *cudnnGetErrorString(int status) {
    return status == DEVICE_ALLOCATION_FAILED ? "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"
                                              : "CUDNN_STATUS_EXECUTION_FAILED";
}

void cudnnGetLastErrorString(char *text, size_t size) {
    if (size) *text = '\0';
}

int cudnnCreate(void **handle) { return (*handle = mock_make_handle()) ? 0 : DEVICE_ALLOCATION_FAILED; }

int cudnnDestroy(void *handle) {
    mock_destroy_handle(handle);
    return 0;
}

int cudnnGetStream(void *handle, void **stream) {
    *stream = NULL;
    return 0;
}

int cudnnBackendCreateDescriptor(int type, void **descriptor) {
    *descriptor = malloc(1);
    return 0;
}

int cudnnBackendDestroyDescriptor(void *descriptor) {
    free(descriptor);
    return 0;
}

/* A number is zero, a list of descriptors has the one that the caller made, and any other list is empty. */
int cudnnBackendGetAttribute(void *descriptor, int name, int type, int64_t room, int64_t *count, void *values) {
    bool is_knobs = name == KNOB_CHOICES || name == KNOB_INFO;
    size_t number_size = name == SHARED_MEMORY_USED ? sizeof(int32_t) : type == TYPE_INT64 ? sizeof(int64_t) : 0;
    if (values && room > 0) memset(values, 0, number_size);
    if (count) *count = number_size > 0 || (type == TYPE_DESCRIPTOR && !is_knobs);
    return 0;
}

int cudnnGetReductionWorkspaceSize(void *handle, void *reduction, void *input, void *output, size_t *size) {
    *size = 0;
    return 0;
}

int cudnnGetReductionIndicesSize(void *handle, void *reduction, void *input, void *output, size_t *size) {
    *size = 0;
    return 0;
}

#define DESCRIPTOR(kind)                                                                                    \
    int cudnnCreate##kind##Descriptor(void **descriptor) { return cudnnBackendCreateDescriptor(0, descriptor); } \
    int cudnnDestroy##kind##Descriptor(void *descriptor) { return cudnnBackendDestroyDescriptor(descriptor); }

DESCRIPTOR(Activation)
DESCRIPTOR(Convolution)
DESCRIPTOR(Filter)
DESCRIPTOR(ReduceTensor)
DESCRIPTOR(Tensor)

#define COUNTS_IN(count, name) \
    int name(void) { return mock_launch(&mock_counts()->count, #name) ? 0 : EXECUTION_FAILED; }

COUNTS_IN(convolutions, cudnnBackendExecute)
COUNTS_IN(convolutions, cudnnConvolutionBiasActivationForward)
COUNTS_IN(convolutions, cudnnConvolutionForward)
COUNTS_IN(launches, cudnnActivationForward)
COUNTS_IN(launches, cudnnAddTensor)
COUNTS_IN(launches, cudnnBatchNormalizationForwardInference)
COUNTS_IN(launches, cudnnBatchNormalizationForwardTraining)
COUNTS_IN(launches, cudnnReduceTensor)
COUNTS_IN(launches, cudnnSoftmaxForward)

SUCCEEDS(cudnnBackendFinalize)
SUCCEEDS(cudnnBackendSetAttribute)
SUCCEEDS(cudnnDeriveBNTensorDescriptor)
SUCCEEDS(cudnnSetActivationDescriptor)
SUCCEEDS(cudnnSetConvolutionGroupCount)
SUCCEEDS(cudnnSetConvolutionMathType)
SUCCEEDS(cudnnSetConvolutionNdDescriptor)
SUCCEEDS(cudnnSetFilterNdDescriptor)
SUCCEEDS(cudnnSetReduceTensorDescriptor)
SUCCEEDS(cudnnSetStream)
SUCCEEDS(cudnnSetTensorNdDescriptor)
