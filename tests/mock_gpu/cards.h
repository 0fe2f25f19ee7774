/* The cards: which a process sees, and who holds their memory. A card is an index in the state. An ordinal is CUDA's
 * number for a card, which CUDA_VISIBLE_DEVICES changes. */
#pragma once
#include "state.h"

#define MOCK_NAME "Mock GPU"

/* Both the driver and the runtime use these numbers. */
enum { OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_DEVICE = 101, NOT_SUPPORTED = 801 };

int mock_visible_cards(void);
/* The card with that ordinal, or -1. */
int mock_card_at(int ordinal);
void mock_uuid(int card, unsigned char uuid[16]);
/* One of CUDA's device attributes, by its number. */
int mock_attribute(int card, int attribute);

/* The calling thread's device. */
extern __thread int mock_ordinal;
int mock_current_card(void);
struct counts *mock_counts(void);

bool mock_is_running(const struct process *process);
int64_t mock_free_bytes(int card);

/* Makes this process's context on a card, if it has none. False if there is no room for it. */
bool mock_make_context(int card);
bool mock_has_context(int card);

/* Takes memory for cudaMalloc. False if there is no room, or if this allocation is set to fail. */
bool mock_allocate(int card, int64_t bytes);
void mock_release(int card, int64_t bytes);

/* A handle of cuBLAS or cuDNN, which holds memory on the current card. NULL if there is no room. */
void *mock_make_handle(void);
void mock_destroy_handle(void *handle);
