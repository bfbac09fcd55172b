#include "codec/csv/split.h"

#include <ctype.h>

#include "util/alloc.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_line_end(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

static const uint8_t *find_line_end(const uint8_t *at, const uint8_t *end)
{
    while (at < end && !is_line_end(*at))
        at++;
    return at;
}

static const uint8_t *skip_line_end(const uint8_t *at, const uint8_t *end)
{
    return at == end ? at : at + 1 + (*at == '\r' && at + 1 < end && at[1] == '\n');
}

size_t csv_line_size(struct slice text)
{
    const uint8_t *end = text.data + text.size;
    return (size_t)(skip_line_end(find_line_end(text.data, end), end) - text.data);
}

static bool is_visible_ascii(uint8_t byte)
{
    return byte > ' ' && byte < 0x80;
}

struct slice csv_trim(struct slice text)
{
    if (text.size > 0 && is_visible_ascii(text.data[0]) &&
        is_visible_ascii(text.data[text.size - 1]))
        return text;
    for (;;) {
        const uint8_t *end = text.data + text.size;
        if (text.size >= 1 && (text.data[0] == ' ' || text.data[0] == '\t'))
            text = slice_between(text.data + 1, end);
        else if (text.size >= 1 && (end[-1] == ' ' || end[-1] == '\t'))
            text.size--;
        else if (text.size >= 2 && memcmp(text.data, NO_BREAK_SPACE, 2) == 0)
            text = slice_between(text.data + 2, end);
        else if (text.size >= 2 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0)
            text.size -= 2;
        else
            return text;
    }
}

bool csv_is_blank(struct slice cell)
{
    /* DOS ended a file with Ctrl-Z. */
    static const char blanks[] = " \t,;\x1a";
    for (size_t i = 0; i < cell.size; i++)
        if (!memchr(blanks, cell.data[i], sizeof blanks - 1))
            return false;
    return true;
}

static size_t gap_size(struct slice name, size_t at)
{
    uint8_t byte = name.data[at];
    if (byte == ' ' || byte == '_' || byte == '-' || byte == '\t' || byte == '\n')
        return 1;
    return name.size - at >= 2 && memcmp(name.data + at, NO_BREAK_SPACE, 2) == 0 ? 2 : 0;
}

/* The next byte in lower case, which covers ASCII and Latin-1, or `_` for a run of gaps. */
static uint8_t take_folded(struct slice name, size_t *at)
{
    size_t start = *at;
    while (*at < name.size && gap_size(name, *at) > 0)
        *at += gap_size(name, *at);
    if (*at > start)
        return '_';
    uint8_t byte = name.data[(*at)++];
    bool is_latin = start > 0 && name.data[start - 1] == 0xc3 && byte <= 0x9e && byte != 0x97;
    return is_latin || (byte >= 'A' && byte <= 'Z') ? byte | 0x20 : byte;
}

static bool are_other_characters(uint8_t a, uint8_t b)
{
    return isalnum(a) && isalnum(b) && (a | 0x20) != (b | 0x20);
}

/* Every row is compared with the header, so the usual difference is seen without folding. */
static bool differ_at_an_end(struct slice a, struct slice b)
{
    return a.size > 0 && b.size > 0 &&
           (are_other_characters(a.data[a.size - 1], b.data[b.size - 1]) ||
            are_other_characters(a.data[0], b.data[0]));
}

bool csv_names_alike(struct slice a, struct slice b)
{
    if (differ_at_an_end(a, b))
        return false;
    size_t i = 0, j = 0;
    while (i < a.size && j < b.size)
        if (take_folded(a, &i) != take_folded(b, &j))
            return false;
    return i == a.size && j == b.size;
}

static void add_cell(struct csv_split *split, struct slice cell)
{
    if (split->count == split->capacity && split->count < CSV_COLUMNS_MAX) {
        split->capacity = MAX(2 * split->capacity, 16);
        split->cells = alloc_resize(split->cells, split->capacity, sizeof *split->cells);
    }
    if (split->count < CSV_COLUMNS_MAX)
        split->cells[split->count] = cell;
    split->count++;
}

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

static const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end)
{
    while (at < end && is_space(*at))
        at++;
    return at;
}

/* Returns the end of the delimiter that starts at `at`, or `at` if none does. */
static inline const uint8_t *skip_delimiter(const struct csv_delimiter *delimiter,
                                            const uint8_t *at, const uint8_t *end)
{
    if (delimiter->is_whitespace)
        return skip_spaces(at, end);
    const uint8_t *next = at;
    for (const char *wanted = delimiter->text; *wanted; wanted++)
        if (next == end || *next++ != (uint8_t)*wanted)
            return at;
    return next;
}

/* Skips the spaces around a cell, unless they start a delimiter. */
static inline const uint8_t *skip_padding(const struct csv_delimiter *delimiter, const uint8_t *at,
                                          const uint8_t *end)
{
    while (at < end && is_space(*at) && skip_delimiter(delimiter, at, end) == at)
        at++;
    return at;
}

static const uint8_t *find_cell_end(const struct csv_delimiter *delimiter, const uint8_t *at,
                                    const uint8_t *end)
{
    /* The first test passes most bytes. Tabs and line ends are no higher than CR. */
    const uint8_t first = (uint8_t)delimiter->text[0];
    while (at < end && ((*at != first && *at > '\r') ||
                        (!is_line_end(*at) && skip_delimiter(delimiter, at, end) == at)))
        at++;
    return at;
}

/* Returns `end` if the quote is not closed. */
static const uint8_t *find_closing_quote(struct csv_split *split, const uint8_t *at,
                                         const uint8_t *end)
{
    for (; at < end; at++) {
        if (*at == '"' && (at + 1 == end || at[1] != '"'))
            break;
        split->has_escapes |= *at == '"' || *at == '\r';
        split->line_breaks += *at == '\r' || (*at == '\n' && at[-1] != '\r');
        at += *at == '"';
    }
    return at;
}

/* Returns where the cell ends, or NULL if its quote is still open. */
static const uint8_t *take_cell(struct csv_split *split, const uint8_t *at, const uint8_t *end)
{
    const struct csv_delimiter *delimiter = &split->delimiter;
    const uint8_t *start = at = skip_padding(delimiter, at, end);
    if (at < end && *at == '"') {
        at = find_closing_quote(split, start + 1, end);
        add_cell(split, slice_between(start + 1, at));
        return at == end ? NULL : skip_padding(delimiter, at + 1, end);
    }
    at = find_cell_end(delimiter, at, end);
    add_cell(split, csv_trim(slice_between(start, at)));
    return at;
}

/* Returns where the last cell ends, or NULL if its quote is still open. */
static const uint8_t *take_cells(struct csv_split *split, const uint8_t *at, const uint8_t *end)
{
    /* Whitespace at either end of a row divides nothing. */
    const bool is_whitespace = split->delimiter.is_whitespace;
    if (is_whitespace)
        at = skip_spaces(at, end);
    for (;;) {
        const uint8_t *cell_end = take_cell(split, at, end);
        if (!cell_end)
            return NULL;
        at = skip_delimiter(&split->delimiter, cell_end, end);
        if (at == cell_end || (is_whitespace && (at == end || is_line_end(*at))))
            return at;
    }
}

/* Unescaping moves the quoted cells, and only them, out of the row. */
bool csv_split_is_quoted(const struct csv_split *split, size_t index)
{
    uintptr_t offset = (uintptr_t)split->cells[index].data - (uintptr_t)split->raw.data;
    return offset > split->raw.size || (offset > 0 && split->raw.data[offset - 1] == '"');
}

bool csv_split_is_empty(const struct csv_split *split)
{
    for (size_t i = 0; i < MIN(split->count, CSV_COLUMNS_MAX); i++)
        if (!csv_is_blank(split->cells[i]))
            return false;
    return split->count <= CSV_COLUMNS_MAX;
}

static struct slice without_semicolons(struct slice text)
{
    while (text.size > 0 && text.data[text.size - 1] == ';')
        text.size--;
    return csv_trim(text);
}

/* `rest` is what follows the last cell on its line. Returns what is left of it. */
static struct slice drop_terminator(struct csv_split *split, struct slice rest)
{
    size_t last = MIN(split->count, CSV_COLUMNS_MAX) - 1;
    struct slice *text = csv_split_is_quoted(split, last) ? &rest : &split->cells[last];
    struct slice kept = without_semicolons(csv_trim(*text));
    split->had_terminator = kept.size < text->size;
    *text = kept;
    return rest;
}

static void unescape_cells(struct csv_split *split)
{
    uint8_t *to = buffer_reserve(&split->unescaped, split->raw.size);
    for (size_t i = 0; i < MIN(split->count, CSV_COLUMNS_MAX); i++) {
        struct slice cell = split->cells[i];
        if (!csv_split_is_quoted(split, i))
            continue;
        const uint8_t *start = to;
        for (const uint8_t *at = cell.data, *end = at + cell.size; at < end;) {
            *to++ = *at == '\r' ? '\n' : *at;
            at = *at == '\r' ? skip_line_end(at, end) : at + 1 + (*at == '"');
        }
        split->cells[i] = slice_between(start, to);
    }
}

enum csv_split_status csv_split_row(struct csv_split *split, struct slice text, bool is_last)
{
    split->count = split->line_breaks = 0;
    split->has_escapes = split->had_terminator = false;
    const uint8_t *end = text.data + text.size;
    /* Files that were concatenated keep their byte order marks. */
    bool has_mark = text.size >= 3 && memcmp(text.data, BYTE_ORDER_MARK, 3) == 0;
    const uint8_t *at = take_cells(split, text.data + (has_mark ? 3 : 0), end);
    if (!at)
        return is_last ? CSV_SPLIT_UNCLOSED : CSV_SPLIT_SHORT;

    const uint8_t *line_end = find_line_end(at, end);
    if (!is_last && (line_end == end || (*line_end == '\r' && line_end + 1 == end)))
        return CSV_SPLIT_SHORT;
    split->raw = slice_between(text.data, line_end);
    split->size = (size_t)(skip_line_end(line_end, end) - text.data);
    struct slice rest = slice_between(at, line_end);
    if (split->drops_terminator)
        rest = drop_terminator(split, rest);
    if (rest.size > 0)
        return split->line_breaks > 0 ? CSV_SPLIT_UNCLOSED : CSV_SPLIT_STRAY;
    if (split->has_escapes)
        unescape_cells(split);
    return CSV_SPLIT_ROW;
}

void csv_split_release(struct csv_split *split)
{
    free(split->cells);
    buffer_free(&split->unescaped);
}
