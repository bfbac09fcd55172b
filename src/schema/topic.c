#include "schema/topic.h"

#include "util/text.h"
#include "util/wire.h"

/* Takes the next level. Empty text is a level too, so after the last one `data` becomes NULL. */
static struct slice take_level(struct slice *levels)
{
    const uint8_t *start = levels->data, *end = start + levels->size;
    const uint8_t *slash = memchr(start, '/', levels->size);
    *levels = slash ? slice_between(slash + 1, end) : slice_of(NULL, 0);
    return slice_between(start, slash ? slash : end);
}

static bool is_named(struct slice level)
{
    return level.size > 2 && level.data[0] == '{' && level.data[level.size - 1] == '}';
}

static struct slice name_of(struct slice level)
{
    return slice_of(level.data + 1, level.size - 2);
}

static bool takes_any_level(struct slice level)
{
    return slice_is(level, "+") || is_named(level);
}

static bool has_special(struct slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (strchr("+#{}", text.data[i]))
            return true;
    return false;
}

static bool has_name(struct slice levels, struct slice name)
{
    while (levels.data) {
        struct slice level = take_level(&levels);
        if (is_named(level) && slice_equal(name_of(level), name))
            return true;
    }
    return false;
}

static bool check_level(struct slice level, struct slice later, struct error *error)
{
    if (slice_is(level, "#"))
        return !later.data || error_set(error, "# can only be the last level");
    if (!slice_is(level, "+") && has_special(is_named(level) ? name_of(level) : level))
        return error_set(error, "+, # and {name} each stand for a whole level, but one is \"%s\"",
                         text_excerpt(level).text);
    if (is_named(level) && level.data[1] == '_')
        return error_set(error, "%s starts with _, as only seqd's own fields do",
                         text_excerpt(level).text);
    return !is_named(level) || !has_name(later, name_of(level)) ||
           error_set(error, "%s is there twice", text_excerpt(level).text);
}

bool topic_pattern_check(const char *pattern, struct error *error)
{
    if (!pattern[0])
        return error_set(error, "expected a topic such as plant/{device}/imu, got empty text");
    if (pattern[0] == '$')
        return error_set(error,
                         "topics that start with $ are a broker's own, and are never stored");
    size_t name_count = 0;
    for (struct slice levels = slice_of_text(pattern); levels.data;) {
        struct slice level = take_level(&levels);
        if (!check_level(level, levels, error))
            return false;
        name_count += is_named(level);
    }
    return name_count <= TOPIC_NAMES_MAX ||
           error_set(error, "a topic can give at most %d fields", TOPIC_NAMES_MAX);
}

bool topic_pattern_has_name(const char *pattern, struct slice name)
{
    return has_name(slice_of_text(pattern), name);
}

bool topic_patterns_overlap(const char *a, const char *b)
{
    struct slice first = slice_of_text(a), second = slice_of_text(b);
    while (!slice_is(first, "#") && !slice_is(second, "#")) {
        if (!first.data || !second.data)
            return !first.data && !second.data;
        struct slice one = take_level(&first), other = take_level(&second);
        if (!takes_any_level(one) && !takes_any_level(other) && !slice_equal(one, other))
            return false;
    }
    return true;
}

bool topic_matches(const char *pattern, struct slice topic)
{
    for (struct slice levels = slice_of_text(pattern); !slice_is(levels, "#");) {
        if (!levels.data || !topic.data)
            return !levels.data && !topic.data;
        struct slice wanted = take_level(&levels), level = take_level(&topic);
        if (!takes_any_level(wanted) && !slice_equal(wanted, level))
            return false;
    }
    return true;
}

void topic_add_fields(struct buffer *to, const char *pattern, struct slice topic)
{
    struct slice levels = pattern ? slice_of_text(pattern) : slice_of(NULL, 0);
    for (struct slice rest = topic; levels.data && rest.data;) {
        struct slice wanted = take_level(&levels), level = take_level(&rest);
        if (is_named(wanted)) {
            buffer_add_sized(to, name_of(wanted));
            buffer_add_sized(to, level);
        }
    }
    buffer_add_sized(to, slice_of_text(TOPIC_FIELD));
    buffer_add_sized(to, topic);
}
