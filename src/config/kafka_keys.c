#include "config/kafka_keys.h"

#include "util/alloc.h"

#define PREFIX_MAX 100
#define TOPIC_MAX 249
#define TOPIC_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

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

/* Nor these, in a source. */
static const char *const fixed_source_options[] = {
    "isolation.level",         "queued.min.messages",       "max.partition.fetch.bytes",
    "fetch.message.max.bytes", "receive.message.max.bytes",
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

/* The key's `most` bounds its length. */
static bool read_topic_name(struct setting setting, struct error *error)
{
    if (!read_text(setting, error))
        return false;
    const char *name = setting.node->text;
    size_t most = setting.key->most;
    return (strlen(name) <= most && !name[strspn(name, TOPIC_CHARACTERS)]) ||
           node_expected(setting.node,
                         path_format("up to %zu letters, digits, dots, _ or -", most).text, error);
}

static bool check_not_fixed(const struct node *map, const char *const *fixed, size_t count,
                            struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (node_find(map, fixed[i]))
            return node_fail(node_find(map, fixed[i]), error, "seqd sets this itself; remove it");
    return true;
}

static bool read_options(struct setting setting, struct error *error)
{
    struct kafka_options *options = setting.field;
    struct node *map = setting.node;
    if (!keys_expect_map(map, "librdkafka's options, such as {security.protocol: ssl}", error))
        return false;
    for (size_t i = 0; i < map->count; i++) {
        const struct node *option = map->items[i];
        if (option->kind != NODE_SCALAR)
            return node_expected(option, "one value", error);
        names_add(&options->names, option->key);
        names_add(&options->values, option->text);
    }
    return check_not_fixed(map, fixed_options, COUNT_OF(fixed_options), error);
}

static bool check_source_options(struct setting setting, struct error *error)
{
    return check_not_fixed(setting.node, fixed_source_options, COUNT_OF(fixed_source_options),
                           error);
}

static const char *const starts[] = {"earliest", "latest", NULL};

#define SOURCE_FIELD(member) .offset = offsetof(struct kafka_source, member)

static const struct key source_keys[] = {
    {"brokers", .read = read_brokers, SOURCE_FIELD(brokers), .required = "[kafka-1:9092]"},
    {"topic", .read = read_topic_name, SOURCE_FIELD(topic), .required = "clicks",
     .most = TOPIC_MAX},
    {"start", .read = read_either, SOURCE_FIELD(starts_at_latest), .choices = starts},
    {"options", .read = read_options, .check = check_source_options, SOURCE_FIELD(options)},
    {0},
};

bool kafka_keys_are_beside(const struct node *node)
{
    while (node->parent)
        node = node->parent;
    return node_find(node, "kafka") != NULL;
}

bool read_source(struct setting setting, struct error *error)
{
    if (kafka_keys_are_beside(setting.node))
        return node_fail(setting.node, error,
                         "a source is read by one node, so it cannot stand beside the top-level "
                         "`kafka`; give this stream a seqd of its own");
    return keys_read(source_keys, setting.node, setting.field, error);
}

#define FIELD(member) .offset = offsetof(struct kafka_settings, member)

static const struct key kafka_keys[] = {
    {"brokers", .read = read_brokers, FIELD(brokers), .required = "[kafka-1:9092]"},
    {"topic_prefix", .read = read_topic_name, FIELD(topic_prefix), .fallback = "seqd",
     .most = PREFIX_MAX},
    {"partitions", .read = read_count, FIELD(partitions), .fallback = "12", KEY_RANGE(1, 4096)},
    {"options", .read = read_options, FIELD(options)},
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
