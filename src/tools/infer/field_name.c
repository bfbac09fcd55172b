#include "tools/infer/field_name.h"

#include <ctype.h>

#include "config/names.h"
#include "util/alloc.h"

/* Leaves room in a name for a prefix and a number. */
#define WORDS_MAX 100

/* Lower-case letters and digits, with one underscore wherever a word ends. */
struct words {
    char text[WORDS_MAX + 2];
};

static struct words split_words(const char *path)
{
    struct words words = {0};
    size_t size = 0;
    for (unsigned char before = '\0'; *path && size < WORDS_MAX; before = (unsigned char)*path++) {
        unsigned char byte = (unsigned char)*path;
        if (!isalnum(byte))
            continue;
        if (size > 0 && (!isalnum(before) || (islower(before) && isupper(byte))))
            words.text[size++] = '_';
        words.text[size++] = (char)tolower(byte);
    }
    return words;
}

/* The words of the path's last part. */
static struct words last_words(const char *path)
{
    const char *dot = strrchr(path, '.');
    return split_words(dot && dot[1] ? dot + 1 : path);
}

/* Whether a list like " a b " has the word. */
static bool is_among(struct slice word, const char *list)
{
    for (const char *at = list; (at = strchr(at, ' ')) && at[1]; at++)
        if (slice_equal(word, slice_of(at + 1, strcspn(at + 1, " "))))
            return true;
    return false;
}

/* Whether the words are `stem` and then, joined or not, nothing or one of `endings`. */
static bool is_stem_with(const char *words, const char *stem, const char *endings)
{
    if (strncmp(words, stem, strlen(stem)) != 0)
        return false;
    const char *rest = words + strlen(stem);
    return !*rest || is_among(slice_of_text(rest + (*rest == '_')), endings);
}

size_t field_name_key_rank(const char *path)
{
    static const char *const stems[] = {
        "session", "user_session", "sid",       "visit",  "sequence", "series", "episode", "trip",
        "user",    "visitor",      "anonymous", "client", "customer", "device", "sensor",
    };
    struct words whole = split_words(path), last = last_words(path);
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (is_stem_with(whole.text, stems[i], " id key uuid ") ||
            is_stem_with(last.text, stems[i], " id key uuid "))
            return FIELD_NAME_KEY_WEAK + COUNT_OF(stems) - i;
    if (is_among(slice_of_text(whole.text), " id key "))
        return FIELD_NAME_KEY_WEAK;
    const char *ending = strrchr(whole.text, '_');
    return ending && is_among(slice_of_text(ending + 1), " id key ");
}

bool field_name_suggests_time(const char *path)
{
    struct words words = last_words(path);
    if (strstr(words.text, "time") || strstr(words.text, "date"))
        return true;
    for (const char *at = words.text; *at; at += strspn(at, "_")) {
        size_t size = strcspn(at, "_");
        if (is_among(slice_of(at, size), " t ts at when epoch created updated day "))
            return true;
        at += size;
    }
    return false;
}

bool field_name_suggests_order(const char *path)
{
    static const char *const stems[] = {
        "time", "timestamp", "timeframe", "ts",   "t",     "elapsed",
        "seq",  "sequence",  "step",      "tick", "frame", "index",
    };
    struct words words = last_words(path);
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (is_stem_with(words.text, stems[i], " s sec seconds ms us ns no num number index "))
            return true;
    return false;
}

char *field_name_to_feature(const char *path)
{
    struct error ignored;
    if (name_check(path, &ignored))
        return alloc_text(path);
    struct words words = split_words(path);
    if (name_check(words.text, &ignored))
        return alloc_text(words.text);
    return alloc_format("field%s%s", words.text[0] ? "_" : "", words.text);
}
