/* The network side: listeners, and one event loop for each core to run their connections. It knows
 * no protocol: the caller names one for each listener.
 *
 * These functions belong to the thread that runs `loop`. That loop accepts connections, gives them
 * to the other loops in turn, and serves operators' connections itself. */
#pragma once

#include <uv.h>

#include "backend/submission.h"
#include "config/config.h"
#include "metrics/metrics.h"

struct net;
struct protocol;
struct request_memory;
struct tls_identity;

struct net_listener {
    const char *name; /* for the log message that gives its address */
    const char *key;  /* in the config, for errors */
    const struct address *address;
    const struct protocol *protocol;
    const void *context; /* for the protocol; it must outlive the net */
    bool uses_tls;       /* if the config has a certificate; only for senders */
    /* 0 for senders, who all count towards limits.connections and the memory budget. Otherwise the
     * listener is for so many operators at once, who must get through when senders cannot. */
    size_t operators_max;
};

/* Loads the certificate and makes the loops. The config and the metrics must outlive the net.
 * `memory_bytes` bounds all connections and requests together. */
struct net *net_open(uv_loop_t *loop, const struct config *config, size_t memory_bytes,
                     struct metrics *metrics, struct error *error);

/* Binds a listener, unless its address is off. It accepts nothing before net_start(), so a port in
 * use can be noticed before anything is changed on disk. */
bool net_listen(struct net *net, const struct net_listener *setting, struct error *error);

/* The port that the listener with this name was bound to; 0 if there is none. */
uint16_t net_port(const struct net *net, const char *name);

/* The budget that its requests share, for a source that has no listener. */
struct request_memory *net_request_memory(struct net *net);

/* Starts the loops, and reports each listener's address. */
void net_start(struct net *net, struct intake *intake);

/* Keeps descriptors back for as many partitions as Kafka's topic really has, which may not be what
 * the config says. A count of 0, for a topic that has not been found yet, changes nothing. */
void net_set_partition_count(struct net *net, size_t count);

/* Puts a reloaded config, which must outlive the net, in force on every loop of a running net.
 * `on_done` is called on `loop` once all new requests see it, unless the net stops first. Only then
 * may this be called again. */
void net_configure(struct net *net, const struct config *config, void (*on_done)(void *context),
                   void *context);

/* Has new connections use another certificate, if the net was opened with one. Takes over the
 * caller's hold. */
void net_set_identity(struct net *net, struct tls_identity *identity);

/* Stops accepting, answers what has been submitted, and closes every connection. The intake must
 * keep answering meanwhile. This waits for the other loops; the admin connections end as `loop`
 * runs on, and after that the net has no handle left on it. Call it once, whether or not the
 * net was started. */
void net_stop(struct net *net);

/* After net_stop(), once `loop` has run dry. */
void net_free(struct net *net);
