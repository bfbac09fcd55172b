#include "senders.h"

#include <stdio.h>
#include <xxhash.h>

#include "ingest/decode.h"
#include "session/session_rules.h"

#define EVENTS_MAX 4
#define STEPS_MAX 5
#define GROUP_IDS_MAX (GROUP_MAX * (1 + EVENTS_MAX))
/* More than passes between sending a group and committing it. */
#define FLIGHT_US 100000

void senders_release(struct senders *senders)
{
    free(senders->steps.items);
    free(senders->events.items);
    free(senders->requests.items);
    free(senders->attempts.items);
    free(senders->arrivals.items);
    free(senders->to_retry.items);
}

uint8_t pad_letter(size_t step, size_t at)
{
    return (uint8_t)('a' + (step + at * at / 7) % 26);
}

static void make_event(struct senders *senders, const struct rules *rules, bool needs_step)
{
    struct dice *dice = senders->dice;
    struct made_event event = {senders->requests.count, .first_step = senders->steps.count};
    event.key = dice_between(dice, 1, senders->scenario->keys);
    event.step_count = needs_step ? 1 : DICE_PICK(dice, 0, 1, 1, 1, 2, STEPS_MAX);
    event.ends = dice_one_in(dice, (event.step_count > 0 ? 10 : 2) * (rules->is_windowed ? 4 : 1));
    event.has_label = dice_one_in(dice, 4) || (event.step_count == 0 && !event.ends);
    for (size_t i = 0; i < event.step_count; i++) {
        /* Roughly rising, with ties and stragglers. */
        struct made_step step = {.event = senders->events.count};
        step.ts = (int64_t)(senders->steps.count / 4 + dice_between(dice, 0, 6));
        step.pad_size = dice_between(dice, 0, senders->scenario->pad_bytes);
        step.has_level = rules->has_level && dice_one_in(dice, 3);
        step.is_only_level = step.has_level && !needs_step && dice_one_in(dice, 2);
        ARRAY_ADD(senders->steps, step);
    }
    ARRAY_ADD(senders->events, event);
}

/* Its first event has a step, so no two requests make the same entry. */
static size_t make_request(struct senders *senders)
{
    struct request request = {.first_event = senders->events.count};
    request.stream = dice_between(senders->dice, 0, senders->scenario->stream_count - 1);
    request.event_count = dice_between(senders->dice, 1, EVENTS_MAX);
    request.has_idempotency_key = dice_one_in(senders->dice, 2);
    for (size_t i = 0; i < request.event_count; i++)
        make_event(senders, &senders->scenario->streams[request.stream], i == 0);
    ARRAY_ADD(senders->requests, request);
    return senders->requests.count - 1;
}

static bool is_safe_to_retry(const struct senders *senders, const struct request *request,
                             uint64_t now_us)
{
    const struct scenario *scenario = senders->scenario;
    if (!request->may_be_stored)
        return true;
    /* A stream may lose ids once it has more than an equal part of their memory. */
    uint64_t ids_sure_bytes =
        scenario->memory_bytes / session_rules_newest()->ids_divisor / scenario->stream_count;
    uint64_t ids_since = senders->ids_sent - request->ids_before + GROUP_IDS_MAX;
    return (request->has_idempotency_key || scenario->streams[request->stream].has_event_ids) &&
           now_us + FLIGHT_US < request->first_us + 1000 * scenario->dedupe_window_ms &&
           ids_since * session_rules_newest()->id_bytes <= ids_sure_bytes;
}

static size_t choose_request(struct senders *senders, uint64_t now_us)
{
    while (senders->to_retry.count > 0 && dice_one_in(senders->dice, 3)) {
        size_t at = dice_between(senders->dice, 0, senders->to_retry.count - 1);
        size_t index = senders->to_retry.items[at];
        senders->to_retry.items[at] = senders->to_retry.items[--senders->to_retry.count];
        if (is_safe_to_retry(senders, &senders->requests.items[index], now_us))
            return index;
    }
    return make_request(senders);
}

/* `extra` is always sent: a retry must have the same body, whatever the version. */
static void write_step(const struct senders *senders, size_t n, const struct stream *stream,
                       struct buffer *body)
{
    const struct made_step *step = &senders->steps.items[n];
    if (step->has_level)
        buffer_format(body, "\"level\":%zu%s", n, step->is_only_level ? "" : ",");
    if (step->is_only_level) {
        if (stream->order_by)
            buffer_format(body, ",\"ts\":%" PRId64, step->ts);
        return;
    }
    buffer_format(body, "\"n\":%zu,\"extra\":%zu,\"ts\":%" PRId64 ",\"pad\":\"", n, n, step->ts);
    uint8_t *pad = buffer_reserve(body, step->pad_size);
    for (size_t i = 0; i < step->pad_size; i++)
        pad[i] = pad_letter(n, i);
    buffer_commit(body, pad + step->pad_size);
    buffer_add_byte(body, '"');
}

static void write_event(struct senders *senders, size_t index, const struct stream *stream,
                        struct buffer *body)
{
    struct made_event *event = &senders->events.items[index];
    size_t start = body->size;
    buffer_format(body, "{\"key\":%zu,\"undeclared\":%zu%s", event->key, index,
                  event->ends ? ",\"_end\":true" : "");
    if (stream->dedupe_by)
        buffer_format(body, ",\"id\":%zu", index);
    if (event->has_label)
        buffer_format(body, ",\"label\":%zu", index);
    for (size_t i = 0; i < event->step_count; i++) {
        buffer_add_text(body, event->step_count == 1 ? "," : i == 0 ? ",\"_steps\":[{" : "},{");
        write_step(senders, event->first_step + i, stream, body);
    }
    buffer_add_text(body, event->step_count > 1 ? "}]}" : "}");
    event->hash = XXH3_64bits(body->data + start, body->size - start);
    buffer_add_byte(body, '\n');
}

static struct buffer decode(struct senders *senders, size_t index, const struct stream *stream)
{
    const struct request *request = &senders->requests.items[index];
    struct buffer body = {0};
    for (size_t i = 0; i < request->event_count; i++)
        write_event(senders, request->first_event + i, stream, &body);
    char key[32];
    snprintf(key, sizeof key, "request-%zu", index);
    struct budget budget = {.limit = GIB};
    struct reservation reservation = {.budget = &budget};
    struct decode_request input = {.body = buffer_slice(&body), .reservation = &reservation};
    /* As in the commit queue, no two requests have one time. */
    input.received_us = machine_clock().wall_us + (int64_t)senders->attempts.count;
    if (request->has_idempotency_key)
        input.idempotency_key = slice_of_text(key);

    struct batch batch;
    struct error error;
    struct scratch scratch = {0};
    struct decoder *decoder = decoder_new(stream, &scratch);
    EXPECT(decode_json(decoder, &input, &batch, &error) == DECODE_DONE, "%s", error.message);
    EXPECT(batch.counts.rejected == 0, "an event was rejected: %s", batch.rejections[0].message);
    decoder_free(decoder);
    scratch_release(&scratch);
    buffer_free(&batch.rejected_lines);
    buffer_free(&body);
    return batch.entry;
}

void senders_send(struct senders *senders, const struct config *config, uint64_t now_us,
                  struct group *group)
{
    *group = (struct group){.count = DICE_PICK(senders->dice, 1, 1, 2, GROUP_MAX),
                            .ids_before = senders->ids_sent};
    for (size_t i = 0; i < group->count; i++) {
        size_t index = group->requests[i] = choose_request(senders, now_us);
        const struct request *request = &senders->requests.items[index];
        const struct stream *stream = config->streams[request->stream];
        struct buffer entry = decode(senders, index, stream);
        group->submissions[i] = (struct submission){
            .next = i + 1 < group->count ? &group->submissions[i + 1] : NULL,
            .entry = entry,
            .stream = stream->name,
        };
        senders->ids_sent += 1 + request->event_count;
        ARRAY_ADD(senders->attempts,
                  (struct attempt){index, stream->version, XXH3_64bits(entry.data, entry.size)});
    }
}

void senders_hear(struct senders *senders, struct group *group, uint64_t now_us)
{
    static const char *const texts[] = {[OUTCOME_STORED] = "acknowledged",
                                        [OUTCOME_REFUSED] = "refused",
                                        [OUTCOME_UNKNOWN] = "not answered"};
    for (size_t i = 0; i < group->count; i++) {
        struct request *request = &senders->requests.items[group->requests[i]];
        enum outcome outcome = group->submissions[i].outcome;
        trace("request %zu is %s", group->requests[i], texts[outcome]);
        figures.requests_acknowledged += outcome == OUTCOME_STORED;
        figures.requests_refused += outcome == OUTCOME_REFUSED;
        figures.requests_unanswered += outcome == OUTCOME_UNKNOWN;
        request->is_acknowledged |= outcome == OUTCOME_STORED;
        if (outcome != OUTCOME_REFUSED && !request->may_be_stored) {
            request->may_be_stored = true;
            request->first_us = now_us;
            request->ids_before = group->ids_before;
        }
        /* A sender that gives up shows whether what it was told is true. */
        if (dice_percent(senders->dice, outcome == OUTCOME_STORED ? 15 : 60))
            ARRAY_ADD(senders->to_retry, group->requests[i]);
        buffer_free(&group->submissions[i].entry);
    }
}

void senders_witness(struct senders *senders, struct slice entry)
{
    uint64_t hash = XXH3_64bits(entry.data, entry.size);
    size_t at = senders->attempts.count;
    while (at > 0 && senders->attempts.items[at - 1].entry_hash != hash)
        at--;
    EXPECT(at > 0, "the log holds a batch that nobody sent");
    const struct attempt *attempt = &senders->attempts.items[at - 1];
    struct request *request = &senders->requests.items[attempt->request];
    if (request->logged_version > 0) {
        figures.duplicates_logged++;
        return;
    }
    request->logged_version = attempt->version;
    request->arrival = senders->arrivals.count;
    ARRAY_ADD(senders->arrivals, attempt->request);
}
