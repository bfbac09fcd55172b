#include "scenario.h"
#include "config/load.h"

/* A reload may keep the window, change it, remove it or add it. */
static void choose_windows(struct rules *rules, struct dice *dice)
{
    for (size_t version = 1; version <= VERSIONS_MAX; version++) {
        struct window *window = &rules->windows[version];
        if (version > 1 && dice_one_in(dice, 2)) {
            *window = window[-1];
        } else if (!dice_one_in(dice, 6)) {
            window->steps = DICE_PICK(dice, 1, 2, 3, 4, 8);
            window->stride = dice_between(dice, 1, window->steps);
            window->wait_ms = DICE_PICK(dice, 0, 0, 100, 1000);
        }
    }
    if (rules->is_ordered)
        rules->gap = DICE_PICK(dice, 3, 10, 40);
}

/* Likewise with `live`. */
static void choose_live_steps(struct rules *rules, struct dice *dice)
{
    for (size_t version = 1; version <= VERSIONS_MAX; version++)
        rules->live_steps[version] = version > 1 && dice_percent(dice, 70)
                                         ? rules->live_steps[version - 1]
                                         : DICE_PICK(dice, 0, 1, 4, 4, 12, 12);
}

static void choose_rules(struct rules *rules, struct dice *dice)
{
    rules->is_ordered = dice_percent(dice, 70);
    rules->has_event_ids = dice_percent(dice, 50);
    rules->needs_label = dice_percent(dice, 30);
    rules->gap = rules->is_ordered ? DICE_PICK(dice, 0, 0, 10, 40) : 0;
    rules->min_steps = DICE_PICK(dice, 0, 1, 1, 2);
    rules->max_steps = DICE_PICK(dice, 3, 10, 10000);
    rules->idle_ms = DICE_PICK(dice, 300, 5000, 1800000);
    rules->max_age_ms = DICE_PICK(dice, 2000, 86400000, 86400000);
    rules->grace_ms = DICE_PICK(dice, 0, 0, 200);
    rules->shards = DICE_PICK(dice, 1, 1, 2, 4);
    rules->eval_percent = dice_percent(dice, 50) ? dice_between(dice, 1, 99) : 0;
    rules->compression = DICE_PICK(dice, COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD);
    rules->rotate_bytes = DICE_PICK(dice, 3 * KIB, 20 * KIB, GIB);
    rules->rotate_records = DICE_PICK(dice, 3, 20, 1000000, 1000000);
    rules->rotate_ms = DICE_PICK(dice, 1000, 20000, 600000);
    rules->has_level = dice_percent(dice, 40);
    rules->is_windowed = dice_percent(dice, 45);
    if (rules->is_windowed)
        choose_windows(rules, dice);
    if (dice_percent(dice, 70))
        choose_live_steps(rules, dice);
    uint64_t archive_percent = DICE_PICK(dice, 0, 70, 100);
    for (size_t version = 1; version <= VERSIONS_MAX; version++)
        rules->is_archived[version] = dice_percent(dice, archive_percent);
}

void scenario_choose(struct scenario *scenario, struct dice *dice)
{
    *scenario = (struct scenario){.stream_count = dice_between(dice, 1, STREAMS_MAX)};
    for (size_t i = 0; i < scenario->stream_count; i++) {
        scenario->streams[i].name[0] = (char)('a' + i);
        choose_rules(&scenario->streams[i], dice);
    }
    scenario->output_dir = dice_one_in(dice, 3) ? DATA_DIR "/out" : "/mnt/out";
    /* From 512 MiB on, each start sets up the sessions' pool, which is slow under ASan. */
    uint64_t ample_bytes = dice_percent(dice, 10) ? 512 * MIB : 256 * MIB;
    scenario->memory_bytes = DICE_PICK(dice, 6 * KIB, 24 * KIB, ample_bytes, ample_bytes);
    scenario->dedupe_window_ms = DICE_PICK(dice, 3000, 3600000);

    scenario->segment_bytes = DICE_PICK(dice, 256, KIB, 4 * KIB);
    scenario->checkpoint_log_bytes = scenario->segment_bytes * DICE_PICK(dice, 1, 4);
    scenario->slack_bytes = DICE_PICK(dice, KIB, 8 * KIB);
    scenario->buffer_bytes = DICE_PICK(dice, 0, 2 * KIB, MIB);

    scenario->odds.crash = DICE_PICK(dice, 0, 300, 300, 1000, 3000);
    scenario->odds.error = DICE_PICK(dice, 0, 200, 200, 1500);
    scenario->odds.shortfall = DICE_PICK(dice, 0, 3, 30);
    scenario->capacity_bytes = DICE_PICK(dice, 48 * KIB, 160 * KIB, GIB, GIB);
    scenario->turns = DICE_PICK(dice, 30, 150, 400);
    scenario->keys = DICE_PICK(dice, 2, 10, 60);
    scenario->pad_bytes = DICE_PICK(dice, 4, 60, 400);
    scenario->apply_percent = DICE_PICK(dice, 10, 50, 100);
    scenario->take_percent = DICE_PICK(dice, 0, 30, 100);
    scenario->power_percent = DICE_PICK(dice, 30, 50, 90);
    scenario->reload_odds = DICE_PICK(dice, 0, 20, 150);
    scenario->erase_odds = DICE_PICK(dice, 0, 0, 15, 100);
    scenario->read_odds = DICE_PICK(dice, 1, 3, 20);
    scenario->upgrade_position = DICE_PICK(dice, 0, 0, 4 * KIB, 16 * KIB);
}

static void add_schema(struct buffer *yaml, const struct rules *rules, uint64_t version)
{
    buffer_format(yaml, "    version: %" PRIu64 "\n    session_key: key\n", version);
    buffer_format(yaml, "    context: {label: {type: int64%s}}\n",
                  rules->needs_label ? "" : ", default: -1");
    buffer_format(yaml, "    steps: {n: int64, ts: int64, pad: string%s%s}\n",
                  version_has_extra(version) ? ", extra: {type: int64, default: -1}" : "",
                  rules->has_level ? ", level: {type: int64, default: -1, hold: true}" : "");
    if (rules->is_ordered)
        buffer_add_text(yaml, "    order_by: ts\n");
    if (rules->is_archived[version])
        buffer_add_text(yaml, "    archive: true\n");
    if (rules->live_steps[version] > 0)
        buffer_format(yaml, "    live: {steps: %" PRIu64 ", tokens: [reader-0123456789]}\n",
                      rules->live_steps[version]);
    if (rules->has_event_ids)
        buffer_add_text(yaml, "    dedupe_by: id\n");
}

static void add_rules(struct buffer *yaml, const struct rules *rules, const struct window *window)
{
    static const char *const compressions[] = {
        [COMPRESSION_NONE] = "none", [COMPRESSION_GZIP] = "gzip", [COMPRESSION_ZSTD] = "zstd"};
    if (window->steps > 0)
        buffer_format(
            yaml, "    window: {steps: %" PRIu64 ", stride: %" PRIu64 ", wait: %" PRIu64 "ms}\n",
            window->steps, window->stride, window->wait_ms);
    buffer_format(yaml, "    close: {idle: %" PRIu64 "ms, grace: %" PRIu64 "ms", rules->idle_ms,
                  rules->grace_ms);
    if (window->steps == 0)
        buffer_format(yaml,
                      ", min_steps: %" PRIu64 ", max_steps: %" PRIu64 ", max_age: %" PRIu64 "ms",
                      rules->min_steps, rules->max_steps, rules->max_age_ms);
    if (rules->gap > 0)
        buffer_format(yaml, ", gap: %" PRIu64, rules->gap);
    buffer_format(yaml,
                  "}\n    output: {shards: %" PRIu64 ", compression: %s, rotate: {size: %" PRIu64
                  "KiB, records: %" PRIu64 ", age: %" PRIu64 "ms}",
                  rules->shards, compressions[rules->compression], rules->rotate_bytes / KIB,
                  rules->rotate_records, rules->rotate_ms);
    if (rules->eval_percent > 0)
        buffer_format(yaml, ", split: {train: %" PRIu64 ", eval: %" PRIu64 "}",
                      100 - rules->eval_percent, rules->eval_percent);
    buffer_add_text(yaml, "}\n");
}

struct config *scenario_config(const struct scenario *scenario, uint64_t version)
{
    struct buffer yaml = {0};
    buffer_format(&yaml, "data_dir: %s\noutput_dir: %s\nstreams:\n", DATA_DIR,
                  scenario->output_dir);
    for (size_t i = 0; i < scenario->stream_count; i++) {
        buffer_format(&yaml, "  %s:\n    dedupe_window: %" PRIu64 "ms\n", scenario->streams[i].name,
                      scenario->dedupe_window_ms);
        add_schema(&yaml, &scenario->streams[i], version);
        add_rules(&yaml, &scenario->streams[i], &scenario->streams[i].windows[version]);
    }
    trace("%s", buffer_text(&yaml));
    struct error error;
    struct config *config = config_parse("scenario", buffer_slice(&yaml), &error);
    EXPECT(config, "%s", error.message);
    buffer_free(&yaml);
    /* Less than a config file may ask for. */
    config->limits.memory_bytes = scenario->memory_bytes;
    return config;
}
