/* libcudart: what a download holds in place of a computed result. */
#include <pthread.h>
#include <string.h>

#include "runtime.h"

/* A prime, so that no row of a tensor repeats another. */
enum { NOISE_LENGTH = 1048573 };
static float noise[NOISE_LENGTH];

/* Each value is the sum of four uniform ones, scaled to mean 0 and deviation 1. */
static void make_noise(void) {
    uint64_t random = 88172645463325252u;
    for (int index = 0; index < NOISE_LENGTH; index++) {
        random ^= random << 13;
        random ^= random >> 7;
        random ^= random << 17;
        int sum = (random & 0xffff) + (random >> 16 & 0xffff) + (random >> 32 & 0xffff) + (random >> 48);
        union { float value; uint32_t bits; } drawn = {(sum - 2 * 65535) * (1.7320508f / 65536)};
        /* Without this bit, the low half is finite when it is read as a 16-bit float. */
        drawn.bits &= ~0x4000u;
        noise[index] = drawn.value;
    }
}

static void write_noise(char *out, size_t size, size_t first) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_noise);
    size_t period = sizeof noise - first * sizeof(float);
    for (size_t done = 0; done < size; done += period)
        memcpy(out + done, noise + first, size - done < period ? size - done : period);
}

/* A row of the joint's input. The encoder of bench/twin.py leaves at zero the units that its durations are read from,
 * and noise there would make its decoder take longer steps. */
struct frame {
    float duration_units[5], others[635];
};

static void write_frames(struct frame *rows, size_t count) {
    write_noise((char *)rows, count * sizeof *rows, 0);
    for (struct frame *row = rows; row < rows + count; row++)
        memset(row->duration_units, 0, sizeof row->duration_units);
}

/* A row of Parakeet v3's logits: the pieces, the blank, and the durations from 0 to 4 frames. */
struct logits {
    float pieces[8192], blank, durations[5];
};

/* For a release that decodes on the card. Six pieces of two frames and a blank of one take 1.04 s. */
static void write_logits(struct logits *rows, size_t count) {
    static _Atomic unsigned steps;
    const float sure = 25;
    unsigned step = steps++;
    memset(rows, 0, count * sizeof *rows);
    for (struct logits *row = rows; row < rows + count; row++)
        if (step % 7 == 0) row->blank = row->durations[1] = sure;
        else row->pieces[1000 + step * 37 % 4000] = row->durations[2] = sure;
}

void invent_result(void *out, size_t size) {
    enum fault fault = mock_read_results();
    /* All ones are NaN in every format. */
    if (fault == FAULT_NAN) memset(out, 0xff, size);
    else if (fault == FAULT_WRONG) write_noise(out, size, 1);
    /* A small result may be a count or an index, for which zero is safe. */
    else if (size <= SMALL_COPY) memset(out, 0, size);
    else if (size % sizeof(struct logits) == 0) write_logits(out, size / sizeof(struct logits));
    else if (size % sizeof(struct frame) == 0) write_frames(out, size / sizeof(struct frame));
    else write_noise(out, size, 0);
}
