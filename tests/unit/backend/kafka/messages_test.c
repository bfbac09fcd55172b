#include "backend/kafka/messages.h"

#include "session/bench.h"
#include "util/files.h"

#define PARTITIONS 3
#define EVENTS 6

static const char *const keys[EVENTS] = {"a", "b", "c", "d", "e", "f"};

/* One request, in which the events with a bit in `rejected` were rejected. */
static void divide_batch(struct bench *bench, struct outgoing *outgoing, unsigned rejected)
{
    struct id id = id_of(slice_of_text(""), slice_of_text("request"));
    entry_begin_batch(&bench->entry, bench->stream, (struct origin){&id, 0});
    for (unsigned i = 0; i < EVENTS; i++)
        if (rejected & 1U << i)
            entry_add_event(&bench->entry, &(struct event){.is_rejected = true});
        else
            bench_add(bench, keys[i], 1, i, (struct event){.ends = true});
    outgoing_begin(outgoing, MIB, 0);
    ck_assert(outgoing_add_batch(outgoing, buffer_slice(&bench->entry)));
    bench->entry.size = 0;
}

static void deliver(struct bench *bench, const struct partition_messages *to)
{
    struct error error;
    struct cursor entries;
    for (size_t i = 0; i < to->count; i++) {
        ck_assert(message_open(buffer_slice(&to->messages[i]), &entries, &error));
        while (cursor_left(&entries) > 0)
            ck_assert(sessions_apply(bench->sessions, cursor_sized(&entries), &error));
    }
}

/* The first try reaches the partition or not, and a node with other rules takes the second. */
START_TEST(a_retry_fills_in_exactly_the_rest)
{
    struct outgoing outgoing;
    outgoing_init(&outgoing, PARTITIONS);
    for (unsigned trial = 0; trial < 2 * PARTITIONS << EVENTS; trial++) {
        size_t partition = (trial >> EVENTS) / 2;
        struct bench bench = {0};
        bench_configure(&bench, SCHEMA, 16 * MIB);
        divide_batch(&bench, &outgoing, trial % (1U << EVENTS));
        if ((trial >> EVENTS) % 2)
            deliver(&bench, &outgoing.partitions[partition]);
        divide_batch(&bench, &outgoing, 0);
        deliver(&bench, &outgoing.partitions[partition]);
        deliver(&bench, &outgoing.partitions[partition]);

        for (size_t i = 0; i < EVENTS; i++) {
            const char *first =
                strstr(buffer_text(&bench.seen), path_format("%s/0:1[%zu]", keys[i], i).text);
            ck_assert_int_eq(first != NULL,
                             partition_of_key(slice_of_text(keys[i]), PARTITIONS) == partition);
            ck_assert(!first || !strstr(first + 1, path_format("%s/0", keys[i]).text));
        }
        bench_release(&bench);
    }
    outgoing_release(&outgoing);
}
END_TEST

START_TEST(no_message_passes_the_limit_and_a_batch_that_would_adds_nothing)
{
    struct bench bench = {0};
    struct outgoing outgoing;
    bench_configure(&bench, SCHEMA, 16 * MIB);
    outgoing_init(&outgoing, 1);
    outgoing_begin(&outgoing, 200, INT64_MAX);
    size_t stored = 0;
    for (size_t count = 1; count < 40; count++) {
        entry_begin_batch(&bench.entry, bench.stream, (struct origin){0});
        for (size_t i = 0; i < count; i++)
            bench_add(&bench, "a", NONE, 1, (struct event){0});
        stored += outgoing_add_batch(&outgoing, buffer_slice(&bench.entry)) ? count : 0;
        bench.entry.size = 0;
    }
    for (size_t i = 0; i < outgoing.partitions->count; i++)
        ck_assert_uint_le(outgoing.partitions->messages[i].size, 200);
    deliver(&bench, outgoing.partitions);
    struct session_stats stats;
    sessions_stats(bench.sessions, 0, &stats);
    ck_assert_uint_eq(stats.steps_open, stored);
    ck_assert(stored > 100 && stored < 39 * 40 / 2);
    outgoing_release(&outgoing);
    bench_release(&bench);
}
END_TEST

START_TEST(a_message_that_is_cut_short_is_refused_unless_it_ends_with_an_entry)
{
    struct buffer message = {0};
    message_begin(&message, 1, 2);
    size_t tick_size = message.size;
    buffer_add_sized(&message, slice_of_text("entry"));
    for (size_t size = 0; size <= message.size; size++) {
        struct error error;
        struct cursor entries;
        ck_assert_int_eq(message_open(slice_of(message.data, size), &entries, &error),
                         size == tick_size || size == message.size);
    }
    buffer_free(&message);
}
END_TEST

/* Topics hold these bytes, so every later release must read them. */
START_TEST(a_message_of_version_1_is_read_as_ever)
{
    /* clang-format off */
    static const char bytes[] = "\x01"
        "\x03" "\x01\x00\x00"
        "\x2b" "\x06\x80\x80\x40\x07\x01" "s" "\x23" "{session_key: k, steps: {t: int64}}"
        "\x0f" "\x03\x01" "s" "\x01\x00" "\x80\x04\x00\x02" "\x05\x01" "a" "\x02\x01\x09";
    /* clang-format on */
    struct bench bench = {0};
    struct buffer message = {0};
    buffer_add(&message, bytes, sizeof bytes - 1);
    bench.sessions = sessions_new((struct sink){bench_take, bench_retire, .context = &bench});
    deliver(&bench, &(struct partition_messages){.messages = &message, .count = 1});
    ASSERT_CLOSED(&bench, "a/0:[9]end");
    sessions_free(bench.sessions);
    buffer_free(&bench.seen);
    buffer_free(&message);
}
END_TEST

START_TEST(a_message_has_the_highest_version_that_its_entries_need)
{
    struct outgoing outgoing;
    struct buffer old = {0};
    struct buffer new = {0};
    entry_add_flush(&old, true);
    entry_add_stream_flush(&new, "s", true);
    outgoing_init(&outgoing, 1);
    outgoing_begin(&outgoing, MIB, 0);
    ck_assert(outgoing_add_to_all(&outgoing, buffer_slice(&old)));
    const struct buffer *message = outgoing.partitions->messages;
    ck_assert_uint_eq(message->data[0], 1);
    ck_assert(outgoing_add_to_all(&outgoing, buffer_slice(&new)));
    ck_assert(outgoing_add_to_all(&outgoing, buffer_slice(&old)));
    ck_assert_uint_eq(message->data[0], 2);

    struct error error;
    struct cursor entries;
    ck_assert(message_open(buffer_slice(message), &entries, &error));
    message->data[0] = ENTRY_VERSION + 1;
    ck_assert(!message_open(buffer_slice(message), &entries, &error));
    ck_assert_int_eq(error.kind, ERROR_VERSION);
    outgoing_release(&outgoing);
    buffer_free(&old);
    buffer_free(&new);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_message_has_the_highest_version_that_its_entries_need);
    tcase_add_test(tests, a_message_of_version_1_is_read_as_ever);
    tcase_add_test(tests, a_retry_fills_in_exactly_the_rest);
    tcase_add_test(tests, no_message_passes_the_limit_and_a_batch_that_would_adds_nothing);
    tcase_add_test(tests, a_message_that_is_cut_short_is_refused_unless_it_ends_with_an_entry);
}
