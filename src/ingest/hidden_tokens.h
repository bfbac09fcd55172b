/* Hides a stream's tokens in what is kept or shown of an event, since some trackers repeat theirs
 * in the body. Asterisks overwrite a token in place, so sizes stay the same.
 *
 * A long token does not occur by chance. It is hidden wherever it stands, also if some of its
 * characters are escaped as in JSON or in a URL. A short one may well be a part of ordinary data.
 * It is hidden only after `token=` or `Bearer `, and where it is the whole value of a field that
 * the stream does not read, or for which it has rejected the event. Pure. */
#pragma once

#include "schema/stream.h"

/* If this is false, the functions for events would change nothing. */
bool tokens_may_be_in(const struct stream *stream, struct slice text);
bool tokens_are_in_key(const struct stream *stream, struct slice key);
/* Whether a key that was read from a line has the asterisks that such a token leaves. */
bool tokens_were_in_key(struct slice key);

/* For text whose fields are not known. */
void tokens_hide_in_text(const struct stream *stream, uint8_t *text, size_t size);
/* For the value of the field `name`. `blamed` is the field of the rejection, or NULL. */
void tokens_hide_in_value(const struct stream *stream, const char *blamed, struct slice name,
                          uint8_t *text, size_t size);
/* For a JSON event, which may be broken. */
void tokens_hide_in_json(const struct stream *stream, const char *blamed, uint8_t *text,
                         size_t size);

/* A remark is no data, so these hide every occurrence, of short tokens too. */
void tokens_hide_in_name(const struct stream *stream, char *name);
void tokens_hide_in_message(const struct stream *stream, char *message);
