/* Reads one file of the archive or of the rejected folder, a line at a time (entry/line.h).
 *
 * A compressed file that is damaged or cut short is an error. A plain file may lack its last line
 * break, since the server appends to it without a sync. Every error names the file. */
#pragma once

#include "tools/input/input_reader.h"

struct line_file {
    struct input_reader input;
    size_t line_max_bytes;
    size_t taken;    /* of `input.bytes` */
    size_t searched; /* so far they hold no further line break */
    uint64_t number; /* of the last line, from 1 */
    bool is_cut;     /* that line had no line break */
};

/* Whether a file that starts so holds such lines, and not those of 0.1.0. */
bool line_file_is_start(struct slice start);

/* `path` and `meter` must outlive the file. Close it after a failure too. */
bool line_file_open(struct line_file *file, const char *path, struct input_limits limits,
                    struct progress_meter *meter, struct error *error);
void line_file_close(struct line_file *file);

/* Gives the next line that is not blank, without its line break. It is valid until the next call,
 * and BUFFER_PADDING readable bytes follow it. */
enum input_status line_file_next(struct line_file *file, struct slice *line, struct error *error);
