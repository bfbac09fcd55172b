#include "config/csv_keys.h"

#include <iconv.h>
#include <strings.h>

#include "schema/csv_rules.h"
#include "util/intern_table.h"
#include "util/text.h"

#define DELIMITER_CHOICES "comma, semicolon, tab, pipe, whitespace, or a short text such as \"::\""

static const struct {
    const char *name;
    struct csv_delimiter delimiter;
} named_delimiters[] = {
    {"auto", {.text = ""}},       {"comma", {.text = ","}},
    {"semicolon", {.text = ";"}}, {"tab", {.text = "\t"}},
    {"pipe", {.text = "|"}},      {"whitespace", {.text = " ", .is_whitespace = true}},
};

static bool read_delimiter(struct setting setting, struct error *error)
{
    struct csv_delimiter *delimiter = setting.field;
    const char *text = setting.node->kind == NODE_SCALAR ? setting.node->text : "";
    for (size_t i = 0; i < COUNT_OF(named_delimiters); i++) {
        if (strcasecmp(text, named_delimiters[i].name) == 0) {
            *delimiter = named_delimiters[i].delimiter;
            return true;
        }
    }
    size_t size = strlen(text);
    if (size == 0)
        return node_expected(setting.node, DELIMITER_CHOICES, error);
    if (size > CSV_DELIMITER_MAX_BYTES || strpbrk(text, "\"\r\n"))
        return node_fail(setting.node, error,
                         "a delimiter has at most %d bytes, and no quote or line end",
                         CSV_DELIMITER_MAX_BYTES);
    memcpy(delimiter->text, text, size + 1);
    return true;
}

/* A word is a misspelt name, and \t or \s+ is meant as a pattern. */
static bool check_delimiter(struct setting setting, struct error *error)
{
    const char *text = ((const struct csv_delimiter *)setting.field)->text;
    size_t letters = strspn(text, "abcdefghijklmnopqrstuvwxyz");
    bool is_mistake = (letters > 3 && !text[letters]) || strstr(text, "\\t") || strstr(text, "\\s");
    return !is_mistake || node_expected(setting.node, DELIMITER_CHOICES, error);
}

static bool read_encoding(struct setting setting, struct error *error)
{
    return (setting.node->kind == NODE_SCALAR && strcasecmp(setting.node->text, "auto") == 0) ||
           read_text(setting, error);
}

static bool check_encoding(struct setting setting, struct error *error)
{
    const char *name = *(char **)setting.field;
    if (!name)
        return true;
    iconv_t converter = iconv_open("utf-8", name);
    if ((intptr_t)converter == -1)
        return node_expected(
            setting.node, "an encoding that `iconv -l` lists, such as utf-8, latin1 or gbk", error);
    iconv_close(converter);
    return true;
}

static bool read_columns(struct setting setting, struct error *error)
{
    struct csv_rules *rules = setting.field;
    const struct node *list = setting.node;
    if (list->kind != NODE_LIST)
        return node_expected(list, "a list of names, such as [user, item, time]", error);
    if (list->count == 0 || list->count > CSV_COLUMNS_MAX)
        return node_fail(list, error, "list 1 to %d names, one for each column", CSV_COLUMNS_MAX);
    return keys_copy_values(list, &rules->columns, &rules->column_count, error);
}

static bool check_columns(struct setting setting, struct error *error)
{
    struct intern_table seen = {.item_size = 1};
    bool ok = true;
    for (size_t i = 0; ok && i < setting.node->count; i++) {
        const struct node *item = setting.node->items[i];
        struct slice name = slice_of_text(item->text);
        if (name.size > 0)
            intern_table_add(&seen, name);
        ok = seen.count > i ||
             node_fail(item, error,
                       "column %zu is named \"%s\"; give each a name of its own, even if nothing "
                       "reads it",
                       i + 1, text_excerpt(name).text);
    }
    intern_table_release(&seen);
    return ok;
}

/* In the order of enum csv_decimal. */
static const char *const decimals[] = {"auto", "point", "comma", NULL};
static const char *const decimal_marks[] = {"auto", ".", ","};

#define FIELD(member) .offset = offsetof(struct csv_rules, member)

const struct key csv_keys[] = {
    {"delimiter", .read = read_delimiter, .check = check_delimiter, FIELD(delimiter)},
    {"decimal", .read = read_choice, FIELD(decimal), .choices = decimals, .aliases = decimal_marks},
    {"encoding", .read = read_encoding, .check = check_encoding, FIELD(encoding)},
    {"header_line", .read = read_count, FIELD(header_line), KEY_RANGE(1, 100000)},
    {"columns", .read = read_columns, .check = check_columns},
    {0},
};
