/* What the fuzz targets share. A target states what must hold with assert(). */
#pragma once

#include "entry/entry.h"
#include "schema/sequence.h"
#include "util/files.h"

/* libFuzzer's entry point, in fuzz.c, hands each input to the target's fuzz(). */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void fuzz(struct slice input);

/* These take from the front of an input, and give zero or nothing once it is used up. */
uint8_t take_byte(struct slice *input);
/* Less than `count`. In a seed, a digit stands for itself. */
size_t take_choice(struct slice *input, size_t count);
/* Up to the next ";;". */
struct slice take_part(struct slice *input);

/* A copy with just BUFFER_PADDING bytes after it, so that ASan sees a read beyond them. */
struct buffer padded_copy(struct slice bytes);

/* The folder is this process's own, and goes when it exits. */
const char *scratch_folder(void);
void scratch_write(const char *path, struct slice content);

/* Streams that use every kind of rule between them. Several are versions of one. */
#define SAMPLE_COUNT 8
#define SAMPLE_AUDIO 7
struct stream *sample_stream(size_t index);

/* Whether rows are as schema/row.h has them. The sessions and the encoder take that on trust. */
bool context_is_sound(const struct stream *stream, struct slice context);
bool steps_are_sound(const struct stream *stream, struct slice steps, size_t count);

/* Requires that the record parses, with every step. */
void check_record(const struct stream *stream, struct slice message, size_t step_count);
/* Adds the sequence's record to `to`, and checks it. */
void encode_and_check(const struct sequence *sequence, struct buffer *to);
