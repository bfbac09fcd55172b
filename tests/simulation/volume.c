#include "volume.h"

static struct inode *new_inode(struct volume *volume, bool is_folder)
{
    struct inode *inode = alloc_zeroed(1, sizeof *inode);
    inode->is_folder = is_folder;
    inode->content.revision = 1;
    ARRAY_ADD(volume->inodes, inode);
    return inode;
}

static void clear_names(name_array *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i].text);
    free(names->items);
    *names = (name_array){0};
}

void volume_init(struct volume *volume, bool needs_both_folders)
{
    *volume = (struct volume){.needs_both_folders = needs_both_folders};
    volume->root = new_inode(volume, true);
}

void volume_release(struct volume *volume)
{
    for (size_t i = 0; i < volume->inodes.count; i++) {
        struct inode *inode = volume->inodes.items[i];
        content_release(&inode->content);
        clear_names(&inode->cached);
        clear_names(&inode->durable);
        free(inode);
    }
    free(volume->inodes.items);
    free(volume->journal.items);
}

static struct name *find_name(const name_array *names, const char *text)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i].text, text) == 0)
            return &names->items[i];
    return NULL;
}

static void drop_name(name_array *names, const char *text)
{
    struct name *name = find_name(names, text);
    if (!name)
        return;
    free(name->text);
    *name = names->items[--names->count];
}

static void set_name(name_array *names, const char *text, struct inode *inode)
{
    drop_name(names, text);
    ARRAY_ADD(*names, (struct name){alloc_text(text), inode});
}

struct inode *volume_at(const struct spot *spot)
{
    struct name *name = spot->folder ? find_name(&spot->folder->cached, spot->text) : NULL;
    return name ? name->inode : NULL;
}

struct spot volume_spot(const struct volume *volume, const char *path)
{
    assert(path[0] == '/');
    for (struct spot spot = {.folder = volume->root};; spot.folder = volume_at(&spot)) {
        size_t size = strcspn(++path, "/");
        assert(size < sizeof spot.text);
        *slice_put((uint8_t *)spot.text, slice_of(path, size)) = '\0';
        path += size;
        if (!*path)
            return spot;
    }
}

struct inode *volume_find(const struct volume *volume, const char *path)
{
    struct spot spot = volume_spot(volume, path);
    return path[1] ? volume_at(&spot) : volume->root;
}

static void make_change(struct volume *volume, struct change change)
{
    const struct inode *gone = change.to.folder ? volume_at(&change.to) : change.inode;
    volume->used_bytes -= gone ? gone->content.size : 0;
    if (change.from.folder)
        drop_name(&change.from.folder->cached, change.from.text);
    if (change.to.folder)
        set_name(&change.to.folder->cached, change.to.text, change.inode);
    ARRAY_ADD(volume->journal, change);
}

struct inode *volume_create(struct volume *volume, const struct spot *spot, bool is_folder)
{
    struct inode *inode = new_inode(volume, is_folder);
    make_change(volume, (struct change){inode, .to = *spot});
    return inode;
}

void volume_rename(struct volume *volume, const struct spot *from, const struct spot *to)
{
    make_change(volume, (struct change){volume_at(from), .from = *from, .to = *to});
}

void volume_remove(struct volume *volume, const struct spot *spot)
{
    make_change(volume, (struct change){volume_at(spot), .from = *spot});
}

static bool is_same_spot(const struct spot *a, const struct spot *b)
{
    return a->folder && a->folder == b->folder && strcmp(a->text, b->text) == 0;
}

static bool depends_on(const struct change *later, const struct change *earlier)
{
    return later->inode == earlier->inode || is_same_spot(&later->to, &earlier->from) ||
           is_same_spot(&later->to, &earlier->to);
}

/* Moves the changes that are kept, and those that they depend on, from journal to medium. */
static void write_kept(struct volume *volume)
{
    struct change *changes = volume->journal.items;
    size_t count = volume->journal.count;
    for (size_t later = count; later-- > 0;)
        for (size_t i = 0; i < later && changes[later].is_kept; i++)
            changes[i].is_kept = changes[i].is_kept || depends_on(&changes[later], &changes[i]);

    volume->journal.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct change change = changes[i];
        if (!change.is_kept)
            changes[volume->journal.count++] = change;
        if (change.is_kept && change.from.folder)
            drop_name(&change.from.folder->durable, change.from.text);
        if (change.is_kept && change.to.folder)
            set_name(&change.to.folder->durable, change.to.text, change.inode);
    }
}

void volume_sync_folder(struct volume *volume, const struct inode *folder)
{
    for (size_t i = 0; i < volume->journal.count; i++) {
        struct change *change = &volume->journal.items[i];
        change->is_from_synced |= change->from.folder == folder;
        change->is_to_synced |= change->to.folder == folder;
        change->is_kept = volume->needs_both_folders && change->from.folder && change->to.folder
                              ? change->is_from_synced && change->is_to_synced
                              : change->is_from_synced || change->is_to_synced;
    }
    write_kept(volume);
}

void volume_sync_latest(struct volume *volume)
{
    volume->journal.items[volume->journal.count - 1].is_kept = true;
    write_kept(volume);
}

void volume_evict(struct volume *volume)
{
    for (size_t i = 0; i < volume->inodes.count; i++)
        content_evict(&volume->inodes.items[i]->content);
}

static void reload(struct volume *volume, struct inode *inode, struct dice *dice)
{
    content_lose_power(&inode->content, dice);
    volume->used_bytes += inode->content.size;
    clear_names(&inode->cached);
    for (size_t i = 0; i < inode->durable.count; i++) {
        struct name name = inode->durable.items[i];
        ARRAY_ADD(inode->cached, (struct name){alloc_text(name.text), name.inode});
        reload(volume, name.inode, dice);
    }
}

void volume_lose_power(struct volume *volume, struct dice *dice)
{
    uint64_t percent = DICE_PICK(dice, 0, 20, 50, 50, 90);
    for (size_t i = 0; i < volume->journal.count; i++)
        volume->journal.items[i].is_kept = dice_percent(dice, percent);
    write_kept(volume);
    volume->journal.count = volume->used_bytes = 0;
    reload(volume, volume->root, dice);
}
