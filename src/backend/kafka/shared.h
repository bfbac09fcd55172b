/* What the Kafka backend's three threads share: the sender, the member and the owner.
 *
 * kafka.c creates it, and frees it once the threads have ended. A field is atomic, or guarded by
 * the mutex, or set before the threads that read it start, or used by the one thread that its
 * comment names. */
#pragma once

#include "backend/backend.h"
#include "backend/commit_queue.h"
#include "backend/kafka/topic.h"
#include "backend/rejected.h"
#include "util/thread.h"

/* What the threads tell each other about one partition. */
struct partition_status {
    _Atomic bool is_assigned;
    _Atomic uint64_t applied; /* an offset before which all is applied; 0 unless it is owned */
    _Atomic bool has_flushed; /* so `applied` should be committed at once */
    _Atomic unsigned unconfirmed_ticks;
    uint64_t busy_s; /* see struct flush_progress; only the member uses it */
};

struct kafka {
    struct backend backend;
    struct backend_setting setting;
    rd_kafka_t *producer;
    rd_kafka_t *reader;
    rd_kafka_t *member;
    struct sender *sender;
    struct commit_queue queue; /* for the sender; it has its own lock */
    /* The last config that was given, and the last that every partition was sent. They may have
     * been freed, so only compare them. */
    const struct config *_Atomic latest_config;
    const struct config *_Atomic sent_config;
    _Atomic bool is_refusing;
    _Atomic bool wants_compaction;
    _Atomic size_t message_max_bytes; /* the topic's, when it was last looked up */
    _Atomic unsigned reported_risks;  /* for topic_warn() */
    bool has_joined;                  /* the group, ever; only the member uses it while it runs */

    /* Set once the brokers have first been reached, before the owner and the member start. */
    size_t partition_count;
    struct partition_status *statuses;

    pthread_t sender_thread;
    pthread_t owner_thread;
    pthread_t member_thread;
    _Atomic bool stops_owner;
    _Atomic bool stops_member;

    pthread_mutex_t mutex; /* guards the rest */
    struct pending_flush *flushes;
    _Atomic bool wants_probe;
    struct error probe_cause;
    _Atomic bool is_failing;
    struct error failure;
};

/* Keeps the first such error, and has the server stop. */
void kafka_give_up(struct kafka *kafka, const struct error *error);
/* Has the sender try a write, because of a sign that the topic may no longer take events. Otherwise
 * a node with no traffic would go on saying that it is ready. */
void kafka_request_probe(struct kafka *kafka, const struct error *cause);
/* Notes the topic's limits, and warns of its risks. Fails if its partition count is wrong. */
bool kafka_accept_topic(struct kafka *kafka, const struct topic *topic, size_t expected_count,
                        struct error *error);
