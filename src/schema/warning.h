/* Why an accepted event draws a warning: the `reason` in the metrics and on the status page.
 *
 * A new reason needs a row here and a test in ingest. Replies, metrics, the log, the
 * status page and import's summary all follow from the table. */
#pragma once

/*      constant, name */
#define WARNING_REASONS(X)                                                                         \
    X(WARNING_STEPLESS, "stepless")   /* no step and an undeclared field, with `stepless: warn` */ \
    X(WARNING_PRECISION, "precision") /* a number has lost digits that matter */                   \
    X(WARNING_KEY, "key")             /* a session key is written as a float */

enum warning_reason {
#define X(constant, name) constant,
    WARNING_REASONS(X)
#undef X
    WARNING_REASON_COUNT
};

static inline const char *warning_reason_name(enum warning_reason reason)
{
#define X(constant, name) name,
    static const char *const names[] = {WARNING_REASONS(X)};
#undef X
    return names[reason];
}
