#include "config/csv_keys.h"

#include <string.h>

#include "schema/csv_rules.h"

#define FIELD(member) .offset = offsetof(struct csv_rules, member)

/* In the order of their enums. */
static const char *const delimiters[] = {"auto", "tab", "semicolon", "comma", "pipe", NULL};
static const char *const decimals[] = {"auto", "point", "comma", NULL};
static const char *const encodings[] = {"auto",     "utf-8",        "utf-16le",
                                        "utf-16be", "windows-1252", NULL};

/* Accepts the character itself, such as ";", as well as its name. */
static bool read_mark(struct setting setting, const char *characters, struct error *error)
{
    const struct node *node = setting.node;
    const char *found = node->kind == NODE_SCALAR && strlen(node->text) == 1
                            ? strchr(characters, node->text[0])
                            : NULL;
    if (!found)
        return read_choice(setting, error);
    *(unsigned *)setting.field = 1 + (unsigned)(found - characters);
    return true;
}

static bool read_delimiter(struct setting setting, struct error *error)
{
    return read_mark(setting, "\t;,|", error);
}

static bool read_decimal(struct setting setting, struct error *error)
{
    return read_mark(setting, ".,", error);
}

static const struct key csv_keys[] = {
    {"delimiter", .read = read_delimiter, FIELD(delimiter), .choices = delimiters},
    {"decimal", .read = read_decimal, FIELD(decimal), .choices = decimals},
    {"encoding", .read = read_choice, FIELD(encoding), .choices = encodings},
    {"header_line", .read = read_count, FIELD(header_line), KEY_RANGE(1, 100000)},
    {0},
};

bool read_csv(struct setting setting, struct error *error)
{
    return keys_read(csv_keys, setting.node, setting.field, error);
}
