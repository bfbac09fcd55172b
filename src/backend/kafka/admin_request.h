/* One request of Kafka's admin API: begin it, hand `options` and `queue` to librdkafka's function,
 * await the result, and end it. */
#pragma once

#include "kafka/client.h"

struct admin_request {
    rd_kafka_AdminOptions_t *options;
    rd_kafka_queue_t *queue;
    rd_kafka_event_t *result;
};

static inline struct admin_request admin_begin(rd_kafka_t *client)
{
    struct admin_request request = {rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_ANY),
                                    rd_kafka_queue_new(client), NULL};
    rd_kafka_AdminOptions_set_request_timeout(request.options, CLIENT_WAIT_MS, NULL, 0);
    return request;
}

static inline rd_kafka_resp_err_t admin_await(struct admin_request *request)
{
    request->result = rd_kafka_queue_poll(request->queue, -1);
    return rd_kafka_event_error(request->result);
}

static inline void admin_end(struct admin_request *request)
{
    rd_kafka_event_destroy(request->result);
    rd_kafka_queue_destroy(request->queue);
    rd_kafka_AdminOptions_destroy(request->options);
}
