/* The target of a request: its path, its query and their percent-encoding. Nothing allocates. */
#pragma once

#include "util/text.h"

#define URL_CAPTURES_MAX 2

struct url {
    struct slice path;
    struct slice query; /* without the "?" */
};

/* Also takes the absolute form, which proxies may send. */
struct url url_split(struct slice target);

/* A "*" in the pattern matches one whole segment, even an empty one. Those go to `captures`, still
 * encoded, so that an encoded slash divides nothing. */
bool url_match(struct slice path, const char *pattern, struct slice captures[URL_CAPTURES_MAX]);

/* Takes the next parameter off the front of `query`, still encoded. False if there is none. */
bool url_next_parameter(struct slice *query, struct slice *name, struct slice *value);
/* Finds the first parameter of that name. Its value is still encoded, and empty without a "=". */
bool url_find_parameter(struct slice query, const char *name, struct slice *value);

enum url_status {
    URL_DECODED,
    URL_BAD_ESCAPE,
    URL_TOO_LONG,
};

/* Decodes a segment of a path, in which "+" is itself. */
enum url_status url_decode(struct slice text, uint8_t *to, size_t capacity, size_t *size);
/* Decodes a parameter's name or value, in which "+" is a space. */
enum url_status url_decode_form(struct slice text, uint8_t *to, size_t capacity, size_t *size);

/* A part of a URL as a message may quote it. A misplaced `?` or `&` may have a token behind it. */
struct excerpt url_excerpt(struct slice text);
