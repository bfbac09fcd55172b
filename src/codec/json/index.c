#include "codec/json/index.h"

#include "codec/json/grammar.h"
#include "codec/scratch.h"
#include "util/text.h"

#define SMALL_EVENT_BYTES (32 * KIB)

/* No fewer than the text's tokens: strings are not told apart, so what is in them counts too. */
static size_t bound_tokens(struct slice text)
{
    size_t count = 0;
    bool follows_break = true;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        bool stands_alone = json_is_punctuation(c) || c < ' ';
        count += !json_is_space(c) && (stands_alone || follows_break);
        follows_break = stands_alone || c == ' ' || c == '"';
    }
    return count;
}

void json_index_end(struct json_index *index, struct reservation *reservation)
{
    if (!index->large)
        return;
    tokenizer_free(index->large);
    index->large = NULL;
    reservation_give(reservation, index->large_paid);
}

static struct tokenizer *choose_tokenizer(struct json_index *index, struct slice event,
                                          struct reservation *reservation)
{
    json_index_end(index, reservation);
    if (event.size <= SMALL_EVENT_BYTES) {
        if (!index->scratch->tokenizer)
            index->scratch->tokenizer = tokenizer_new(SMALL_EVENT_BYTES);
        return index->scratch->tokenizer;
    }
    /* Every byte may be a token. Counting is slow, so it waits until that much is refused. */
    index->large_paid = event.size * sizeof(uint32_t);
    if (!reservation_take(reservation, index->large_paid)) {
        index->large_paid = bound_tokens(event) * sizeof(uint32_t);
        if (!reservation_take(reservation, index->large_paid))
            return NULL;
    }
    index->large = tokenizer_new(event.size);
    return index->large;
}

/* Only the tokens that were found take memory, and encoding the event may need what is left. */
static void refund_tokens(struct json_index *index, size_t count, struct reservation *reservation)
{
    size_t needed = MIN(count * sizeof(uint32_t), index->large_paid);
    reservation_give(reservation, index->large_paid - needed);
    index->large_paid = needed;
}

bool json_index_build(struct json_index *index, struct slice event, struct reservation *reservation,
                      struct refusal *refusal)
{
    if (event.data[0] != '{')
        return refuse(refusal, REJECT_SYNTAX, NULL, "expected a JSON object, got %s",
                      text_excerpt(event).text);
    if (event.data[event.size - 1] != '}')
        return refuse(refusal, REJECT_SYNTAX, NULL,
                      "expected a JSON object, but this one is cut short or followed by more");
    struct buffer *mirror = &index->scratch->converted;
    bool has_escapes = memchr(event.data, '\\', event.size);
    if (has_escapes && !scratch_make_room(reservation, mirror, event.size))
        return refuse_for_memory(refusal);
    struct tokenizer *tokenizer = choose_tokenizer(index, event, reservation);
    if (!tokenizer)
        return refuse_for_memory(refusal);
    struct tokens tokens;
    const char *fault = tokenizer_run(tokenizer, event.data, event.size, &tokens);
    if (!fault && tokens.starts[tokens.count - 1] != event.size - 1)
        fault = "a quote stands where no string can start";
    if (fault)
        return refuse(refusal, REJECT_SYNTAX, NULL, "%s", fault);
    if (index->large)
        refund_tokens(index, tokens.count, reservation);
    index->text = (struct json_text){event.data, tokens.starts, tokens.count - 1,
                                     has_escapes ? mirror->data : NULL};
    return true;
}
