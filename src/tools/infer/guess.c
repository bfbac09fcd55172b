#include "tools/infer/guess.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "codec/csv/number.h"
#include "codec/csv/split.h"
#include "schema/number.h"
#include "tools/infer/decimal.h"
#include "tools/infer/times.h"

/* A float holds every integer up to this. */
#define FLOAT_EXACT_MAX 0x1p24

/* What a value is, as far as the choice of a type goes. */
enum sort {
    SORT_GAP = 1 << 0,
    SORT_FLAG = 1 << 1,
    SORT_INTEGER = 1 << 2,
    SORT_CODE = 1 << 3, /* digits that a number would lose: 007, or too many for 64 bits */
    SORT_REAL = 1 << 4,
    SORT_NAN = 1 << 5,
    SORT_TEXT = 1 << 6,
    SORT_BYTES = 1 << 7,
};

/* What instruments write for a reading that they lack. */
static const char *const outliers[] = {"-200", "-999", "-9999", "-99999"};

struct census {
    unsigned sorts;
    unsigned kinds; /* a bit for each atom_kind */
    bool has_bare_real;
    bool has_fraction; /* or another real that an int64 would refuse */
    bool has_long;     /* a number, written in full, whose units a float would lose */
    double least;
    size_t least_count;
    double second_least;
};

struct slice guess_text(const struct sample *sample, const struct atom *atom)
{
    struct slice text = sample_text(sample, atom);
    return atom->kind == ATOM_CELL ? csv_trim(text) : text;
}

bool guess_is_gap(const struct sample *sample, const struct atom *atom)
{
    struct slice text = guess_text(sample, atom);
    return atom->kind == ATOM_NULL || ((atom->kind == ATOM_CELL || atom->kind == ATOM_TEXT) &&
                                       (text.size == 0 || csv_is_missing(text)));
}

bool guess_takes(const struct guess *guess, const struct sample *sample,
                 const struct sample_entry *entry)
{
    return guess->shape.rank > 0 || guess->type == FEATURE_STRING ||
           !guess_is_gap(sample, sample_atom(sample, entry->first_atom));
}

static void note_number(struct census *census, double value)
{
    if (value < census->least) {
        census->second_least = census->least;
        census->least = value;
        census->least_count = 0;
    }
    if (value == census->least)
        census->least_count++;
    else
        census->second_least = MIN(census->second_least, value);
}

static enum sort sort_number(struct census *census, struct slice text)
{
    struct number number;
    double value;
    int64_t integer;
    if (!number_parse(text, &number))
        return number_parse_special(text, &value) ? SORT_NAN : SORT_TEXT;
    value = number_to_double(&number);
    note_number(census, value);
    bool is_exact = number_to_int64(&number, 0, &integer) == NUMBER_EXACT;
    census->has_fraction |= !is_exact || number.exponent != 0;
    census->has_long |= number.exponent == 0 && fabs(value) > FLOAT_EXACT_MAX;
    if (!number_is_integer_text(text))
        return isfinite((float)value) ? SORT_REAL : SORT_NAN;
    if (!isfinite((float)value))
        return SORT_CODE | SORT_NAN;
    bool is_padded = number.whole.size > 1 && number.whole.data[0] == '0';
    return is_padded || !is_exact ? SORT_CODE : SORT_INTEGER;
}

static bool is_word(struct slice text, const char *word)
{
    return text.size == strlen(word) && strncasecmp((const char *)text.data, word, text.size) == 0;
}

static struct census take_census(const struct sample *sample, const struct trait *trait,
                                 enum csv_decimal decimal)
{
    static const enum sort known[] = {
        [ATOM_BOOLEAN] = SORT_FLAG, [ATOM_INTEGER] = SORT_INTEGER, [ATOM_STRING] = SORT_TEXT,
        [ATOM_FLOAT] = SORT_REAL,   [ATOM_NAN] = SORT_NAN,         [ATOM_BYTES] = SORT_BYTES,
    };
    struct census census = {.least = INFINITY, .second_least = INFINITY};
    struct buffer scratch = {0};
    struct atom_walk walk = {.sample = sample, .trait = trait};
    for (const struct atom *atom; (atom = atom_walk_next(&walk));) {
        struct slice text = guess_text(sample, atom);
        bool is_cell = atom->kind == ATOM_CELL;
        census.kinds |= 1U << atom->kind;
        census.has_bare_real |= atom->kind == ATOM_NUMBER && !number_is_integer_text(text);
        if (known[atom->kind])
            census.sorts |= known[atom->kind];
        else if (guess_is_gap(sample, atom))
            census.sorts |= SORT_GAP;
        else if (is_cell && (is_word(text, "true") || is_word(text, "false")))
            census.sorts |= SORT_FLAG;
        else if (is_cell && csv_is_number(text) && !decimal_read(decimal, text, &scratch, &text))
            census.sorts |= SORT_TEXT;
        else
            census.sorts |= sort_number(&census, text);
    }
    buffer_free(&scratch);
    return census;
}

static bool has_kind(const struct census *census, enum atom_kind kind)
{
    return census->kinds & 1U << kind;
}

/* In JSON, text such as "NA" means absent only if `missing` lists it. */
static bool list_missing(struct guess *guess, const struct sample *sample,
                         const struct trait *trait)
{
    struct atom_walk walk = {.sample = sample, .trait = trait};
    for (const struct atom *atom; (atom = atom_walk_next(&walk));) {
        if (atom->kind != ATOM_TEXT || !guess_is_gap(sample, atom))
            continue;
        size_t i = 0;
        while (i < guess->missing_count &&
               !slice_equal(guess->missing[i], guess_text(sample, atom)))
            i++;
        if (i == GUESS_MISSING_MAX)
            return false;
        guess->missing[i] = guess_text(sample, atom);
        guess->missing_count = MAX(guess->missing_count, i + 1);
    }
    return true;
}

static const char *find_outlier(const struct census *census)
{
    for (size_t i = 0; i < COUNT_OF(outliers); i++)
        if (census->least == strtod(outliers[i], NULL) && census->least_count > 1 &&
            census->second_least > census->least / 2)
            return outliers[i];
    return NULL;
}

static bool guess_number(struct guess *guess, const struct census *census)
{
    unsigned sorts = census->sorts & ~(unsigned)SORT_GAP;
    /* A sender that quotes all its numbers means them as text. */
    bool is_quoted = has_kind(census, ATOM_TEXT) && !has_kind(census, ATOM_NUMBER) &&
                     !has_kind(census, ATOM_BOOLEAN) && !has_kind(census, ATOM_CELL);
    if (sorts == 0 || is_quoted || (sorts & (SORT_TEXT | SORT_BYTES)))
        return false;
    guess->outlier = find_outlier(census);
    if (!(sorts & ~(unsigned)(SORT_FLAG | SORT_INTEGER))) {
        guess->type = FEATURE_INT64;
        guess->note = sorts & SORT_FLAG ? "true is 1, and false is 0" : NULL;
        return true;
    }
    /* pandas writes a column of ids in this way if one of them is absent. */
    if (!(sorts & ~(unsigned)(SORT_INTEGER | SORT_REAL)) && census->has_long &&
        !census->has_fraction) {
        guess->type = FEATURE_INT64;
        guess->note = "its values are whole, and too long for a float";
        return true;
    }
    guess->type = FEATURE_FLOAT;
    guess->note = census->has_long ? "CHECK: a float keeps only about 7 of its digits" : NULL;
    guess->allow_nan = sorts & SORT_NAN;
    return !(sorts & SORT_FLAG) &&
           (!(sorts & SORT_CODE) || (sorts & SORT_REAL) || census->has_bare_real);
}

static struct guess guess_values(const struct sample *sample, const struct trait *trait,
                                 enum csv_decimal decimal)
{
    static const char mixed[] = "no one type takes all its values";
    struct census census = take_census(sample, trait, decimal);
    struct guess blank = {.shape = trait->shape}, guess = blank;
    if (census.kinds == 0 || census.kinds == 1U << ATOM_NULL)
        return (struct guess){.flaw = "it has no value in the sample"};
    bool has_integers = has_kind(&census, ATOM_INTEGER);
    bool has_floats = has_kind(&census, ATOM_FLOAT) || has_kind(&census, ATOM_NAN);
    bool has_bytes = has_kind(&census, ATOM_STRING) || has_kind(&census, ATOM_BYTES);
    if (has_integers + has_floats + has_bytes > 1)
        return (struct guess){.flaw = mixed};

    bool may_be_time = !sample->has_records && trait->shape.rank == 0 && census.sorts != SORT_GAP;
    if (((may_be_time && times_guess(&guess, sample, trait, decimal)) ||
         guess_number(&guess, &census)) &&
        list_missing(&guess, sample, trait)) {
        guess.has_gaps = guess.shape.rank > 0 && (census.sorts & SORT_GAP);
        return guess;
    }
    guess = blank;
    guess.flaw = census.has_bare_real ? mixed : NULL;
    guess.type = census.sorts & SORT_BYTES ? FEATURE_BYTES : FEATURE_STRING;
    guess.has_gaps = has_kind(&census, ATOM_NULL);
    if ((census.sorts & SORT_CODE) && !(census.sorts & SORT_TEXT))
        guess.note = "text, since a number would lose some of its digits";
    else if (has_kind(&census, ATOM_CELL) && (census.sorts & (SORT_INTEGER | SORT_REAL)))
        guess.note = "text, since not all its values are numbers";
    return guess;
}

struct guess guess_type(const struct sample *sample, const struct trait *trait,
                        enum csv_decimal decimal)
{
    if (trait->is_twice)
        return (struct guess){.flaw = "two columns have this name"};
    if (trait->is_nameless)
        return (struct guess){.flaw = "`from` cannot name it"};
    struct guess guess = {.flaw = trait->flaw};
    if (!guess.flaw && trait->has_objects)
        guess.flaw = "it is an object in some events";
    if (!guess.flaw)
        guess = guess_values(sample, trait, decimal);
    if (!guess.flaw && guess.has_gaps && guess.shape.sizes[0] < 0)
        guess.flaw = "its lists vary in length and have gaps, which no default can fill";
    /* Any cell is text, if nothing else. */
    if (guess.flaw && !trait->is_beyond_csv && trait_entry_count(trait) > 0)
        return (struct guess){.type = FEATURE_STRING, .note = "text, since it fits no one shape"};
    return guess;
}
