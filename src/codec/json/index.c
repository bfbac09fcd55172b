#include "codec/json/index.h"

#include "codec/json/grammar.h"
#include "util/text.h"

#define SMALL_EVENT_BYTES (32 * KIB)

/* An upper bound on the number of tokens. Punctuation and words within strings count too. */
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
    json_tokenizer_free(index->large);
    index->large = NULL;
    reservation_give(reservation, index->reserved_bytes);
}

static struct tokenizer *choose_tokenizer(struct json_index *index, struct slice event,
                                          struct reservation *reservation)
{
    json_index_end(index, reservation);
    if (event.size <= SMALL_EVENT_BYTES) {
        if (!index->scratch->tokenizer)
            index->scratch->tokenizer = json_tokenizer_new(SMALL_EVENT_BYTES);
        return index->scratch->tokenizer;
    }
    /* Reserve for the worst case, a token for each byte. Counting is slow, so do that only if the
     * budget refuses. */
    index->reserved_bytes = event.size * sizeof(uint32_t);
    if (!reservation_take(reservation, index->reserved_bytes)) {
        index->reserved_bytes = bound_tokens(event) * sizeof(uint32_t);
        if (!reservation_take(reservation, index->reserved_bytes))
            return NULL;
    }
    index->large = json_tokenizer_new(event.size);
    return index->large;
}

/* Only the tokens that were found take memory, and encoding the event may need what is left. */
static void shrink_reservation(struct json_index *index, size_t count,
                               struct reservation *reservation)
{
    size_t needed = MIN(count * sizeof(uint32_t), index->reserved_bytes);
    reservation_give(reservation, index->reserved_bytes - needed);
    index->reserved_bytes = needed;
}

bool json_index_build(struct json_index *index, struct slice event, struct reservation *reservation)
{
    struct refusal *refusal = index->refusal;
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
    const char *fault = json_tokenizer_run(tokenizer, event.data, event.size, &tokens);
    if (!fault && tokens.starts[tokens.count - 1] != event.size - 1)
        fault = "a quote stands where no string can start";
    if (fault)
        return refuse(refusal, REJECT_SYNTAX, NULL, "%s", fault);
    if (index->large)
        shrink_reservation(index, tokens.count, reservation);
    index->text = (struct json_text){event.data, tokens.starts, tokens.count - 1,
                                     has_escapes ? mirror->data : NULL, false};
    return true;
}
