#include "server/admin_port.h"

#include <stdlib.h>

#include "util/log.h"
#include "util/text.h"

static struct path path_of(const struct config *config)
{
    return path_format("%s/admin-port", config->data_dir);
}

static bool open_locked(struct file *file, const struct config *config, struct error *error)
{
    bool has_folder;
    return file_exists(config->data_dir, &has_folder, error) &&
           (has_folder || folder_make(config->data_dir, error)) &&
           file_open_locked(file, path_of(config).text, error);
}

void admin_port_publish(struct file *file, const struct config *config, uint16_t port)
{
    struct error error;
    struct number_text number = text_of_integer(port);
    if (open_locked(file, config, &error) && file_truncate(file, 0, &error) &&
        file_write(file, 0, slice_of_text(number.text), &error))
        return;
    file_close(file);
    log_message(LEVEL_INFO, "`seqd erase` will not find listen.admin, whose port is 0: %s",
                error.message);
}

void admin_port_withdraw(struct file *file)
{
    if (file->path)
        disk_remove(file->path);
    file_close(file);
}

bool admin_port_find(const struct config *config, uint16_t *port, struct error *error)
{
    struct file file;
    *port = 0;
    if (!file_open(&file, path_of(config).text, DISK_READ, error))
        return error_is_missing_file(error);
    struct buffer text = {0};
    bool is_read = file_read(&file, 0, 5, &text, error);
    if (is_read && file_is_locked(&file))
        *port = (uint16_t)strtoul(buffer_text(&text), NULL, 10);
    buffer_free(&text);
    file_close(&file);
    return is_read;
}
