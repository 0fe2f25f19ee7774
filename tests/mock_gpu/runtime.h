/* What the parts of libcudart share. */
#pragma once
#include <cuda_runtime_api.h>

#include "work.h"

/* Keeps an error for cudaGetLastError, and gives it back. */
cudaError_t fail(cudaError_t error);

/* Most calls make the current device's context, if there is none. */
#define NEEDS_CONTEXT() \
    if (!mock_make_context(mock_current_card())) return fail(cudaErrorMemoryAllocation)

/* Whether an address is in page-locked host memory. */
bool is_pinned(const void *address);

/* Drops what was copied to a range of device memory. */
void forget_copies(const char *start, size_t size);

/* Writes what stands for a result that no kernel computed. */
void invent_result(void *out, size_t size);

/* A copy this small is kept, so that it can be read back. */
enum { SMALL_COPY = 4096 };
