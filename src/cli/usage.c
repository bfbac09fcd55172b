#include "cli/usage.h"

#include <stdio.h>

#include "util/alloc.h"
#include "util/buffer.h"

static const struct flag help_flag = {.name = "help", .letter = 'h', .help = "Print this help"};

static size_t count_flags(const struct command *command)
{
    size_t count = 0;
    while (command->flags && command->flags[count].name)
        count++;
    assert(count <= CLI_FLAGS_MAX);
    return count;
}

/* Whether `word` is the flag. `*attached` is then the argument within the word, or NULL. */
static bool matches(const struct flag *flag, const char *word, const char **attached)
{
    if (word[1] != '-') {
        *attached = word[2] ? word + 2 + (word[2] == '=') : NULL;
        return word[1] == flag->letter;
    }
    size_t size = strcspn(word + 2, "=");
    *attached = word[2 + size] ? word + 2 + size + 1 : NULL;
    return slice_is(slice_of(word + 2, size), flag->name);
}

/* Takes the flag at `**at`, leaving `*at` at the last word that it used. */
static bool take_flag(const struct command *command, char ***at, struct invocation *invocation,
                      struct error *error)
{
    for (size_t i = 0; i < count_flags(command); i++) {
        const struct flag *flag = &command->flags[i];
        const char *value;
        if (!matches(flag, **at, &value))
            continue;
        if (value && !flag->argument)
            return error_set(error, "--%s takes no value", flag->name);
        if (!value && flag->argument) {
            value = *++*at;
            if (!value)
                return error_set(error, "--%s needs its %s", flag->name, flag->argument);
        }
        invocation->values[i] =
            alloc_resize(invocation->values[i], invocation->counts[i] + 1, sizeof(char *));
        invocation->values[i][invocation->counts[i]++] = value;
        return true;
    }
    return error_set(error, "unknown flag %s", **at);
}

static void add_operand(struct invocation *invocation, char *operand)
{
    invocation->operands =
        alloc_resize(invocation->operands, invocation->operand_count + 1, sizeof(char *));
    invocation->operands[invocation->operand_count++] = operand;
}

/* As a usage line has it: `-c FILE`, or `--stream NAME`. */
static void add_short_form(struct buffer *to, const struct flag *flag)
{
    if (flag->letter)
        buffer_format(to, "-%c", flag->letter);
    else
        buffer_format(to, "--%s", flag->name);
    if (flag->argument)
        buffer_format(to, " %s", flag->argument);
}

static bool check_complete(const struct command *command, const struct invocation *invocation,
                           struct error *error)
{
    for (size_t i = 0; i < count_flags(command); i++) {
        if (command->flags[i].is_required && invocation->counts[i] == 0) {
            struct buffer form = {0};
            add_short_form(&form, &command->flags[i]);
            error_set(error, "%s is required", buffer_text(&form));
            buffer_free(&form);
            return false;
        }
    }
    if (command->operands && invocation->operand_count == 0)
        return error_set(error, "%s is required", command->operands);
    if (!command->operands && invocation->operand_count > 0)
        return error_set(error, "unexpected argument \"%s\"", invocation->operands[0]);
    return true;
}

enum usage_result usage_parse(const struct command *command, char **arguments,
                              struct invocation *invocation, struct error *error)
{
    *invocation = (struct invocation){0};
    bool takes_flags = true;
    for (char **at = arguments; *at; at++) {
        const char *attached;
        if (!takes_flags || (*at)[0] != '-' || (*at)[1] == '\0')
            add_operand(invocation, *at);
        else if (strcmp(*at, "--") == 0)
            takes_flags = false;
        else if (matches(&help_flag, *at, &attached))
            return USAGE_HELP;
        else if (!take_flag(command, &at, invocation, error))
            return USAGE_WRONG;
    }
    return check_complete(command, invocation, error) ? USAGE_RUN : USAGE_WRONG;
}

void usage_release(struct invocation *invocation)
{
    for (size_t i = 0; i < CLI_FLAGS_MAX; i++)
        free(invocation->values[i]);
    free(invocation->operands);
}

static void print_usage_line(const struct command *command)
{
    struct buffer line = {0};
    for (size_t i = 0; i < count_flags(command); i++) {
        const struct flag *flag = &command->flags[i];
        buffer_add_text(&line, flag->is_required ? " " : " [");
        add_short_form(&line, flag);
        buffer_add_text(&line, flag->is_required ? "" : "]");
    }
    if (command->operands)
        buffer_format(&line, " %s", command->operands);
    printf("Usage: seqd %s%s\n", command->name, buffer_text(&line));
    buffer_free(&line);
}

static void print_flag(const struct flag *flag)
{
    char form[64];
    snprintf(form, sizeof form, "--%s %s", flag->name, flag->argument ? flag->argument : "");
    if (flag->letter)
        printf("  -%c, %-23s %s\n", flag->letter, form, flag->help);
    else
        printf("      %-23s %s\n", form, flag->help);
}

void usage_print_help(const struct command *command)
{
    print_usage_line(command);
    printf("\n%s\n", command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    printf("\nFlags:\n");
    for (size_t i = 0; i < count_flags(command); i++)
        print_flag(&command->flags[i]);
    print_flag(&help_flag);
}
