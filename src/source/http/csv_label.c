#include "source/http/csv_label.h"

#include <ctype.h>

#include "util/wire.h"

/* Browsers on Windows give a .csv file Excel's type. */
static const char *const types[] = {"text/csv", "application/csv", "text/tab-separated-values",
                                    "application/vnd.ms-excel", NULL};
/* Clients add these by default, whatever they send, so the bytes decide among them. */
static const char *const charsets[] = {"utf-8",  "utf8",     "us-ascii",     "ascii",
                                       "utf-16", "utf-16le", "utf-16be",     "iso-8859-1",
                                       "latin1", "cp1252",   "windows-1252", NULL};

static bool is_one_of(struct slice word, const char *const *words)
{
    while (*words && !slice_is_caseless(word, *words))
        words++;
    return *words != NULL;
}

static bool is_at_separator(const struct cursor *from)
{
    return strchr(" \t;=\"", *from->at) != NULL;
}

static struct slice take_word(struct cursor *from)
{
    while (cursor_left(from) > 0 && is_at_separator(from))
        from->at++;
    const uint8_t *start = from->at;
    while (cursor_left(from) > 0 && !is_at_separator(from))
        from->at++;
    return slice_between(start, from->at);
}

/* Shift_JIS, shift-jis and SHIFTJIS are one name. */
static bool is_same_charset(struct slice word, const char *name)
{
    for (size_t i = 0; i < word.size; i++) {
        name += strspn(name, "-_");
        if (word.data[i] == '-' || word.data[i] == '_')
            continue;
        if (!*name || tolower(word.data[i]) != tolower((unsigned char)*name++))
            return false;
    }
    return !*name;
}

static bool is_readable(struct slice charset, const char *encoding)
{
    return is_one_of(charset, charsets) || (encoding && is_same_charset(charset, encoding));
}

enum csv_label csv_label_of(struct slice content_type, const char *encoding)
{
    if (content_type.size == 0)
        return CSV_LABEL_NONE;
    struct cursor from = cursor_of(content_type);
    if (!is_one_of(take_word(&from), types))
        return CSV_LABEL_NONE;
    while (cursor_left(&from) > 0)
        if (slice_is_caseless(take_word(&from), "charset") &&
            !is_readable(take_word(&from), encoding))
            return CSV_LABEL_OTHER_CHARSET;
    return CSV_LABEL_READABLE;
}
