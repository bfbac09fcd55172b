#include "backend/kafka/epoch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* Of two folders with one epoch, the later stage is emptied first. */
enum stage {
    STAGE_NONE,
    STAGE_OWNED,
    STAGE_NEW,
    STAGE_DRAFTS,
    STAGE_OLD,
    STAGE_COUNT,
};

static const char *const suffixes[STAGE_COUNT] = {
    [STAGE_OWNED] = "", [STAGE_NEW] = ".new", [STAGE_DRAFTS] = ".drafts", [STAGE_OLD] = ".old"};

struct folder {
    uint64_t epoch;
    enum stage stage;
};

static struct path path_of(const char *parent, uint64_t epoch, enum stage stage)
{
    return path_format("%s/%" PRIu64 "%s", parent, epoch, suffixes[stage]);
}

static struct folder parse_name(const char *name)
{
    uint64_t epoch = strtoull(name, NULL, 10);
    for (enum stage stage = STAGE_OWNED; stage < STAGE_COUNT; stage++)
        if (strcmp(name, path_format("%" PRIu64 "%s", epoch, suffixes[stage]).text) == 0)
            return (struct folder){epoch, stage};
    return (struct folder){0};
}

/* The highest folder apart from `own`. Its stage is STAGE_NONE if there is none. */
static bool find_highest(const char *parent, struct folder own, struct folder *highest,
                         struct error *error)
{
    struct names names;
    bool is_listed = folder_list(parent, &names, error);
    *highest = (struct folder){0};
    for (size_t i = 0; i < names.count; i++) {
        struct folder found = parse_name(names.items[i]);
        bool is_own = found.epoch == own.epoch && found.stage == own.stage;
        if (!is_own && (found.epoch > highest->epoch ||
                        (found.epoch == highest->epoch && found.stage > highest->stage)))
            *highest = found;
    }
    names_free(&names);
    return is_listed;
}

/* Unlike folder_make(), it brings back no parent that has gone, and only one caller can succeed. */
static bool make_new_folder(const char *path, struct error *error)
{
    int result = disk_make_folder(path);
    return result == 0 || error_system(error, -result, "cannot create the folder %s", path);
}

/* If the former owner has added a file meanwhile, the folder stays for the next round. */
static bool move_files(const char *from, const char *to, struct error *error)
{
    struct names names;
    bool done = folder_list(from, &names, error);
    for (size_t i = 0; done && i < names.count; i++)
        done = file_rename(path_format("%s/%s", from, names.items[i]).text,
                           path_format("%s/%s", to, names.items[i]).text, true, error);
    names_free(&names);
    return done && folder_sync(to, error) && (file_remove(from, error) || error->code == ENOTEMPTY);
}

/* Takes a former owner's folder one stage nearer to its removal. */
static bool retire(const char *parent, struct folder former, const char *to, struct error *error)
{
    struct path from = path_of(parent, former.epoch, former.stage);
    if (former.stage == STAGE_DRAFTS)
        return move_files(from.text, path_format("%s/drafts", to).text, error);
    if (former.stage == STAGE_OLD)
        return (file_rename(path_format("%s/drafts", from.text).text,
                            path_of(parent, former.epoch, STAGE_DRAFTS).text, false, error) ||
                error_is_missing_file(error)) &&
               move_files(from.text, to, error);
    return file_rename(from.text, path_of(parent, former.epoch, STAGE_OLD).text, false, error) &&
           folder_sync(parent, error);
}

bool epoch_take(const char *parent, uint64_t *epoch, struct error *error)
{
    struct folder other;
    *epoch = UINT64_MAX;
    if (!find_highest(parent, (struct folder){0}, &other, error))
        return false;
    if (other.stage == STAGE_NONE)
        return error_system(error, ENOENT, "cannot find its state in %s", parent);
    struct folder own = { *epoch = other.epoch + 1, STAGE_NEW};
    struct path to = path_of(parent, own.epoch, own.stage);
    if (!make_new_folder(to.text, error) ||
        !make_new_folder(path_format("%s/drafts", to.text).text, error))
        return false;
    while (find_highest(parent, own, &other, error)) {
        if (other.stage == STAGE_NONE)
            return file_rename(to.text, path_of(parent, own.epoch, STAGE_OWNED).text, false,
                               error) &&
                   folder_sync(parent, error);
        if (other.epoch >= own.epoch)
            return error_system(error, EBUSY, "another node is taking %s", parent);
        if (!retire(parent, other, to.text, error))
            return false;
    }
    return false;
}

bool epoch_is_over(const char *parent, uint64_t epoch)
{
    struct error ignored;
    struct folder highest;
    return find_highest(parent, (struct folder){0}, &highest, &ignored) && highest.epoch > epoch;
}
