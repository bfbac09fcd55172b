#include "tools/erase/leftovers.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "output/ledger.h"
#include "tools/erase/mentions.h"
#include "util/wire.h"

/* As deep as a Kafka partition's temp files are, with some to spare. */
#define DEPTH_MAX 8

enum search_result {
    FOUND_NOTHING,
    FOUND_UNREADABLE, /* records or lines that could not be read to their end */
    FOUND_KEY,
};

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_locked(const char *path)
{
    struct file file;
    struct error ignored;
    bool is_held = file_open(&file, path, DISK_READ, &ignored) && file_is_locked(&file);
    file_close(&file);
    return is_held;
}

/* An index, a manifest, a marker or a schema. */
static bool is_description(const char *path)
{
    struct file file;
    struct buffer start = {0};
    struct error ignored;
    bool is_text = file_open(&file, path, DISK_READ, &ignored) &&
                   file_read(&file, 0, 12, &start, &ignored) &&
                   decompressor_detect_format(buffer_slice(&start)) == COMPRESSED_NONE &&
                   !memchr(start.data, '\0', start.size);
    file_close(&file);
    buffer_free(&start);
    return is_text;
}

static enum search_result search_temp_file(struct erase_keys *keys, const char *path)
{
    struct sieve sieve;
    struct error error;
    if (is_description(path))
        return FOUND_NOTHING;
    bool is_whole = sieve_count(&sieve, path, CONTENT_UNKNOWN, keys, &error);
    if (sieve.counts.erased > 0)
        return FOUND_KEY;
    return is_whole || error_is_missing_file(&error) ? FOUND_NOTHING : FOUND_UNREADABLE;
}

static enum search_result search_checkpoint(struct erase_keys *keys, const char *path)
{
    struct file file;
    struct buffer window = {0};
    struct error error;
    bool is_read = file_open(&file, path, DISK_READ, &error), is_found = false;
    for (uint64_t offset = 0; is_read && !is_found && (offset == 0 || window.size > MIB);
         offset += MIB) {
        window.size = 0;
        is_read = file_read(&file, offset, MIB + VARINT_MAX + STREAM_KEY_MAX, &window, &error);
        is_found = mentions_in_binary(keys, buffer_slice(&window));
    }
    file_close(&file);
    buffer_free(&window);
    if (is_found)
        return FOUND_KEY;
    return is_read || error_is_missing_file(&error) ? FOUND_NOTHING : FOUND_UNREADABLE;
}

/* Temp files are named by numbers. Ledgers and the like hold no data. */
static enum search_result search_writer(struct erase_keys *keys, const char *path, unsigned depth)
{
    const char *name = strrchr(path, '/') + 1;
    if (!is_folder(path)) {
        if (fnmatch("checkpoint*", name, 0) == 0)
            return search_checkpoint(keys, path);
        return fnmatch("[0-9]*", name, 0) == 0 ? search_temp_file(keys, path) : FOUND_NOTHING;
    }
    struct names names;
    struct error ignored;
    if (depth == 0 || !folder_list(path, &names, &ignored))
        return FOUND_UNREADABLE;
    enum search_result worst = FOUND_NOTHING;
    for (size_t i = 0; i < names.count && worst != FOUND_KEY; i++) {
        enum search_result finding =
            search_writer(keys, path_format("%s/%s", path, names.items[i]).text, depth - 1);
        worst = MAX(worst, finding);
    }
    names_free(&names);
    return worst;
}

static const char *describe(enum search_result finding)
{
    return finding == FOUND_KEY ? "that hold one of the keys" : "that cannot be read to their end";
}

/* A running writer's files end in the middle of a record as a matter of course. A Kafka cluster has
 * no lock that tells whether it runs. */
static void check_other_writer(struct erase_job *job, const char *path, bool is_kafka)
{
    enum search_result finding = search_writer(job->keys, path, DEPTH_MAX);
    if (finding == FOUND_UNREADABLE && (is_kafka || is_locked(path_format("%s.lock", path).text)))
        finding = FOUND_NOTHING;
    if (finding != FOUND_NOTHING)
        erase_job_refuse(job,
                         "%s is another writer's, and has unpublished files %s. If that server is "
                         "in use, start it and call its POST /v1/flush%s. If it is gone for good, "
                         "delete the folder",
                         path, describe(finding), is_kafka ? "?close=all, and restart it" : "");
    erase_job_note_unreached(job,
                             "the open sessions, log and rejected lines of the writer of %s: if it "
                             "still exists, run this command with its config too",
                             path);
}

/* A ledger passes over the numbers of files that a copy of its data_dir left behind. */
static bool check_own_writer(struct erase_job *job, const char *folder, struct error *error)
{
    struct ledger ledger;
    struct names names = {0};
    ledger_init(&ledger);
    bool done = ledger_load(&ledger, path_format("%s/ledger", job->config->data_dir).text, error) &&
                folder_list(folder, &names, error);
    for (size_t i = 0; done && i < names.count; i++) {
        uint64_t number = strtoull(names.items[i], NULL, 10);
        bool is_own = number >= ledger.next_number;
        LEDGER_EACH (temp, &ledger)
            is_own |= temp->number == number;
        struct path path = path_format("%s/%s", folder, names.items[i]);
        enum search_result finding =
            is_own ? FOUND_NOTHING : search_temp_file(job->keys, path.text);
        if (finding != FOUND_NOTHING)
            erase_job_refuse(job,
                             "%s is among the unpublished files %s, and was written by a copy of "
                             "this data_dir, or given up by a salvage. Have that copy publish it "
                             "(docs/backup.md), or delete it",
                             path.text, describe(finding));
    }
    names_free(&names);
    ledger_release(&ledger);
    return done;
}

static bool check_writers(struct erase_job *job, const char *writer, struct names *dead_imports,
                          struct error *error)
{
    struct path folder = path_format("%s/_tmp", job->config->output_dir);
    struct names names;
    bool done = folder_list(folder.text, &names, error);
    for (size_t i = 0; done && i < names.count; i++) {
        const char *name = names.items[i];
        struct path path = path_format("%s/%s", folder.text, name);
        if (!is_folder(path.text) || strcmp(name, "erase") == 0 || strcmp(name, "erased") == 0)
            continue;
        if (strcmp(name, writer) == 0)
            done = job->config->kafka.brokers || check_own_writer(job, path.text, error);
        else if (fnmatch("import-*", name, 0) != 0)
            check_other_writer(job, path.text, fnmatch("kafka-*", name, 0) == 0);
        else if (!is_locked(path.text))
            names_add(dead_imports, path.text);
        else if (!job->is_dry_run)
            erase_job_refuse(
                job,
                "%s is in use by an import that does not know the erase lock: wait for it to end",
                path.text);
    }
    names_free(&names);
    return done;
}

/* A folder in which only `schemas` or a ledger was kept has no data. */
static bool check_copies(struct erase_job *job, const char *folder, struct error *error)
{
    struct names names;
    bool done = folder_list(folder, &names, error), has_data = false;
    for (size_t i = 0; i < names.count; i++)
        has_data |= strcmp(names.items[i], "schemas") != 0 && !strstr(names.items[i], "ledger");
    if (has_data)
        erase_job_refuse(job,
                         "%s has the copies that `seqd salvage` made of damaged files, from which "
                         "no key can be erased. seqd does not need them: delete the folder",
                         folder);
    names_free(&names);
    return done;
}

static bool check_drafts(struct erase_job *job, const char *folder, struct error *error)
{
    (void)error;
    enum search_result finding = search_writer(job->keys, folder, DEPTH_MAX);
    if (finding != FOUND_NOTHING)
        erase_job_refuse(
            job,
            "%s has unfinished files %s. `seqd salvage` kept them, and they do not say "
            "which stream they are of: delete the folder",
            folder, describe(finding));
    return true;
}

static bool check_each(struct erase_job *job, const char *parent, const char *pattern,
                       bool (*check)(struct erase_job *, const char *, struct error *),
                       struct error *error)
{
    struct names names;
    bool done = folder_list(parent, &names, error);
    for (size_t i = 0; done && i < names.count; i++) {
        struct path path = path_format("%s/%s", parent, names.items[i]);
        if (fnmatch(pattern, names.items[i], 0) == 0 && is_folder(path.text))
            done = check(job, path.text, error);
    }
    names_free(&names);
    return done;
}

static bool check_salvaged(struct erase_job *job, const char *folder, struct error *error)
{
    return check_each(job, folder, "_p[0-9]*", check_copies, error) &&
           check_each(job, folder, "_drafts", check_drafts, error) &&
           check_each(job, folder, "_tmp", check_drafts, error);
}

bool leftovers_check(struct erase_job *job, const char *writer, struct names *dead_imports,
                     struct error *error)
{
    const struct config *config = job->config;
    return check_writers(job, writer, dead_imports, error) &&
           check_each(job, config->data_dir, "damaged-*", check_copies, error) &&
           check_each(job, path_format("%s/_salvaged", config->output_dir).text, "*",
                      check_salvaged, error);
}

bool leftovers_remove(struct erase_job *job, const struct names *dead_imports, struct error *error)
{
    for (size_t i = 0; i < dead_imports->count; i++) {
        const char *path = dead_imports->items[i];
        if (!job->is_dry_run) {
            folder_remove(path, 1);
            if (!file_remove(path, error))
                return false;
        }
        fprintf(job->report, "%s %s: the work of an import that did not finish\n",
                job->is_dry_run ? "would remove" : "removed", path);
    }
    /* Even if there were none: an earlier run may have got no further than this. */
    return job->is_dry_run ||
           folder_sync(path_format("%s/_tmp", job->config->output_dir).text, error);
}
