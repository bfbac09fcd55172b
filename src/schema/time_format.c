#include "schema/time_format.h"

#include <ctype.h>
#include <strings.h>

#include "schema/time_scan.h"
#include "util/text.h"

#define EPOCH_MAX_S INT64_C(253402300799) /* the end of the year 9999 */

/* Conversions, by their letter */

static const struct conversion {
    unsigned char field;
    unsigned char digits; /* at most; 0 unless it is a number of a fixed width */
    short least, most;
    bool gives_field;
    const char *stands_for;
} conversions[128] = {
#define NUMBER(name, width, from, to)                                                              \
    {                                                                                              \
        TIME_##name, width, from, to, true, NULL                                                   \
    }
#define OTHER(name)                                                                                \
    {                                                                                              \
        .field = TIME_##name, .gives_field = true                                                  \
    }
    ['Y'] = NUMBER(YEAR, 4, 0, 9999),
    ['C'] = NUMBER(CENTURY, 2, 0, 99),
    ['y'] = NUMBER(SHORT_YEAR, 2, 0, 99),
    ['m'] = NUMBER(MONTH, 2, 1, 12),
    ['d'] = NUMBER(DAY, 2, 1, 31),
    ['j'] = NUMBER(DAY_OF_YEAR, 3, 1, 366),
    ['u'] = NUMBER(WEEKDAY, 1, 1, 7),
    ['w'] = NUMBER(WEEKDAY, 1, 0, 6),
    ['U'] = NUMBER(SUNDAY_WEEK, 2, 0, 53),
    ['W'] = NUMBER(MONDAY_WEEK, 2, 0, 53),
    ['V'] = NUMBER(ISO_WEEK, 2, 1, 53),
    ['G'] = NUMBER(ISO_YEAR, 4, 0, 9999),
    ['g'] = NUMBER(SHORT_ISO_YEAR, 2, 0, 99),
    ['H'] = NUMBER(HOUR, 2, 0, 23),
    ['I'] = NUMBER(HOUR_OF_12, 2, 1, 12),
    ['M'] = NUMBER(MINUTE, 2, 0, 59),
    ['S'] = NUMBER(SECOND, 2, 0, 60),
    ['a'] = OTHER(WEEKDAY),
    ['b'] = OTHER(MONTH),
    ['p'] = OTHER(IS_PM),
    ['f'] = OTHER(FRACTION_US),
    ['s'] = OTHER(EPOCH_S),
    ['z'] = OTHER(OFFSET_S),
    ['A'] = {.stands_for = "%a"},
    ['B'] = {.stands_for = "%b"},
    ['h'] = {.stands_for = "%b"},
    ['e'] = {.stands_for = "%d"},
    ['k'] = {.stands_for = "%H"},
    ['l'] = {.stands_for = "%I"},
    ['P'] = {.stands_for = "%p"},
    ['n'] = {.stands_for = " "},
    ['t'] = {.stands_for = " "},
    ['c'] = {.stands_for = "%a %b %d %H:%M:%S %Y"},
    ['D'] = {.stands_for = "%m/%d/%y"},
    ['x'] = {.stands_for = "%m/%d/%y"},
    ['F'] = {.stands_for = "%Y-%m-%d"},
    ['r'] = {.stands_for = "%I:%M:%S %p"},
    ['R'] = {.stands_for = "%H:%M"},
    ['T'] = {.stands_for = "%H:%M:%S"},
    ['X'] = {.stands_for = "%H:%M:%S"},
#undef NUMBER
#undef OTHER
};

/* A walk over a format, which goes into what %F and the like stand for. */
struct walk {
    const char *at;
    const char *resume; /* where the format goes on, while `at` is inside such a text */
    char letter;        /* the present conversion's, or else the character that must match */
    const struct conversion *conversion; /* NULL for such a character */
};

static bool walk_next(struct walk *walk)
{
    if (!*walk->at && walk->resume) {
        walk->at = walk->resume;
        walk->resume = NULL;
    }
    walk->conversion = NULL;
    walk->letter = *walk->at;
    if (!walk->letter)
        return false;
    if (*walk->at++ != '%')
        return true;
    /* strftime's flags and widths, and the modifiers E and O, change nothing in the C locale. */
    if (!isalpha((unsigned char)*walk->at))
        walk->at += strspn(walk->at, "-_^#:0123456789");
    walk->at += *walk->at == 'E' || *walk->at == 'O';
    walk->letter = *walk->at;
    walk->at += walk->letter != '\0';
    if (walk->letter == '%')
        return true;
    unsigned char letter = (unsigned char)walk->letter;
    walk->conversion = &conversions[letter < COUNT_OF(conversions) ? letter : 0];
    if (!walk->conversion->stands_for)
        return true;
    walk->resume = walk->at;
    walk->at = walk->conversion->stands_for;
    return walk_next(walk);
}

static bool is_at_number(const struct walk *walk)
{
    return walk->conversion && walk->conversion->digits > 0;
}

/* Reading */

struct time_reader {
    struct walk walk;
    struct cursor text;
    const uint8_t *start;
    struct time_fields fields;
    enum time_fit fit; /* the first fault in a text that has the format's form so far */
    size_t lost_zeros; /* that the next numbers begin with */
    bool has_zone_name;
};

static void note_fault(struct time_reader *reader, enum time_fit fit)
{
    if (reader->fit == TIME_FITS)
        reader->fit = fit;
}

static void set_field(struct time_reader *reader, unsigned field, int64_t value)
{
    struct time_fields *fields = &reader->fields;
    if ((fields->given & (1U << field)) && fields->values[field] != value)
        note_fault(reader, TIME_CONTRADICTORY);
    fields->given |= 1U << field;
    fields->values[field] = value;
}

static void skip_spaces(struct cursor *text)
{
    while (text->at < text->end && isspace(*text->at))
        text->at++;
}

static size_t count_digits(const struct cursor *text)
{
    size_t count = 0;
    while (count < cursor_left(text) && isdigit(text->at[count]))
        count++;
    return count;
}

/* How many zeros the `count` digits at the cursor lack, if they are for several conversions that
 * touch. A date can lose only one; the time 00:00:05 is the integer 5. */
static size_t count_lost_zeros(const struct time_reader *reader, size_t count)
{
    struct walk walk = reader->walk;
    size_t width = 0, most = SIZE_MAX;
    for (; is_at_number(&walk); walk_next(&walk)) {
        width += walk.conversion->digits;
        most = walk.conversion->field < TIME_HOUR ? 1 : most;
    }
    bool goes_on_after_space = count < cursor_left(&reader->text) &&
                               isspace(reader->text.at[count]) &&
                               width > reader->walk.conversion->digits && walk.letter != ' ';
    bool ends_in_fraction = walk.conversion && walk.letter == 'f';
    if (count == 0 || count >= width || goes_on_after_space || ends_in_fraction)
        return 0;
    return width - count <= most || width == reader->walk.conversion->digits ? width - count : 0;
}

static void take_number(struct time_reader *reader)
{
    const struct conversion *conversion = reader->walk.conversion;
    struct cursor *text = &reader->text;
    if (reader->lost_zeros == 0) {
        skip_spaces(text);
        size_t count = count_digits(text);
        bool follows_digit = text->at > reader->start && isdigit(text->at[-1]);
        /* "04" is not the year 4. */
        if (!follows_digit && conversion->digits < 4)
            reader->lost_zeros = count_lost_zeros(reader, count);
    }
    size_t zeros = MIN(reader->lost_zeros, conversion->digits);
    reader->lost_zeros -= zeros;
    int value = time_scan_digits(text, (int)(conversion->digits - zeros));
    if (value < conversion->least || value > conversion->most)
        note_fault(reader, TIME_IMPOSSIBLE);
    set_field(reader, conversion->field, conversion->field == TIME_WEEKDAY ? value % 7 : value);
}

static bool take_word(struct cursor *text, const char *word, size_t size)
{
    bool found = cursor_left(text) >= size && strncasecmp((const char *)text->at, word, size) == 0;
    text->at += found ? size : 0;
    return found;
}

/* Takes one of the names, whole or as its first three letters, and returns its index. */
static int take_name(struct cursor *text, const char *const *names)
{
    for (int i = 0; names[i]; i++) {
        size_t size = strlen(names[i]), short_size = MIN(size, 3);
        if (take_word(text, names[i], short_size)) {
            take_word(text, names[i] + short_size, size - short_size);
            return i;
        }
    }
    cursor_fail(text);
    return 0;
}

static int64_t take_epoch_s(struct cursor *text)
{
    int64_t seconds = time_scan_digits(text, 1);
    while (text->at < text->end && isdigit(*text->at) && seconds <= EPOCH_MAX_S)
        seconds = seconds * 10 + (*text->at++ - '0');
    if (seconds > EPOCH_MAX_S)
        cursor_fail(text);
    return seconds;
}

/* The name may be empty, as strftime() leaves it for a time with no zone. */
static void take_zone_name(struct time_reader *reader)
{
    struct cursor *text = &reader->text;
    struct walk next = reader->walk;
    bool is_before_offset = walk_next(&next) && next.conversion && next.letter == 'z';
    skip_spaces(text);
    const uint8_t *start = text->at;
    while (text->at < text->end && !isspace(*text->at) &&
           (is_before_offset ? isalpha(*text->at)
                             : next.conversion || *text->at != (uint8_t)next.letter))
        text->at++;
    struct slice name = slice_between(start, text->at);
    if (!time_scan_is_utc(name))
        reader->has_zone_name |= name.size > 0;
    else if (reader->fields.given & TIME_BIT(OFFSET_S))
        set_field(reader, TIME_OFFSET_S, 0);
}

static void take_conversion(struct time_reader *reader)
{
    static const char *const weekdays[] = {"Sunday",   "Monday", "Tuesday",  "Wednesday",
                                           "Thursday", "Friday", "Saturday", NULL};
    static const char *const months[] = {"January",  "February", "March",  "April",     "May",
                                         "June",     "July",     "August", "September", "October",
                                         "November", "December", NULL};
    static const char *const halves[] = {"AM", "PM", NULL};
    struct cursor *text = &reader->text;
    switch (reader->walk.letter) {
    case 'a':
        set_field(reader, TIME_WEEKDAY, take_name(text, weekdays));
        break;
    case 'b':
        set_field(reader, TIME_MONTH, take_name(text, months) + 1);
        break;
    case 'p':
        set_field(reader, TIME_IS_PM, take_name(text, halves));
        break;
    case 'f':
        set_field(reader, TIME_FRACTION_US, time_scan_fraction_us(text));
        break;
    case 's':
        set_field(reader, TIME_EPOCH_S, take_epoch_s(text));
        break;
    case 'z':
        skip_spaces(text);
        set_field(reader, TIME_OFFSET_S, time_scan_offset_s(text));
        break;
    case 'Z':
        take_zone_name(reader);
        break;
    default:
        cursor_fail(text);
    }
}

enum time_fit time_format_read(const char *format, struct slice text, int64_t received_us,
                               int64_t *value_us)
{
    if (text.size == 0)
        return TIME_OTHER_FORM;
    struct time_reader reader = {
        .walk = {.at = format}, .text = cursor_of(text), .start = text.data};
    struct cursor *from = &reader.text;
    while (!from->failed && walk_next(&reader.walk)) {
        if (is_at_number(&reader.walk))
            take_number(&reader);
        else if (reader.walk.conversion)
            take_conversion(&reader);
        else if (isspace((unsigned char)reader.walk.letter))
            skip_spaces(from);
        else if (from->at == from->end || *from->at++ != (uint8_t)reader.walk.letter)
            cursor_fail(from);
    }
    if (from->failed || from->at != from->end)
        return TIME_OTHER_FORM;
    /* Beside an offset, as in "+0200 CEST", the name leaves no doubt. */
    if (reader.has_zone_name && !(reader.fields.given & (TIME_BIT(OFFSET_S) | TIME_BIT(EPOCH_S))))
        note_fault(&reader, TIME_NAMED_ZONE);
    return reader.fit != TIME_FITS ? reader.fit
                                   : time_fields_join(&reader.fields, received_us, value_us);
}

const char *time_fit_explain(enum time_fit fit)
{
    switch (fit) {
    case TIME_IMPOSSIBLE:
        return "; there is no such date or time";
    case TIME_WRONG_WEEKDAY:
        return "; that date falls on another weekday";
    case TIME_CONTRADICTORY:
        return "; its parts contradict each other";
    case TIME_NAMED_ZONE:
        return "; names of zones other than UTC, GMT and Z are ambiguous, so send an offset such "
               "as +0200, which %z reads";
    case TIME_FITS:
    case TIME_OTHER_FORM:
        break;
    }
    return "";
}

bool time_format_resembles(const char *format, struct slice digits)
{
    size_t width = 0, year_at = SIZE_MAX;
    for (struct walk walk = {.at = format}; walk_next(&walk); width += walk.conversion->digits) {
        if (!is_at_number(&walk))
            return false;
        year_at = walk.letter == 'Y' ? width : year_at;
    }
    if (digits.size != width && digits.size + 1 != width)
        return false;
    if (year_at == SIZE_MAX)
        return true;
    struct cursor from = cursor_of(digits);
    cursor_bytes(&from, year_at > 0 ? year_at - (width - digits.size) : 0);
    int year = time_scan_digits(&from, 4);
    return year >= TIME_LIKELY_YEAR_MIN && year <= TIME_LIKELY_YEAR_MAX;
}

/* Checking */

unsigned time_format_fields(const char *format)
{
    unsigned given = 0;
    for (struct walk walk = {.at = format}; walk_next(&walk);)
        if (walk.conversion && walk.conversion->gives_field)
            given |= 1U << walk.conversion->field;
    return given;
}

#define ANY_DAY (TIME_BIT(DAY) | TIME_BIT(DAY_OF_YEAR))

/* A format that has any of `fields`, and any of `beside` if that is set, needs one of `needs`. */
static const struct {
    unsigned fields, beside, needs;
    const char *message;
} requirements[] = {
    {TIME_BIT(DAY), 0, TIME_BIT(MONTH) | TIME_BIT(DAY_OF_YEAR),
     "%d needs a month: %m or %b (%M is the minute)"},
    {TIME_BIT(CENTURY), 0, TIME_ANY_YEAR, "%C is only the century; add %y, or write %Y"},
    {TIME_ANY_ISO_YEAR, 0, TIME_BIT(ISO_WEEK) | TIME_ANY_YEAR,
     "%G and %g are the year of an ISO week, and need %V; a date's year is %Y or %y"},
    {TIME_BIT(ISO_WEEK), 0, TIME_ANY_ISO_YEAR | ANY_DAY,
     "%V needs the week's own year, %G, which differs from %Y around New Year"},
    {TIME_BIT(WEEKDAY), 0, TIME_ANY_WEEK | ANY_DAY,
     "a weekday alone gives no date; add a day (%d or %j) or a week (%V, %U or %W)"},
    {TIME_ANY_WEEK, TIME_BIT(MONTH), ANY_DAY | TIME_BIT(WEEKDAY),
     "a week may lie in two months; add a day (%d) or a weekday (%a)"},
    {TIME_BIT(SUNDAY_WEEK), TIME_BIT(MONDAY_WEEK), ANY_DAY | TIME_BIT(WEEKDAY),
     "%U and %W begin on different days; keep one"},
    {TIME_BIT(ISO_WEEK), ANY_DAY, TIME_ANY_YEAR | TIME_BIT(WEEKDAY),
     "a day beside %V needs the date's own year, %Y"},
    {TIME_BIT(HOUR_OF_12), 0, TIME_BIT(IS_PM) | TIME_BIT(HOUR),
     "%I counts to 12, so it needs %p for AM and PM; %H counts to 23"},
    {TIME_BIT(IS_PM), 0, TIME_ANY_HOUR, "%p needs an hour: %I"},
    {TIME_ANY_HOUR, TIME_ANY_DATE, ANY_DAY | TIME_BIT(WEEKDAY),
     "this has an hour but no day; add %d (%m is the month, and %M the minute)"},
    {TIME_BIT(MINUTE), TIME_ANY_DATE, TIME_ANY_HOUR,
     "%M is the minute, and needs an hour: %H (%m is the month)"},
    {TIME_BIT(SECOND), TIME_ANY_DATE | TIME_ANY_HOUR, TIME_BIT(MINUTE),
     "%S needs a minute: %M (%m is the month)"},
    {TIME_BIT(FRACTION_US), 0, TIME_BIT(SECOND) | TIME_BIT(EPOCH_S),
     "%f is a fraction of a second, and needs %S"},
    {TIME_BIT(EPOCH_S), TIME_BIT(FRACTION_US) - 1, 0,
     "%s is the seconds since 1970, and takes no other date or time; a minute's seconds are %S"},
};

static bool check_conversions(const char *format, struct error *error)
{
    unsigned months = 0;
    for (struct walk walk = {.at = format}; walk_next(&walk);) {
        if (!walk.conversion || walk.letter == 'Z')
            continue;
        if (!walk.conversion->gives_field)
            return error_set(error, "%%%s is no conversion of strptime; a percent sign is %%%%",
                             text_excerpt(slice_of(&walk.letter, walk.letter != '\0')).text);
        months += walk.letter == 'm';
    }
    return months < 2 || (time_format_fields(format) & TIME_BIT(MINUTE)) ||
           error_set(error, "this has %%m, the month, twice; the minute is %%M");
}

bool time_format_check(const char *format, struct error *error)
{
    if (!check_conversions(format, error))
        return false;
    unsigned given = time_format_fields(format);
    if (!(given & ~TIME_BIT(OFFSET_S)))
        return error_set(error, "expected strptime's conversions, as in \"%%Y-%%m-%%d %%H:%%M\"; "
                                "ISO 8601 text and numbers in `unit` need no format");
    for (size_t i = 0; i < COUNT_OF(requirements); i++)
        if ((given & requirements[i].fields) && !(given & requirements[i].needs) &&
            (!requirements[i].beside || (given & requirements[i].beside)))
            return error_set(error, "%s", requirements[i].message);
    return true;
}
