/* Why an event is rejected: the `reason` in the rejected files and in the metrics. */
#pragma once

#define REJECT_REASONS(X)                                                                          \
    X(REJECT_SYNTAX, "syntax")     /* not JSON, not UTF-8, or not an object */                     \
    X(REJECT_KEY, "key")           /* no session key, or a bad one */                              \
    X(REJECT_MISSING, "missing")   /* a step lacks a feature that has no default */                \
    X(REJECT_VALUE, "value")       /* the wrong type, or out of range */                           \
    X(REJECT_SHAPE, "shape")       /* the wrong number of values, or columns of unequal length */  \
    X(REJECT_UNKNOWN, "unknown")   /* an undeclared field, with `unknown: reject` */               \
    X(REJECT_RATE, "rate")         /* its key is over the stream's `rate`; it is not kept */       \
    X(REJECT_STEPLESS, "stepless") /* no step and an undeclared field, with `stepless: reject` */

enum reject_reason {
#define X(constant, name) constant,
    REJECT_REASONS(X)
#undef X
    REJECT_REASON_COUNT
};

static inline const char *reject_reason_name(enum reject_reason reason)
{
#define X(constant, name) name,
    static const char *const names[] = {REJECT_REASONS(X)};
#undef X
    return names[reason];
}
