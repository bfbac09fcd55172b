#include "schema/path.h"

#include "util/text.h"

#define INDEX_DIGITS_MAX 9

static bool is_one_of(uint8_t c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

static bool consists_of(struct slice text, const char *set)
{
    for (size_t i = 0; i < text.size; i++)
        if (!is_one_of(text.data[i], set))
            return false;
    return true;
}

/* Refuses the spellings of other languages, such as [key == "page"], which would never match. */
static bool parse_match(struct slice inside, const uint8_t *equals, struct path_step *step)
{
    bool is_prefix = equals > inside.data && equals[-1] == '^';
    step->kind = is_prefix ? PATH_PREFIX : PATH_EQUAL;
    struct slice key = step->key = slice_between(inside.data, equals - is_prefix);
    struct slice value = step->value = slice_between(equals + 1, inside.data + inside.size);
    return key.size > 0 && value.size > 0 && !is_one_of(key.data[0], " ?\"'") &&
           !is_one_of(key.data[key.size - 1], " !<>~*") && !is_one_of(value.data[0], " =\"'");
}

/* Whether what stands between two brackets is a step. */
static bool parse_brackets(struct slice inside, struct path_step *step)
{
    *step = (struct path_step){.text = slice_of(inside.data - 1, inside.size + 2)};
    const uint8_t *equals = memchr(inside.data, '=', inside.size);
    if (equals)
        return parse_match(inside, equals, step);
    if (slice_is(inside, "json") || slice_is(inside, "base64")) {
        step->kind = slice_is(inside, "json") ? PATH_JSON : PATH_BASE64;
        return true;
    }
    if (inside.size > INDEX_DIGITS_MAX || !consists_of(inside, "0123456789"))
        return false;
    step->kind = inside.size == 0 ? PATH_ALL : PATH_INDEX;
    for (size_t i = 0; i < inside.size; i++)
        step->index = 10 * step->index + (uint32_t)(inside.data[i] - '0');
    return true;
}

/* Whether it could be a unit, as in Temp[C] and Ratio[-], and is no attempt at a step, as in
 * items[-1], items[*] and items["id"]. */
static bool is_label(struct slice inside)
{
    return slice_is(inside, "-") ||
           !(consists_of(inside, "0123456789+-*:,. ") || is_one_of(inside.data[0], "?\"'") ||
             memchr(inside.data, '=', inside.size));
}

/* What the brackets that open at `at` hold. `data` is NULL if they are not closed. */
static struct slice find_inside(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *closing = at + 1;
    while (closing < end && *closing != ']' && *closing != '[')
        closing++;
    return closing < end && *closing == ']' ? slice_between(at + 1, closing) : slice_of(NULL, 0);
}

/* A key runs up to a dot, or to a bracket that is no label's. */
static const uint8_t *find_key_end(const uint8_t *start, const uint8_t *end)
{
    const uint8_t *at = start;
    for (; at < end && *at != '.' && *at != ']'; at++) {
        if (*at != '[')
            continue;
        struct slice inside = find_inside(at, end);
        if (!inside.data)
            break;
        const uint8_t *closing = inside.data + inside.size;
        struct path_step step;
        bool follows_space = at > start && at[-1] == ' ';
        bool is_before_dot = closing + 1 < end && closing[1] == '.';
        if (!follows_space && (parse_brackets(inside, &step) || !is_label(inside) || is_before_dot))
            break;
        at = closing;
    }
    return at;
}

static bool take_step(struct slice text, const uint8_t *at, struct path_step *step,
                      struct error *error)
{
    const uint8_t *end = text.data + text.size;
    if (at == text.data || *at == '.') {
        const uint8_t *start = at + (at > text.data);
        *step =
            (struct path_step){PATH_KEY, .text = slice_between(start, find_key_end(start, end))};
        return step->text.size > 0 || error_set(error, "a key is missing");
    }
    if (*at == ']')
        return error_set(error, "a ']' has no '['");
    if (*at != '[')
        return error_set(error, "expected '.' or '[' before \"%s\"",
                         text_excerpt(slice_between(at, end)).text);
    struct slice inside = find_inside(at, end);
    if (!inside.data)
        return error_set(error, "a '[' has no ']'");
    return parse_brackets(inside, step) ||
           error_set(error,
                     "[%s] is none of [0], [], [key=value], [key^=prefix], [json] and [base64]",
                     text_excerpt(inside).text);
}

static bool take_steps(struct slice text, struct field_path *path, struct error *error)
{
    path->count = 0;
    for (const uint8_t *at = text.data; at < text.data + text.size;) {
        if (path->count == PATH_STEPS_MAX)
            return error_set(error, "a path has at most %d steps", PATH_STEPS_MAX);
        struct path_step *step = &path->steps[path->count++];
        if (!take_step(text, at, step, error))
            return false;
        at = step->text.data + step->text.size;
    }
    return true;
}

struct slice path_literal(struct slice text)
{
    bool is_quoted = text.size > 4 && memcmp(text.data, "[\"", 2) == 0 &&
                     memcmp(text.data + text.size - 2, "\"]", 2) == 0;
    return is_quoted ? slice_of(text.data + 2, text.size - 4) : text;
}

bool path_parse(struct slice text, struct field_path *path, struct error *error)
{
    struct slice literal = path_literal(text);
    bool is_quoted = literal.size < text.size;
    if (!is_quoted && text.size > 0 && take_steps(text, path, error))
        return true;
    path->count = 1;
    path->steps[0] = (struct path_step){PATH_KEY, .text = literal};
    /* Without brackets nothing is malformed: `No.` and `Width..cm.` are names of columns. */
    return is_quoted || !(memchr(text.data, '[', text.size) || memchr(text.data, ']', text.size));
}

size_t path_count_steps(const struct field_path *path, enum path_step_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < path->count; i++)
        count += path->steps[i].kind == kind;
    return count;
}
