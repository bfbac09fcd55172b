/* What the Kafka backend's three threads share. */
#pragma once

#include "kafka/kafka.h"
#include "kafka/topic.h"
#include "store/queue.h"
#include "store/rejected.h"
#include "util/thread.h"

/* A flush that is in every partition, and waits for their owners. */
struct flush {
    struct flush *next;
    struct submission *submission;
    uint64_t until_us;
    uint64_t offsets[]; /* that each must have passed */
};

/* One partition, as the threads tell each other of it. */
struct share {
    _Atomic bool is_assigned;
    _Atomic uint64_t applied; /* an offset before which all is applied; 0 unless it is owned */
    _Atomic bool has_flushed; /* so `applied` should be committed at once */
    _Atomic unsigned unconfirmed_ticks;
};

struct kafka {
    struct backend backend;
    struct backend_setting setting;
    rd_kafka_t *producer;
    rd_kafka_t *reader;
    rd_kafka_t *member;
    struct sender *sender;
    const struct config *_Atomic offered_config; /* the last that every partition has had */
    _Atomic bool is_refusing;
    _Atomic bool wants_compaction;
    _Atomic size_t message_max_bytes; /* the topic's, when it was last looked up */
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
    _Atomic bool is_failing;
    struct error failure;
};

/* Keeps the first such error, and has the server stop. */
void kafka_give_up(struct kafka *kafka, const struct error *error);
bool kafka_check_count(const struct kafka *kafka, size_t found, size_t expected,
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
