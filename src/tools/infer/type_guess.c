#include "tools/infer/type_guess.h"

#include <math.h>
#include <stdlib.h>

#include "codec/csv/number.h"
#include "schema/number.h"
#include "tools/infer/decimal_mark.h"
#include "tools/infer/time_guess.h"

/* A float holds every integer up to this. */
#define FLOAT_EXACT_MAX 0x1p24

/* What a value is, as far as the choice of a type goes. */
enum value_class {
    CLASS_GAP = 1 << 0,
    CLASS_FLAG = 1 << 1,
    CLASS_INTEGER = 1 << 2,
    CLASS_CODE = 1 << 3, /* digits that a number would lose: 007, or too many for 64 bits */
    CLASS_REAL = 1 << 4,
    CLASS_NAN = 1 << 5,
    CLASS_TEXT = 1 << 6,
    CLASS_BYTES = 1 << 7,
};

/* What instruments write for a reading that they lack. */
static const char *const sentinels[] = {"-200", "-999", "-9999", "-99999"};

/* A summary of all of a field's values. */
struct value_stats {
    unsigned classes;
    unsigned kinds;     /* a bit for each kind of scalar */
    bool has_bare_real; /* a JSON number that is not an integer */
    bool has_fraction;  /* a number that an int64 would refuse */
    bool has_long;      /* a number, written in full, whose units a float would lose */
    bool is_coarse;     /* a float moves some number by 0.5 or more */
    double least;
    size_t least_count;
    double second_least;
};

static void note_number(struct value_stats *stats, double value)
{
    if (value < stats->least) {
        stats->second_least = stats->least;
        stats->least = value;
        stats->least_count = 0;
    }
    if (value == stats->least)
        stats->least_count++;
    else
        stats->second_least = MIN(stats->second_least, value);
}

static enum value_class classify_number(struct value_stats *stats, struct slice text)
{
    struct number number;
    double value;
    int64_t integer;
    if (!number_parse(text, &number))
        return number_parse_special(text, &value) ? CLASS_NAN : CLASS_TEXT;
    value = number_to_double(&number);
    note_number(stats, value);
    bool is_exact = number_to_int64(&number, 0, &integer) == NUMBER_EXACT;
    stats->has_fraction |= !is_exact || number.exponent != 0;
    stats->has_long |= number.exponent == 0 && fabs(value) > FLOAT_EXACT_MAX;
    stats->is_coarse |= fabs(value - (double)(float)value) >= 0.5;
    if (!number_is_integer_text(text))
        return isfinite((float)value) ? CLASS_REAL : CLASS_NAN;
    if (!isfinite((float)value))
        return CLASS_CODE | CLASS_NAN;
    bool is_padded = number.whole.size > 1 && number.whole.data[0] == '0';
    return is_padded || !is_exact ? CLASS_CODE : CLASS_INTEGER;
}

static struct value_stats collect_stats(const struct sample *sample,
                                        const struct sample_field *field, enum csv_decimal decimal)
{
    static const enum value_class known[] = {
        [SAMPLE_BOOLEAN] = CLASS_FLAG, [SAMPLE_INTEGER] = CLASS_INTEGER,
        [SAMPLE_STRING] = CLASS_TEXT,  [SAMPLE_FLOAT] = CLASS_REAL,
        [SAMPLE_NAN] = CLASS_NAN,      [SAMPLE_BYTES] = CLASS_BYTES,
    };
    struct value_stats stats = {.least = INFINITY, .second_least = INFINITY};
    struct buffer scratch = {0};
    struct sample_walk walk = {.sample = sample, .field = field};
    for (const struct sample_scalar *scalar; (scalar = sample_walk_next(&walk));) {
        struct slice text = guess_text(sample, scalar);
        bool is_cell = scalar->kind == SAMPLE_CELL;
        stats.kinds |= 1U << scalar->kind;
        stats.has_bare_real |= scalar->kind == SAMPLE_NUMBER && !number_is_integer_text(text);
        if (known[scalar->kind])
            stats.classes |= known[scalar->kind];
        else if (guess_is_gap(sample, scalar))
            stats.classes |= CLASS_GAP;
        else if (is_cell && csv_read_flag(text, &(struct value){0}))
            stats.classes |= CLASS_FLAG;
        else if (is_cell && csv_is_number(text) &&
                 !decimal_mark_read(decimal, text, &scratch, &text))
            stats.classes |= CLASS_TEXT;
        else
            stats.classes |= classify_number(&stats, text);
    }
    buffer_free(&scratch);
    return stats;
}

static bool has_kind(const struct value_stats *stats, enum sample_scalar_kind kind)
{
    return stats->kinds & 1U << kind;
}

/* In JSON, text such as "NA" means absent only if `missing` lists it. */
static bool list_missing(struct guess *guess, const struct sample *sample,
                         const struct sample_field *field)
{
    struct sample_walk walk = {.sample = sample, .field = field};
    for (const struct sample_scalar *scalar; (scalar = sample_walk_next(&walk));) {
        if (scalar->kind != SAMPLE_TEXT || !guess_is_gap(sample, scalar))
            continue;
        size_t i = 0;
        while (i < guess->missing_count &&
               !slice_equal(guess->missing[i], guess_text(sample, scalar)))
            i++;
        if (i == GUESS_MISSING_MAX)
            return false;
        guess->missing[i] = guess_text(sample, scalar);
        guess->missing_count = MAX(guess->missing_count, i + 1);
    }
    return true;
}

static const char *find_sentinel(const struct value_stats *stats)
{
    for (size_t i = 0; i < COUNT_OF(sentinels); i++)
        if (stats->least == strtod(sentinels[i], NULL) && stats->least_count > 1 &&
            stats->second_least > stats->least / 2)
            return sentinels[i];
    return NULL;
}

static bool guess_number(struct guess *guess, const struct value_stats *stats, bool is_numeric)
{
    unsigned classes = stats->classes & ~(unsigned)CLASS_GAP;
    /* A sender that quotes all its numbers means them as text. */
    bool is_quoted = !is_numeric && has_kind(stats, SAMPLE_TEXT) &&
                     !has_kind(stats, SAMPLE_NUMBER) && !has_kind(stats, SAMPLE_BOOLEAN) &&
                     !has_kind(stats, SAMPLE_CELL);
    if (classes == 0 || is_quoted || (classes & (CLASS_TEXT | CLASS_BYTES)))
        return false;
    guess->sentinel = find_sentinel(stats);
    if (!(classes & ~(unsigned)(CLASS_FLAG | CLASS_INTEGER))) {
        guess->type = FEATURE_INT64;
        guess->note = classes & CLASS_FLAG ? "true is 1, and false is 0" : NULL;
        return true;
    }
    /* pandas writes a column of ids in this way if one of them is absent. */
    if (!(classes & ~(unsigned)(CLASS_INTEGER | CLASS_REAL)) && stats->has_long &&
        !stats->has_fraction) {
        guess->type = FEATURE_INT64;
        guess->note = "its values are whole, and too long for a float";
        return true;
    }
    guess->type = FEATURE_FLOAT;
    guess->note = stats->has_long ? "CHECK: a float keeps only about 7 of its digits" : NULL;
    guess->is_coarse = stats->is_coarse;
    guess->allow_nan = classes & CLASS_NAN;
    return !(classes & CLASS_FLAG) &&
           (!(classes & CLASS_CODE) || (classes & CLASS_REAL) || stats->has_bare_real);
}

static struct guess guess_values(const struct sample *sample, const struct sample_field *field,
                                 enum csv_decimal decimal)
{
    static const char mixed[] = "no one type takes all its values";
    struct value_stats stats = collect_stats(sample, field, decimal);
    struct guess blank = {.shape = field->shape}, guess = blank;
    if (stats.kinds == 0 || stats.kinds == 1U << SAMPLE_NULL)
        return (struct guess){.flaw = "it has no value in the sample"};
    bool has_integers = has_kind(&stats, SAMPLE_INTEGER);
    bool has_floats = has_kind(&stats, SAMPLE_FLOAT) || has_kind(&stats, SAMPLE_NAN);
    bool has_bytes = has_kind(&stats, SAMPLE_STRING) || has_kind(&stats, SAMPLE_BYTES);
    if (has_integers + has_floats + has_bytes > 1)
        return (struct guess){.flaw = mixed};

    bool may_be_time = !sample->has_records && field->shape.rank == 0 && stats.classes != CLASS_GAP;
    if (may_be_time && time_guess_has_bare_millis(sample, field))
        return (struct guess){.type = FEATURE_STRING,
                              .note = "CHECK: text, since its milliseconds seem to lack leading "
                                      "zeros; to read it as a time, pad them to three digits"};
    if (((may_be_time && time_guess_make(&guess, sample, field, decimal)) ||
         guess_number(&guess, &stats, field->is_numeric)) &&
        list_missing(&guess, sample, field)) {
        guess.has_gaps = guess.shape.rank > 0 && (stats.classes & CLASS_GAP);
        return guess;
    }
    guess = blank;
    guess.flaw = stats.has_bare_real ? mixed : NULL;
    guess.type = stats.classes & CLASS_BYTES ? FEATURE_BYTES : FEATURE_STRING;
    guess.has_gaps = has_kind(&stats, SAMPLE_NULL);
    if ((stats.classes & CLASS_CODE) && !(stats.classes & CLASS_TEXT))
        guess.note = "text, since a number would lose some of its digits";
    else if (has_kind(&stats, SAMPLE_CELL) && (stats.classes & (CLASS_INTEGER | CLASS_REAL)))
        guess.note = "text, since not all its values are numbers";
    return guess;
}

struct guess type_guess_make(const struct sample *sample, const struct sample_field *field,
                             enum csv_decimal decimal)
{
    if (field->is_duplicate)
        return (struct guess){.flaw = "two columns have this name"};
    if (field->is_unnameable)
        return (struct guess){.flaw = "`from` cannot name it"};
    struct guess guess = {.flaw = field->flaw};
    if (!guess.flaw && field->has_pairs)
        guess.flaw = "it is a list of keys and values only in some events";
    if (!guess.flaw && field->has_objects)
        guess.flaw = "it is an object in some events";
    if (!guess.flaw)
        guess = guess_values(sample, field, decimal);
    if (!guess.flaw && guess.has_gaps && guess.shape.sizes[0] < 0)
        guess.flaw = "its lists vary in length and have gaps, which no default can fill";
    /* Any cell is text, if nothing else. */
    if (guess.flaw && !field->has_non_csv_value && sample_field_entry_count(field) > 0)
        return (struct guess){.type = FEATURE_STRING, .note = "text, since it fits no one shape"};
    return guess;
}
