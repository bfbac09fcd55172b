#include "tools/erase/change.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/block_file.h"

static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 'c', 'h', 'g'}, 1};

static struct path own_path(const char *output_dir, const char *name)
{
    return path_format("%s/_tmp/erase/%s", output_dir, name);
}

static struct path staged_path(const struct change *change, size_t step)
{
    return own_path(change->output_dir, path_format("%zu", step).text);
}

static struct path target_path(const struct change *change, size_t step)
{
    return path_format("%s/%s", change->output_dir, change->steps[step].target.text);
}

struct path change_add(struct change *change, enum change_action action, const char *target)
{
    assert(change->count < CHANGE_STEPS_MAX);
    change->steps[change->count] = (struct change_step){action, path_format("%s", target)};
    return staged_path(change, change->count++);
}

bool change_create_like(struct file *file, const char *path, const char *original,
                        struct error *error)
{
    struct stat status;
    if (!file_open(file, path, DISK_CREATE, error))
        return false;
    if (stat(original, &status) < 0)
        return error_system(error, errno, "cannot read %s", original);
    /* Some file systems have no permissions to set, and a group may not be ours to give. */
    if (fchown(file->descriptor, (uid_t)-1, status.st_gid) < 0 && errno == EIO)
        return error_system(error, errno, "cannot set the group of %s", path);
    fchmod(file->descriptor, status.st_mode & ACCESSPERMS);
    return true;
}

bool change_add_content(struct change *change, const char *target, struct slice content,
                        struct error *error)
{
    struct path staged = change_add(change, CHANGE_REPLACE, target);
    struct file file;
    bool done = change_create_like(&file, staged.text, target_path(change, change->count - 1).text,
                                   error) &&
                file_write(&file, 0, content, error) && file_sync(&file, error);
    file_close(&file);
    return done;
}

/* The staged names are made durable first, since one that is missing counts as renamed. */
static bool save_journal(const struct change *change, struct error *error)
{
    if (!folder_sync(own_path(change->output_dir, "").text, error))
        return false;
    struct block_writer writer;
    block_writer_start(&writer, own_path(change->output_dir, "journal").text, &format, error);
    for (size_t i = 0; i < change->count; i++) {
        struct buffer *item = block_writer_next(&writer);
        buffer_add_varint(item, change->steps[i].action);
        buffer_add_sized(item, slice_of_text(change->steps[i].target.text));
    }
    return block_writer_finish(&writer);
}

static bool load_journal(struct change *change, struct error *error)
{
    struct block_reader reader;
    block_reader_start(&reader, own_path(change->output_dir, "journal").text, &format, error);
    while (block_reader_next(&reader)) {
        uint64_t action = cursor_varint(&reader.item);
        struct slice target = cursor_sized(&reader.item);
        if (action > CHANGE_PUT || change->count == CHANGE_STEPS_MAX)
            cursor_fail(&reader.item);
        else
            change_add(change, (enum change_action)action,
                       path_format("%.*s", SLICE_PRINTF(target)).text);
    }
    return block_reader_finish(&reader);
}

static bool sync_parent(const char *path, struct error *error)
{
    return folder_sync(path_parent(path).text, error) || error_is_missing_file(error);
}

/* It may have been done before. */
static bool finish_step(const struct change *change, size_t step, struct error *error)
{
    enum change_action action = change->steps[step].action;
    struct path staged = staged_path(change, step), target = target_path(change, step);
    if (action == CHANGE_REMOVE)
        return file_remove(target.text, error) && sync_parent(target.text, error);
    bool is_staged, is_wanted = true;
    if (!file_exists(staged.text, &is_staged, error) ||
        (action == CHANGE_REPLACE && !file_exists(target.text, &is_wanted, error)))
        return false;
    return (!is_staged || !is_wanted || file_rename(staged.text, target.text, true, error)) &&
           sync_parent(target.text, error);
}

/* Step 0 is made durable before any other, so that a power cut cannot undo it alone. */
static bool finish_steps(const struct change *change, struct error *error)
{
    bool done = sync_parent(target_path(change, 0).text, error) &&
                sync_parent(staged_path(change, 0).text, error);
    for (size_t step = 1; done && step < change->count; step++)
        done = finish_step(change, step, error);
    return done;
}

/* The journal goes first, since the other files are how it is read. */
static bool clear_folder(const char *output_dir, struct error *error)
{
    struct path folder = own_path(output_dir, "");
    struct names names = {0};
    bool done = file_remove(own_path(output_dir, "journal").text, error) &&
                folder_sync(folder.text, error) && folder_list(folder.text, &names, error);
    for (size_t i = 0; done && i < names.count; i++)
        done = file_remove(own_path(output_dir, names.items[i]).text, error);
    done = done && (names.count == 0 || folder_sync(folder.text, error));
    names_free(&names);
    return done;
}

static bool commit(const struct change *change, struct error *error)
{
    struct path target = target_path(change, 0);
    bool is_removal = change->steps[0].action == CHANGE_REMOVE, is_there;
    if (!save_journal(change, error) || !file_exists(target.text, &is_there, error))
        return false;
    if (!is_there)
        return error_system(error, ENOENT, "cannot replace %s", target.text);
    bool is_renamed =
        is_removal
            ? file_rename(target.text, own_path(change->output_dir, "removed").text, true, error)
            : file_rename(staged_path(change, 0).text, target.text, true, error);
    return is_renamed && finish_steps(change, error) && clear_folder(change->output_dir, error);
}

/* A signal waits, so that Ctrl-C leaves no file at odds with its manifest. */
bool change_commit(const struct change *change, struct error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool done = commit(change, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return done;
}

static bool was_committed(const struct change *change, bool *is_committed, struct error *error)
{
    bool is_removal = change->steps[0].action == CHANGE_REMOVE, exists;
    struct path sign =
        is_removal ? own_path(change->output_dir, "removed") : staged_path(change, 0);
    if (!file_exists(sign.text, &exists, error))
        return false;
    *is_committed = exists == is_removal;
    return true;
}

bool change_is_pending(const char *output_dir, bool *is_pending, struct error *error)
{
    return file_exists(own_path(output_dir, "journal").text, is_pending, error);
}

bool change_recover(const char *output_dir, struct error *error)
{
    struct change change = {.output_dir = output_dir};
    bool is_pending, is_committed = false;
    if (!folder_make(path_format("%s/_tmp/erase", output_dir).text, error) ||
        !change_is_pending(output_dir, &is_pending, error))
        return false;
    if (is_pending &&
        !(load_journal(&change, error) && was_committed(&change, &is_committed, error)))
        return error_prefix(error, "cannot finish an earlier erase");
    return (!is_committed || finish_steps(&change, error)) && clear_folder(output_dir, error);
}
