/* The watchdog: has events refused while a write or a sync of the log hangs. The commit thread
 * cannot tell anyone, and the apply thread may be hanging on the same disk.
 *
 * It counts its looks rather than reading the clock, so a process that was paused is not taken for
 * a disk that hangs. */
#include "backend/local/shared.h"

#define LOOK_US 500000

void watchdog_begin_write(struct store *store)
{
    store->is_writing = true;
    store->write_looks = 0;
}

void watchdog_end_write(struct store *store)
{
    store->is_writing = false;
    if (!store_has_trouble(store, TROUBLE_HANG))
        return;
    committer_skip_time(store->committer, clock_now());
    store_end_trouble(store, TROUBLE_HANG);
}

void *watchdog_run(void *argument)
{
    struct store *store = argument;
    pthread_mutex_lock(&store->mutex);
    while (!store->stops_watchdog) {
        store_wait(store, &store->wake_watchdog, clock_steady_us() + LOOK_US);
        if (store->is_writing && ++store->write_looks > PATIENCE_US / LOOK_US)
            store_begin_trouble(store, TROUBLE_HANG,
                                "a write or a sync has not returned; is data_dir blocked?");
    }
    pthread_mutex_unlock(&store->mutex);
    return NULL;
}
