#include "tools/erase/day_sums.h"

#include <fnmatch.h>

#include "output/marker.h"

/* A file is named <stream>-<node>-<shard>-<serial>. A server's serial starts with a time, as in
 * 20261225T10, while an import's is all hex digits. `place` borrows `node`. */
static bool find_place(const char *stream, const char *file, struct path *node,
                       struct day_place *place)
{
    enum file_kind kind = file_kind_of(file);
    if (kind >= COUNTED_KINDS)
        return false;
    file += strlen(file_kind_folders(kind).prefix);
    const char *name = strrchr(file, '/') + 1, *serial = strrchr(name, '-');
    size_t size = strlen(stream);
    if (strncmp(file, stream, size) != 0 || file[size] != '/' || strncmp(name, stream, size) != 0 ||
        fnmatch("-?*-[0-9]*-????????T*", name + size, 0) != 0 ||
        fnmatch("-????????T*", serial, 0) != 0)
        return false;
    const char *start = name + size + 1, *shard = memrchr(start, '-', (size_t)(serial - start));
    *node = path_format("%.*s", (int)(shard - start), start);
    *place = (struct day_place){stream, day_of_path(file), node->text};
    return place->day != DAY_NONE;
}

static bool is_behind(const struct day_totals *stated, const struct day_totals *sum)
{
    for (enum file_kind kind = 0; kind < COUNTED_KINDS; kind++)
        if (stated->of[kind].records < sum->of[kind].records)
            return true;
    return false;
}

/* Gives the marker's text for that sum. It gives none if there is no marker, or it states that sum.
 */
static bool correct_marker(const char *output_dir, struct day_place place, struct day_totals sum,
                           struct buffer *corrected, struct error *error)
{
    struct marker marker;
    bool is_read = marker_load(output_dir, place, &marker, error);
    if (is_read && is_behind(&marker.erased, &sum)) {
        marker.erased = sum;
        marker_print(corrected, &marker);
    }
    return is_read || error_is_missing_file(error);
}

bool day_sums_check(const char *output_dir, const char *stream, const char *file,
                    struct error *error)
{
    struct path node;
    struct day_place place;
    struct day_totals sum;
    struct buffer text = {0};
    bool done = !find_place(stream, file, &node, &place) ||
                (erased_load(output_dir, place, &sum, error) &&
                 correct_marker(output_dir, place, sum, &text, error));
    buffer_free(&text);
    return done;
}

static bool add_marker(struct change *change, struct day_place place, struct day_totals sum,
                       struct error *error)
{
    struct buffer text = {0};
    bool done = correct_marker(change->output_dir, place, sum, &text, error) &&
                (text.size == 0 ||
                 change_add_content(change, marker_path(place).text, buffer_slice(&text), error));
    buffer_free(&text);
    return done;
}

bool day_sums_add(struct change *change, const char *stream, const char *file,
                  struct file_counts taken, struct error *error)
{
    struct path node;
    struct day_place place;
    struct day_totals sum;
    if (!find_place(stream, file, &node, &place))
        return true;
    if (!erased_load(change->output_dir, place, &sum, error))
        return false;
    day_totals_count(&sum, file_kind_of(file), taken);
    struct path target = erased_path(place);
    struct path folder = path_format("%s/%s", change->output_dir, path_parent(target.text).text);
    return folder_make(folder.text, error) &&
           erased_save(change_add(change, CHANGE_PUT, target.text).text, sum, error) &&
           add_marker(change, place, sum, error);
}

static bool catch_up_day(const char *output_dir, const char *stream, const char *folder,
                         struct error *error)
{
    struct names nodes;
    bool done = folder_list(folder, &nodes, error);
    for (size_t i = 0; done && i < nodes.count; i++) {
        struct day_place place = {stream, day_of_path(strrchr(folder, '/')), nodes.items[i]};
        struct change change = {.output_dir = output_dir};
        struct day_totals sum;
        done = place.day == DAY_NONE || (erased_load(output_dir, place, &sum, error) &&
                                         add_marker(&change, place, sum, error) &&
                                         (change.count == 0 || change_commit(&change, error)));
    }
    names_free(&nodes);
    return done;
}

bool day_sums_catch_up(const char *output_dir, const char *stream, struct error *error)
{
    struct path any_day = path_parent(erased_path((struct day_place){stream, 0, "node"}).text);
    struct path folder = path_format("%s/%s", output_dir, path_parent(any_day.text).text);
    struct names days;
    bool done = folder_list(folder.text, &days, error);
    for (size_t i = 0; done && i < days.count; i++)
        done = catch_up_day(output_dir, stream,
                            path_format("%s/%s", folder.text, days.items[i]).text, error);
    names_free(&days);
    return done;
}
