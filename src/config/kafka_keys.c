#include "config/kafka_keys.h"

#include "util/alloc.h"

#define PREFIX_MAX 100
#define PREFIX_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

/* Users may not set these, since exactly-once output or the memory bound depends on them. */
static const char *const fixed_options[] = {
    "acks",
    "request.required.acks",
    "enable.idempotence",
    "auto.offset.reset",
    "enable.auto.commit",
    "auto.commit.enable",
    "enable.auto.offset.store",
    "group.id",
    "partition.assignment.strategy",
    "check.crcs",
    "transactional.id",
    "bootstrap.servers",
    "metadata.broker.list",
    "message.max.bytes",
    "batch.num.messages",
    "queued.max.messages.kbytes",
    "fetch.max.bytes",
    "delivery.report.only.error",
    "allow.auto.create.topics",
    "enable.partition.eof",
};

static bool read_brokers(struct setting setting, struct error *error)
{
    struct names brokers = {0};
    struct buffer joined = {0};
    bool is_read =
        keys_copy_values(setting.node, &brokers.items, &brokers.count, error) &&
        (brokers.count > 0 || node_expected(setting.node, "a list such as [kafka-1:9092]", error));
    for (size_t i = 0; is_read && i < brokers.count; i++)
        buffer_format(&joined, "%s%s", i > 0 ? "," : "", brokers.items[i]);
    *(char **)setting.field = alloc_text(buffer_text(&joined));
    buffer_free(&joined);
    names_free(&brokers);
    return is_read;
}

static bool read_prefix(struct setting setting, struct error *error)
{
    if (!read_text(setting, error))
        return false;
    const char *prefix = setting.node->text;
    return (strlen(prefix) <= PREFIX_MAX && !prefix[strspn(prefix, PREFIX_CHARACTERS)]) ||
           node_expected(setting.node, "up to 100 letters, digits, dots, _ or -", error);
}

static bool read_options(struct setting setting, struct error *error)
{
    struct kafka_settings *kafka = setting.field;
    struct node *map = setting.node;
    if (!keys_expect_map(map, "librdkafka's options, such as {security.protocol: ssl}", error))
        return false;
    for (size_t i = 0; i < map->count; i++) {
        const struct node *option = map->items[i];
        if (option->kind != NODE_SCALAR)
            return node_expected(option, "one value", error);
        for (size_t j = 0; j < COUNT_OF(fixed_options); j++)
            if (strcmp(option->key, fixed_options[j]) == 0)
                return node_fail(option, error, "seqd sets this itself; remove it");
        names_add(&kafka->option_names, option->key);
        names_add(&kafka->option_values, option->text);
    }
    return true;
}

#define FIELD(member) .offset = offsetof(struct kafka_settings, member)

static const struct key kafka_keys[] = {
    {"brokers", .read = read_brokers, FIELD(brokers), .required = "[kafka-1:9092]"},
    {"topic_prefix", .read = read_prefix, FIELD(topic_prefix), .fallback = "seqd"},
    {"partitions", .read = read_count, FIELD(partitions), .fallback = "12", KEY_RANGE(1, 4096)},
    {"options", .read = read_options},
    {0},
};

bool read_kafka(struct setting setting, struct error *error)
{
    struct config *config = setting.field;
    struct kafka_settings *kafka = &config->kafka;
    if (!keys_read(kafka_keys, setting.node, kafka, error))
        return false;
    kafka->topic = alloc_format("%s-log", kafka->topic_prefix);
    return config->output_dir ||
           node_fail(
               setting.node, error,
               "this needs an output_dir that all nodes share, such as `output_dir: /mnt/records`");
}
