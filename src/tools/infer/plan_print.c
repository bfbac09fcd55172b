#include "tools/infer/plan_print.h"

#include <inttypes.h>
#include <strings.h>

#include "schema/number.h"
#include "schema/timestamp.h"
#include "util/text.h"

/* The default of close.max_steps. */
#define USUAL_MAX_STEPS 10000

/* Text */

static void add_field(struct buffer *to, const char *path)
{
    text_add_quoted(to, slice_of_text(path), QUOTE_CONFIG);
}

/* A valid name needs quotes only where YAML has a meaning for the word. */
static void add_name(struct buffer *to, const char *name)
{
    static const char *const words[] = {"null", "true", "false", "yes", "no", "on", "off"};
    const char *quote = "";
    for (size_t i = 0; i < COUNT_OF(words); i++)
        quote = strcasecmp(name, words[i]) == 0 ? "\"" : quote;
    buffer_format(to, "%s%s%s", quote, name, quote);
}

/* Features */

static const char *default_of(const struct guess *guess)
{
    if (guess->shape.rank > 0 && guess->shape.sizes[0] < 0)
        return "[]";
    if (guess->type == FEATURE_TIMESTAMP)
        return "\"1970-01-01T00:00:00Z\"";
    return guess->type == FEATURE_INT64 || guess->type == FEATURE_FLOAT ? "0" : "\"\"";
}

static void add_source(struct buffer *to, const struct plan_field *field)
{
    if (!field->time_of_day && strcmp(field->name, field->sampled->path) == 0)
        return;
    buffer_add_text(to, field->time_of_day ? ", from: [" : ", from: ");
    add_field(to, field->sampled->path);
    if (field->time_of_day) {
        buffer_add_text(to, ", ");
        add_field(to, field->time_of_day->path);
        buffer_add_text(to, "]");
    }
}

/* Adds the settings after `type`, each with a comma before it. */
static void add_settings(struct buffer *to, const struct plan_field *field)
{
    static const char *const units[] = {
        [UNIT_S] = "s", [UNIT_MS] = "ms", [UNIT_US] = "us", [UNIT_NS] = "ns"};
    const struct guess *guess = &field->guess;
    for (size_t i = 0; i < guess->shape.rank; i++)
        buffer_format(to, "%s%" PRId64 "%s", i == 0 ? ", shape: [" : ", ", guess->shape.sizes[i],
                      i + 1 == guess->shape.rank ? "]" : "");
    add_source(to, field);
    if (guess->has_unit)
        buffer_format(to, ", unit: %s", units[guess->unit]);
    if (guess->format[0])
        buffer_format(to, ", format: \"%s\"", guess->format);
    if (guess->allow_nan)
        buffer_add_text(to, ", allow_nan: true");
    for (size_t i = 0; i < guess->missing_count; i++) {
        buffer_add_text(to, i == 0 ? ", missing: [" : ", ");
        text_add_quoted(to, guess->missing[i], QUOTE_CONFIG);
        buffer_add_text(to, i + 1 == guess->missing_count ? "]" : "");
    }
    if (field->absences > 0 || guess->has_gaps)
        buffer_format(to, ", default: %s", default_of(guess));
}

/* Adds the comments on a feature, each with a semicolon before it. */
static void add_remarks(struct buffer *to, const struct plan *plan, const struct plan_field *field)
{
    const struct guess *guess = &field->guess;
    bool is_context = field->role == ROLE_CONTEXT;
    if (guess->note)
        buffer_format(to, "; %s", guess->note);
    if (field->is_role_guessed)
        buffer_add_text(to, is_context ? "; never changes within a session"
                                       : "; may be context: the sample is too small to tell");
    if (guess->shape.rank > 0)
        buffer_add_text(to, guess->shape.sizes[0] < 0 ? "; its length varies"
                                                      : "; if its length can vary, start with -1");
    if (field->absences > 0)
        buffer_format(to, "; absent from %zu of %zu %s", field->absences,
                      is_context ? plan->grouping.count : plan->step_count,
                      plan->sample->is_flat ? "records"
                      : is_context          ? "sessions"
                                            : "steps");
    if (guess->has_gaps)
        buffer_add_text(to, "; the default fills gaps in its lists");
    if (guess->sentinel)
        buffer_format(to, "; if %s means absent, add missing: [%s] and a default", guess->sentinel,
                      guess->sentinel);
}

static void add_feature(struct buffer *to, const struct plan *plan, const struct plan_field *field)
{
    struct buffer settings = {0}, remarks = {0};
    const char *type = feature_type_name(field->guess.type);
    if (field->role == ROLE_KEY) {
        type = plan->sample->has_records ? type : plan->grouping.is_integer ? "int64" : "string";
        buffer_add_text(&remarks,
                        plan->grouping.is_integer ? "; so that 17.0 and 17 are one key" : "");
        add_source(&settings, field);
    } else {
        add_settings(&settings, field);
        add_remarks(&remarks, plan, field);
    }
    buffer_add_text(to, "      ");
    add_name(to, field->name);
    if (settings.size > 0)
        buffer_format(to, ": {type: %s%s}", type, buffer_text(&settings));
    else
        buffer_format(to, ": %s", type);
    if (remarks.size > 0)
        buffer_format(to, "  #%s", buffer_text(&remarks) + 1);
    buffer_add_text(to, "\n");
    buffer_free(&settings);
    buffer_free(&remarks);
}

/* The key is declared only to give it another name, or another type than string. */
static enum role section_of(const struct plan *plan, const struct plan_field *field)
{
    bool is_declared_key =
        field->role == ROLE_KEY &&
        (strcmp(field->name, field->sampled->path) != 0 || plan->grouping.is_integer ||
         (plan->sample->has_records && field->guess.type != FEATURE_STRING));
    return is_declared_key ? ROLE_CONTEXT : field->role;
}

static void add_section(struct buffer *to, const struct plan *plan, enum role role,
                        const char *heading)
{
    for (size_t i = 0; i < plan->field_count; i++) {
        if (section_of(plan, &plan->fields[i]) != role)
            continue;
        buffer_add_text(to, heading);
        heading = "";
        add_feature(to, plan, &plan->fields[i]);
    }
}

/* The stream */

static void add_key(struct buffer *to, const struct plan *plan)
{
    if (!plan->grouping.key)
        buffer_add_text(
            to,
            plan->sample->has_records
                ? "    # CHECK: no feature looks like a session key. Name one with --session-key.\n"
                : "    # CHECK: no field looks like a session key. Name one with --session-key, "
                  "or\n"
                  "    # import with --session-per-file, which takes each file's name for it.\n");
    if (plan->grouping.doubted) {
        buffer_add_text(to, plan->grouping.doubted == plan->grouping.key
                                ? "    # CHECK: the key "
                                : "    # CHECK: passed over ");
        add_field(to, plan->grouping.doubted->path);
        buffer_format(to, "%s %s.\n",
                      plan->grouping.doubted == plan->grouping.key ? "" : " for the key: it",
                      plan->grouping.doubt);
    }
    buffer_add_text(to, "    session_key: ");
    add_name(to, plan->key_name);
    if (plan->grouping.key && plan->is_key_guessed)
        buffer_format(to, "  # %s; --session-key chooses another",
                      plan->grouping.key->is_numbered ? "CHECK: the first column"
                                                      : "going by its name");
    buffer_add_text(to, "\n");
}

static void add_order(struct buffer *to, const struct plan *plan)
{
    if (plan->order_by) {
        buffer_add_text(to, "    order_by: ");
        add_name(to, plan->order_by->name);
        buffer_add_text(to, "  # looks like the time of a step; remove it to keep arrival order\n");
    } else if (plan->coarse_order) {
        buffer_add_text(to, "    # CHECK: no order_by, since a float would move the values of ");
        add_name(to, plan->coarse_order->name);
        buffer_add_text(
            to,
            ".\n    # If they are times, make it a timestamp with a `unit`, and order by it.\n");
    } else if (plan->unread_time) {
        buffer_add_text(to, "    # CHECK: no order_by, since ");
        add_name(to, plan->unread_time->name);
        buffer_add_text(to, " is in no known form of a date and time.\n"
                            "    # To order by it, make it a timestamp with a `format`; "
                            "`from: [date, time]` joins columns.\n");
    } else if (!plan->sample->has_records) {
        buffer_add_text(to, "    # No order_by: found no time that every step has, so steps keep "
                            "arrival order.\n");
    }
    if (plan->longest_session > USUAL_MAX_STEPS)
        buffer_format(
            to, "    # The longest session has %zu steps; close.max_steps cuts it after %d.\n",
            plan->longest_session, USUAL_MAX_STEPS);
}

static void add_columns(struct buffer *to, const struct csv_rules *rules)
{
    if (rules->header_line > 0)
        buffer_format(
            to, "      header_line: %" PRIu64 "  # CHECK: the lines up to this one are skipped\n",
            rules->header_line);
    buffer_add_text(
        to,
        "      # CHECK: the table seems to have no header. Rename its columns, here and as "
        "features.\n"
        "      # If its first row is a header after all, remove `columns` and use those names.\n");
    for (size_t i = 0; i < rules->column_count; i++)
        buffer_format(to, "%s%s",
                      i == 0       ? "      columns: ["
                      : i % 8 == 0 ? ",\n                "
                                   : ", ",
                      rules->columns[i]);
    buffer_add_text(to, "]\n");
}

static void add_csv(struct buffer *to, const struct plan *plan)
{
    const struct csv_rules *rules = &plan->sample->csv;
    const char *mark = plan->decimal.mark == CSV_DECIMAL_COMMA ? "comma" : "point";
    const char *remark = plan->decimal.is_doubtful
                             ? "CHECK: the sample does not settle which mark is for thousands"
                             : "as the sample writes its numbers";
    if (!rules->delimiter.text[0]) {
        if (plan->decimal.needs_setting)
            buffer_format(to, "    csv: {decimal: %s}  # %s\n", mark, remark);
        return;
    }
    buffer_add_text(to, "    csv:\n      delimiter: ");
    if (rules->delimiter.is_whitespace)
        buffer_add_text(to, "whitespace");
    else if (strcmp(rules->delimiter.text, "\t") == 0)
        buffer_add_text(to, "tab");
    else
        add_field(to, rules->delimiter.text);
    buffer_add_text(to, "\n");
    if (plan->decimal.needs_setting)
        buffer_format(to, "      decimal: %s  # %s\n", mark, remark);
    if (rules->column_count > 0)
        add_columns(to, rules);
}

static void add_layout(struct buffer *to, const struct plan *plan)
{
    if (plan->sample->steps_at) {
        buffer_add_text(to, "    steps_at: ");
        add_field(to, plan->sample->steps_at);
        buffer_add_text(to, "  # a list of objects, each taken for a step\n");
    }
    add_csv(to, plan);
    if (plan->sample->is_flat)
        buffer_add_text(to, "    # CHECK: the records are flat. Lists whose lengths go together "
                            "were taken for steps.\n");
}

/* Warns of a header that looks like a row of data. Import would take it for the header too, so
 * nothing else would report it. */
static void add_header_warning(struct buffer *to, const struct sample *sample)
{
    for (size_t i = 0; i < sample->fields.count; i++) {
        const struct sample_field *field = sample_field_by_number(sample, i);
        struct slice name = slice_of_text(field->path);
        struct number number;
        int64_t time_us;
        if (field->has_non_csv_value || sample_field_entry_count(field) == 0 ||
            !(number_parse(name, &number) || timestamp_parse_iso(name, &time_us)))
            continue;
        buffer_add_text(to, "# CHECK: the column name ");
        add_field(to, field->path);
        buffer_add_text(to, " looks like a value.\n"
                            "# If the file has no header, name its columns in `csv.columns`, or "
                            "its first row is lost.\n");
        return;
    }
}

/* Lines that no delimiter divides evenly come out as one column, named for the first of them. */
static void add_single_column_warning(struct buffer *to, const struct sample *sample)
{
    if (sample->has_table && sample->fields.count == 1)
        buffer_add_text(
            to,
            "# CHECK: the file was read as one column. If it has more, set `csv.delimiter`, and\n"
            "# `csv.columns` if it has no header. Turn a log of free text into CSV or NDJSON "
            "first.\n");
}

void plan_print(struct buffer *to, const struct plan *plan, const char *checks, const char *window)
{
    size_t sessions = plan->grouping.count;
    buffer_format(to, "# Inferred from %zu %s%s", sessions,
                  plan->sample->has_records ? "record" : "session", text_plural(sessions));
    if (!plan->sample->is_flat)
        buffer_format(to, " with %zu step%s", plan->step_count, text_plural(plan->step_count));
    buffer_add_text(to, ". Types fit those values; comments mark the guesses.\n");
    if (plan->sample->is_partial)
        buffer_add_text(to, "# CHECK: the input is large, and only its start was read.\n");
    add_header_warning(to, plan->sample);
    add_single_column_warning(to, plan->sample);
    buffer_add_text(to, checks);
    buffer_add_text(to, "streams:\n  events:\n");
    add_key(to, plan);
    add_order(to, plan);
    buffer_add_text(to, window);
    add_layout(to, plan);
    buffer_add_text(to, "    stepless: reject  # an event with an undeclared field and no step, as "
                        "after a rename\n");
    add_section(to, plan, ROLE_CONTEXT, "    context:\n");
    add_section(to, plan, ROLE_STEP, "    steps:\n");
    for (size_t i = 0; i < plan->field_count; i++) {
        if (plan->fields[i].role != ROLE_LEFT_OUT)
            continue;
        buffer_add_text(to, "    # Left out ");
        add_field(to, plan->fields[i].sampled->path);
        buffer_format(to, ": %s.\n", plan->fields[i].guess.flaw);
    }
    if (plan->sample->unnamed_columns > 0)
        buffer_format(to, "    # Left out %zu column%s with no name.\n",
                      plan->sample->unnamed_columns, text_plural(plan->sample->unnamed_columns));
}
