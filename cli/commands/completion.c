/* podsim completion: prints a shell's completion script, from the commands' tables. */
#include "cli/command.h"

#include <ctype.h>
#include <string.h>

static const char *joined(struct arena *arena, const char *const *words)
{
    struct text text = {.arena = arena};
    for (; *words; words++)
        text_printf(&text, "%s%s", text.length ? " " : "", *words);
    return text.length ? text.data : "";
}

/* The words that the first operand may be, between spaces, as from "kineto|chakra DIR"; empty if it is a file. */
static const char *operand_words(struct arena *arena, const struct command *command)
{
    if (command->operand_words)
        return joined(arena, command->operand_words(arena));
    if (!command->operands || !islower((unsigned char)*command->operands))
        return "";
    char *words = arena_printf(arena, "%.*s", (int)strcspn(command->operands, " "), command->operands);
    for (char *bar; (bar = strchr(words, '|'));)
        *bar = ' ';
    return words;
}

static bool takes_files(struct arena *arena, const struct command *command)
{
    return command->operands_max != (*operand_words(arena, command) ? 1 : 0);
}

/* As the values FILE, DIR, OUT and RUN.db do, but not PATH=A,B,... */
static bool names_a_file(const struct command_option *option)
{
    const char *value = option->value;
    return !strchr(value, '=') &&
           (strchr(value, '.') || strstr(value, "FILE") || strstr(value, "DIR") || strstr(value, "OUT"));
}

static void write_bash_command(const struct command *command, struct text *out)
{
    const struct command_option *options = command_options(out->arena, command);
    text_printf(out, "    %s)\n        options='", command->name);
    for (const struct command_option *option = options; option->name; option++)
        text_printf(out, "%s--%s", option == options ? "" : " ", option->name);
    text_printf(out, "'\n        first='%s' files=%s\n        case $previous in\n", operand_words(out->arena, command),
                takes_files(out->arena, command) ? "yes" : "");
    for (const struct command_option *option = options; option->name; option++) {
        if (!option->value)
            continue;
        text_printf(out, "        %s--%s) ", option->letter ? arena_printf(out->arena, "-%c|", option->letter) : "",
                    option->name);
        text_printf(out, "value='%s' options= first= files=%s ;;\n",
                    option->choices ? joined(out->arena, option->choices) : "",
                    !option->choices && names_a_file(option) ? "yes" : "");
    }
    text_printf(out, "        esac ;;\n");
}

static void write_bash(struct text *out)
{
    text_printf(out, "# Completion of podsim for bash, from `podsim completion bash`.\n"
                     "_podsim() {\n"
                     "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
                     "    local options= first= value= files= commands='");
    for (const struct command *const *command = commands; *command; command++)
        text_printf(out, "%s ", (*command)->name);
    text_printf(out, "help'\n"
                     "    # Bash splits --option=value at the sign.\n"
                     "    [[ $current == = ]] && current=\n"
                     "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}\n"
                     "    case $( ((COMP_CWORD > 1)) && echo \"${COMP_WORDS[1]}\") in\n"
                     "    '') options='--help --version' value=$commands ;;\n"
                     "    help) first=$commands ;;\n");
    for (const struct command *const *command = commands; *command; command++)
        write_bash_command(*command, out);
    text_printf(out, "    esac\n"
                     "    ((COMP_CWORD == 2)) && [[ $first ]] && value=$first files=\n"
                     "    [[ $current == -* ]] && value=$options files=\n"
                     "    mapfile -t COMPREPLY < <(compgen -W \"$value\" -- \"$current\")\n"
                     "    [[ -z $files ]] || compopt -o default 2>/dev/null\n"
                     "    return 0\n"
                     "}\n"
                     "complete -F _podsim podsim\n");
}

/* For use between single quotes, in a specification for _arguments or _describe. */
static const char *zsh_escaped(struct arena *arena, const char *words)
{
    struct text text = {.arena = arena};
    for (; *words; words++)
        if (*words == '\'')
            text_printf(&text, "'\\''");
        else
            text_printf(&text, "%s%c", strchr("[]:\\`$", *words) ? "\\" : "", *words == '\n' ? ' ' : *words);
    return text.length ? text.data : "";
}

static void write_zsh_option(const struct command_option *option, const char *spelling, struct text *out)
{
    text_printf(out, " \\\n            '%s%s[%s]", option->repeatable ? "*" : "", spelling,
                zsh_escaped(out->arena, option->help));
    if (option->value)
        text_printf(out, ":%s:%s", zsh_escaped(out->arena, option->value),
                    option->choices        ? arena_printf(out->arena, "(%s)", joined(out->arena, option->choices))
                    : names_a_file(option) ? "_files"
                                           : " ");
    text_printf(out, "'");
}

static void write_zsh_command(const struct command *command, struct text *out)
{
    text_printf(out, "    %s)\n        _arguments -S", command->name);
    for (const struct command_option *option = command_options(out->arena, command); option->name; option++) {
        if (option->letter)
            write_zsh_option(option, arena_printf(out->arena, "-%c%s", option->letter, option->value ? "+" : ""), out);
        write_zsh_option(option, arena_printf(out->arena, "--%s%s", option->name, option->value ? "=" : ""), out);
    }
    const char *words = operand_words(out->arena, command);
    if (*words)
        text_printf(out, " \\\n            '1:name:(%s)'", words);
    text_printf(out, "%s ;;\n", takes_files(out->arena, command) ? " \\\n            '*:file:_files'" : "");
}

static void write_zsh(struct text *out)
{
    text_printf(out, "#compdef podsim\n# Completion of podsim for zsh, from `podsim completion zsh`.\n"
                     "_podsim() {\n    local -a names=(\n");
    for (const struct command *const *command = commands; *command; command++)
        text_printf(out, "        '%s:%s'\n", (*command)->name, zsh_escaped(out->arena, (*command)->summary));
    text_printf(out, "    )\n"
                     "    if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
                     "        _describe command names\n"
                     "        return\n"
                     "    fi\n"
                     "    shift words\n"
                     "    ((CURRENT--))\n"
                     "    case $words[1] in\n");
    for (const struct command *const *command = commands; *command; command++)
        write_zsh_command(*command, out);
    text_printf(out, "    esac\n}\n"
                     "# This file is either loaded as the function, or read by `source`.\n"
                     "if [[ $funcstack[1] == _podsim ]]; then _podsim \"$@\"; else compdef _podsim podsim; fi\n");
}

static enum status completion_main(struct invocation *call)
{
    static const char *const shells[] = {"bash", "zsh", NULL};
    static void (*const writers[])(struct text *) = {write_bash, write_zsh};
    const char *shell = call->operands.items[0];
    int32_t index = name_find(shell, shells);
    if (index < 0) {
        error_set(call->error, STATUS_BAD_INPUT, "unknown shell '%.80s'; %s", shell,
                  name_advice(call->arena, shell, shells));
        return STATUS_BAD_INPUT;
    }
    struct text script = {.arena = call->arena};
    writers[index](&script);
    print_text(&script);
    return STATUS_OK;
}

const struct command command_completion = {
    .name = "completion",
    .operands = "bash|zsh",
    .summary = "Print a shell's completion script",
    .description = "An installed podsim has these in place already.",
    .examples = "source <(podsim completion bash)",
    .operands_min = 1,
    .operands_max = 1,
    .main = completion_main,
};
