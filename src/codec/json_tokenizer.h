/* The tokenizer: where each token of a JSON text starts. This is all that we use of simdjson: its
 * first stage, which picks its vector code at run time and validates UTF-8 on the way.
 *
 * Its parsers would add little. An index of tokens gives random access, so features are encoded in
 * the schema's order whatever the sender's, and an error costs only the event that it is in. And
 * we must convert numbers and escapes ourselves anyway: 30-digit integers, "42" for a number, and
 * halves of surrogate pairs are all things that a sender may write and simdjson refuses.
 *
 * The first stage is not public API (it is in simdjson::internal), so any release may change it.
 * tests/unit/codec/json_tokenizer_test.c checks what we assume of it. That test passes with
 * simdjson 3.0.1, on which seqd is developed, and with 4.6.11. Run it with any other version, and
 * add that version here and in meson.build. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tokenizer;

/* For texts of up to `capacity` bytes. It reserves address space for as many tokens, but touches
 * only what the tokens that it finds take. */
struct tokenizer *json_tokenizer_new(size_t capacity);
void json_tokenizer_free(struct tokenizer *tokenizer);

/* A token is a bracket, a colon, a comma, a string, or a run of anything else. */
struct tokens {
    const uint32_t *starts; /* valid until the next run */
    uint32_t count;         /* at least 1 */
};

/* Returns NULL, or what is wrong with the text. It may read 64 bytes past the end. */
const char *json_tokenizer_run(struct tokenizer *tokenizer, const uint8_t *text, size_t size,
                               struct tokens *tokens);

#ifdef __cplusplus
}
#endif
