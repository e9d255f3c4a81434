/* Streaming rows that do not stay on the device: too many for it, or another rank's.
 *
 * The host gathers the rows of the coming passes, in the order in which the device would have, so
 * a streamed run gives the same bits as a resident one. It fills one of two chunks through a second
 * queue while the kernels read the other. */
#ifndef PERCL_ENGINES_LAYERED_FEED_H
#define PERCL_ENGINES_LAYERED_FEED_H

#include "backend/engines/layered/launches.h"

typedef struct percl_feed percl_feed;

/* Borrows the store and the list. Close the feed also after a failure. */
percl_status percl_feed_open(const percl_store *store, const percl_launches *launches,
                             size_t pass_rows, bool lean, percl_feed **feed, percl_error *error);
void percl_feed_close(percl_feed *feed);

/* Queues the launches for a step's one pass, at the latest in the next flush. */
percl_status percl_feed_add(percl_feed *feed, const Step *step, percl_error *error);
percl_status percl_feed_flush(percl_feed *feed, percl_error *error);

#endif
