#include "output/output.h"

#include <inttypes.h>
#include <xxhash.h>

#include "output/publish.h"
#include "record/encoder.h"
#include "record/framing.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/random.h"

#define WRITE_BYTES (512 * KIB)
/* Bounds the ledger when one entry fills a great many files. */
#define SEALED_MAX 256
#define PROMPT_BYTES (4 * MIB)
#define POSTPONED_US 2000000
#define DAY_MS 86400000

/* What is kept for each stream that has had a sequence. A lane holds the open draft of one shard;
 * the second half of them are for incomplete sequences. */
struct outlet {
    struct outlet *next;
    const struct stream *stream;
    struct encoder *encoder;
    struct draft *lanes[];
};

struct output {
    struct output_place place;
    char *folder;
    struct publisher publisher;
    struct moment now;

    struct ledger ledger;
    uint64_t sequence_count;
    size_t sealed_count;
    struct outlet *outlets;
    struct desk desk;
    size_t buffered_bytes;

    bool failed;
    struct error failure;
};

struct path output_drafts_folder(const struct output_place *place)
{
    return path_format("%s/_tmp/%s", place->output_dir, place->writer);
}

/* The time, which never goes back, sorts the names. The random part keeps them apart where the
 * ledger cannot: after data_dir was wiped or restored, or between nodes that share a name. */
static struct path next_serial(struct output *output)
{
    uint32_t random;
    random_fill(&random, sizeof random);
    output->ledger.serial_us = GREATER(output->ledger.serial_us + 1, output->now.wall_us);
    return path_format("%s%08x", clock_format_compact(output->ledger.serial_us).text, random);
}

static void seal(struct output *output, struct draft *draft)
{
    if (output->failed)
        return;
    output->buffered_bytes -= draft->unwritten.capacity;
    output->failed = !draft_seal(draft, &output->desk, next_serial(output).text, &output->failure);
    output->sealed_count++;
    if (draft->lane)
        *draft->lane = NULL;
    draft->lane = NULL;
}

static bool recover(struct output *output, struct error *error)
{
    struct ledger *ledger = &output->ledger;
    if (!ledger_load(ledger, output->place.ledger_path, error))
        return false;
    if (ledger->sequences < output->sequence_count)
        return error_of_kind(error, ERROR_DAMAGE, "%s is older than the checkpoint beside it",
                             output->place.ledger_path);
    if (!publish_recover(&output->publisher, ledger, error))
        return false;
    /* Reading a large draft back would hold up the start, so that is left for a moment later. */
    LIST_EACH (link, &ledger->drafts) {
        struct draft *draft = CONTAINER_OF(link, struct draft, link);
        draft->opened_us = output->now.steady_us;
        draft->due_us = draft->size > PROMPT_BYTES ? draft->opened_us + POSTPONED_US : 0;
    }
    output_seal(output, false);
    return !output_needs_commit(output) || output_commit(output, error);
}

struct output *output_open(const struct output_place *place, uint64_t first_sequence,
                           struct moment now, struct metrics *metrics, struct error *error)
{
    struct output *output = alloc_zeroed(1, sizeof *output);
    output->place = *place;
    output->folder = alloc_text(output_drafts_folder(place).text);
    output->publisher =
        (struct publisher){output->folder, place->output_dir, place->ledger_path, metrics};
    output->now = now;
    output->sequence_count = first_sequence;
    output->desk.packer = packer_new();
    ledger_init(&output->ledger);
    if (recover(output, error))
        return output;
    output_close(output);
    return NULL;
}

static void drop_outlet(struct outlet **at)
{
    struct outlet *outlet = *at;
    *at = outlet->next;
    encoder_free(outlet->encoder);
    free(outlet);
}

void output_close(struct output *output)
{
    if (!output)
        return;
    while (output->outlets)
        drop_outlet(&output->outlets);
    ledger_release(&output->ledger);
    packer_free(output->desk.packer);
    staging_release(&output->desk.staging);
    free(output->folder);
    free(output);
}

void output_advance(struct output *output, struct moment now, uint64_t log_position)
{
    output->now = now;
    output->ledger.log_position = GREATER(output->ledger.log_position, log_position);
}

static size_t lane_count(const struct stream *stream)
{
    return 2 * stream->output.shards;
}

/* Where the stream's outlet is, or where it would go. */
static struct outlet **find_outlet(struct output *output, const struct stream *stream)
{
    struct outlet **at = &output->outlets;
    while (*at && (*at)->stream != stream)
        at = &(*at)->next;
    return at;
}

static struct outlet *outlet_of(struct output *output, const struct stream *stream)
{
    struct outlet **at = find_outlet(output, stream);
    if (!*at) {
        *at = alloc_zeroed(1, sizeof **at + lane_count(stream) * sizeof(struct draft *));
        (*at)->stream = stream;
        (*at)->encoder = encoder_new(stream);
    }
    return *at;
}

static void open_draft(struct output *output, const struct sequence *sequence, uint64_t shard,
                       struct draft **lane)
{
    const struct stream *stream = sequence->stream;
    struct draft *draft = *lane = alloc_zeroed(1, sizeof *draft);
    list_append(&output->ledger.drafts, &draft->link);
    draft->lane = lane;
    draft->number = output->ledger.next_number++;
    draft->stream = alloc_text(stream->name);
    draft->stem = alloc_format("%s%s/dt=%.10s/%s-%s-%" PRIu64 "-",
                               sequence->is_incomplete ? "_incomplete/" : "", stream->name,
                               clock_format(sequence->closed_wall_ms).text, stream->name,
                               output->place.node, shard);
    draft->version = stream->version;
    draft->day = sequence->closed_wall_ms / DAY_MS;
    draft->packing.compression = stream->output.compression;
    draft->opened_us = output->now.steady_us;
    draft->due_us = draft->opened_us + stream->output.rotate.max_age_ms * 1000;
    output->failed = !file_open(&draft->file, draft_path(draft, output->folder).text, DISK_CREATE,
                                &output->failure);
}

/* NULL after a failure. */
static struct draft *draft_for(struct output *output, struct outlet *outlet,
                               const struct sequence *sequence)
{
    uint64_t shards = sequence->stream->output.shards;
    uint64_t shard = XXH64(sequence->key.data, sequence->key.size, 0) % shards;
    struct draft **lane = &outlet->lanes[shard + (sequence->is_incomplete ? shards : 0)];
    if (*lane && (*lane)->day != sequence->closed_wall_ms / DAY_MS)
        seal(output, *lane);
    if (!*lane && !output->failed)
        open_draft(output, sequence, shard, lane);
    return output->failed ? NULL : *lane;
}

/* Writes out every draft's records, and gives their buffers back. */
static void write_all(struct output *output)
{
    LIST_EACH (link, &output->ledger.drafts) {
        struct draft *draft = CONTAINER_OF(link, struct draft, link);
        output->failed = output->failed || !draft_write(draft, &output->desk, &output->failure);
        buffer_free(&draft->unwritten);
    }
    output->buffered_bytes = 0;
}

static void add_record(struct output *output, struct draft *draft, struct encoder *encoder,
                       const struct sequence *sequence)
{
    output->buffered_bytes -= draft->unwritten.capacity;
    size_t start = framing_begin(&draft->unwritten);
    encoder_add(encoder, sequence, &draft->unwritten);
    framing_end(&draft->unwritten, start);
    draft->records++;
    draft->steps += sequence->step_count;
    if (draft->unwritten.size >= WRITE_BYTES)
        output->failed = !draft_write(draft, &output->desk, &output->failure);
    output->buffered_bytes += draft->unwritten.capacity;
    if (output->buffered_bytes > output->place.buffer_bytes)
        write_all(output);
}

static bool is_full(const struct draft *draft, const struct rotation *rule)
{
    return draft->records >= rule->max_records ||
           draft->packing.raw_bytes + draft->unwritten.size >= rule->max_bytes;
}

void output_add(struct output *output, const struct sequence *sequence)
{
    if (output->sequence_count++ < output->ledger.sequences || output->failed)
        return;
    struct outlet *outlet = outlet_of(output, sequence->stream);
    struct draft *draft = draft_for(output, outlet, sequence);
    if (!draft)
        return;
    add_record(output, draft, outlet->encoder, sequence);
    if (is_full(draft, &sequence->stream->output.rotate))
        seal(output, draft);
    struct error kept_in_failure;
    if (output->sealed_count >= SEALED_MAX)
        output_commit(output, &kept_in_failure);
}

void output_retire(struct output *output, const struct stream *stream)
{
    struct outlet **at = find_outlet(output, stream);
    if (!*at)
        return;
    for (size_t i = 0; i < lane_count(stream); i++)
        if ((*at)->lanes[i])
            seal(output, (*at)->lanes[i]);
    drop_outlet(at);
}

void output_seal(struct output *output, bool all)
{
    LIST_EACH (link, &output->ledger.drafts) {
        struct draft *draft = CONTAINER_OF(link, struct draft, link);
        if (!draft->serial && (all || draft->due_us <= output->now.steady_us))
            seal(output, draft);
    }
}

void output_flush(struct output *output, bool has_ended_all, uint64_t log_position)
{
    if (has_ended_all)
        output->ledger.emptied_position = GREATER(output->ledger.emptied_position, log_position);
    output_seal(output, true);
}

bool output_needs_commit(const struct output *output)
{
    return output->sealed_count > 0 || output->failed;
}

static bool commit(struct output *output, struct error *error)
{
    struct ledger *ledger = &output->ledger;
    LIST_EACH (link, &ledger->drafts)
        if (!draft_sync(CONTAINER_OF(link, struct draft, link), &output->desk, error))
            return false;
    ledger->sequences = GREATER(ledger->sequences, output->sequence_count);
    output->sealed_count = 0;
    return publish(&output->publisher, ledger, error);
}

bool output_commit(struct output *output, struct error *error)
{
    write_all(output);
    output->failed = output->failed || !commit(output, &output->failure);
    if (output->failed)
        *error = output->failure;
    return !output->failed;
}

uint64_t output_sequence_count(const struct output *output)
{
    return output->sequence_count;
}

uint64_t output_due_us(const struct output *output)
{
    uint64_t due_us = UINT64_MAX;
    LIST_EACH (link, &output->ledger.drafts)
        due_us = LESSER(due_us, CONTAINER_OF(link, struct draft, link)->due_us);
    return due_us;
}

size_t output_memory_bytes(const struct output *output)
{
    return output->buffered_bytes;
}

uint64_t output_unwritten_bytes(const struct output *output)
{
    uint64_t bytes = 0;
    LIST_EACH (link, &output->ledger.drafts)
        bytes += CONTAINER_OF(link, struct draft, link)->unwritten.size;
    return bytes;
}

struct backlog output_backlog(const struct output *output, const char *stream)
{
    struct backlog backlog = {0};
    LIST_EACH (link, &output->ledger.drafts) {
        const struct draft *draft = CONTAINER_OF(link, struct draft, link);
        if (strcmp(draft->stream, stream) != 0)
            continue;
        backlog.steps += draft->steps;
        if (backlog.oldest_us == 0)
            backlog.oldest_us = draft->opened_us;
    }
    return backlog;
}
