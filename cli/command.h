/* A command is one file, cli/commands/NAME.c, that defines `const struct command command_NAME`. The build finds it, and
 * help, the man page and shell completion come from its tables. */
#pragma once

#include "analysis/store/run.h"
#include "scenarios/scenario.h"

struct command_option {
    const char *name;  /* without the dashes */
    const char *value; /* what it takes, such as "FILE"; null for a flag */
    const char *help;
    char letter; /* or 0 */
    bool repeatable, required;
    const char *const *choices; /* ended by a null; may be null */
};

struct given_option {
    const struct command_option *option;
    const char *value;
};

struct invocation {
    struct arena *arena;
    struct error *error;
    const struct command *command;
    const char *program; /* argv[0] */
    text_vec operands;
    VEC(struct given_option) given;
    struct scenario_changes changes; /* --set, --case and --seed */
    bool json;
};

struct command {
    const char *name;
    const char *operands;                 /* "SCENARIO", "SCENARIO|DIR..." */
    const char *summary;                  /* one short line, with no full stop */
    const char *description;              /* paragraphs, wrapped by hand at 100 columns; may be null */
    const char *examples;                 /* command lines, one a line; may be null */
    const struct command_option *options; /* ended by {0}; may be null */
    int32_t operands_min, operands_max;   /* a max of -1 is no limit */
    bool takes_scenario;                  /* adds --set, --case and --seed */
    bool prints_json;                     /* adds --json */
    /* What a shell should offer as the first operand, ended by a null. May be null: then `operands` decides. */
    const char *const *(*operand_words)(struct arena *arena);
    /* Returns the exit status. If it has set the error, that is printed: `return call->error->status`. */
    enum status (*main)(struct invocation *call);
};

/* In alphabetical order, and ended by a null. */
extern const struct command *const commands[];

/* The command's own options and then the shared ones, ended by {0}. */
const struct command_option *command_options(struct arena *arena, const struct command *command);

bool option_given(const struct invocation *call, const char *name);
/* Null if absent. */
const char *option_text(const struct invocation *call, const char *name);
/* Every value of a repeatable option. */
text_vec option_texts(const struct invocation *call, const char *name);
/* The index in its `choices`, which were checked already. */
int32_t option_choice(const struct invocation *call, const char *name, int32_t fallback);
/* These leave `out` alone if the option is absent. */
bool option_integer(const struct invocation *call, const char *name, int64_t min, int64_t max, int64_t *out);
bool option_quantity(const struct invocation *call, const char *name, enum quantity quantity, double *out);

/* Splits "RUNS.db#3". With no number, `run_id` is 0. */
bool command_split_run(struct invocation *call, const char *operand, const char **path, int64_t *run_id);

/* Opens a scenario file, or the scenario of a stored run: "RUNS.db" for its last run, or "RUNS.db#3". */
bool command_open_scenario(struct invocation *call, const char *path, struct scenario_source *source);
/* Opens it, resolves it with the call's changes, and prints its warnings. */
bool command_load_scenario(struct invocation *call, const char *path, struct scenario *scenario);

/* What the store keeps of a scenario. */
struct run_inputs command_run_inputs(const struct scenario *scenario);

/* To standard output; main reports a failure to write. */
void print_json(const struct value *value);
void print_text(const struct text *text);
/* The one or the other, as --json says. */
void print_answer(const struct invocation *call, const struct value *value, const struct text *text);
/* To standard error, as "warning: ...". */
void print_warnings(const text_vec *warnings);
