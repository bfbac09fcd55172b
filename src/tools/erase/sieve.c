#include "tools/erase/sieve.h"

#include "codec/json/escape.h"
#include "codec/json/scan.h"
#include "entry/line.h"
#include "record/framing.h"
#include "schema/scalar.h"
#include "tools/erase/mentions.h"
#include "util/text.h"

static bool judge_record(struct sieve *sieve, struct slice message, struct error *error)
{
    const struct feature *feature = sieve->keys->feature;
    if (!example_parse(&sieve->example, message, error))
        return false;
    const struct column *column =
        columns_find(&sieve->example.context, slice_of_text(feature->name));
    const struct values *key = column ? column->features : NULL;
    bool is_integer = feature->type == FEATURE_INT64;
    if (!key || key->count != 1 || key->kind != (is_integer ? LIST_OF_INT64 : LIST_OF_BYTES))
        return sieve->content == CONTENT_UNKNOWN ||
               error_set(error, "it has no %s `%s`, which is this stream's key",
                         feature_type_name(feature->type), feature->name);
    sieve->is_erased = erase_keys_find(
        sieve->keys,
        is_integer ? slice_of_text(text_of_integer(key->integers[0]).text) : key->strings[0]);
    uint64_t steps = 0;
    example_length(&sieve->example, &steps);
    *(sieve->is_erased ? &sieve->counts.erased_steps : &sieve->counts.kept_steps) += steps;
    return true;
}

/* These hold nothing that was sent, and their numbers would be taken for keys. */
static bool is_own_member(struct slice name)
{
    static const char *const names[] = {"\"order\"", "\"version\"", "\"time\"", "\"received_us\"",
                                        "\"index\"", "\"id\"",      "\"line\"", "\"reason\""};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_is(name, names[i]))
            return true;
    return false;
}

static bool mentions_key(struct erase_keys *keys, struct slice line)
{
    if (line.data[0] != '{')
        return mentions_in_text(keys, line);
    struct json_scan scan = json_scan_of(line);
    for (struct slice name, value; json_scan_next(&scan, &name, &value) == JSON_SCAN_ITEM;)
        if (!is_own_member(name) && mentions_in_text(keys, value))
            return true;
    return mentions_in_text(keys, slice_between(scan.separator, scan.end));
}

/* It reads no further than the key, which comes before the event. So it is quick, and takes a line
 * that is cut short. `*key` is empty if there is none. */
static bool read_key(struct sieve *sieve, struct slice line, struct slice *key, struct error *error)
{
    *key = slice_of_text("");
    if (line.data[0] != '{')
        return true;
    struct json_scan scan = json_scan_of(line);
    for (struct slice name, value; json_scan_next(&scan, &name, &value) == JSON_SCAN_ITEM;) {
        int64_t version;
        if (slice_is(name, "\"version\"") &&
            scalar_to_int64((struct scalar){SCALAR_NUMBER, value}, &version, error) &&
            version > LINE_VERSION)
            return error_newer_format(error, "it", (unsigned)version, LINE_VERSION);
        if (!slice_is(name, "\"key\"") || value.data[0] != '"')
            continue;
        uint8_t *to = buffer_reserve(&sieve->scratch, value.size);
        uint8_t *end = json_unescape(slice_of(value.data + 1, value.size - 2), to);
        *key = slice_between(to, end ? end : to);
        break;
    }
    return true;
}

/* Whether a rejected line may hold more than its key's event. A CSV row with an unclosed quote
 * takes the next rows with it, and a hole that a power cut left can join two lines. */
static bool may_hold_others(struct slice line)
{
    return memmem(line.data, line.size, "\\n", 2) || memchr(line.data, '\0', line.size);
}

static bool judge_line(struct sieve *sieve, struct slice line, struct error *error)
{
    bool is_whole =
        line.size > 2 && line.data[0] == '{' && memcmp(line.data + line.size - 2, "}\n", 2) == 0;
    if (!is_whole && sieve->content == CONTENT_ARCHIVE)
        return error_set(error, "it is not one whole JSON object");
    struct slice key;
    if (!read_key(sieve, line, &key, error))
        return false;
    bool has_key =
        key.size > 0 && is_whole && (sieve->content == CONTENT_ARCHIVE || !may_hold_others(line));
    sieve->is_erased = erase_keys_find(sieve->keys, key);
    if (!sieve->is_erased && !has_key && mentions_key(sieve->keys, line)) {
        sieve->is_erased = true;
        sieve->counts.mentions++;
    }
    return true;
}

void sieve_open(struct sieve *sieve, const char *path, enum content content,
                struct erase_keys *keys, struct error *error)
{
    *sieve = (struct sieve){.keys = keys, .content = content, .reader = reader_open(path, error)};
    sieve->has_failed = !sieve->reader;
    if (sieve->has_failed)
        return;
    sieve->format = reader_format(sieve->reader);
    if (content == CONTENT_UNKNOWN && reader_holds_lines(sieve->reader))
        sieve->content = CONTENT_ARCHIVE;
}

bool sieve_next(struct sieve *sieve, struct error *error)
{
    if (sieve->has_failed)
        return false;
    bool is_line = sieve->content == CONTENT_ARCHIVE || sieve->content == CONTENT_REJECTED;
    struct record item;
    enum read_result result =
        (is_line ? reader_next_line : reader_next)(sieve->reader, &item, error);
    sieve->has_failed = result == READ_FAILED;
    if (result != READ_RECORD)
        return false;
    sieve->is_erased = false;
    if (!(is_line ? judge_line : judge_record)(sieve, item.message, error)) {
        sieve->has_failed = true;
        return reader_locate_error(sieve->reader, error);
    }
    sieve->bytes = is_line
                       ? item.message
                       : slice_between(item.message.data - FRAMING_HEADER_SIZE,
                                       item.message.data + item.message.size + FRAMING_FOOTER_SIZE);
    *(sieve->is_erased ? &sieve->counts.erased : &sieve->counts.kept) += 1;
    return true;
}

bool sieve_close(struct sieve *sieve)
{
    if (sieve->reader)
        sieve->totals = reader_totals(sieve->reader);
    reader_close(sieve->reader);
    example_release(&sieve->example);
    buffer_free(&sieve->scratch);
    return !sieve->has_failed;
}

bool sieve_count(struct sieve *sieve, const char *path, enum content content,
                 struct erase_keys *keys, struct error *error)
{
    sieve_open(sieve, path, content, keys, error);
    while (sieve_next(sieve, error)) {
    }
    return sieve_close(sieve);
}
