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

char *field_name_without_type(const char *name)
{
    static const char types[] =
        " token token_seq float float_seq float32 float64 double real number numeric decimal int "
        "int32 int64 integer long bigint string str text varchar bool boolean category date "
        "datetime timestamp ";
    const char *mark = name + strlen(name);
    while (mark > name && !strchr(":(", *mark ? *mark : ' '))
        mark--;
    bool is_typed = mark > name && is_among(slice_of_text(split_words(mark).text), types);
    while (is_typed && mark > name && strchr(": ", mark[-1]))
        mark--;
    return is_typed && mark > name ? alloc_format("%.*s", (int)(mark - name), name)
                                   : alloc_text(name);
}

char *field_name_of_pair(struct slice key, struct slice member, bool *is_numeric)
{
    char *text = alloc_text_of(member);
    struct words words = split_words(text);
    free(text);
    struct slice type = slice_of_text(words.text);
    *is_numeric = is_among(type, " int_value float_value double_value ");
    if (member.size == 0 || *is_numeric || is_among(type, " string_value bool_value "))
        return alloc_text_of(key);
    return alloc_format("%.*s_%.*s", SLICE_PRINTF(key), SLICE_PRINTF(member));
}

/* The likeliest keys come first. */
static const struct key_stem {
    const char *stem;
    const char *endings;
    bool needs_ending; /* alone, the word has other meanings */
} key_stems[] = {
#define ID " id key uuid guid token hash "
#define NUMBER ID "no nr num number "
    {"session", ID, false},
    {"user_session", ID, false},
    {"domain_session", ID, false},
    {"sid", ID, false},
    {"sess", ID, false},
    {"visit", ID, false},
    {"sequence", ID, false},
    {"series", ID, false},
    {"episode", ID, false},
    {"trip", ID, false},
    {"user_pseudo", ID, false},
    {"user", ID, false},
    {"visitor", ID, false},
    {"full_visitor", ID, false},
    {"distinct", ID, true},
    {"anonymous", ID, false},
    {"client", ID, false},
    {"customer", ID, false},
    {"device", ID, false},
    {"sensor", ID, false},
    {"domain_user", ID, false},
    {"uid", ID, false},
    {"anon", ID, true},
    {"cookie", ID, true},
    {"conversation", ID, true},
    {"trace", ID, true},
    {"case", ID, true},
    {"recording", NUMBER, false},
    {"trajectory", ID, false},
    {"run", NUMBER, true},
    {"subject", NUMBER, false},
    {"participant", NUMBER, false},
    {"patient", NUMBER, false},
    {"person", ID, false},
    {"player", ID, false},
    {"student", ID, false},
    {"member", ID, true},
    {"account", ID, true},
    {"reviewer", ID, true},
    {"machine", NUMBER, false},
    {"engine", NUMBER, true},
    {"unit", NUMBER, true},
    {"vehicle", NUMBER, true},
    {"station", NUMBER, true},
    {"serial", NUMBER, true},
#undef NUMBER
#undef ID
};

/* So many of the first stems also count after another word, as in `ga_session_id`. */
#define SUFFIX_STEMS 13

static bool is_key_name(const char *words, const struct key_stem *key, bool needs_ending)
{
    return is_stem_with(words, key->stem, key->endings) &&
           !(needs_ending && strcmp(words, key->stem) == 0);
}

size_t field_name_key_rank(const char *path)
{
    struct words whole = split_words(path), last = last_words(path);
    for (size_t i = 0; i < COUNT_OF(key_stems); i++)
        if (is_key_name(whole.text, &key_stems[i], key_stems[i].needs_ending) ||
            is_key_name(last.text, &key_stems[i], key_stems[i].needs_ending))
            return FIELD_NAME_KEY_WEAK + SUFFIX_STEMS + COUNT_OF(key_stems) - i;
    for (size_t i = 0; i < SUFFIX_STEMS; i++)
        for (const char *at = last.text; (at = strchr(at, '_')); at++)
            if (is_key_name(at + 1, &key_stems[i], true))
                return FIELD_NAME_KEY_WEAK + SUFFIX_STEMS - i;
    if (is_among(slice_of_text(whole.text), " id key "))
        return FIELD_NAME_KEY_WEAK;
    const char *ending = strrchr(whole.text, '_');
    return ending && is_among(slice_of_text(ending + 1), " id key ");
}

static bool has_word(const struct words *words, const char *list)
{
    for (const char *at = words->text; *at; at += strspn(at, "_")) {
        size_t size = strcspn(at, "_");
        if (is_among(slice_of(at, size), list))
            return true;
        at += size;
    }
    return false;
}

bool field_name_suggests_time(const char *path)
{
    struct words words = last_words(path);
    return strstr(words.text, "time") || strstr(words.text, "date") ||
           has_word(&words, " t ts at when epoch created updated day clock utc unix ");
}

bool field_name_suggests_handling(const char *path)
{
    struct words words = last_words(path);
    return has_word(&words, " sent upload uploaded received server collector etl processed "
                            "processing ingested ingestion inserted load loaded synced ");
}

bool field_name_suggests_date(const char *path)
{
    return field_name_suggests_time(path) ||
           is_among(slice_of_text(last_words(path).text), " dt ds hour ymd yyyymmdd datum fecha ");
}

bool field_name_is_time_of_day(const char *path)
{
    return is_among(slice_of_text(last_words(path).text),
                    " time clock hour tod time_of_day event_time local_time time_utc utc_time hms "
                    "hhmmss zeit uhrzeit hora heure ");
}

bool field_name_suggests_order(const char *path)
{
    static const char *const stems[] = {
        "time",     "timestamp", "timeframe", "ts",    "t",     "elapsed", "seq",
        "sequence", "step",      "tick",      "frame", "index", "cycle",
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
