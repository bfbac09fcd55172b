#include "output/publish.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/* Folders, each once, in the order in which they were first added. */
struct folder_set {
    struct names paths;
    struct intern_table seen;
};

#define FOLDER_SET_EMPTY ((struct folder_set){.seen.item_size = 1})

static bool folder_set_has(const struct folder_set *set, const char *path)
{
    return intern_table_find(&set->seen, slice_of_text(path)) != NULL;
}

static void folder_set_add(struct folder_set *set, const char *path)
{
    if (folder_set_has(set, path))
        return;
    intern_table_add(&set->seen, slice_of_text(path));
    names_add(&set->paths, path);
}

static void folder_set_add_with_parents(struct folder_set *set, const char *path)
{
    struct path parent = path_parent(path);
    if (strcmp(parent.text, path) == 0 || folder_set_has(set, path))
        return;
    folder_set_add_with_parents(set, parent.text);
    folder_set_add(set, path);
}

static void folder_set_release(struct folder_set *set)
{
    names_free(&set->paths);
    intern_table_release(&set->seen);
}

/* The folders that the sealed temp files go to. */
static struct folder_set list_destinations(const struct publisher *publisher,
                                           const struct ledger *ledger)
{
    struct folder_set folders = FOLDER_SET_EMPTY;
    LEDGER_EACH (temp, ledger) {
        if (temp->name)
            folder_set_add(
                &folders, path_parent(temp_file_final_path(temp, publisher->output_dir).text).text);
    }
    return folders;
}

static bool for_each(const struct publisher *publisher, const struct names *folders,
                     bool (*act)(const char *, struct error *), struct error *error)
{
    for (size_t i = 0; i < folders->count; i++) {
        if (!act(folders->items[i], error))
            return false;
        publisher->metrics->output_progress++;
    }
    return true;
}

/* As folder_make() for each, but a parent that many share is made durable only once. */
static bool make_folders(const struct publisher *publisher, const struct names *folders,
                         struct error *error)
{
    struct folder_set all = FOLDER_SET_EMPTY;
    for (size_t i = 0; i < folders->count; i++)
        folder_set_add_with_parents(&all, folders->items[i]);
    bool done = for_each(publisher, &all.paths, folder_make_last, error);
    folder_set_release(&all);
    return done;
}

/* Until the ledger counts a temp file's records, a replay can make them again. So whatever would
 * keep a temp file from being published is looked for first. */
static bool check_temp_files(const struct publisher *publisher, const struct ledger *ledger,
                             struct error *error)
{
    LEDGER_EACH (temp, ledger) {
        struct path path = temp_file_path(temp, publisher->folder);
        struct file file;
        if (!file_open(&file, path.text, DISK_READ, error))
            return false;
        file_close(&file);
        publisher->metrics->output_progress++;
    }
    return true;
}

static bool rename_temp_file(const struct publisher *publisher, const struct temp_file *temp,
                             struct error *error)
{
    struct path from = temp_file_path(temp, publisher->folder);
    struct path to = temp_file_final_path(temp, publisher->output_dir);
    bool is_waiting;
    if (!file_exists(from.text, &is_waiting, error))
        return false;
    if (!is_waiting)
        return true;
    if (!file_rename(from.text, to.text, false, error))
        /* A file of that name has the same content: it is a schema, or from the same import, or
         * a rename was left half done. */
        return error->code == EEXIST && file_remove(from.text, error);
    if (temp->records == 0)
        return true;

    struct stream_metrics *counters = metrics_of_stream(publisher->metrics, temp->stream);
    if (temp_file_is_archive(temp)) {
        counters->events_archived += temp->records;
        if (publisher->ledger_path)
            log_message(LEVEL_INFO, "published %s: %" PRIu64 " events, %" PRIu64 " bytes", to.text,
                        temp->records, temp->size);
        return true;
    }
    counters->files_published++;
    counters->steps_published += temp_file_kind(temp) == FILE_SERVED ? 0 : temp->steps;
    recent_add_file(&counters->latest_files, clock_wall_us(), temp->name, temp->records,
                    temp->steps, temp->size);
    if (publisher->ledger_path)
        log_message(LEVEL_INFO,
                    "published %s: %" PRIu64 " record%s, %" PRIu64 " step%s, %" PRIu64 " bytes",
                    to.text, temp->records, text_plural(temp->records), temp->steps,
                    text_plural(temp->steps), temp->size);
    return true;
}

static bool rename_sealed(const struct publisher *publisher, struct ledger *ledger,
                          struct error *error)
{
    for (struct link *link = ledger->temp_files.next; link != &ledger->temp_files;) {
        struct temp_file *temp = CONTAINER_OF(link, struct temp_file, link);
        link = link->next;
        if (temp->name && !rename_temp_file(publisher, temp, error))
            return false;
        if (temp->name)
            temp_file_free(temp);
        publisher->metrics->output_progress++;
    }
    return true;
}

static bool sync_unless_removed(const char *folder, struct error *error)
{
    return folder_sync(folder, error) || error_is_missing_file(error);
}

static bool save(const struct publisher *publisher, const struct ledger *ledger,
                 struct error *error)
{
    publisher->metrics->output_progress++;
    if (publisher->ledger_path && !ledger_save(ledger, publisher->ledger_path, error))
        return false;
    publisher->metrics->output_progress++;
    return true;
}

static bool record_and_rename(const struct publisher *publisher, struct ledger *ledger,
                              struct error *error)
{
    struct folder_set folders = list_destinations(publisher, ledger);
    bool done = make_folders(publisher, &folders.paths, error) && save(publisher, ledger, error);
    /* Once the ledger no longer lists them, the user may empty or change output_dir. */
    if (done && folders.paths.count > 0)
        done = rename_sealed(publisher, ledger, error) &&
               for_each(publisher, &folders.paths, sync_unless_removed, error) &&
               folder_sync(publisher->folder, error) && save(publisher, ledger, error);
    folder_set_release(&folders);
    return done;
}

bool publish(const struct publisher *publisher, struct ledger *ledger, struct error *error)
{
    return check_temp_files(publisher, ledger, error) && folder_sync(publisher->folder, error) &&
           record_and_rename(publisher, ledger, error);
}

static bool remove_uncommitted(const struct publisher *publisher, const struct ledger *ledger,
                               struct error *error)
{
    struct names names;
    bool done = folder_list(publisher->folder, &names, error);
    for (size_t i = 0; done && i < names.count; i++)
        if (strtoull(names.items[i], NULL, 10) >= ledger->next_number)
            done = file_remove(path_format("%s/%s", publisher->folder, names.items[i]).text, error);
    names_free(&names);
    return done;
}

static bool reopen_temp_files(const struct publisher *publisher, struct ledger *ledger,
                              struct error *error)
{
    if (!list_is_empty(&ledger->temp_files) && !folder_sync(publisher->folder, error))
        return error_is_missing_file(error) &&
               error_of_kind(error, ERROR_DAMAGE,
                             "%s is missing, and held unpublished records (if output_dir was "
                             "changed or is not mounted, put it back)",
                             publisher->folder);
    LEDGER_EACH (temp, ledger) {
        if (!temp->name && !temp_file_reopen(temp, publisher->folder, error))
            return false;
    }
    return true;
}

bool publish_recover(const struct publisher *publisher, struct ledger *ledger, struct error *error)
{
    /* The ledger is saved again before it is acted on, in case the last run never synced it. */
    return reopen_temp_files(publisher, ledger, error) &&
           remove_uncommitted(publisher, ledger, error) &&
           (publisher->is_leased || folder_make(publisher->folder, error)) &&
           record_and_rename(publisher, ledger, error);
}
