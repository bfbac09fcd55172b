/* The plan: what each field of the sample becomes in the config, and why. Pure.
 *
 * It is made in stages: group the rows into sessions, guess each field's type, join dates to times
 * of day, move to the context what never changes within a session, choose `order_by`, count absent
 * values, and give each feature a unique name. */
#pragma once

#include "tools/infer/decimal_mark.h"
#include "tools/infer/grouping.h"
#include "tools/infer/guess.h"

enum role {
    ROLE_NONE, /* it needs no mention: an object, say, whose members are fields too */
    ROLE_LEFT_OUT,
    ROLE_KEY,
    ROLE_CONTEXT,
    ROLE_STEP,
};

struct plan_field {
    const struct sample_field *sampled;
    const struct sample_field *time_of_day; /* the time of day to go with a date, or NULL */
    struct guess guess;
    enum role role;
    bool is_role_guessed;
    char *name;
    size_t absences; /* steps, or for context sessions, without a value */
};

struct plan {
    const struct sample *sample;
    struct decimal_mark decimal;
    struct grouping grouping;
    bool is_key_guessed;
    char *key_name;
    struct plan_field *fields;
    size_t field_count;
    const struct plan_field *order_by;     /* or NULL */
    const struct plan_field *coarse_order; /* would be `order_by`, but for a float's digits */
    const struct plan_field *unread_time;  /* text that may be a time, or NULL */
    size_t step_count;
    size_t longest_session;
};

/* `session_key` may be NULL. The sample must outlive the plan. Release it also after a failure. */
bool plan_make(struct plan *plan, const struct sample *sample, const char *session_key,
               struct error *error);
void plan_release(struct plan *plan);
