/* Looks for the keys where no field says whose data it is. In doubt, the answer is yes. */
#pragma once

#include "tools/erase/keys.h"

/* Whether a key stands in the text as a word of its own: user-1 is not in user-12. It is also found
 * beneath JSON escapes, URL escapes, CSV's doubled quotes and base64, a few layers deep. */
bool mentions_in_text(struct erase_keys *keys, struct slice text);

/* Whether a key follows its size as a varint, as in a log, a checkpoint or protobuf. */
bool mentions_in_binary(struct erase_keys *keys, struct slice bytes);
