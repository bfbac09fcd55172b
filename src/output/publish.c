#include "output/publish.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "util/alloc.h"
#include "util/report.h"

/* Adds the folder unless it is there, and returns whether it was new. */
static bool note_folder(struct names *folders, const char *folder)
{
    for (size_t i = 0; i < folders->count; i++)
        if (strcmp(folders->items[i], folder) == 0)
            return false;
    names_add(folders, folder);
    return true;
}

static bool rename_draft(const struct draft *draft, const char *from, const char *to,
                         struct metrics *metrics, struct error *error)
{
    if (!file_rename(from, to, false, error))
        /* No one else chooses our names: this is a rename that a crash left half done. */
        return error->code == EEXIST && file_remove(from, error);
    struct stream_metrics *counters = metrics_of_stream(metrics, draft->stream);
    counters->files_published++;
    counters->steps_published += draft->steps;
    report(REPORT_INFO, "published %s: %" PRIu64 " records, %" PRIu64 " steps, %" PRIu64 " bytes",
           to, draft->records, draft->steps, draft->size);
    return true;
}

static bool rename_all(const struct ledger *ledger, const char *folder, const char *output_dir,
                       struct names *touched, struct metrics *metrics, struct error *error)
{
    struct names made = {0};
    bool done = true;
    LIST_EACH (link, &ledger->drafts) {
        const struct draft *draft = CONTAINER_OF(link, struct draft, link);
        if (!draft->serial)
            continue;
        struct path from = draft_path(draft, folder);
        struct path to = draft_final_path(draft, output_dir);
        struct path parent = path_parent(to.text);
        note_folder(touched, parent.text);
        bool is_waiting;
        done = file_exists(from.text, &is_waiting, error);
        if (done && is_waiting)
            done = (!note_folder(&made, parent.text) || folder_make(parent.text, error)) &&
                   rename_draft(draft, from.text, to.text, metrics, error);
        if (!done)
            break;
    }
    names_free(&made);
    return done;
}

bool publish_sealed(struct ledger *ledger, const char *folder, const char *output_dir,
                    struct metrics *metrics, struct error *error)
{
    struct names touched = {0};
    bool done = rename_all(ledger, folder, output_dir, &touched, metrics, error);
    if (touched.count > 0)
        names_add(&touched, folder);
    for (size_t i = 0; done && i < touched.count; i++)
        done = folder_sync(touched.items[i], error) || error_is_missing_file(error);
    names_free(&touched);

    for (struct link *link = ledger->drafts.next; done && link != &ledger->drafts;) {
        struct draft *draft = CONTAINER_OF(link, struct draft, link);
        link = link->next;
        if (draft->serial)
            draft_free(draft);
    }
    return done;
}

bool publish_remove_strays(const struct ledger *ledger, const char *folder, struct error *error)
{
    struct names names;
    bool done = folder_list(folder, &names, error);
    for (size_t i = 0; done && i < names.count; i++)
        if (strtoull(names.items[i], NULL, 10) >= ledger->next_number)
            done = file_remove(path_format("%s/%s", folder, names.items[i]).text, error);
    names_free(&names);
    return done;
}
