/* podsim manual: prints the man page, from the commands' tables. */
#include "cli/command.h"
#include "cli/help.h"

#include <ctype.h>
#include <string.h>

/* Keeps hyphens and quotes as they are typed, so that what is copied from the page runs. */
static void write_escaped(const char *words, struct text *out)
{
    for (; *words; words++) {
        if (*words == '.' && out->data[out->length - 1] == '\n')
            text_printf(out, "\\&");
        const char *escape = *words == '\\'   ? "\\e"
                             : *words == '-'  ? "\\-"
                             : *words == '\'' ? "\\(aq"
                             : *words == '`'  ? "\\(ga"
                             : *words == '"'  ? "\\(dq"
                                              : NULL;
        text_append(out, escape ? escape : words, escape ? strlen(escape) : 1);
    }
}

static void write_between(const char *before, const char *words, const char *after, struct text *out)
{
    text_printf(out, "%s", before);
    write_escaped(words, out);
    text_printf(out, "%s", after);
}

static void write_paragraphs(const char *text, struct text *out)
{
    while (*text) {
        const char *gap = strstr(text, "\n\n");
        int length = gap ? (int)(gap - text) : (int)strlen(text);
        write_between(".PP\n", arena_printf(out->arena, "%.*s", length, text), "\n", out);
        text += (size_t)length + strspn(text + length, "\n");
    }
}

static void write_option(const struct command_option *option, struct text *out)
{
    text_printf(out, ".TP\n");
    if (option->letter)
        text_printf(out, "\\fB\\-%c\\fR, ", option->letter);
    write_between("\\fB\\-\\-", option->name, "\\fR", out);
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        write_between(choice == option->choices ? " " : "|", *choice, "", out);
    if (option->value && !option->choices)
        write_between(" \\fI", option->value, "\\fR", out);
    write_between("\n", option->help, option->repeatable ? " Repeatable.\n" : "\n", out);
}

static void write_command(const struct command *command, struct text *out)
{
    struct text usage = {.arena = out->arena};
    help_usage(command, &usage);
    write_between(".SS \"", usage.data, "\"\n", out);
    write_between("", arena_printf(out->arena, "%c%s", toupper(*command->summary), command->summary + 1), ".\n", out);
    write_paragraphs(command->description ? command->description : "", out);
    for (const struct command_option *option = command_options(out->arena, command); option->name; option++)
        if (strcmp(option->name, "help") != 0)
            write_option(option, out);
    if (command->examples)
        write_between(".PP\nExamples:\n.RS 4\n.EX\n", command->examples, "\n.EE\n.RE\n", out);
}

static enum status manual_main(struct invocation *call)
{
    struct text page = {.arena = call->arena};
    text_printf(&page, ".TH PODSIM 1 \"\" \"podsim " PODSIM_VERSION "\" \"User Commands\"\n.nh\n.ad l\n");
    write_between(".SH NAME\npodsim \\- simulate ", HELP_PURPOSE, "\n", &page);
    text_printf(&page, ".SH SYNOPSIS\n.B podsim\n.I COMMAND\n.RI [ ARGUMENT ...]\n.br\n"
                       ".B podsim\n.RI [ COMMAND ]\n.B \\-\\-help\n.br\n.B podsim \\-\\-version\n.SH DESCRIPTION\n");
    write_paragraphs("podsim is a discrete-event simulator. A scenario, which is a YAML or JSON file, describes a\n"
                     "machine and the work that it does; `podsim examples` lists some to start from.\n\n"
                     "Results go to standard output. Errors, warnings and progress go to standard error.",
                     &page);
    text_printf(&page, ".SH COMMANDS\n");
    for (const struct command *const *command = commands; *command; command++)
        write_command(*command, &page);
    text_printf(&page, ".SH \"EXIT STATUS\"\n");
    for (int status = 0; help_statuses[status]; status++)
        write_between(arena_printf(call->arena, ".TP\n.B %d\n", status), help_statuses[status], "\n", &page);
    text_printf(&page, ".SH FILES\nThese are under the prefix that podsim was installed in, such as /usr.\n"
                       ".TP\n.I share/doc/podsim\nThe reference: scenarios, models, methods and limits.\n"
                       ".TP\n.I share/podsim/scenarios\nExamples, and known hangs.\n"
                       ".TP\n.I share/podsim/scenario.schema.json\nThe JSON Schema for editors.\n");
    print_text(&page);
    return STATUS_OK;
}

const struct command command_manual = {
    .name = "manual",
    .summary = "Print the man page",
    .examples = "podsim manual | man -l -",
    .main = manual_main,
};
