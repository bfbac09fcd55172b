#include "codec/csv/split.h"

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

struct slice csv_trim(struct slice text)
{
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

bool csv_names_alike(struct slice a, struct slice b)
{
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

static const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end, uint8_t delimiter)
{
    while (at < end && (*at == ' ' || *at == '\t') && *at != delimiter)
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
    const uint8_t delimiter = split->delimiter;
    const uint8_t *start = at = skip_spaces(at, end, delimiter);
    if (at < end && *at == '"') {
        at = find_closing_quote(split, start + 1, end);
        add_cell(split, slice_between(start + 1, at));
        return at == end ? NULL : skip_spaces(at + 1, end, delimiter);
    }
    while (at < end && *at != delimiter && !is_line_end(*at))
        at++;
    add_cell(split, csv_trim(slice_between(start, at)));
    return at;
}

static void unescape_cells(struct csv_split *split)
{
    uint8_t *to = buffer_reserve(&split->unescaped, split->raw.size);
    for (size_t i = 0; i < MIN(split->count, CSV_COLUMNS_MAX); i++) {
        struct slice cell = split->cells[i];
        if (cell.data == split->raw.data || cell.data[-1] != '"')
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
    split->has_escapes = false;
    const uint8_t *end = text.data + text.size;
    /* Files that were concatenated keep their byte order marks. */
    bool has_mark = text.size >= 3 && memcmp(text.data, BYTE_ORDER_MARK, 3) == 0;
    const uint8_t *at = take_cell(split, text.data + (has_mark ? 3 : 0), end);
    while (at && at < end && *at == split->delimiter)
        at = take_cell(split, at + 1, end);
    if (!at)
        return is_last ? CSV_SPLIT_UNCLOSED : CSV_SPLIT_SHORT;

    const uint8_t *line_end = find_line_end(at, end);
    if (!is_last && (line_end == end || (*line_end == '\r' && line_end + 1 == end)))
        return CSV_SPLIT_SHORT;
    split->raw = slice_between(text.data, line_end);
    split->size = (size_t)(skip_line_end(line_end, end) - text.data);
    if (line_end != at)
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
