#include "codec/csv/number.h"

#include "schema/number.h"
#include "util/text.h"

#define MINUS_SIGN "\xe2\x88\x92"
/* Spreadsheets write integers of up to eleven digits in full. */
#define FULL_DIGITS_MAX 11

/* The bits of `seen`. */
enum {
    SEEN_DECIMAL_POINT = 1,
    SEEN_DECIMAL_COMMA = 2,
    SEEN_GROUPING_POINT = 4,
    SEEN_GROUPING_COMMA = 8,
};

/* How a number is written. */
struct number_form {
    uint8_t decimal;   /* '.', ',' or 0 */
    uint8_t grouping;  /* '.', ',', ' ' for any other mark, or 0 */
    bool is_ambiguous; /* `decimal` may be a grouping mark */
};

static bool take_text(struct slice *text, const char *start)
{
    size_t size = strlen(start);
    if (text->size < size || memcmp(text->data, start, size) != 0)
        return false;
    *text = slice_of(text->data + size, text->size - size);
    return true;
}

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static size_t take_digits(struct slice *text)
{
    size_t count = 0;
    while (count < text->size && is_digit(text->data[count]))
        count++;
    *text = slice_of(text->data + count, text->size - count);
    return count;
}

static uint8_t take_mark(struct slice *text)
{
    /* Spaces of three widths, and the Swiss apostrophe. */
    static const char *const others[] = {" ", "\xc2\xa0", "\xe2\x80\xaf", "'", "\xe2\x80\x99"};
    if (text->size == 0)
        return 0;
    if (take_text(text, "."))
        return '.';
    if (take_text(text, ","))
        return ',';
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (take_text(text, others[i]))
            return ' ';
    return 0;
}

static bool is_exponent(struct slice text)
{
    if (!take_text(&text, "e") && !take_text(&text, "E"))
        return false;
    return number_is_integer_text(text);
}

static bool read_form(struct slice text, struct number_form *form)
{
    *form = (struct number_form){0};
    if (text.size > 0 && !is_digit(text.data[0]) && !take_text(&text, "-") &&
        !take_text(&text, "+"))
        take_text(&text, MINUS_SIGN);
    bool may_group = text.size > 0 && text.data[0] != '0';
    size_t digits = take_digits(&text);
    may_group = may_group && digits >= 1 && digits <= 3;

    size_t groups = 0;
    for (uint8_t mark; !form->decimal && (mark = take_mark(&text));) {
        size_t count = take_digits(&text);
        digits += count;
        if (may_group && count == 3 && (groups == 0 || mark == form->grouping)) {
            form->grouping = mark;
            groups++;
        } else if (mark == ' ' || mark == form->grouping) {
            return false;
        } else {
            form->decimal = mark;
        }
    }
    if (groups == 1 && !form->decimal && form->grouping != ' ')
        *form = (struct number_form){.decimal = form->grouping, .is_ambiguous = text.size == 0};
    return digits > 0 && (text.size == 0 || (!form->grouping && is_exponent(text)));
}

bool csv_is_number(struct slice cell)
{
    struct number_form form;
    return read_form(cell, &form);
}

static unsigned seen_as_decimal(uint8_t mark)
{
    return mark == '.' ? SEEN_DECIMAL_POINT : mark == ',' ? SEEN_DECIMAL_COMMA : 0;
}

static unsigned seen_as_grouping(uint8_t mark)
{
    return mark == '.' ? SEEN_GROUPING_POINT : mark == ',' ? SEEN_GROUPING_COMMA : 0;
}

static uint8_t other_mark(uint8_t mark)
{
    return mark == '.' ? ',' : '.';
}

void csv_marks_learn(struct csv_marks *marks, struct slice cell)
{
    struct number_form form;
    if (read_form(cell, &form) && !form.is_ambiguous)
        marks->seen |= seen_as_decimal(form.decimal) | seen_as_grouping(form.grouping);
}

static bool resolve_by_setting(uint8_t decimal, struct number_form *form)
{
    if (form->is_ambiguous && form->decimal != decimal)
        *form = (struct number_form){.grouping = form->decimal};
    return form->decimal != other_mark(decimal) && form->grouping != decimal;
}

/* Decides an ambiguous mark by the file's other numbers. It is read as a thousands mark only if
 * some other number uses it as one beyond doubt. */
static bool resolve_by_others(const struct csv_marks *marks, struct number_form *form)
{
    uint8_t mark = form->decimal;
    unsigned for_decimal = seen_as_decimal(mark) | seen_as_grouping(other_mark(mark));
    /* Spreadsheets that group digits with points write one of these delimiters. */
    if (marks->seen == 0)
        return mark == '.' && !strchr(";\t|", marks->delimiter);
    if ((marks->seen & ~for_decimal) == 0)
        return true;
    *form = (struct number_form){.grouping = mark};
    return !(marks->seen & for_decimal) && (marks->seen & seen_as_grouping(mark));
}

static bool resolve(const struct csv_marks *marks, struct slice cell, struct number_form *form,
                    struct error *error)
{
    bool is_comma = marks->setting == CSV_DECIMAL_COMMA;
    if (marks->setting != CSV_DECIMAL_AUTO)
        return resolve_by_setting(is_comma ? ',' : '.', form) ||
               error_set(error, "expected a decimal %s, as `csv.decimal` says, got \"%s\"",
                         is_comma ? "comma" : "point", text_excerpt(cell).text);
    const char *mark = form->decimal == ',' ? "comma" : "point";
    return !form->is_ambiguous || resolve_by_others(marks, form) ||
           error_set(error,
                     "\"%s\" is ambiguous: the %s may mark decimals or thousands; write "
                     "`csv: {decimal: point}` or `csv: {decimal: comma}`",
                     text_excerpt(cell).text, mark);
}

static uint8_t *put_plain(uint8_t *to, struct slice cell, uint8_t decimal)
{
    if (take_text(&cell, MINUS_SIGN))
        *to++ = '-';
    for (size_t i = 0; i < cell.size; i++) {
        uint8_t byte = cell.data[i];
        if (byte == decimal)
            *to++ = '.';
        else if (is_digit(byte) || strchr("+-eE", byte))
            *to++ = byte;
    }
    return to;
}

enum csv_number csv_number_read(const struct csv_marks *marks, struct slice cell, uint8_t *to,
                                struct slice *plain, struct error *error)
{
    struct number_form form;
    if (!read_form(cell, &form))
        return CSV_NUMBER_NONE;
    if (!resolve(marks, cell, &form, error))
        return CSV_NUMBER_AMBIGUOUS;
    *plain = cell;
    if (form.decimal != ',' && !form.grouping && cell.data[0] < 0x80)
        return CSV_NUMBER_PLAIN;
    *plain = slice_between(to, put_plain(to, cell, form.decimal));
    return CSV_NUMBER_REWRITTEN;
}

bool csv_is_missing(struct slice cell)
{
    static const char *const words[] = {
        "NA",   "N/A", "n.a.", "#N/A", "#NA", "<NA>", "NaN", "-NaN",         "NaT",          "null",
        "None", "nil", "\\N",  "-",    "--",  "?",    ".",   "\xe2\x80\x93", "\xe2\x80\x94",
    };
    if (cell.size == 0 || is_digit(cell.data[cell.size - 1]))
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (slice_is_caseless(cell, words[i]))
            return true;
    return false;
}

bool csv_read_flag(struct slice cell, struct value *value)
{
    static const char words[][sizeof "false" + BUFFER_PADDING] = {"false", "true"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (slice_is_caseless(cell, words[i])) {
            *value = (struct value){slice_of_text(words[i]), VALUE_BOOLEAN, 0};
            return true;
        }
    }
    return false;
}

bool csv_is_rounded(struct slice plain)
{
    struct number number;
    if (!number_parse(plain, &number) || number.exponent <= (int64_t)number.fraction.size)
        return false;
    /* R writes 100000 as 1e+05, and 12000000 as 1.2e+07: in lower case, and only where exact. */
    return number.exponent >= FULL_DIGITS_MAX ||
           (number.fraction.size > 0 && memchr(plain.data, 'E', plain.size));
}
