#include "config/window_keys.h"

#include "config/units.h"
#include "schema/stream.h"

#define WINDOW_STEPS_MAX (1U << 24)

#define FIELD(member) .offset = offsetof(struct window_rules, member)

static const struct key window_keys[] = {
    {"steps", .read = read_count, FIELD(steps), .required = "128", KEY_RANGE(1, WINDOW_STEPS_MAX)},
    {"stride", .read = read_count, FIELD(stride), KEY_RANGE(1, WINDOW_STEPS_MAX)},
    {"wait", .read = read_duration, FIELD(wait_ms), .fallback = "1s", KEY_RANGE(0, DAY_MS)},
    {0},
};

bool read_window(struct setting setting, struct error *error)
{
    struct stream *stream = setting.field;
    struct window_rules *window = &stream->window;
    const struct node *node = setting.node;
    if (!keys_read(window_keys, setting.node, window, error))
        return false;
    if (window->stride > window->steps)
        return node_fail(node_find(node, "stride"), error,
                         "this is above steps (%s), so some steps would be in no window",
                         node_find(node, "steps")->text);
    if (stream->order_by && !node_find(node_find(node->parent, "close"), "gap"))
        return node_fail(node, error,
                         "with order_by, a window needs close.gap to tell which steps are "
                         "neighbours; add `close: {gap: %s}` with a few sampling intervals",
                         stream->order_by->type == FEATURE_TIMESTAMP ? "100ms" : "5");
    if (window->stride == 0)
        window->stride = window->steps;
    if (!stream->order_by)
        window->wait_ms = 0;
    return true;
}

/* The rules that cut a session by its length. */
static const char *const length_keys[] = {"max_steps", "max_bytes", "max_age", "min_steps"};

bool read_close(struct setting setting, struct error *error)
{
    if (!stream_has_window(setting.field))
        return read_section(setting, error);
    for (size_t i = 0; i < COUNT_OF(length_keys); i++) {
        const struct node *node = node_find(setting.node, length_keys[i]);
        if (node)
            return node_fail(node, error,
                             "this has no meaning beside `window`, which sets the length of every "
                             "record; remove it");
    }
    if (!read_section(setting, error))
        return false;
    /* Their fallbacks must not be stored, since the stored config is read again. */
    for (size_t i = 0; i < COUNT_OF(length_keys); i++)
        node_remove(setting.node, length_keys[i]);
    return true;
}
