#include "schema/date_advice.h"

#include "schema/time_format.h"
#include "schema/timestamp.h"

#define DATE_MAX_BYTES 40
#define DIGITS "0123456789"

struct format {
    char text[2 * DATE_MAX_BYTES + 1];
};

/* Each run of digits becomes the next of `parts`; `Y` is `y` for two digits. */
static bool find_format(const char *date, const char *parts, struct format *format)
{
    const char *half = strpbrk(date, "AaPp");
    char *to = format->text;
    for (const char *at = date; *at;) {
        size_t digits = strspn(at, DIGITS);
        if (at == half && (at[1] == 'M' || at[1] == 'm')) {
            to = stpcpy(to, "%p");
            at += 2;
        } else if (digits > 0 && *parts) {
            char part = *parts++;
            *to++ = '%';
            *to++ = (char)(part == 'Y' && digits == 2 ? 'y' : part == 'H' && half ? 'I' : part);
            at += digits;
        } else if (strchr("/.-:, T", *at)) {
            *to++ = *at++;
        } else {
            return false;
        }
    }
    *to = '\0';
    int64_t ignored;
    return strlen(parts) <= strlen("HMSf") &&
           timestamp_parse_format(slice_of_text(date), format->text, &ignored);
}

/* Why a text that is laid out as ISO 8601 was refused, if that is plain. */
static const char *find_iso_fault(struct slice text)
{
    static const char *const layouts[] = {"%F",       "%FT%T",       "%FT%T%z",  "%FT%T.%f%z",
                                          "%F %R",    "%F %T",       "%F %T %Z", "%F %T.%f %Z",
                                          "%FT%T %Z", "%FT%T.%f %Z", "%F %R %Z"};
    int64_t ignored;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        enum time_fit fit = time_format_read(layouts[i], text, TIMESTAMP_NO_ARRIVAL, &ignored);
        if (fit != TIME_OTHER_FORM)
            return time_fit_explain(fit);
    }
    return "";
}

bool date_advise(struct slice text, struct error *error)
{
    char date[DATE_MAX_BYTES + 1] = {0};
    if (text.size <= DATE_MAX_BYTES)
        slice_put((uint8_t *)date, text);
    struct format first, second;
    bool has_first = find_format(date, strspn(date, DIGITS) == 4 ? "YmdHMSf" : "dmYHMSf", &first);
    bool has_second = find_format(date, "mdYHMSf", &second);
    if (has_first && has_second)
        return error_append(error,
                            "; day or month may come first, so write `format: \"%s\"` or "
                            "`format: \"%s\"`",
                            first.text, second.text);
    if (has_first || has_second)
        return error_append(error, "; `format: \"%s\"` would read it",
                            has_first ? first.text : second.text);
    const char *fault = find_iso_fault(text);
    return error_append(error, "%s", *fault ? fault : "; other dates need a `format`");
}
