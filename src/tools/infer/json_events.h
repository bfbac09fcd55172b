/* Opens the sample's JSON events one at a time, and tells what the open one holds.
 *
 * It uses the decoder's splitter, reader and rule for `_end`, so that the two agree on what a file
 * says. Unlike the decoder it knows no fields beforehand, so its users walk them with a cursor. */
#pragma once

#include "codec/json/cursor.h"
#include "codec/json/reader.h"
#include "codec/json/split.h"
#include "tools/infer/sample.h"

#define STEPS_FIELD "_steps"

struct json_events {
    struct sample *sample;
    struct fields fields;
    struct source end;
    struct value *values;
    struct scratch scratch;
    struct json_reader reader;
    struct refusal refusal;
    struct budget budget;
    struct reservation reservation;
    struct buffer path;    /* of the member that is being added */
    struct buffer wrapped; /* a CSV cell within an object, since only objects are indexed */
    bool has_sought_steps;
};

struct json_events *json_events_new(struct sample *sample);
void json_events_free(struct json_events *events);

/* Checks the syntax of an event, and makes it the open one. */
bool json_events_open(struct json_events *events, struct slice text);
/* Opens the next event that is well formed. The splitter's `body` starts at `line`. */
enum split_status json_events_open_next(struct json_events *events, struct splitter *splitter,
                                        struct slice body, uint64_t line, struct piece *piece,
                                        struct error *error);

/* Walks the object or list of the open event that is at this position. */
struct json_cursor json_events_enter(const struct json_events *events, uint32_t position);
/* Whether the open event has `_end`, true or not. */
bool json_events_has_end(const struct json_events *events);
/* The open event's member with this key, which may be absent. Of two, the last wins. */
struct value json_events_member(const struct json_events *events, const char *key);

/* An item of a list such as [{"key": "page", "value": ...}]. */
struct pair {
    struct json_item key;
    struct json_item value;
};

/* False unless the value is one pair. */
bool json_events_read_pair(const struct json_events *events, struct value object,
                           struct pair *pair);
/* Whether the value is a list of pairs, and not empty. If a `name` comes twice, it is rather a list
 * of readings. */
bool json_events_are_pairs(const struct json_events *events, struct value value);
bool json_events_are_objects(const struct json_events *events, struct value value);
