#include "backend/kafka/shared.h"

#include "backend/kafka/lease.h"

void kafka_give_up(struct kafka *kafka, const struct error *error)
{
    pthread_mutex_lock(&kafka->mutex);
    if (!kafka->is_failing)
        kafka->failure = *error;
    kafka->is_failing = true;
    pthread_mutex_unlock(&kafka->mutex);
    kafka->setting.on_fatal(kafka->setting.context);
}

void kafka_request_probe(struct kafka *kafka, const struct error *cause)
{
    pthread_mutex_lock(&kafka->mutex);
    kafka->probe_cause = *cause;
    kafka->wants_probe = true;
    pthread_mutex_unlock(&kafka->mutex);
}

static bool check_count(const struct kafka *kafka, size_t found, size_t expected,
                        struct error *error)
{
    const struct config *config = kafka->setting.config;
    bool is_accepted = found == expected;
    if (found > expected && !lease_note_growth(config, &is_accepted, error))
        return false;
    return is_accepted ||
           error_set(error,
                     "the topic %s has %zu partitions, but the sessions in %s are spread over %zu; "
                     "the partition count cannot change, so %s",
                     config->kafka.topic, found, config->state_dir, expected,
                     found > expected ? "run `seqd salvage` to go on with the added ones unused"
                                      : "add the missing ones");
}

bool kafka_accept_topic(struct kafka *kafka, const struct topic *topic, size_t expected_count,
                        struct error *error)
{
    kafka->message_max_bytes = topic->message_max_bytes;
    topic_warn(kafka->setting.config->kafka.topic, topic, &kafka->reported_risks);
    return check_count(kafka, topic->partition_count, expected_count, error);
}
