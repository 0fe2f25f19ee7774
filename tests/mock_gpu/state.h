/* The mock GPU's settings and counts. They live in the file that MOCK_GPU_STATE names, which every process on the
 * mock maps, and so does bench/mock_gpu.py, which repeats this layout. Sizes are in bytes. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_CARDS = 4, MOST_PROCESSES = 16 };

/* What an injected fault does to a launch. */
enum fault { NO_FAULT, FAULT_NAN, FAULT_WRONG, FAULT_LAUNCH };

/* How NVML lists the processes on a card. */
enum listing { OWN_PIDS, NO_PIDS, HOST_PIDS };

typedef _Atomic int64_t number;

struct counts {
    number launches, products, convolutions;
    number uploads, upload_bytes, downloads, download_bytes;
    number waits, synchronizations, stalls;
    number allocations, failed_allocations, faults;
    number contexts, handles;
    number peak_bytes, peak_allocated_bytes;
};

struct card {
    number total_bytes, neighbour_bytes, capability;
    struct counts counts;
};

/* What one process holds on each card: in all, and from cudaMalloc alone. */
struct process {
    number pid, held_bytes[MOST_CARDS], allocated_bytes[MOST_CARDS];
};

struct state {
    number card_count, cuda_version, init_status, listing, context_bytes, handle_bytes;
    /* So many allocations succeed, and then so many fail. */
    number allocations_to_pass, allocations_to_fail;
    /* The fault strikes each kernel whose name holds this text. */
    number fault;
    char faulty_kernel[64];
    /* So many launches pass, and then each waits while `paused` is set, counted in `waiting`. */
    number paused, launches_to_pass, waiting;
    /* The last thread that waited, and the only one that is paused, or 0 for all. */
    number last_waiter, paused_thread;
    struct card cards[MOST_CARDS];
    struct process processes[MOST_PROCESSES];
};

extern struct state *mock;

/* Takes one from a count, unless it is at zero. */
bool mock_take_one(number *count);

/* Defines a function that has nothing to do on a GPU that computes nothing. */
#define SUCCEEDS(name) \
    int name(void) { return 0; }

/* Defines a function that must exist for the provider to load. It says that it is missing, and gives `status`. */
#define MISSING(name, status) \
    int name(void) { return mock_missing(#name), status; }
void mock_missing(const char *function);
