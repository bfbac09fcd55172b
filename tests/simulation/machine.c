#include "machine.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/disk.h"
#include "util/log.h"
#include "util/random.h"

#define BURST_CALLS 60
#define BURST_ODDS 80
/* Syncs take most of the time, and what is in doubt is greatest just before one. */
#define SYNC_WEIGHT 4

static struct machine *current;

void machine_init(struct machine *machine, struct dice *dice, struct odds odds)
{
    *machine = (struct machine){
        .dice = dice,
        .capacity_bytes = GIB,
        .now = {.steady_us = 1000000, .wall_us = 1800000000000000},
        .odds = odds,
        .burst_calls = BURST_CALLS,
    };
    volume_init(&machine->volume, dice_one_in(dice, 2));
    current = machine;
}

void machine_release(struct machine *machine)
{
    volume_release(&machine->volume);
    current = NULL;
}

struct moment machine_clock(void)
{
    return current->now;
}

void machine_pass_time(struct machine *machine, uint64_t us)
{
    machine->now.steady_us += us;
    machine->now.wall_us += (int64_t)us;
}

void machine_restart(struct machine *machine, bool loses_power)
{
    for (size_t i = 0; i < COUNT_OF(machine->open); i++)
        EXPECT(!machine->open[i], "descriptor %zu was never closed", i);
    if (!machine->is_calm)
        loses_power = machine->is_ambushed || (loses_power && machine->ambush_calls == 0);
    trace(loses_power ? "== power loss" : "== the process is gone; the cache stays");
    figures.power_losses += loses_power;
    figures.kills += machine->has_crashed && !loses_power;
    if (loses_power)
        volume_lose_power(&machine->volume, machine->dice);
    else if (dice_one_in(machine->dice, 4))
        volume_evict(&machine->volume);
    machine->has_crashed = machine->is_ambushed = false;
    machine->burst_calls = dice_one_in(machine->dice, 2) ? 2 * BURST_CALLS : 0;
}

static bool strikes(uint64_t odds, uint64_t weight)
{
    if (current->ambush_calls > 0)
        return false;
    if (odds > 0 && current->burst_calls > 0)
        odds = BURST_ODDS;
    return dice_one_in(current->dice, odds / weight);
}

static int inject_error(void)
{
    struct dice *dice = current->dice;
    if (current->outage_calls > 0)
        current->outage_calls--;
    else if (dice_one_in(dice, 5))
        current->outage_calls = dice_between(dice, 1, 6);
    if (dice_one_in(dice, 2))
        current->burst_calls = dice_between(dice, 1, BURST_CALLS);
    figures.injected_errors++;
    int code = dice_one_in(dice, 2) ? EIO : ENOSPC;
    trace("    fails: %s", strerror(code));
    return -code;
}

/* Every call starts here. Returns 0, or the error with which it is to fail. */
static int begin(const char *call, const char *path, int descriptor, uint64_t weight)
{
    if (!current->is_calm && !current->has_crashed)
        current->meanwhile(current->context);
    if (current->is_calm)
        return 0;
    if (current->has_crashed)
        return -EIO;
    if (path)
        trace("  %s %s", call, path);
    else
        trace("  %s #%d", call, descriptor);
    figures.disk_calls++;
    current->burst_calls -= current->burst_calls > 0;
    current->is_ambushed = current->ambush_calls > 0 && --current->ambush_calls == 0;
    if (current->is_ambushed || strikes(current->odds.crash, weight)) {
        trace("    crashes");
        current->has_crashed = true;
        return -EIO;
    }
    return current->outage_calls > 0 || strikes(current->odds.error, weight) ? inject_error() : 0;
}

static size_t shorten(size_t size)
{
    if (current->is_calm || size < 2 || !dice_one_in(current->dice, current->odds.shortfall))
        return size;
    figures.short_transfers++;
    return dice_between(current->dice, 1, size - 1);
}

static uint64_t free_bytes(void)
{
    return MAX(current->capacity_bytes, current->volume.used_bytes) - current->volume.used_bytes;
}

static struct content *content_of(int descriptor)
{
    EXPECT(current->open[descriptor], "descriptor %d is used, but is not open", descriptor);
    return &current->open[descriptor]->content;
}

/* The kernel may write a state out just before the next replaces it. */
static struct content *content_to_change(int descriptor)
{
    struct content *content = content_of(descriptor);
    if (dice_one_in(current->dice, 8))
        content_write_back(content, current->dice);
    return content;
}

static void resize(int descriptor, uint64_t size)
{
    struct content *content = content_to_change(descriptor);
    current->volume.used_bytes += size - content->size;
    content_truncate(content, size);
}

int disk_open(const char *path, enum disk_mode mode)
{
    int failure = begin(mode == DISK_CREATE ? "create" : "open", path, 0, 1);
    if (failure)
        return failure;
    struct spot spot = volume_spot(&current->volume, path);
    struct inode *inode = volume_at(&spot);
    if (!inode && (mode != DISK_CREATE || !spot.folder))
        return -ENOENT;
    int descriptor = 0;
    while (current->open[descriptor])
        EXPECT(++descriptor < (int)COUNT_OF(current->open), "too many files are open");
    current->open[descriptor] = inode ? inode : volume_create(&current->volume, &spot, false);
    if (mode == DISK_CREATE)
        resize(descriptor, 0);
    if (!current->is_calm)
        trace("    is #%d", descriptor);
    return descriptor;
}

void disk_close(int descriptor)
{
    EXPECT(current->open[descriptor], "descriptor %d is closed twice", descriptor);
    current->open[descriptor] = NULL;
}

ssize_t disk_read(int descriptor, void *to, size_t size, uint64_t offset)
{
    int failure = begin("read", NULL, descriptor, 1);
    const struct content *content = content_of(descriptor);
    if (failure || offset >= content->size)
        return failure;
    size = shorten(MIN(size, content->size - offset));
    memcpy(to, content->cached + offset, size);
    return (ssize_t)size;
}

ssize_t disk_write(int descriptor, const struct iovec *pieces, size_t count, uint64_t offset)
{
    int failure = begin("write", NULL, descriptor, 2);
    if (failure)
        return failure;
    struct content *content = content_to_change(descriptor);
    size_t old_size = content->size;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].iov_len;
    uint64_t limit = old_size + free_bytes();
    if (offset >= limit) {
        figures.writes_to_a_full_disk++;
        trace("    fails: the disk is full");
        return -ENOSPC;
    }
    size = shorten(MIN(size, limit - offset));
    for (size_t done = 0; done < size; pieces++) {
        struct slice piece = slice_of(pieces->iov_base, MIN(pieces->iov_len, size - done));
        content_write(content, offset + done, piece);
        done += piece.size;
    }
    current->volume.used_bytes += content->size - old_size;
    return (ssize_t)size;
}

int64_t disk_size(int descriptor)
{
    int failure = begin("measure", NULL, descriptor, 1);
    return failure ? failure : (int64_t)content_of(descriptor)->size;
}

int disk_truncate(int descriptor, uint64_t size)
{
    int failure = begin("truncate", NULL, descriptor, 1);
    if (!failure)
        resize(descriptor, size);
    return failure;
}

int disk_sync(int descriptor)
{
    int failure = begin("sync", NULL, descriptor, SYNC_WEIGHT);
    if (!failure) {
        content_sync(content_of(descriptor));
    } else if (!current->has_crashed) {
        figures.failed_syncs++;
        content_fail_sync(content_of(descriptor), current->dice);
    }
    return failure;
}

int disk_lock_shared(int descriptor)
{
    return disk_lock(descriptor);
}

int disk_lock(int descriptor)
{
    return begin("lock", NULL, descriptor, 1);
}

int disk_rename(const char *from, const char *to, bool replace)
{
    int failure = begin("rename to", to, 0, 1);
    if (failure)
        return failure;
    struct spot source = volume_spot(&current->volume, from);
    struct spot target = volume_spot(&current->volume, to);
    if (!volume_at(&source) || !target.folder)
        return -ENOENT;
    if (!replace && volume_at(&target))
        return -EEXIST;
    volume_rename(&current->volume, &source, &target);
    return 0;
}

int disk_remove(const char *path)
{
    int failure = begin("remove", path, 0, 1);
    if (failure)
        return failure;
    struct spot spot = volume_spot(&current->volume, path);
    const struct inode *inode = volume_at(&spot);
    if (!inode || inode->cached.count > 0)
        return inode ? -ENOTEMPTY : -ENOENT;
    volume_remove(&current->volume, &spot);
    return 0;
}

int disk_make_folder(const char *path)
{
    int failure = begin("make folder", path, 0, 1);
    if (failure)
        return failure;
    struct spot spot = volume_spot(&current->volume, path);
    if (!spot.folder || volume_at(&spot))
        return spot.folder ? -EEXIST : -ENOENT;
    volume_create(&current->volume, &spot, true);
    return 0;
}

/* Chance alone would seldom hit a sync that happens once in a data_dir's life, and then the short
 * while in which that matters. So the rarer a name, the likelier an ambush. */
static int maybe_ambush(void)
{
    const struct volume *volume = &current->volume;
    if (current->is_calm || current->odds.crash == 0 || current->ambush_calls > 0 ||
        volume->journal.count == 0)
        return 0;
    size_t letter = volume->journal.items[volume->journal.count - 1].to.text[0] & 127;
    if (!dice_one_in(current->dice, 4 * ++current->folder_syncs[letter]))
        return 0;
    current->ambush_calls = dice_between(current->dice, 1, BURST_CALLS);
    current->has_crashed = dice_one_in(current->dice, 2);
    trace(current->has_crashed ? "    crashes" : "    fails");
    return -EIO;
}

int disk_sync_folder(const char *path)
{
    int failure = begin("sync folder", path, 0, SYNC_WEIGHT / 2);
    failure = failure ? failure : maybe_ambush();
    const struct inode *folder = volume_find(&current->volume, path);
    if (failure || !folder)
        return failure ? failure : -ENOENT;
    volume_sync_folder(&current->volume, folder);
    return 0;
}

int disk_list(const char *path, void (*visit)(void *context, const char *name), void *context)
{
    int failure = begin("list", path, 0, 1);
    const struct inode *folder = volume_find(&current->volume, path);
    if (failure || !folder)
        return failure ? failure : -ENOENT;
    for (size_t i = 0; i < folder->cached.count; i++)
        visit(context, folder->cached.items[i].text);
    return 0;
}

int disk_measure(const char *path, struct disk_space *space)
{
    int failure = begin("measure", path, 0, 1);
    if (failure || !volume_find(&current->volume, path))
        return failure ? failure : -ENOENT;
    *space = (struct disk_space){.free_bytes = free_bytes()};
    return 0;
}

void random_fill(void *to, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = (uint8_t)dice_roll(current->dice);
}

void log_message(enum log_level level, const char *format, ...)
{
    (void)level;
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    trace("seqd: %s", line);
}
