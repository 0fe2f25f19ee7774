/* libcuda. With state.c and cards.c it needs none of NVIDIA's headers, so the Rust tests build it too. */
#include <stdio.h>

#include "cards.h"

enum { INVALID_CONTEXT = 201 };

int cuInit(unsigned flags) { return mock->init_status ? mock->init_status : mock_visible_cards() ? 0 : NO_DEVICE; }

int cuDriverGetVersion(int *version) {
    *version = mock->cuda_version;
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = mock_visible_cards();
    return 0;
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return mock_card_at(ordinal) < 0 ? INVALID_DEVICE : 0;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, size, MOCK_NAME);
    return 0;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int device) {
    mock_uuid(mock_card_at(device), uuid);
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) {
    *bytes = mock->cards[mock_card_at(device)].total_bytes;
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = mock_attribute(mock_card_at(device), attribute);
    return 0;
}

/* A context is its device's ordinal plus one, and lasts as long as the process. */
int cuDevicePrimaryCtxRetain(intptr_t *context, int device) {
    *context = device + 1;
    return mock_make_context(mock_card_at(device)) ? 0 : OUT_OF_MEMORY;
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
    *flags = 0;
    *active = mock_has_context(mock_card_at(device));
    return 0;
}

int cuCtxGetCurrent(intptr_t *context) {
    *context = mock_has_context(mock_current_card()) ? mock_ordinal + 1 : 0;
    return 0;
}

int cuCtxSetCurrent(intptr_t context) {
    mock_ordinal = context ? context - 1 : 0;
    return 0;
}

/* The stack of contexts is one deep. */
static __thread int pushed_over;

int cuCtxPushCurrent_v2(intptr_t context) {
    pushed_over = mock_ordinal;
    return cuCtxSetCurrent(context);
}

int cuCtxPopCurrent_v2(intptr_t *context) {
    if (context) *context = mock_ordinal + 1;
    mock_ordinal = pushed_over;
    return 0;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    int card = mock_current_card();
    *free_bytes = mock_free_bytes(card);
    *total_bytes = mock->cards[card].total_bytes;
    return mock_has_context(card) ? 0 : INVALID_CONTEXT;
}

int cuGetErrorString(int status, const char **text) {
    *text = status == OUT_OF_MEMORY ? "out of memory" : "an error of the mock driver";
    return 0;
}

int cuGetErrorName(int status, const char **text) { return cuGetErrorString(status, text); }

SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuTensorMapEncodeTiled)
