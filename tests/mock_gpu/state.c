/* Maps the state when a process loads the mock. */
#include "state.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct state *mock;

static int variable(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? atoi(text) : otherwise;
}

/* With no file there is one idle card. MOCK_CUDA is the CUDA version, MOCK_SM the compute capability, and MOCK_INIT
 * what cuInit returns. */
static struct state *private_state(void) {
    static struct state state = {.card_count = 1, .cards[0].total_bytes = (int64_t)8 << 30};
    state.cuda_version = variable("MOCK_CUDA", 13000);
    state.init_status = variable("MOCK_INIT", 0);
    state.cards[0].capability = variable("MOCK_SM", 86);
    return &state;
}

static struct state *shared_state(const char *path) {
    int file = open(path, O_RDWR | O_CLOEXEC);
    void *state = mmap(NULL, sizeof(struct state), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (state == MAP_FAILED || lseek(file, 0, SEEK_END) != sizeof(struct state)) {
        fprintf(stderr, "mock GPU: %s is not a state of %zu bytes\n", path, sizeof(struct state));
        abort();
    }
    close(file);
    return state;
}

__attribute__((constructor)) static void load(void) {
    const char *path = getenv("MOCK_GPU_STATE");
    mock = path ? shared_state(path) : private_state();
}

bool mock_take_one(number *count) {
    int64_t left = *count;
    while (left > 0)
        if (atomic_compare_exchange_weak(count, &left, left - 1)) return true;
    return false;
}

void mock_missing(const char *function) { fprintf(stderr, "mock GPU: %s is not implemented\n", function); }
