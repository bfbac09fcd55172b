/* Prometheus's text format. A family's head comes once, followed by all of its series. */
#pragma once

#include "util/buffer.h"

void exposition_add_head(struct buffer *to, const char *name, const char *type, const char *help);
/* Adds `name="value"`, escaped so that any value stays one label. */
void exposition_add_label(struct buffer *to, const char *name, const char *value);
/* Adds the value that ends a series' line. */
void exposition_add_count(struct buffer *to, uint64_t count);
void exposition_add_seconds(struct buffer *to, uint64_t duration_us);
/* A whole family with one series and no labels. */
void exposition_add_single(struct buffer *to, const char *name, const char *type, const char *help,
                           uint64_t count);
