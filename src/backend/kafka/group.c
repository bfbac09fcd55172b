#include "backend/kafka/group.h"

#include "backend/kafka/admin_request.h"
#include "backend/kafka/roles.h"
#include "util/files.h"

#define REQUEST_TIMEOUT_MAX_MS 3600000

static bool check_members(const rd_kafka_ConsumerGroupDescription_t *group, unsigned version,
                          struct error *error)
{
    for (size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(group); i++) {
        const rd_kafka_MemberDescription_t *member =
            rd_kafka_ConsumerGroupDescription_member(group, i);
        const char *id = rd_kafka_MemberDescription_client_id(member);
        if (role_announced_version(id) < version)
            return error_of_kind(error, ERROR_VERSION,
                                 "the node %s at %s does not know version %u of the log's entries",
                                 id, rd_kafka_MemberDescription_host(member), version);
    }
    return true;
}

/* NULL on failure. The description lasts as long as the request.
 *
 * librdkafka aborts if a request times out while it looks for the group's coordinator, and that is
 * found later. So the request gets the longest timeout that there is, and we stop waiting by
 * ourselves. A late result is dropped with the queue. */
static const rd_kafka_ConsumerGroupDescription_t *describe_group(rd_kafka_t *client,
                                                                 const char *name,
                                                                 struct admin_request *request,
                                                                 struct error *error)
{
    rd_kafka_AdminOptions_set_request_timeout(request->options, REQUEST_TIMEOUT_MAX_MS, NULL, 0);
    rd_kafka_DescribeConsumerGroups(client, &name, 1, request->options, request->queue);
    const rd_kafka_ConsumerGroupDescription_t *group = NULL;
    request->result = rd_kafka_queue_poll(request->queue, CLIENT_WAIT_MS);
    rd_kafka_resp_err_t code =
        request->result ? rd_kafka_event_error(request->result) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (!code) {
        size_t count;
        group = rd_kafka_DescribeConsumerGroups_result_groups(
            rd_kafka_event_DescribeConsumerGroups_result(request->result), &count)[0];
        code = rd_kafka_error_code(rd_kafka_ConsumerGroupDescription_error(group));
    }
    if (code)
        client_fail(error, code, path_format("list the nodes of the group %s", name).text);
    return code ? NULL : group;
}

bool group_check_readers(rd_kafka_t *client, const struct config *config, unsigned version,
                         struct error *error)
{
    struct admin_request request = admin_begin(client);
    const rd_kafka_ConsumerGroupDescription_t *group =
        describe_group(client, config->kafka.topic_prefix, &request, error);
    bool all_know = group && check_members(group, version, error);
    admin_end(&request);
    return all_know;
}

static bool is_settled(const rd_kafka_ConsumerGroupDescription_t *group)
{
    return rd_kafka_ConsumerGroupDescription_state(group) == RD_KAFKA_CONSUMER_GROUP_STATE_STABLE;
}

bool group_check_settled_readers(rd_kafka_t *client, const struct config *config, unsigned version,
                                 struct error *error)
{
    struct admin_request request = admin_begin(client);
    const rd_kafka_ConsumerGroupDescription_t *group =
        describe_group(client, config->kafka.topic_prefix, &request, error);
    bool all_know =
        group && check_members(group, version, error) &&
        (is_settled(group) || error_of_kind(error, ERROR_SYSTEM, "the group is still forming"));
    admin_end(&request);
    return all_know;
}

static bool has_partition_of(const rd_kafka_MemberDescription_t *member, const char *topic)
{
    const rd_kafka_topic_partition_list_t *list =
        rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(member));
    for (int i = 0; list && i < list->cnt; i++)
        if (strcmp(list->elems[i].topic, topic) == 0)
            return true;
    return false;
}

bool group_is_unassigned(rd_kafka_t *client, const struct config *config)
{
    struct error ignored;
    struct admin_request request = admin_begin(client);
    const rd_kafka_ConsumerGroupDescription_t *group =
        describe_group(client, config->kafka.topic_prefix, &request, &ignored);
    bool is_unassigned = group && is_settled(group);
    size_t count = is_unassigned ? rd_kafka_ConsumerGroupDescription_member_count(group) : 0;
    for (size_t i = 0; i < count; i++)
        is_unassigned &= !has_partition_of(rd_kafka_ConsumerGroupDescription_member(group, i),
                                           config->kafka.topic);
    admin_end(&request);
    return is_unassigned;
}
