/* POST /v1/erase: the server's part of `seqd erase`.
 *
 * The body has the hashes of the keys (entry/control.h), in hex and one to a line, so no key
 * crosses a listener that has no TLS. The reply comes once the erase entry has been applied. The
 * route changes no published file; the command does that afterwards. */
#pragma once

#include "source/http/exchange.h"

#define ERASE_LINE_BYTES (2 * sizeof(struct id) + 1)

void route_erase(struct exchange *exchange, const struct http_request *request);

struct folder_id {
    char text[48];
};

/* The value for the parameters `data_dir` and `output_dir`, by which a client makes sure that the
 * server uses its folders. It is the same by any path to the folder, and "none" if there is none.
 */
struct folder_id folder_id_of(const char *path);
