#include "util/names.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

void names_add(struct names *names, const char *name)
{
    names->items = alloc_resize(names->items, names->count + 1, sizeof *names->items);
    names->items[names->count++] = alloc_text(name);
}

bool names_contain(const struct names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return true;
    return false;
}

void names_free(struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
    *names = (struct names){0};
}
