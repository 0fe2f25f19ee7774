/* libnvidia-ml. It sees every card, whatever CUDA_VISIBLE_DEVICES says. A device is its card's index plus one. */
#include <stdio.h>
#include <string.h>

#include "cards.h"

enum { NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };
/* Above any process id that Linux gives. */
enum { NEIGHBOUR_PID = 1 << 23, HOST_PID_OFFSET = 1 << 22 };

struct memory {
    uint64_t total, free, used;
};

struct memory_v2 {
    unsigned version;
    uint64_t total, reserved, free, used;
};

struct process_info {
    unsigned pid;
    uint64_t used;
    unsigned gpu_instance, compute_instance;
};

SUCCEEDS(nvmlInit_v2)
SUCCEEDS(nvmlShutdown)

int nvmlSystemGetDriverVersion(char *text, unsigned size) {
    snprintf(text, size, "%d.0", mock->cuda_version >= 13000 ? 580 : mock->cuda_version >= 12000 ? 525 : 470);
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *wanted, intptr_t *device) {
    for (int card = 0; card < mock->card_count; card++) {
        unsigned char uuid[16];
        char text[48] = "GPU", *end = text + 3;
        mock_uuid(card, uuid);
        for (int index = 0; index < 16; index++) {
            bool starts_group = index == 0 || index == 4 || index == 6 || index == 8 || index == 10;
            end += sprintf(end, starts_group ? "-%02x" : "%02x", uuid[index]);
        }
        if (strcmp(text, wanted) == 0) {
            *device = card + 1;
            return 0;
        }
    }
    return NOT_FOUND;
}

int nvmlDeviceGetMemoryInfo(intptr_t device, struct memory *memory) {
    uint64_t total = mock->cards[device - 1].total_bytes, room = mock_free_bytes(device - 1);
    *memory = (struct memory){total, room, total - room};
    return 0;
}

int nvmlDeviceGetMemoryInfo_v2(intptr_t device, struct memory_v2 *memory) {
    struct memory plain;
    nvmlDeviceGetMemoryInfo(device, &plain);
    *memory = (struct memory_v2){memory->version, plain.total, 0, plain.free, plain.used};
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(intptr_t device, unsigned *count, struct process_info *out) {
    struct process_info found[MOST_PROCESSES + 1];
    unsigned card = device - 1, room = *count, offset = mock->listing == HOST_PIDS ? HOST_PID_OFFSET : 0;
    *count = 0;
    if (mock->listing == NO_PIDS) return 0;
    if (mock->cards[card].neighbour_bytes)
        found[(*count)++] = (struct process_info){NEIGHBOUR_PID, mock->cards[card].neighbour_bytes, -1, -1};
    for (struct process *process = mock->processes; process < mock->processes + MOST_PROCESSES; process++)
        if (mock_is_running(process) && process->held_bytes[card])
            found[(*count)++] = (struct process_info){process->pid + offset, process->held_bytes[card], -1, -1};
    if (*count > room) return INSUFFICIENT_SIZE;
    if (*count) memcpy(out, found, *count * sizeof *found);
    return 0;
}
