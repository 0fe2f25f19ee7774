#define _GNU_SOURCE
#include "work.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Atomic bool queued[MOST_CARDS];
static __thread enum fault struck;
static __thread bool results_read;
static int trace = -1;

/* The file that MOCK_GPU_TRACE names gets a line for each launch. */
__attribute__((constructor)) static void open_trace(void) {
    const char *path = getenv("MOCK_GPU_TRACE");
    if (path) trace = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
}

static bool may_launch(void) {
    if (!mock->paused || (mock->paused_thread && mock->paused_thread != gettid())) return true;
    return mock_take_one(&mock->launches_to_pass);
}

static void wait_while_paused(void) {
    if (may_launch()) return;
    mock->last_waiter = gettid();
    mock->waiting++;
    while (!may_launch()) usleep(2000);
    mock->waiting--;
}

bool mock_launch(number *count, const char *name) {
    wait_while_paused();
    ++*count;
    queued[mock_current_card()] = true;
    if (trace >= 0) dprintf(trace, "%s\n", name);
    if (results_read) struck = NO_FAULT;
    results_read = false;

    enum fault fault = mock->fault;
    if (fault == NO_FAULT || !strstr(name, mock->faulty_kernel)) return true;
    mock_counts()->faults++;
    if (fault == FAULT_LAUNCH) return false;
    struck = fault;
    return true;
}

void mock_wait(void) {
    mock_counts()->waits++;
    if (atomic_exchange(&queued[mock_current_card()], false)) mock_counts()->stalls++;
}

enum fault mock_read_results(void) {
    results_read = true;
    return struck;
}
