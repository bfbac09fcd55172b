/* Advice on a date that is not ISO 8601: the `format` that would read it. Pure. */
#pragma once

#include "util/error.h"
#include "util/slice.h"

/* Adds to the message which format reads `text`, or which two if day and month could change places.
 * Failing that, it points out an impossible date or a zone's name, or only names the setting.
 * Returns false. */
bool date_advise(struct slice text, struct error *error);
