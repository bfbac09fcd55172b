#include "driver.h"

#include <check.h>
#include <stdio.h>

#include "config/load.h"
#include "entry/entry.h"
#include "record/encoder.h"
#include "record/framing.h"
#include "session/dump.h"

#define VAST_UNIT (INT64_C(1) << 43)
#define FLOAT_UNIT 0.25F

/* The features that have a role. They sort before, between and after `n` and `t`. The second is a
 * string, so that steps differ in size. */
static const char feature_names[FEATURE_COUNT + 1] = "apz";
#define STRING_FEATURE 1

static void add_features(struct buffer *yaml, const struct settings *settings, enum scale scale)
{
    buffer_format(yaml, "context: {label: {type: int64%s}}\nsteps:\n  n: int64\n  t: %s\n",
                  settings->needs_label ? "" : ", default: 0",
                  scale == SCALE_FLOAT ? "float" : "int64");
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        if (settings->roles[i] != ROLE_ABSENT)
            buffer_format(yaml, "  %c: {%s%s}\n", feature_names[i],
                          i == STRING_FEATURE ? "type: string, default: '0'"
                                              : "type: int64, default: 0",
                          settings->roles[i] == ROLE_HELD ? ", hold: true" : "");
}

static struct stream *make_stream(const struct settings *settings, enum scale scale)
{
    struct buffer yaml = {0};
    buffer_format(&yaml, "version: %" PRIu64 "\nsession_key: k\ndedupe_window: 1h\n%s",
                  settings->version, settings->is_ordered ? "order_by: t\n" : "");
    add_features(&yaml, settings, scale);
    buffer_format(&yaml, "close:\n  idle: %" PRIu64 "ms\n  grace: %" PRIu64 "ms\n",
                  settings->idle_ms, settings->grace_ms);
    if (settings->gap > 0 && scale == SCALE_FLOAT)
        buffer_format(&yaml, "  gap: %g\n", (double)(FLOAT_UNIT * (float)settings->gap));
    else if (settings->gap > 0)
        buffer_format(&yaml, "  gap: %" PRId64 "\n",
                      settings->gap * (scale == SCALE_VAST ? VAST_UNIT : 1));
    if (settings->window_steps > 0)
        buffer_format(&yaml, "window: {steps: %zu, stride: %zu, wait: %" PRIu64 "ms}\n",
                      settings->window_steps, settings->stride, settings->wait_ms);
    else
        buffer_format(&yaml, "  max_steps: %zu\n  max_bytes: %" PRIu64 "B\n", settings->max_steps,
                      settings->max_bytes);
    struct error error;
    struct stream *stream = config_parse_stream(slice_of_text("s"), buffer_slice(&yaml), &error);
    ck_assert_msg(stream, "%s", error.message);
    buffer_free(&yaml);
    return stream;
}

static size_t index_of(const struct feature *feature)
{
    return (size_t)(strchr(feature_names, feature->name[0]) - feature_names);
}

/* Writes a cell's payload, and returns its end; or NULL if the row lacks it. */
static uint8_t *put_payload(uint8_t *to, const struct row *row, const struct feature *feature,
                            const struct stream *stream, enum scale scale)
{
    if (feature->name[0] == 'n')
        return row->is_step ? varint_put(to, row->n) : NULL;
    if (feature->name[0] == 't') {
        float real = FLOAT_UNIT * (float)row->place;
        if (!row->is_step && !stream->order_by)
            return NULL;
        if (scale == SCALE_FLOAT)
            return slice_put(to, slice_of(&real, sizeof real));
        return varint_put(to, (uint64_t)(row->place * (scale == SCALE_VAST ? VAST_UNIT : 1)));
    }
    int64_t value = row->values[index_of(feature)];
    if (value == LACKING)
        return NULL;
    if (feature->type != FEATURE_STRING)
        return varint_put(to, (uint64_t)value);
    to[0] = 0x0a;
    to[1] = (uint8_t)sprintf((char *)to + 2, "%0*" PRId64, value % 16 == 1 ? 110 : 1, value);
    return to + 2 + to[1];
}

static void add_row(struct buffer *rows, const struct row *row, const struct stream *stream,
                    enum scale scale)
{
    for (size_t i = 0; i < stream->step_count; i++) {
        uint8_t payload[128];
        uint8_t *end = put_payload(payload, row, &stream->steps[i], stream, scale);
        buffer_add_sized(rows, end ? slice_between(payload, end) : row_lacking());
    }
}

static struct id numbered_id(const char *scope, size_t number)
{
    return id_of(slice_of_text(scope), slice_of(&number, sizeof number));
}

static void add_event(struct buffer *entry, const struct sent_event *sent,
                      const struct stream *stream, enum scale scale)
{
    char key = (char)('a' + sent->key);
    uint8_t context[] = {2, (uint8_t)sent->label};
    struct id ids[EVENT_ROWS_MAX] = {0};
    struct buffer rows = {0};
    struct event event = {
        .key = slice_of(&key, 1),
        .context = slice_of(context, sent->label == LACKING ? 0 : sizeof context),
        .step_count = sent->row_count,
        .ids = ids,
        .ends = sent->ends,
    };
    for (size_t i = 0; i < sent->row_count; i++) {
        add_row(&rows, &sent->rows[i], stream, scale);
        if (sent->rows[i].is_step)
            ids[i] = numbered_id("step", sent->rows[i].n);
    }
    event.steps = buffer_slice(&rows);
    if (sent->id_kind == ID_OF_EVENT) {
        ids[0] = numbered_id("event", sent->number);
        event.id_count = 1;
    } else if (sent->id_kind == ID_OF_EACH_STEP && (sent->row_count > 1 || sent->rows[0].is_step)) {
        event.id_count = sent->row_count;
    }
    entry_add_event(entry, &event);
    buffer_free(&rows);
}

void entries_make(struct entries *entries, const struct script *script)
{
    *entries = (struct entries){0};
    struct stream **streams = alloc_zeroed(script->settings.count, sizeof *streams);
    for (size_t i = 0; i < script->settings.count; i++)
        streams[i] = make_stream(&script->settings.items[i], script->scale);
    ARRAY_EACH (action, script->actions) {
        struct buffer entry = {0};
        struct stream *stream = streams[action->settings];
        if (action->kind == ACTION_RELOAD)
            entry_add_settings(&entry, &stream, 1,
                               script->settings.items[action->settings].memory_bytes,
                               action->settings * SESSIONS_PER_RELOAD);
        else if (action->kind == ACTION_BATCH)
            entry_begin_batch(&entry, stream, (struct origin){0});
        else if (action->kind == ACTION_TICK)
            entry_add_tick(&entry, action->elapsed_ms, 0);
        else if (action->kind == ACTION_FLUSH)
            entry_add_flush(&entry, true);
        else
            entry_add_eof(&entry);
        ARRAY_EACH (event, action->events)
            add_event(&entry, event, stream, script->scale);
        ARRAY_ADD(entries->all, entry);
    }
    for (size_t i = 0; i < script->settings.count; i++)
        stream_free(streams[i]);
    free(streams);
}

void entries_release(struct entries *entries)
{
    ARRAY_EACH (entry, entries->all)
        buffer_free(entry);
    free(entries->all.items);
}

static int64_t read_number(const struct feature *feature, struct slice payload)
{
    if (feature->type == FEATURE_FLOAT) {
        float real;
        memcpy(&real, payload.data, sizeof real);
        return (int64_t)(real / FLOAT_UNIT);
    }
    if (feature->type != FEATURE_STRING)
        return (int64_t)varint_take(&payload.data);
    int64_t number = 0;
    for (size_t i = 2; i < payload.size; i++)
        number = 10 * number + payload.data[i] - '0';
    return number;
}

static struct row read_step(const uint8_t *at, const struct stream *stream, enum scale scale)
{
    struct row row = {.is_step = true, .values = {LACKING, LACKING, LACKING}};
    for (size_t i = 0; i < stream->step_count; i++) {
        const struct feature *feature = &stream->steps[i];
        struct slice payload = row_take_cell(&at);
        if (row_is_lacking(payload))
            ck_abort_msg("a step was written that lacks %s", feature->name);
        int64_t number = read_number(feature, payload);
        if (feature->name[0] == 'n')
            row.n = (size_t)number;
        else if (feature->name[0] == 't')
            row.place = number / (scale == SCALE_VAST ? VAST_UNIT : 1);
        else
            row.values[index_of(feature)] = number;
    }
    return row;
}

static void take(void *context, const struct sequence *sequence)
{
    struct driver *driver = context;
    const uint8_t *at = sequence->context.data;
    struct slice label = row_take_context_cell(&at, at + sequence->context.size);
    struct record record = {
        .action = driver->action,
        .key = (size_t)(sequence->key.data[0] - 'a'),
        .session = sequence->session,
        .part = sequence->part,
        .version = sequence->stream->version,
        .label = label.data ? label.data[0] : LACKING,
        .closed_by = sequence->closed_by,
        .is_incomplete = sequence->is_incomplete,
        .overlap = sequence->overlap,
    };
    for (size_t i = 0; i < sequence->step_count; i++)
        ARRAY_ADD(record.steps,
                  read_step(sequence->steps[i], sequence->stream, driver->script->scale));
    ARRAY_ADD(driver->records.all, record);
}

static void retire(void *context, const struct stream *stream)
{
    (void)context, (void)stream;
}

void driver_init(struct driver *driver, const struct script *script)
{
    *driver = (struct driver){
        script, .sessions = sessions_new((struct sink){take, retire, .context = driver})};
}

void driver_release(struct driver *driver)
{
    sessions_free(driver->sessions);
    records_release(&driver->records);
}

static void apply(struct sessions *sessions, const struct buffer *entry)
{
    struct error error;
    if (!sessions_apply(sessions, buffer_slice(entry), &error))
        ck_abort_msg("%s", error.message);
}

void driver_apply(struct driver *driver, const struct entries *entries, size_t action)
{
    driver->action = action;
    apply(driver->sessions, &entries->all.items[action]);
    struct session_stats stats;
    sessions_stats(driver->sessions, 0, &stats);
#define X(name) driver->counts.name += stats.recent.name;
    COUNTS(X)
#undef X
#define X(name) driver->counts.name = stats.name;
    GAUGES(X)
#undef X
}

void driver_change_rules(struct driver *driver, uint8_t version)
{
    struct buffer entry = {0};
    entry_add_rules(&entry, version);
    apply(driver->sessions, &entry);
    buffer_free(&entry);
}

struct copy {
    struct sessions *sessions;
    struct buffer item;
};

static struct buffer *restore_item(void *context)
{
    struct copy *copy = context;
    struct cursor from = cursor_of(buffer_slice(&copy->item));
    if (copy->item.size > 0)
        dump_restore_item(copy->sessions, &from);
    if (from.failed || cursor_left(&from) > 0)
        ck_abort_msg("an item of a dump is not restored");
    copy->item.size = 0;
    return &copy->item;
}

struct sessions *copy_by_dump(struct sessions *sessions, struct sink sink)
{
    struct copy copy = {.sessions = sessions_new(sink)};
    struct error error;
    dump_save_head(sessions, &copy.item);
    struct cursor from = cursor_of(buffer_slice(&copy.item));
    if (!dump_restore_head(copy.sessions, &from, &error) || from.failed)
        ck_abort_msg("the head of a dump is not restored");
    copy.item.size = 0;
    dump_save_rest(sessions, restore_item, &copy);
    buffer_free(restore_item(&copy));
    dump_restore_finish(copy.sessions);
    return copy.sessions;
}

void driver_restore(struct driver *driver)
{
    struct sessions *copy =
        copy_by_dump(driver->sessions, (struct sink){take, retire, .context = driver});
    sessions_free(driver->sessions);
    driver->sessions = copy;
}

struct weighing {
    struct encoder *encoder;
    struct buffer records;
};

static void weigh(void *context, const struct sequence *sequence)
{
    struct weighing *weighing = context;
    if (!weighing->encoder)
        weighing->encoder = encoder_new(sequence->stream);
    size_t start = framing_begin(&weighing->records);
    encoder_add(weighing->encoder, sequence, &weighing->records);
    framing_end(&weighing->records, start);
}

uint64_t driver_weigh_flush(struct driver *driver)
{
    struct weighing weighing = {0};
    struct sessions *copy =
        copy_by_dump(driver->sessions, (struct sink){weigh, retire, .context = &weighing});
    struct buffer flush = {0};
    entry_add_flush(&flush, true);
    apply(copy, &flush);
    uint64_t bytes = weighing.records.size;
    if (weighing.encoder)
        encoder_free(weighing.encoder);
    buffer_free(&weighing.records);
    buffer_free(&flush);
    sessions_free(copy);
    return bytes;
}
