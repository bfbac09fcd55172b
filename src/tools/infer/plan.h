/* The plan: what each trait of the sample becomes in the config, and why. Pure. */
#pragma once

#include "tools/infer/decimal.h"
#include "tools/infer/guess.h"
#include "tools/infer/sessions.h"

enum role {
    ROLE_NONE, /* it needs no mention: an object, say, whose members are traits too */
    ROLE_LEFT_OUT,
    ROLE_KEY,
    ROLE_CONTEXT,
    ROLE_STEP,
};

struct part {
    const struct trait *trait;
    const struct trait *clock; /* the time of day to go with a date, or NULL */
    struct guess guess;
    enum role role;
    bool is_role_guessed;
    char *name;
    size_t absences; /* steps, or for context sessions, without a value */
};

struct plan {
    const struct sample *sample;
    struct decimal decimal;
    struct grouping grouping;
    bool is_key_guessed;
    char *key_name;
    struct part *parts;
    size_t part_count;
    const struct part *order_by; /* or NULL */
    size_t step_count;
    size_t longest_session;
};

/* `session_key` may be NULL. The sample must outlive the plan. Release it also after a failure. */
bool plan_make(struct plan *plan, const struct sample *sample, const char *session_key,
               struct error *error);
void plan_release(struct plan *plan);
