/* All of an input file's content as one slice, in bounded memory, for the audio decoders.
 *
 * A small file is simply read. A large one is copied to a scratch file, because the input may be a
 * pipe or compressed, and the copy is mapped. As a decoder reports its `progress`, the pages that
 * it has read are dropped again, and a signal stops it. */
#pragma once

#include "codec/audio/outline.h"
#include "tools/input/input_file.h"
#include "tools/input/scratch_file.h"

struct input_map {
    struct slice content;
    struct audio_progress progress;
    bool is_interrupted; /* `progress` has stopped a decoder */

    /* The rest is private. */
    struct progress_meter *meter;
    struct buffer bytes;
    struct file copy; /* of a large file; `content` is then its mapping */
    bool is_mapped;
    const uint8_t *dropped_at;
};

/* Reads the rest of a file, whose `start` has been read. Close `map` after a failure too. */
bool input_map_open(struct input_map *map, struct slice start, struct input_file *file,
                    struct progress_meter *meter, const char *scratch_folder, struct error *error);
void input_map_close(struct input_map *map);
