#include "backend/kafka/follower.h"
#include "backend/kafka/messages.h"
#include "backend/kafka/node_settings.h"
#include "config/load.h"
#include "output/publish.h"
#include "session/bench.h"

#define CONFIG                                                                                     \
    "{output_dir: out, kafka: {brokers: b}, streams: {s: {session_key: k, context: {label: "       \
    "int64}, steps: {t: int64}, output: {shards: 1, rotate: {records: 2}}}}}"

struct rig {
    struct config *config;
    struct metrics *metrics;
    struct error error;
};

static struct rig rig_new(void)
{
    struct rig rig = {.metrics = metrics_new()};
    rig.config = config_parse("config", slice_of_text(CONFIG), &rig.error);
    ck_assert_msg(rig.config && lease_set_up(rig.config, 1, &rig.error), "%s", rig.error.message);
    return rig;
}

static void rig_release(struct rig *rig)
{
    config_free(rig->config);
    metrics_free(rig->metrics);
}

static void take(struct rig *rig, struct follower *follower)
{
    ck_assert_msg(lease_take(&follower->lease, rig->config, 0, 1, &rig->error) &&
                      follower_open(follower, NULL, rig->metrics, &rig->error),
                  "%s", rig->error.message);
}

/* A message with the streams and one whole session, which is incomplete without a label. */
static bool apply(struct rig *rig, struct follower *follower, int64_t label)
{
    struct bench bench = {0};
    struct buffer message = {0};
    message_begin(&message, 0, 0);
    ck_assert(node_settings_make(rig->config, 1, &bench.entry, &rig->error));
    buffer_add_sized(&message, buffer_slice(&bench.entry));
    bench.entry.size = 0;
    entry_begin_batch(&bench.entry, rig->config->streams[0], (struct origin){0});
    bench_add(&bench, "a", label, 1, (struct event){.ends = true});
    buffer_add_sized(&message, buffer_slice(&bench.entry));
    bool has_flushed;
    bool is_applied = follower_apply(
        follower, (struct topic_message){buffer_slice(&message), follower->tail.next.offset, 0},
        &has_flushed, &rig->error);
    buffer_free(&bench.entry);
    buffer_free(&message);
    return is_applied;
}

static uint64_t steps_published(const struct rig *rig)
{
    return metrics_of_stream(rig->metrics, "s")->steps_published;
}

START_TEST(a_former_owner_can_neither_publish_nor_bring_its_folder_back)
{
    struct rig rig = rig_new();
    struct follower former = {0};
    struct follower late = {0};
    struct follower owner = {0};
    take(&rig, &former);
    ck_assert(apply(&rig, &former, 1));
    ck_assert(lease_take(&late.lease, rig.config, 0, 1, &rig.error));
    take(&rig, &owner);

    ck_assert(!runner_save(&former.runner, &rig.error));
    ck_assert(!follower_open(&late, NULL, rig.metrics, &rig.error));
    ck_assert(lease_is_lost(&former.lease) && lease_is_lost(&late.lease) &&
              !lease_is_lost(&owner.lease));
    ck_assert_uint_eq(steps_published(&rig), 0);
    ck_assert(apply(&rig, &owner, 1) && runner_save(&owner.runner, &rig.error));
    ck_assert_uint_eq(steps_published(&rig), 1);
    follower_close(&former);
    follower_close(&late);
    follower_close(&owner);
    rig_release(&rig);
}
END_TEST

START_TEST(one_who_is_overtaken_just_after_reading_the_ledger_does_not_make_its_folder_again)
{
    struct rig rig = rig_new();
    struct lease late;
    struct lease owner;
    struct ledger ledger;
    ledger_init(&ledger);
    ck_assert(lease_take(&late, rig.config, 0, 1, &rig.error) &&
              ledger_load(&ledger, late.ledger_path.text, &rig.error) &&
              lease_take(&owner, rig.config, 0, 1, &rig.error));

    struct path temp_files = output_temp_folder(&late.output);
    struct publisher publisher = {temp_files.text, late.output.output_dir, late.output.ledger_path,
                                  rig.metrics, late.output.is_leased};
    ck_assert(!publish_recover(&publisher, &ledger, &rig.error));
    ck_assert(lease_is_lost(&late));
    ledger_release(&ledger);
    rig_release(&rig);
}
END_TEST

START_TEST(a_former_owners_open_file_is_no_longer_the_real_one)
{
    struct rig rig = rig_new();
    struct follower former = {0};
    struct follower owner = {0};
    take(&rig, &former);
    /* The full file has the ledger saved, with the incomplete session in file 1, still open. */
    ck_assert(apply(&rig, &former, NONE) && apply(&rig, &former, 1) && apply(&rig, &former, 1));
    struct file temp_file;
    ck_assert(file_open(&temp_file, path_format("%s/drafts/1", former.lease.folder.text).text,
                        DISK_UPDATE, &rig.error));
    take(&rig, &owner);
    ck_assert_uint_eq(owner.lease.sequences, 3);
    ck_assert_uint_eq(steps_published(&rig), 3);

    ck_assert(file_truncate(&temp_file, 0, &rig.error));
    struct names names;
    struct buffer content = {0};
    ck_assert(folder_list("out/_incomplete/s/dt=1970-01-01", &names, &rig.error) &&
              names.count == 1);
    ck_assert(file_load(path_format("out/_incomplete/s/dt=1970-01-01/%s", names.items[0]).text,
                        &content, &rig.error));
    ck_assert_uint_gt(content.size, 0);
    buffer_free(&content);
    names_free(&names);
    file_close(&temp_file);
    follower_close(&former);
    follower_close(&owner);
    rig_release(&rig);
}
END_TEST

static bool step(struct rig *rig, struct follower *follower)
{
    return runner_step(&follower->runner, follower->tail.next.position, true, &rig->error);
}

START_TEST(a_lowered_memory_limit_compacts_the_partition_once_under_the_same_lease)
{
    struct rig rig = rig_new();
    struct follower follower = {0};
    rig.config->limits.memory_bytes = GIB;
    take(&rig, &follower);
    ck_assert(apply(&rig, &follower, 1) && step(&rig, &follower));
    ck_assert_uint_eq(rig.metrics->compactions, 0);

    rig.config->limits.memory_bytes = 64 * MIB;
    ck_assert(apply(&rig, &follower, 1) && partition_is_oversized(follower.runner.partition));
    ck_assert(step(&rig, &follower) && step(&rig, &follower));
    ck_assert_uint_eq(rig.metrics->compactions, 1);
    ck_assert(!partition_is_oversized(follower.runner.partition));
    ck_assert_uint_eq(follower.tail.next.offset, 2);
    ck_assert(apply(&rig, &follower, 1) && runner_save(&follower.runner, &rig.error));
    ck_assert_uint_eq(steps_published(&rig), 3);
    follower_close(&follower);
    rig_release(&rig);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_lowered_memory_limit_compacts_the_partition_once_under_the_same_lease);
    tcase_add_test(tests, a_former_owner_can_neither_publish_nor_bring_its_folder_back);
    tcase_add_test(
        tests, one_who_is_overtaken_just_after_reading_the_ledger_does_not_make_its_folder_again);
    tcase_add_test(tests, a_former_owners_open_file_is_no_longer_the_real_one);
}
