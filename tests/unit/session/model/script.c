#include "script.h"

/* Places lie within this distance of 0. */
#define PLACE_MAX 1000000

/* The habits of a seed's devices and network. Odds are "one in", and 0 is never. */
struct habits {
    bool is_lasting;
    size_t keys;
    size_t turns;
    size_t rows_max;
    uint64_t delay_max_ms;
    uint64_t tie_odds;
    uint64_t dropout_odds;
    uint64_t backlog_odds;
    uint64_t straggler_odds;
    uint64_t label_odds;
    uint64_t value_odds;
    uint64_t values_max; /* if small, a value often equals the one before */
    uint64_t retry_odds;
    uint64_t end_odds;
    uint64_t silence_odds;
    uint64_t flush_odds;
    uint64_t reload_odds;
};

/* The next places of a device's live data, and of its backlog. */
struct device {
    int64_t live;
    int64_t backlog;
    size_t backlog_left;
    ARRAY(int64_t) changes[FEATURE_COUNT]; /* the places of each feature's values */
};

struct packet {
    uint64_t due_ms;
    struct sent_event event;
};

struct author {
    struct script *script;
    struct dice *dice;
    bool is_pressed;
    struct habits habits;
    struct device devices[KEYS_MAX];
    ARRAY(struct packet) network;
    uint64_t now_ms;
};

static int64_t between(struct author *author, int64_t least, int64_t most)
{
    return least + (int64_t)dice_between(author->dice, 0, (uint64_t)(most - least));
}

static void choose_habits(struct habits *habits, struct dice *dice, bool is_pressed)
{
    habits->keys = is_pressed ? DICE_PICK(dice, 1, 3, KEYS_MAX) : DICE_PICK(dice, 1, 1, 2, 4);
    habits->turns = DICE_PICK(dice, 20, 60, 200);
    habits->rows_max = DICE_PICK(dice, 1, 3, EVENT_ROWS_MAX);
    habits->delay_max_ms = DICE_PICK(dice, 0, 8, 30, 120);
    habits->tie_odds = DICE_PICK(dice, 0, 2, 10);
    habits->dropout_odds = DICE_PICK(dice, 0, 3, 12, 60);
    habits->backlog_odds = DICE_PICK(dice, 0, 20, 100);
    habits->straggler_odds = DICE_PICK(dice, 0, 8, 50);
    habits->label_odds = DICE_PICK(dice, 2, 20);
    habits->value_odds = DICE_PICK(dice, 1, 2, 10);
    habits->values_max = DICE_PICK(dice, 3, 1000000, 1000000);
    habits->retry_odds = is_pressed ? 0 : DICE_PICK(dice, 0, 5, 30);
    habits->end_odds = DICE_PICK(dice, 0, 0, 15, 150);
    habits->silence_odds = DICE_PICK(dice, 0, 0, 40);
    habits->flush_odds = DICE_PICK(dice, 0, 0, 0, 60);
    habits->reload_odds = DICE_PICK(dice, 0, 0, 12, 60);
}

/* One session that lasts, and so comes to forget spans and values. */
static void make_lasting(struct habits *habits, struct dice *dice)
{
    habits->is_lasting = true;
    habits->keys = 1;
    habits->turns = 250;
    habits->rows_max = EVENT_ROWS_MAX;
    habits->dropout_odds = DICE_PICK(dice, 0, 3, 6);
    habits->straggler_odds = DICE_PICK(dice, 6, 30);
    habits->value_odds = DICE_PICK(dice, 1, 2, 2);
    habits->end_odds = habits->silence_odds = habits->flush_odds = 0;
    habits->reload_odds = DICE_PICK(dice, 0, 100);
}

static void choose_window(struct settings *settings, struct dice *dice)
{
    settings->window_steps = DICE_PICK(dice, 1, 2, 3, 4, 7, 16, 40);
    settings->stride = dice_between(dice, 1, settings->window_steps);
    settings->wait_ms = DICE_PICK(dice, 0, 10, 30, 200);
}

/* Makes the settings ones that a config can state. */
static void settle(struct settings *settings)
{
    if (!settings->is_ordered)
        settings->gap = 0;
    if (settings->is_ordered && settings->window_steps > 0 && settings->gap == 0)
        settings->gap = 3;
}

static uint64_t choose_memory(struct author *author)
{
    return author->is_pressed ? DICE_PICK(author->dice, 3, 8, 20, 60, 200) * KIB : 256 * MIB;
}

static void reload(struct author *author, struct settings settings)
{
    struct script *script = author->script;
    settle(&settings);
    ARRAY_ADD(script->actions, (struct action){ACTION_RELOAD, .settings = script->settings.count});
    ARRAY_ADD(script->settings, settings);
}

static void start(struct author *author)
{
    struct dice *dice = author->dice;
    struct settings settings = {.version = 1};
    bool has_held = dice_percent(dice, 65);
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        settings.roles[i] = (enum role)dice_between(dice, 0, has_held ? ROLE_HELD : ROLE_PLAIN);
    if (has_held)
        settings.roles[dice_between(dice, 0, FEATURE_COUNT - 1)] = ROLE_HELD;
    settings.is_ordered = dice_percent(dice, 85);
    settings.gap = (int64_t)DICE_PICK(dice, 0, 2, 5);
    if (!has_held || dice_percent(dice, 70))
        choose_window(&settings, dice);
    settings.max_steps = DICE_PICK(dice, 1, 5, 30, 10000);
    settings.max_bytes = author->is_pressed ? DICE_PICK(dice, 300, MIB) : MIB;
    settings.idle_ms = DICE_PICK(dice, 25, 60, 150, 100000);
    if (author->habits.is_lasting)
        settings.idle_ms = DICE_PICK(dice, 40, 60);
    settings.grace_ms = DICE_PICK(dice, 0, 0, 20, 100);
    settings.needs_label = dice_one_in(dice, 4);
    settings.memory_bytes = choose_memory(author);
    reload(author, settings);
}

static const struct settings *latest_settings(const struct script *script)
{
    return &script->settings.items[script->settings.count - 1];
}

static void change_settings(struct author *author)
{
    struct dice *dice = author->dice;
    const struct settings *old = latest_settings(author->script);
    struct settings settings = *old;
    size_t feature = dice_between(dice, 0, FEATURE_COUNT - 1);
    switch (dice_between(dice, 0, 9)) {
    case 0:
    case 1:
        choose_window(&settings, dice);
        break;
    case 2:
        settings.window_steps = 0;
        break;
    case 3:
        settings.wait_ms = DICE_PICK(dice, 0, 10, 30, 200);
        break;
    case 4:
        settings.gap = (int64_t)DICE_PICK(dice, 2, 5, 9);
        break;
    case 5:
        settings.is_ordered = !settings.is_ordered || dice_one_in(dice, 2);
        break;
    case 6:
        settings.memory_bytes = choose_memory(author);
        settings.grace_ms = DICE_PICK(dice, 0, 20, 100);
        break;
    default:
        settings.roles[feature] = (enum role)dice_between(dice, ROLE_ABSENT, ROLE_HELD);
    }
    settings.version += settings.roles[feature] != old->roles[feature] ||
                        (settings.window_steps > 0) != (old->window_steps > 0) ||
                        settings.is_ordered != old->is_ordered || dice_one_in(dice, 4);
    reload(author, settings);
}

/* Neighbours are 0 to 2 apart. The length of a dropout is often just around a `gap`. */
static int64_t advance(struct author *author, int64_t *place)
{
    if (dice_one_in(author->dice, author->habits.dropout_odds))
        *place += between(author, 3, 12);
    else if (!dice_one_in(author->dice, author->habits.tie_odds))
        *place += between(author, 1, 2);
    return *place;
}

static int64_t choose_place(struct author *author, struct device *device, bool is_of_backlog)
{
    if (dice_one_in(author->dice, author->habits.straggler_odds)) {
        if (dice_one_in(author->dice, 30))
            return between(author, -PLACE_MAX, PLACE_MAX);
        /* Aim at the oldest value that a session may still know. */
        size_t feature = dice_between(author->dice, 0, FEATURE_COUNT - 1);
        size_t back = dice_between(author->dice, 255, 320);
        if (back <= device->changes[feature].count && !dice_one_in(author->dice, 4))
            return device->changes[feature].items[device->changes[feature].count - back];
        return device->live -
               between(author, 0, (int64_t)DICE_PICK(author->dice, 5, 40, 400, 2000));
    }
    return advance(author, is_of_backlog ? &device->backlog : &device->live);
}

static struct row make_row(struct author *author, struct device *device, bool is_of_backlog)
{
    struct row row = {.n = author->script->row_count++, .is_step = !dice_one_in(author->dice, 6)};
    row.place = row.is_step ? choose_place(author, device, is_of_backlog)
                            : device->live + between(author, -12, 4);
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        row.values[i] = dice_one_in(author->dice, row.is_step ? author->habits.value_odds : 2)
                            ? between(author, 1, (int64_t)author->habits.values_max)
                            : LACKING;
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        if (row.values[i] != LACKING && row.place == device->live)
            ARRAY_ADD(device->changes[i], row.place);
    return row;
}

static void post(struct author *author, const struct sent_event *event, uint64_t delay_max_ms)
{
    uint64_t due_ms = author->now_ms + dice_between(author->dice, 0, delay_max_ms);
    ARRAY_ADD(author->network, (struct packet){due_ms, *event});
}

static void send_event(struct author *author)
{
    struct dice *dice = author->dice;
    const struct habits *habits = &author->habits;
    struct sent_event event = {.number = author->script->event_count++};
    event.key = dice_between(dice, 0, habits->keys - 1);
    event.label = dice_one_in(dice, habits->label_odds) ? between(author, 1, 4) : LACKING;
    event.ends = dice_one_in(dice, habits->end_odds);
    event.id_kind = (enum id_kind)dice_between(dice, ID_NONE, ID_OF_EACH_STEP);
    event.row_count = dice_one_in(dice, 12) ? 0 : dice_between(dice, 1, habits->rows_max);

    struct device *device = &author->devices[event.key];
    if (device->backlog_left == 0 && dice_one_in(dice, habits->backlog_odds)) {
        /* The backlog fills a stretch that the live data skips, and may run on into that. */
        device->backlog = device->live;
        device->backlog_left = dice_between(dice, 1, 30);
        device->live += between(author, 10, 80);
    }
    bool is_of_backlog = device->backlog_left > 0 && dice_one_in(dice, 2);
    device->backlog_left -= is_of_backlog;
    for (size_t i = 0; i < event.row_count; i++)
        event.rows[i] = make_row(author, device, is_of_backlog);

    post(author, &event, habits->delay_max_ms);
    if (event.id_kind == ID_NONE || !dice_one_in(dice, habits->retry_odds))
        return;
    /* With an id for each step, a retry may repeat some steps and bring others. */
    if (event.id_kind == ID_OF_EACH_STEP && event.row_count > 0 && dice_one_in(dice, 2))
        event.rows[0] = make_row(author, device, is_of_backlog);
    post(author, &event, 200);
}

/* Leaves of an event what its decoding under these settings would. */
static struct sent_event decode(struct sent_event event, const struct settings *settings)
{
    size_t count = 0;
    for (size_t i = 0; i < event.row_count; i++) {
        struct row row = event.rows[i];
        bool sets_any = false;
        for (size_t j = 0; j < FEATURE_COUNT; j++) {
            enum role role = settings->roles[j];
            if (role == ROLE_ABSENT || (role == ROLE_PLAIN && !row.is_step))
                row.values[j] = LACKING;
            else if (role == ROLE_PLAIN && row.values[j] == LACKING)
                row.values[j] = DEFAULT_VALUE;
            sets_any |= row.values[j] != LACKING;
        }
        if (row.is_step || sets_any)
            event.rows[count++] = row;
    }
    event.row_count = count;
    return event;
}

/* Makes batches of the packets that are due. A reload may overtake one that is decoded. */
static void deliver(struct author *author)
{
    struct script *script = author->script;
    for (size_t i = 0; i < author->network.count;) {
        struct action batch = {ACTION_BATCH, .settings = script->settings.count - 1};
        size_t events_max = DICE_PICK(author->dice, 1, 2, 20);
        while (i < author->network.count && batch.events.count < events_max) {
            if (author->network.items[i].due_ms > author->now_ms) {
                i++;
                continue;
            }
            ARRAY_ADD(batch.events,
                      decode(author->network.items[i].event, latest_settings(script)));
            ARRAY_REMOVE(author->network, i);
        }
        if (batch.events.count == 0)
            return;
        if (dice_one_in(author->dice, 2 * author->habits.reload_odds))
            for (size_t left = DICE_PICK(author->dice, 1, 1, 2); left > 0; left--)
                change_settings(author);
        ARRAY_ADD(script->actions, batch);
    }
}

static void take_turn(struct author *author)
{
    struct dice *dice = author->dice;
    struct script *script = author->script;
    for (size_t left = dice_between(dice, 0, 3); left > 0; left--)
        send_event(author);
    deliver(author);
    if (dice_one_in(dice, author->habits.flush_odds))
        ARRAY_ADD(script->actions, (struct action){.kind = ACTION_FLUSH});
    if (dice_one_in(dice, 2 * author->habits.reload_odds))
        change_settings(author);
    uint64_t elapsed_ms = dice_one_in(dice, author->habits.silence_odds)
                              ? dice_between(dice, 20, 250)
                              : DICE_PICK(dice, 0, 1, 4, 5, 5, 10);
    author->now_ms += elapsed_ms;
    ARRAY_ADD(script->actions, (struct action){ACTION_TICK, .elapsed_ms = elapsed_ms});
}

void script_make(struct script *script, uint64_t seed, bool is_pressed)
{
    struct dice dice = {seed};
    *script = (struct script){.scale = (enum scale)dice_between(&dice, SCALE_INT64, SCALE_FLOAT)};
    struct author author = {.script = script, .dice = &dice, .is_pressed = is_pressed};
    choose_habits(&author.habits, &dice, is_pressed);
    if (dice_one_in(&dice, 6))
        make_lasting(&author.habits, &dice);
    for (size_t i = 0; i < KEYS_MAX; i++)
        author.devices[i].live = between(&author, -100, 100);
    start(&author);
    for (size_t turn = 0; turn < author.habits.turns; turn++)
        take_turn(&author);
    enum action_kind last = dice_one_in(&dice, 2) ? ACTION_FLUSH : ACTION_EOF;
    ARRAY_ADD(script->actions, (struct action){.kind = last});
    free(author.network.items);
    for (size_t i = 0; i < KEYS_MAX; i++)
        for (size_t feature = 0; feature < FEATURE_COUNT; feature++)
            free(author.devices[i].changes[feature].items);
}

void script_release(struct script *script)
{
    ARRAY_EACH (action, script->actions)
        free(action->events.items);
    free(script->actions.items);
    free(script->settings.items);
}

void records_release(struct records *records)
{
    ARRAY_EACH (record, records->all)
        free(record->steps.items);
    free(records->all.items);
}
