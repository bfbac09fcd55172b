#include "fuzz.h"

#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz(slice_of(data, size));
    return 0;
}

uint8_t take_byte(struct slice *input)
{
    if (input->size == 0)
        return 0;
    input->size--;
    return *input->data++;
}

size_t take_choice(struct slice *input, size_t count)
{
    return (uint8_t)(take_byte(input) - '0') % count;
}

struct slice take_part(struct slice *input)
{
    const uint8_t *end = input->data + input->size;
    const uint8_t *mark = memmem(input->data, input->size, ";;", 2);
    struct slice part = slice_between(input->data, mark ? mark : end);
    *input = slice_between(mark ? mark + 2 : end, end);
    return part;
}

struct buffer padded_copy(struct slice bytes)
{
    struct buffer copy = {0};
    buffer_set_capacity(&copy, MAX(bytes.size, 1));
    buffer_add_slice(&copy, bytes);
    memset(copy.data + copy.size, '1', BUFFER_PADDING);
    return copy;
}

static void remove_scratch_folder(void)
{
    struct names names;
    struct error ignored;
    folder_list(scratch_folder(), &names, &ignored);
    for (size_t i = 0; i < names.count; i++)
        file_remove(path_format("%s/%s", scratch_folder(), names.items[i]).text, &ignored);
    names_free(&names);
    rmdir(scratch_folder());
}

const char *scratch_folder(void)
{
    static struct path folder;
    if (!folder.text[0]) {
        const char *parent = getenv("TMPDIR");
        folder = path_format("%s/seqd-fuzz-XXXXXX", parent ? parent : "/tmp");
        bool is_made = mkdtemp(folder.text) && atexit(remove_scratch_folder) == 0;
        assert(is_made);
    }
    return folder.text;
}

void scratch_write(const char *path, struct slice content)
{
    struct file file;
    struct error error;
    bool is_written =
        file_open(&file, path, DISK_CREATE, &error) && file_write(&file, 0, content, &error);
    assert(is_written);
    file_close(&file);
}
