#include "tools/infer/decimal_mark.h"

#include "codec/csv/number.h"
#include "codec/csv/split.h"

/* Which marks a column of numbers holds, and under which decimal mark all of it can be read. */
struct column_marks {
    bool has_point;
    bool has_comma;
    bool fits_point;
    bool fits_comma;
};

bool decimal_mark_read(enum csv_decimal mark, struct slice cell, struct buffer *scratch,
                       struct slice *plain)
{
    struct error ignored;
    enum csv_number kind = csv_number_read(&(struct csv_marks){.setting = mark}, cell,
                                           buffer_reserve(scratch, cell.size), plain, &ignored);
    return kind == CSV_NUMBER_PLAIN || kind == CSV_NUMBER_REWRITTEN;
}

/* All false unless it is a column of numbers. */
static struct column_marks survey_column(const struct sample *sample,
                                         const struct sample_field *field, struct buffer *scratch)
{
    struct column_marks marks = {.fits_point = true, .fits_comma = true};
    struct sample_walk walk = {.sample = sample, .field = field};
    for (const struct sample_scalar *scalar; (scalar = sample_walk_next(&walk));) {
        struct slice cell = csv_trim(sample_text(sample, scalar)), plain;
        if (scalar->kind != SAMPLE_CELL || cell.size == 0 || csv_is_missing(cell))
            continue;
        if (!csv_is_number(cell))
            return (struct column_marks){0};
        marks.has_point |= memchr(cell.data, '.', cell.size) != NULL;
        marks.has_comma |= memchr(cell.data, ',', cell.size) != NULL;
        marks.fits_point &= decimal_mark_read(CSV_DECIMAL_POINT, cell, scratch, &plain);
        marks.fits_comma &= decimal_mark_read(CSV_DECIMAL_COMMA, cell, scratch, &plain);
    }
    return marks;
}

struct decimal_mark decimal_mark_guess(const struct sample *sample)
{
    struct buffer scratch = {0};
    size_t for_point = 0, for_comma = 0;
    bool has_point = false, has_comma = false, has_proof = false;
    for (size_t i = 0; i < sample->fields.count; i++) {
        struct column_marks marks =
            survey_column(sample, sample_field_by_number(sample, i), &scratch);
        for_point += marks.fits_point;
        for_comma += marks.fits_comma;
        has_point |= marks.has_point;
        has_comma |= marks.has_comma;
        has_proof |= marks.fits_point != marks.fits_comma;
    }
    buffer_free(&scratch);
    /* People choose another delimiter because their numbers have commas. */
    bool is_comma = for_comma > for_point ||
                    (!has_proof && has_comma && !has_point && sample->has_other_delimiter);
    return (struct decimal_mark){
        .mark = is_comma ? CSV_DECIMAL_COMMA : CSV_DECIMAL_POINT,
        .needs_setting = is_comma || has_comma || (has_point && sample->has_other_delimiter),
        .is_doubtful = for_comma == for_point,
    };
}
