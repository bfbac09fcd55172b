#include "tools/import/sort_runs.h"

#include "tools/input/scratch_file.h"
#include "util/alloc.h"

#define WRITE_BYTES (64 * KIB)
#define READ_BYTES (32 * KIB)

/* Reads one run. */
struct run_reader {
    struct sort_item item;
    struct buffer window;
    size_t taken;    /* bytes of the window that have been read */
    uint64_t offset; /* in the file, of what follows the window */
    uint64_t end;
    bool is_done;
};

void sort_runs_release(struct sort_runs *runs)
{
    file_close(&runs->file);
    buffer_free(&runs->unwritten);
    free(runs->ends);
    *runs = (struct sort_runs){.sorting = runs->sorting};
}

static bool write_out(struct sort_runs *runs, struct error *error)
{
    if ((!runs->file.path &&
         !scratch_file_open(&runs->file, runs->sorting->scratch_folder, error)) ||
        !file_write(&runs->file, runs->written_bytes, buffer_slice(&runs->unwritten), error))
        return false;
    runs->written_bytes += runs->unwritten.size;
    buffer_reset(&runs->unwritten, 2 * WRITE_BYTES);
    return progress_meter_advance(runs->sorting->meter, 0, error);
}

bool sort_runs_add(void *context, const struct sort_item *item, struct error *error)
{
    struct sort_runs *runs = context;
    runs->largest_item_bytes = MAX(runs->largest_item_bytes, sort_item_size_bound(item));
    sort_item_add(&runs->unwritten, item);
    return runs->unwritten.size < WRITE_BYTES || write_out(runs, error);
}

bool sort_runs_end_run(struct sort_runs *runs, struct error *error)
{
    if (!write_out(runs, error))
        return false;
    runs->ends = alloc_resize(runs->ends, runs->count + 1, sizeof *runs->ends);
    runs->ends[runs->count++] = runs->written_bytes;
    return true;
}

static size_t window_bytes(const struct sort_runs *runs)
{
    return MAX(READ_BYTES, runs->largest_item_bytes);
}

static bool refill(const struct sort_runs *runs, struct run_reader *reader, struct error *error)
{
    struct buffer *window = &reader->window;
    size_t kept = window->size - reader->taken;
    memmove(window->data, window->data + reader->taken, kept);
    window->size = kept;
    reader->taken = 0;
    size_t wanted = MIN(window_bytes(runs) - kept, reader->end - reader->offset);
    if (!file_read(&runs->file, reader->offset, wanted, window, error))
        return false;
    reader->offset += window->size - kept;
    return window->size > kept ||
           error_of_kind(error, ERROR_DAMAGE, "%s is not as it was written", runs->file.path);
}

static bool read_item(const struct sort_runs *runs, struct run_reader *reader, struct error *error)
{
    reader->is_done = reader->taken == reader->window.size && reader->offset == reader->end;
    while (!reader->is_done) {
        struct cursor from = cursor_of(buffer_slice(&reader->window));
        cursor_bytes(&from, reader->taken);
        sort_item_take(&from, &reader->item);
        if (!from.failed) {
            reader->taken = reader->window.size - cursor_left(&from);
            break;
        }
        if (!refill(runs, reader, error))
            return false;
    }
    return true;
}

/* A reader that is done comes last, and so the merge ends when one reaches the top. */
static bool precedes(const struct run_reader *a, const struct run_reader *b)
{
    return !a->is_done && (b->is_done || sort_item_compare(&a->item, &b->item) < 0);
}

static void sift_down(struct run_reader **heap, size_t count, size_t at)
{
    struct run_reader *reader = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], reader))
            break;
        heap[at] = heap[child];
    }
    heap[at] = reader;
}

static bool merge_some(const struct sort_runs *runs, size_t first, size_t count,
                       sort_visitor *visit, void *context, struct error *error)
{
    struct run_reader *readers = alloc_zeroed(count, sizeof *readers);
    struct run_reader **heap = alloc_zeroed(count, sizeof(struct run_reader *));
    bool ok = true;
    for (size_t i = count; ok && i-- > 0;) {
        heap[i] = &readers[i];
        readers[i].offset = first + i > 0 ? runs->ends[first + i - 1] : 0;
        readers[i].end = runs->ends[first + i];
        buffer_set_capacity(&readers[i].window, window_bytes(runs));
        ok = read_item(runs, &readers[i], error);
        sift_down(heap, count, i);
    }
    while (ok && !heap[0]->is_done) {
        ok = visit(context, &heap[0]->item, error) && read_item(runs, heap[0], error);
        sift_down(heap, count, 0);
    }
    for (size_t i = 0; i < count; i++)
        buffer_free(&readers[i].window);
    free(heap);
    free(readers);
    return ok;
}

/* Merges each `width` runs into one. */
static bool merge_pass(struct sort_runs *runs, size_t width, struct error *error)
{
    struct sort_runs longer = {.sorting = runs->sorting};
    bool ok = true;
    for (size_t first = 0; ok && first < runs->count; first += width)
        ok = merge_some(runs, first, MIN(width, runs->count - first), sort_runs_add, &longer,
                        error) &&
             sort_runs_end_run(&longer, error);
    sort_runs_release(runs);
    *runs = longer;
    return ok;
}

bool sort_runs_merge(struct sort_runs *runs, sort_visitor *visit, void *context,
                     struct error *error)
{
    size_t width = MAX(runs->sorting->memory_bytes / window_bytes(runs), 2);
    while (runs->count > width)
        if (!merge_pass(runs, width, error))
            return false;
    return runs->count == 0 || merge_some(runs, 0, runs->count, visit, context, error);
}
