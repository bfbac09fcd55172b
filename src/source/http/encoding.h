/* Content-Encoding: what the header says of a body, and what to tell a sender whose body is
 * something else. No message quotes the body. */
#pragma once

#include "util/budget.h"
#include "util/decompress.h"

/* False if the header names no format that seqd reads. */
bool encoding_parse(struct slice header, enum compression_format *declared);

/* The format in which to read the body. `deflate` means zlib, but some senders leave out zlib's
 * header and checksum, and servers take both. */
enum compression_format encoding_resolve(enum compression_format declared, struct slice body);

/* For a body that could not be decompressed: replaces the error, if the header is at fault. */
void encoding_explain(enum compression_format declared, struct slice body, struct error *error);

enum encoding_verdict {
    ENCODING_PLAIN,
    ENCODING_UNDECLARED, /* it is compressed; see the error */
    ENCODING_NO_MEMORY,
};

/* Judges a body that should not be compressed. `may_be_binary` is for samples, which may start with
 * any bytes. Where the first bytes prove nothing, it decompresses up to `max_bytes` to be sure. */
enum encoding_verdict encoding_check_plain(struct slice body, bool may_be_binary, size_t max_bytes,
                                           struct reservation *reservation, struct error *error);
