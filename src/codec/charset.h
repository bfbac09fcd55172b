/* Charsets: text as editors and spreadsheets save it, to UTF-8 without a byte order mark.
 *
 * Pure, and the output does not depend on how the input is divided. It never fails: what cannot be
 * converted comes out as invalid UTF-8, so that the reader refuses just the event that holds it.
 *
 * A byte order mark outranks all else. Without one, UTF-16 is told by the zeros in its first bytes.
 * Between UTF-8 and Windows-1252 the first character beyond ASCII decides, and from then on the
 * other of the two is invalid. So is what looks like the code page of another script. */
#pragma once

#include "schema/csv_rules.h"
#include "util/buffer.h"

#define CHARSET_SNIFF_BYTES 64

/* A zeroed struct reads UTF-8 or UTF-16, as JSON needs. It holds nothing to free. */
struct charset_reader {
    enum charset charset;     /* may be set before the first piece */
    bool may_be_windows_1252; /* likewise */

    bool has_begun;
    bool is_guess;
    size_t held_size;
    uint8_t held[CHARSET_SNIFF_BYTES];
};

/* Adds the piece's text to `to`. A few bytes may wait for the next piece, unless `is_last`. */
void charset_convert(struct charset_reader *reader, struct slice piece, bool is_last,
                     struct buffer *to);
