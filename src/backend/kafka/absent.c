/* In place of the files that need librdkafka, in a build without it. */
#include "backend/kafka/kafka.h"

bool kafka_check(const struct config *config, struct error *error)
{
    return !config->kafka.brokers ||
           error_set(
               error,
               "kafka: this seqd was built without it; install librdkafka-dev, and build again");
}

struct backend *kafka_open(struct backend_setting setting, struct error *error)
{
    kafka_check(setting.config, error);
    return NULL;
}
