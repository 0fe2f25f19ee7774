/* libcudart: allocations. Device memory is address space with no access, so a host that touches it crashes, as it
 * would with a real card. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "runtime.h"

struct block {
    char *start;
    size_t size;
    int card, ordinal;
    struct block *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block *on_device, *pinned;

static void add(struct block **list, char *start, size_t size) {
    struct block *block = malloc(sizeof *block);
    pthread_mutex_lock(&lock);
    *block = (struct block){start, size, mock_current_card(), mock_ordinal, *list};
    *list = block;
    pthread_mutex_unlock(&lock);
}

/* Copies out the block that holds an address, and with `remove` takes it off the list. */
static bool find(struct block **list, const char *address, bool remove, struct block *found) {
    pthread_mutex_lock(&lock);
    while (*list && (address < (*list)->start || address >= (*list)->start + (*list)->size)) list = &(*list)->next;
    struct block *block = *list;
    if (block) *found = *block;
    if (block && remove) {
        *list = block->next;
        free(block);
    }
    pthread_mutex_unlock(&lock);
    return block != NULL;
}

cudaError_t cudaMalloc(void **out, size_t size) {
    *out = NULL;
    if (size == 0) return cudaSuccess;
    if (!mock_allocate(mock_current_card(), size)) return fail(cudaErrorMemoryAllocation);
    *out = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (*out == MAP_FAILED) abort();
    add(&on_device, *out, size);
    return cudaSuccess;
}

cudaError_t cudaFree(void *address) {
    struct block block;
    if (!address) return cudaSuccess;
    if (!find(&on_device, address, true, &block)) return fail(cudaErrorInvalidValue);
    mock_wait();
    forget_copies(block.start, block.size);
    munmap(block.start, block.size);
    mock_release(block.card, block.size);
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **out, size_t size) {
    NEEDS_CONTEXT();
    *out = NULL;
    if (size == 0) return cudaSuccess;
    if (posix_memalign(out, 4096, size)) return fail(cudaErrorMemoryAllocation);
    add(&pinned, *out, size);
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **out, size_t size, unsigned flags) { return cudaMallocHost(out, size); }

cudaError_t cudaFreeHost(void *address) {
    struct block block;
    if (!address) return cudaSuccess;
    if (!find(&pinned, address, true, &block)) return fail(cudaErrorInvalidValue);
    mock_wait();
    free(address);
    return cudaSuccess;
}

bool is_pinned(const void *address) { return find(&pinned, address, false, &(struct block){0}); }

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *address) {
    struct block block = {0};
    enum cudaMemoryType type = find(&on_device, address, false, &block) ? cudaMemoryTypeDevice
                               : find(&pinned, address, false, &block)  ? cudaMemoryTypeHost
                                                                        : cudaMemoryTypeUnregistered;
    *attributes = (struct cudaPointerAttributes){.type = type, .device = block.ordinal};
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    NEEDS_CONTEXT();
    *free_bytes = mock_free_bytes(mock_current_card());
    *total_bytes = mock->cards[mock_current_card()].total_bytes;
    return cudaSuccess;
}
