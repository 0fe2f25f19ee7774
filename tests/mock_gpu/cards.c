#include "cards.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__thread int mock_ordinal;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool contexts[MOST_CARDS];
static int visible[MOST_CARDS], visible_count;

/* As in CUDA, the list ends at its first entry that is no card. */
static void find_visible(void) {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    if (!list) list = "0,1,2,3";
    while (visible_count < MOST_CARDS) {
        char *end;
        long card = strtol(list, &end, 10);
        if (end == list || card < 0 || card >= mock->card_count) return;
        visible[visible_count++] = card;
        list = end + (*end == ',');
    }
}

int mock_visible_cards(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_visible);
    return visible_count;
}

int mock_card_at(int ordinal) { return ordinal >= 0 && ordinal < mock_visible_cards() ? visible[ordinal] : -1; }

int mock_current_card(void) { return mock_visible_cards() ? visible[mock_ordinal] : 0; }

struct counts *mock_counts(void) { return &mock->cards[mock_current_card()].counts; }

void mock_uuid(int card, unsigned char uuid[16]) {
    for (int index = 0; index < 16; index++) uuid[index] = 16 * card + index;
}

int mock_attribute(int card, int attribute) {
    int capability = mock->cards[card].capability;
    int shared_kib = capability == 90 ? 228 : capability == 80 ? 164 : capability > 80 ? 100 : 64;
    switch (attribute) {
    case 1 ... 3: return 1024;                /* threads in a block, and along its x and y */
    case 4: return 64;                        /* along its z */
    case 5: return INT32_MAX;                 /* blocks along a grid's x */
    case 6 ... 7: return 65535;               /* along its y and z */
    case 8: return 48 << 10;                  /* shared memory for a block */
    case 10: return 32;                       /* threads in a warp */
    case 12: case 82: return 65536;           /* registers for a block, and for a multiprocessor */
    case 16: return 80;                       /* multiprocessors */
    case 38: return 6 << 20;                  /* L2 cache */
    case 39: return 1536;                     /* threads on a multiprocessor */
    case 41: case 95: return 1;               /* unified addressing, and cooperative launches */
    case 75: return capability / 10;
    case 76: return capability % 10;
    case 81: return shared_kib << 10;         /* shared memory for a multiprocessor */
    case 97: return (shared_kib - 1) << 10;   /* and for a block that opts in */
    default: return 0;
    }
}

/* A process that was killed never clears its row. */
bool mock_is_running(const struct process *process) { return process->pid && kill(process->pid, 0) == 0; }

static struct process *this_process(void) {
    static struct process *own;
    for (int row = 0; !own && row < MOST_PROCESSES; row++) {
        struct process *process = &mock->processes[row];
        int64_t last = process->pid;
        if (mock_is_running(process) || !atomic_compare_exchange_strong(&process->pid, &last, getpid())) continue;
        for (int card = 0; card < MOST_CARDS; card++) process->held_bytes[card] = process->allocated_bytes[card] = 0;
        own = process;
    }
    if (!own) {
        fprintf(stderr, "mock GPU: more than %d processes\n", MOST_PROCESSES);
        abort();
    }
    return own;
}

int64_t mock_free_bytes(int card) {
    int64_t room = mock->cards[card].total_bytes - mock->cards[card].neighbour_bytes;
    for (struct process *process = mock->processes; process < mock->processes + MOST_PROCESSES; process++)
        if (mock_is_running(process)) room -= process->held_bytes[card];
    return room > 0 ? room : 0;
}

static void raise_to(number *peak, int64_t value) {
    if (value > *peak) *peak = value;
}

/* Changes what this process holds, if there is room. `allocated` is the part of it that is cudaMalloc's. */
static bool hold(int card, int64_t bytes, int64_t allocated) {
    pthread_mutex_lock(&lock);
    struct process *own = this_process();
    struct counts *counts = &mock->cards[card].counts;
    bool fits = bytes <= mock_free_bytes(card);
    if (fits) {
        raise_to(&counts->peak_bytes, own->held_bytes[card] += bytes);
        raise_to(&counts->peak_allocated_bytes, own->allocated_bytes[card] += allocated);
    }
    pthread_mutex_unlock(&lock);
    return fits;
}

bool mock_has_context(int card) { return contexts[card]; }

bool mock_make_context(int card) {
    static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;
    if (contexts[card]) return true;
    pthread_mutex_lock(&making);
    if (!contexts[card] && hold(card, mock->context_bytes, 0)) {
        contexts[card] = true;
        mock->cards[card].counts.contexts++;
    }
    pthread_mutex_unlock(&making);
    return contexts[card];
}

bool mock_allocate(int card, int64_t bytes) {
    struct counts *counts = &mock->cards[card].counts;
    bool set_to_fail = !mock_take_one(&mock->allocations_to_pass) && mock_take_one(&mock->allocations_to_fail);
    bool granted = !set_to_fail && mock_make_context(card) && hold(card, bytes, bytes);
    ++*(granted ? &counts->allocations : &counts->failed_allocations);
    return granted;
}

void mock_release(int card, int64_t bytes) { hold(card, -bytes, -bytes); }

struct handle {
    int card;
    int64_t bytes;
};

void *mock_make_handle(void) {
    struct handle made = {mock_current_card(), mock->handle_bytes};
    if (!mock_make_context(made.card) || !hold(made.card, made.bytes, 0)) return NULL;
    mock_counts()->handles++;
    struct handle *handle = malloc(sizeof made);
    *handle = made;
    return handle;
}

void mock_destroy_handle(void *opaque) {
    struct handle *handle = opaque;
    if (handle) hold(handle->card, -handle->bytes, 0);
    free(handle);
}
