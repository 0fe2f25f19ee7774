/* libcudart: copies. A small one is kept under its address, so that shapes and flags can be read back. Any other
 * download is invented. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

struct copy {
    const char *address;
    size_t size;
    struct copy *next;
    char bytes[];
};

enum { BUCKETS = 1021 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct copy *buckets[BUCKETS];

static struct copy **link_to(const char *address) {
    struct copy **link = &buckets[(uintptr_t)address % BUCKETS];
    while (*link && (*link)->address != address) link = &(*link)->next;
    return link;
}

static void drop(struct copy **link) {
    struct copy *copy = *link;
    *link = copy->next;
    free(copy);
}

/* With no `bytes`, what is at the address is unknown from now on. */
static void keep(const void *address, const void *bytes, size_t size) {
    pthread_mutex_lock(&lock);
    struct copy **link = link_to(address);
    if (*link) drop(link);
    if (bytes && size <= SMALL_COPY) {
        struct copy *copy = malloc(sizeof *copy + size);
        *copy = (struct copy){address, size, *link};
        memcpy(copy->bytes, bytes, size);
        *link = copy;
    }
    pthread_mutex_unlock(&lock);
}

static bool recall(const void *address, void *out, size_t size) {
    pthread_mutex_lock(&lock);
    struct copy *copy = *link_to(address);
    bool known = copy && copy->size == size;
    if (known) memcpy(out, copy->bytes, size);
    pthread_mutex_unlock(&lock);
    return known;
}

void forget_copies(const char *start, size_t size) {
    pthread_mutex_lock(&lock);
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        for (struct copy **link = &buckets[bucket]; *link;)
            if ((*link)->address >= start && (*link)->address < start + size) drop(link);
            else link = &(*link)->next;
    pthread_mutex_unlock(&lock);
}

/* A copy or a fill within the card costs what a launch does. */
static cudaError_t write_on_card(const char *name, void *to, const void *bytes, size_t size) {
    keep(to, bytes, size);
    return mock_launch(&mock_counts()->launches, name) ? cudaSuccess : fail(cudaErrorNoKernelImageForDevice);
}

static bool is_on_device(const void *address) {
    struct cudaPointerAttributes attributes;
    cudaPointerGetAttributes(&attributes, address);
    return attributes.type == cudaMemoryTypeDevice;
}

static cudaError_t copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, bool asynchronous) {
    NEEDS_CONTEXT();
    if (size == 0) return cudaSuccess;
    bool inferred = kind == cudaMemcpyDefault;
    bool to_device = inferred ? is_on_device(to) : kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    bool from_device = inferred ? is_on_device(from) : kind >= cudaMemcpyDeviceToHost;
    struct counts *counts = mock_counts();
    if (to_device && from_device) {
        char bytes[SMALL_COPY];
        return write_on_card("cudaMemcpy", to, recall(from, bytes, size) ? bytes : NULL, size);
    } else if (to_device) {
        counts->uploads++;
        counts->upload_bytes += size;
        if (!asynchronous) mock_wait();
        keep(to, from, size);
    } else if (from_device) {
        counts->downloads++;
        counts->download_bytes += size;
        /* Only page-locked memory can be written after the call has returned. */
        if (!asynchronous || !is_pinned(to)) mock_wait();
        if (!recall(from, to, size)) invent_result(to, size);
    } else {
        memmove(to, from, size);
    }
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return copy(to, from, size, kind, false);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy(to, from, size, kind, true);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, enum cudaMemcpyKind kind, cudaStream_t stream) {
    if (is_on_device(to) && is_on_device(from)) return write_on_card("cudaMemcpy2D", to, NULL, 0);
    mock_missing("cudaMemcpy2DAsync to or from the host");
    return fail(cudaErrorNotSupported);
}

cudaError_t cudaMemset(void *to, int value, size_t size) {
    char bytes[SMALL_COPY];
    return write_on_card("cudaMemset", to, size <= SMALL_COPY ? memset(bytes, value, size) : NULL, size);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream) {
    return cudaMemset(to, value, size);
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
    return write_on_card("cudaMemset2D", to, NULL, 0);
}
