/* Status: what GET /v1/status says, and the page that shows it. docs/monitoring.md lists the
 * fields. It belongs to the admin listener's thread. */
#pragma once

#include "config/config.h"
#include "metrics/metrics.h"

/* page/page.html, with its styles and scripts. */
extern const char status_page[];

/* Adds the JSON. `refusal` is why events are being refused, or NULL. */
void status_describe(const struct config *config, struct metrics *metrics, const char *refusal,
                     struct buffer *to);
