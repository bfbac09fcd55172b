/* What the Kafka backend's three threads share. */
#pragma once

#include "backend/kafka/flush.h"
#include "backend/kafka/kafka.h"
#include "backend/kafka/topic.h"
#include "backend/queue.h"
#include "backend/rejected.h"
#include "util/thread.h"

/* One partition, as the threads tell each other of it. */
struct share {
    _Atomic bool is_assigned;
    _Atomic uint64_t applied; /* an offset before which all is applied; 0 unless it is owned */
    _Atomic bool has_flushed; /* so `applied` should be committed at once */
    _Atomic unsigned unconfirmed_ticks;
    uint64_t busy_s; /* see struct progress; the member's own */
};

struct kafka {
    struct backend backend;
    struct backend_setting setting;
    rd_kafka_t *producer;
    rd_kafka_t *reader;
    rd_kafka_t *member;
    struct sender *sender;
    /* The last that every partition has had. It is not held, so it is only for comparing. */
    const struct config *_Atomic offered_config;
    _Atomic bool is_refusing;
    _Atomic bool wants_compaction;
    _Atomic size_t message_max_bytes; /* the topic's, when it was last looked up */
    _Atomic unsigned reported_risks;  /* for topic_warn() */
    bool has_joined;                  /* the group, ever; the member's own until it has ended */

    /* Set once the brokers have first been reached, before the owner and the member start. */
    size_t partition_count;
    struct share *shares;

    pthread_t sender_thread;
    pthread_t owner_thread;
    pthread_t member_thread;
    _Atomic bool stops_owner;
    _Atomic bool stops_member;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t wake_sender;
    struct queue submitted;
    const struct config *_Atomic latest_config;
    struct flush *flushes;
    bool stops_sender;
    _Atomic bool has_doubt;
    struct error doubt;
    _Atomic bool is_failing;
    struct error failure;
};

/* Keeps the first such error, and has the server stop. */
void kafka_give_up(struct kafka *kafka, const struct error *error);
/* Says why the topic may no longer take events. The sender finds out by writing to it, so that a
 * node with no traffic does not go on saying that it is ready. */
void kafka_doubt(struct kafka *kafka, const struct error *cause);
/* Takes in what was found of the topic. False unless it has the partitions that are expected. */
bool kafka_accept_topic(struct kafka *kafka, const struct topic *topic, size_t expected_count,
                        struct error *error);

struct sender *sender_new(struct kafka *kafka, struct error *error);
/* Finds or creates the topic, starts the other threads, and offers the schemas to every partition.
 */
bool sender_connect(struct sender *sender, struct error *error);
void sender_free(struct sender *sender);
void *sender_run(void *argument);

bool owner_open_client(struct kafka *kafka, struct error *error);
void *owner_run(void *argument);

bool member_open_client(struct kafka *kafka, struct error *error);
void *member_run(void *argument);
