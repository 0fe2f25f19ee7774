/* Preloaded, this kills the process at the fsync whose number is in KILL_AT_SYNC. One comes on either side of each
 * rename that puts a file in place. */

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

int fsync(int file) {
    static atomic_int calls;
    (void)file;
    if (++calls == atoi(getenv("KILL_AT_SYNC"))) {
        raise(SIGKILL);
    }
    return 0;
}
