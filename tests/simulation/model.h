/* The model: the promise, checked against what was sent and what the consumer got. It shares no
 * code with the sessions. From the log it learns only the order in which requests arrived. */
#pragma once

#include "consumer.h"
#include "erasures.h"
#include "readers.h"

/* Once every session has ended and all is published. */
void model_check(const struct senders *senders, const struct readers *readers,
                 const struct consumer *consumer, const struct erasures *erasures);
