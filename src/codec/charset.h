/* Converts text, as editors and spreadsheets save it, to UTF-8 without a byte order mark.
 *
 * iconv does the conversion; this module chooses the encoding and joins the pieces, so that the
 * output does not depend on how the input is divided. A byte that cannot be converted comes out as
 * invalid UTF-8, so that the caller can refuse just the event that holds it.
 *
 * The encoding is chosen in this order:
 * 1. A byte order mark.
 * 2. The name that the caller gave.
 * 3. UTF-16, if the first bytes have its pattern of zeros.
 * 4. UTF-8 or Windows-1252, whichever fits the first character beyond ASCII. From then on the other
 *    of the two is invalid, and so is text that looks like the code page of another script.
 *
 * A reader belongs to one thread. */
#pragma once

#include <iconv.h>

#include "util/buffer.h"
#include "util/error.h"

#define CHARSET_NAME_UTF8 "utf-8"
#define CHARSET_NAME_UTF16LE "utf-16le"
#define CHARSET_NAME_UTF16BE "utf-16be"
#define CHARSET_NAME_WINDOWS_1252 "windows-1252"

/* A zeroed struct reads UTF-8 or UTF-16, as JSON needs. The first two members may be set before the
 * first piece. */
struct charset_reader {
    const char *name; /* any that iconv knows, or NULL to detect it; it must outlive the reader */
    bool may_be_windows_1252;

    bool has_begun;
    bool is_guess;     /* step 4 applies */
    iconv_t converter; /* NULL until it is needed */
    size_t unit_bytes; /* 2 or 4 for the wide encodings, else 0 */
    bool is_ebcdic;
    struct buffer pending;
};

/* Adds the piece's text to `to`. A few bytes may wait for the next piece, unless `is_last`. Fails
 * only if iconv cannot open the encoding. */
bool charset_convert(struct charset_reader *reader, struct slice piece, bool is_last,
                     struct buffer *to, struct error *error);
void charset_release(struct charset_reader *reader);
