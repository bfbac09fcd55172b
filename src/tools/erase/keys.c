#include "tools/erase/keys.h"

#include "codec/charset.h"
#include "schema/number.h"
#include "tools/input/input_file.h"
#include "util/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void erase_keys_init(struct erase_keys *keys, const struct stream *stream)
{
    *keys = (struct erase_keys){.feature = &stream->key, .table.item_size = sizeof(bool)};
}

void erase_keys_release(struct erase_keys *keys)
{
    names_free(&keys->names);
    intern_table_release(&keys->table);
}

bool erase_keys_find(struct erase_keys *keys, struct slice text)
{
    bool *is_found = intern_table_find(&keys->table, text);
    if (!is_found)
        return false;
    keys->found_count += !*is_found;
    *is_found = true;
    return true;
}

size_t erase_keys_first_unfound(const struct erase_keys *keys)
{
    size_t number = 0;
    while (number < keys->table.count && *(bool *)intern_table_item(&keys->table, number))
        number++;
    return number;
}

static void insert(struct erase_keys *keys, struct slice key)
{
    if (intern_table_find(&keys->table, key))
        return;
    intern_table_add(&keys->table, key);
    char text[STREAM_KEY_MAX + 1];
    *slice_put((uint8_t *)text, key) = '\0';
    names_add(&keys->names, text);
    for (size_t i = 0; i < keys->size_count; i++)
        if (keys->sizes[i] == key.size)
            return;
    keys->sizes[keys->size_count++] = (uint16_t)key.size;
}

/* An exponent is refused: it is how a spreadsheet shows a long number whose digits it has lost. So
 * is 1.000, which may mean a thousand. */
static bool add_integer(struct erase_keys *keys, struct slice text, struct error *error)
{
    struct number number;
    int64_t value;
    if (!number_parse(text, &number) || memchr(text.data, 'e', text.size) ||
        memchr(text.data, 'E', text.size) || number.fraction.size >= 3 ||
        number_to_int64(&number, 0, &value) != NUMBER_EXACT)
        return error_set(error, "%s is an int64, and this is not one in plain digits",
                         keys->feature->name);
    insert(keys, slice_of_text(text_of_integer(value).text));
    return true;
}

/* `min`, `max` and `missing` are not applied, since an earlier config may have had others. */
bool erase_keys_add(struct erase_keys *keys, struct slice text, struct error *error)
{
    if (text.size == 0 || text.size > STREAM_KEY_MAX)
        return error_set(error, "a session key has 1 to %d bytes, and this has %zu", STREAM_KEY_MAX,
                         text.size);
    if (!text_is_utf8(text) || memchr(text.data, '\0', text.size))
        return error_set(error, "this is not text in UTF-8 or, in a file, UTF-16");
    if (keys->feature->type == FEATURE_INT64)
        return add_integer(keys, text, error);
    insert(keys, text);
    return true;
}

/* Keys files */

/* The size of the white space, visible or not, that `text` starts or ends with. */
static size_t measure_space(struct slice text, bool is_at_end)
{
    static const char *const spaces[] = {" ",      "\t",     "\u00a0", "\u200b", "\u200e",
                                         "\u200f", "\u202f", "\u3000", "\ufeff"};
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        size_t size = strlen(spaces[i]);
        if (text.size >= size &&
            memcmp(text.data + (is_at_end ? text.size - size : 0), spaces[i], size) == 0)
            return size;
    }
    return 0;
}

static struct slice trim(struct slice text)
{
    for (size_t size; (size = measure_space(text, false)) > 0;)
        text = slice_of(text.data + size, text.size - size);
    for (size_t size; (size = measure_space(text, true)) > 0;)
        text.size -= size;
    return text;
}

static bool has_any(struct slice text, const char *bytes)
{
    for (; *bytes; bytes++)
        if (memchr(text.data, *bytes, text.size))
            return true;
    return false;
}

/* Quotes are CSV's. */
static bool unquote(struct slice line, struct buffer *key, struct error *error)
{
    if (has_any(line, "\\"))
        return error_set(error, "a backslash between quotes may be an escape or a part of the key; "
                                "write the key without quotes, or give it with --key");
    for (size_t i = 1; i < line.size; i++) {
        if (line.data[i] == '"' && i + 1 == line.size)
            return true;
        if (line.data[i] == '"' && line.data[++i] != '"')
            break;
        buffer_add_byte(key, line.data[i]);
    }
    return error_set(error, "expected one key between double quotes");
}

static bool is_header(const struct feature *feature, struct slice text)
{
    for (size_t i = 0; i < feature->from_count; i++)
        if (slice_is_caseless(text, feature->from[i]))
            return true;
    return slice_is_caseless(text, feature->name);
}

static bool check_bare(const struct erase_keys *keys, struct slice line, struct error *error)
{
    static const char advice[] = "if that is a part of the key, put the key in double quotes";
    struct slice text = trim(line);
    if (text.size != line.size && keys->feature->type != FEATURE_INT64)
        return error_set(error, "there is white space around the key: remove it or, %s", advice);
    if (has_any(text, ",;\t"))
        return error_set(error, "expected one key a line, got a comma, semicolon or tab; %s",
                         advice);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ')
            return error_set(error, "there is a control character in the line; %s", advice);
    if (text.data[0] == '\'' || text.data[0] == '[' || slice_starts_with(text, "{\"") ||
        slice_starts_with(text, "=\"") || slice_starts_with(text, "\u201c"))
        return error_set(error, "expected the bare key, got a quote or bracket before it; %s",
                         advice);
    return true;
}

static bool add_line(struct erase_keys *keys, struct slice line, bool is_first, struct error *error)
{
    struct slice text = trim(line);
    struct buffer unquoted = {0};
    bool is_quoted = text.data[0] == '"';
    bool done = is_quoted ? unquote(text, &unquoted, error) : check_bare(keys, line, error);
    struct slice key = is_quoted ? buffer_slice(&unquoted) : text;
    if (done && !(is_first && is_header(keys->feature, key)))
        done = erase_keys_add(keys, key, error);
    buffer_free(&unquoted);
    return done;
}

static bool add_lines(struct erase_keys *keys, struct slice text, const char *name,
                      struct error *error)
{
    const uint8_t *end = text.data + text.size;
    /* DOS ends a file with Ctrl-Z. */
    end -= text.size > 0 && end[-1] == 0x1a;
    bool is_first = true;
    size_t number = 1;
    for (const uint8_t *at = text.data; at < end; number++) {
        const uint8_t *start = at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        struct slice line = slice_between(start, at);
        at += end - at >= 2 && at[0] == '\r' && at[1] == '\n' ? 2 : at < end;
        /* Files that were joined keep their byte order marks. */
        while (slice_starts_with(line, BYTE_ORDER_MARK))
            line = slice_between(line.data + strlen(BYTE_ORDER_MARK), line.data + line.size);
        if (trim(line).size == 0)
            continue;
        if (!add_line(keys, line, is_first, error))
            return error_prefix(error, "%s:%zu", name, number);
        is_first = false;
    }
    return true;
}

static bool read_text(const char *path, struct buffer *text, struct error *error)
{
    struct progress_meter meter;
    progress_meter_start(&meter);
    progress_meter_begin_stage(&meter, "keys", 0);
    struct input_file *file = input_file_open(path, 0, &meter, error);
    struct charset_reader charset = {0};
    struct buffer piece = {0};
    bool done = file != NULL;
    while (done && !input_file_has_ended(file)) {
        piece.size = 0;
        done = input_file_read(file, &piece, error) &&
               charset_convert(&charset, buffer_slice(&piece), input_file_has_ended(file), text,
                               error);
    }
    buffer_free(&piece);
    charset_release(&charset);
    input_file_close(file);
    progress_meter_stop(&meter);
    return done;
}

bool erase_keys_load(struct erase_keys *keys, const char *path, struct error *error)
{
    struct buffer text = {0};
    bool done = read_text(path, &text, error) &&
                add_lines(keys, buffer_slice(&text), input_file_name(path), error);
    buffer_free(&text);
    return done;
}
