#include "ingest/unknown_fields.h"

#include "util/text.h"

bool unknown_refuse(struct slice name, struct refusal *refusal)
{
    refuse(refusal, REJECT_UNKNOWN, NULL,
           "expected only declared fields (`unknown: reject`), got \"%s\"",
           text_excerpt(name).text);
    refusal->field = name;
    return false;
}

bool unknown_refuse_stepless(struct slice name, struct refusal *refusal)
{
    refuse(refusal, REJECT_STEPLESS, NULL, UNKNOWN_STEPLESS_MESSAGE);
    refusal->field = name;
    return false;
}
