#include "cli/arguments.h"

#include <getopt.h>
#include <string.h>

const struct command_option *command_options(struct arena *arena, const struct command *command)
{
    static const struct command_option scenario_options[] = {
        {"set", "PATH=VALUE", "Change one value of the scenario, as in workload.parallel.tp=4.", .repeatable = true},
        {"case", "NAME", .help = "Apply one of the scenario's cases."},
        {"seed", "N", .help = "Replace the scenario's seed."},
    };
    VEC(struct command_option) options = {0};
    for (const struct command_option *option = command->options; option && option->name; option++)
        VEC_PUSH(arena, &options, *option);
    for (size_t i = 0; command->takes_scenario && i < COUNT_OF(scenario_options); i++)
        VEC_PUSH(arena, &options, scenario_options[i]);
    if (command->prints_json)
        VEC_PUSH(arena, &options, (struct command_option){"json", .help = "Print one JSON object instead of text."});
    VEC_PUSH(arena, &options, (struct command_option){"help", .help = "Print this help.", .letter = 'h'});
    VEC_PUSH(arena, &options, (struct command_option){0});
    return options.items;
}

static const struct given_option *find_given(const struct invocation *call, const char *name)
{
    VEC_EACH(given, &call->given)
        if (strcmp(given->option->name, name) == 0)
            return given;
    return NULL;
}

bool option_given(const struct invocation *call, const char *name)
{
    return find_given(call, name) != NULL;
}

const char *option_text(const struct invocation *call, const char *name)
{
    const struct given_option *given = find_given(call, name);
    return given ? given->value : NULL;
}

text_vec option_texts(const struct invocation *call, const char *name)
{
    text_vec texts = {0};
    VEC_EACH(given, &call->given)
        if (strcmp(given->option->name, name) == 0)
            VEC_PUSH(call->arena, &texts, given->value);
    return texts;
}

int32_t option_choice(const struct invocation *call, const char *name, int32_t fallback)
{
    const struct given_option *given = find_given(call, name);
    return given ? name_find(given->value, given->option->choices) : fallback;
}

/* For the readers of scalar.h. Null if the option is absent. */
static const struct value *option_value(const struct invocation *call, const char *name)
{
    if (!option_text(call, name))
        return NULL;
    struct value *value = value_create(call->arena, VALUE_TEXT);
    value->text = option_text(call, name);
    value->file = arena_printf(call->arena, "--%s", name);
    return value;
}

bool option_integer(const struct invocation *call, const char *name, int64_t min, int64_t max, int64_t *out)
{
    struct reader reader = {.arena = call->arena, .error = call->error};
    return read_integer(&reader, option_value(call, name), min, max, out);
}

bool option_quantity(const struct invocation *call, const char *name, enum quantity quantity, double *out)
{
    struct reader reader = {.arena = call->arena, .error = call->error};
    return read_quantity(&reader, option_value(call, name), quantity, out);
}

static bool take_option(struct invocation *call, const struct command_option *option, const char *value)
{
    if (option->value && (!value || strncmp(value, "--", 2) == 0))
        return FAIL(call->error, "--%s needs a value: %s", option->name, option->value);
    if (option->value && !option->repeatable && option_given(call, option->name))
        return FAIL(call->error, "--%s is given twice", option->name);
    if (value && option->choices && name_find(value, option->choices) < 0)
        return FAIL(call->error, "--%s: unknown value '%.80s'; %s", option->name, value,
                    name_advice(call->arena, value, option->choices));
    VEC_PUSH(call->arena, &call->given, (struct given_option){option, value});
    return true;
}

static bool check_complete(struct invocation *call, const struct command_option *options)
{
    const struct command *command = call->command;
    if (call->operands.count < command->operands_min)
        return FAIL(call->error, "%s needs %s", command->name, command->operands);
    if (command->operands_max >= 0 && call->operands.count > command->operands_max)
        return FAIL(call->error, "unexpected argument '%.80s'%s", call->operands.items[command->operands_max],
                    option_given(call, "set") ? "; each value needs its own --set, and quotes if it has a space" : "");
    for (; options->name; options++)
        if (options->required && !option_given(call, options->name))
            return FAIL(call->error, "%s needs --%s %s", command->name, options->name, options->value);
    return true;
}

/* What getopt_long returns for an operand, and for the first long option. */
enum { OPERAND = 1, FIRST_OPTION = 256 };

static const struct command_option *option_of(const struct command_option *options, int code)
{
    for (int i = 0; code && options[i].name; i++)
        if (code == options[i].letter || code == FIRST_OPTION + i)
            return &options[i];
    return NULL;
}

bool arguments_parse(struct invocation *call, int count, char **arguments)
{
    const struct command_option *options = command_options(call->arena, call->command);
    VEC(struct option) longs = {0};
    text_vec names = {0};
    struct text letters = {.arena = call->arena};
    text_printf(&letters, "-:");
    for (const struct command_option *option = options; option->name; option++) {
        VEC_PUSH(call->arena, &longs,
                 (struct option){option->name, option->value != NULL, NULL, FIRST_OPTION + names.count});
        VEC_PRINTF(call->arena, &names, "--%s", option->name);
        text_printf(&letters, "%.1s%s", &option->letter, option->letter && option->value ? ":" : "");
    }
    VEC_PUSH(call->arena, &longs, (struct option){0});
    VEC_PUSH(call->arena, &names, NULL);
    for (int code, at; at = optind, !option_given(call, "help") && (code = getopt_long(count, arguments, letters.data,
                                                                                       longs.items, NULL)) != -1;) {
        const struct command_option *option = option_of(options, code == ':' || code == '?' ? optopt : code);
        if (code == OPERAND)
            VEC_PUSH(call->arena, &call->operands, optarg);
        else if (!option)
            return FAIL(call->error, "unknown option '%.80s'; %s", arguments[at],
                        name_advice(call->arena, arguments[at], names.items));
        else if (code == '?')
            return FAIL(call->error, "--%s takes no value", option->name);
        else if (!take_option(call, option,
                              code == ':' || !optarg ? NULL : optarg + (optarg == arguments[at] + 2 && *optarg == '=')))
            return false;
    }
    while (optind < count)
        VEC_PUSH(call->arena, &call->operands, arguments[optind++]);
    call->json = option_given(call, "json");
    call->changes =
        (struct scenario_changes){option_text(call, "case"), option_texts(call, "set"), option_text(call, "seed")};
    return option_given(call, "help") || check_complete(call, options);
}
