#include "base/os/interruption.h"

#include "base/os/clock.h"

#include <stdatomic.h>

static atomic_bool deferring;
static atomic_llong signalled_at; /* in ms; 0 before any signal */

bool percl_was_signalled(void) {
    return signalled_at != 0;
}

void percl_set_deferring(bool defer) {
    deferring = defer;
}

bool percl_must_end_now(bool hang_up) {
    const long long now = (long long)(1000 * percl_now()) + 1;
    long long first = 0;
    const bool repeated = !atomic_compare_exchange_strong(&signalled_at, &first, now);
    /* timeout(1) and mpirun deliver one request twice, so a quick repeat is ignored. A repeated
     * hang-up is always ignored, since it does not come from a user who wants to stop at once. */
    return !deferring || (repeated && now - first > 1000 && !hang_up);
}
