/* Work on the current card. None is done: it is counted, and may be paused or struck by a fault. */
#pragma once
#include "cards.h"

/* Queues a kernel, a product or a convolution, and adds it to `count`. False if the launch is set to fail. */
bool mock_launch(number *count, const char *name);

/* The host waits for the card. */
void mock_wait(void);

/* What has struck this thread's results. It lasts until the first launch after they are read. */
enum fault mock_read_results(void);
