/* podsim merge: joins databases. */
#include "analysis/merge.h"
#include "cli/command.h"
#include "cli/progress.h"

static void print_merge(struct invocation *call, const struct merge *merge)
{
    struct value *result = value_create(call->arena, VALUE_MAP);
    struct text text = {.arena = call->arena};
    value_put_text(result, "database", merge->output);
    value_put_number(result, "runs", (double)merge->runs);
    struct value *inputs = value_put_list(result, "inputs");
    int64_t added = 0, offered = 0;
    VEC_EACH(input, &merge->inputs) {
        struct value *item = value_put_map(inputs, NULL);
        value_put_text(item, "database", input->path);
        value_put_number(item, "runs", (double)input->runs);
        value_put_number(item, "added", (double)input->added);
        added += input->added;
        offered += input->runs;
    }
    value_put_number(result, "added", (double)added);
    value_put_number(result, "already_there", (double)(offered - added));
    text_printf(&text, "%s has %s run%s: %s added", merge->output, format_count(merge->runs).text,
                merge->runs == 1 ? "" : "s", format_count(added).text);
    if (offered > added)
        text_printf(&text, ", and %s passed over as already there", format_count(offered - added).text);
    text_printf(&text, "\n");
    print_answer(call, result, &text);
}

static enum status merge_main(struct invocation *call)
{
    struct merge merge = {.output = option_text(call, "output"),
                          .interleave = option_given(call, "interleave"),
                          .cancelled = interrupted};
    VEC_EACH(operand, &call->operands) {
        struct merge_input input = {0};
        if (!command_split_run(call, *operand, &input.path, &input.run_id))
            return call->error->status;
        VEC_PUSH(call->arena, &merge.inputs, input);
    }
    interrupt_defer();
    if (!merge_databases(&merge, call->error))
        return call->error->status;
    print_merge(call, &merge);
    return STATUS_OK;
}

static const struct command_option merge_options[] = {
    {"output", "ALL.db", "Add the runs to this database, which is made if need be.", .letter = 'o', .required = true},
    {"interleave", .help = "Take one run from each input in turn. Shards 0 to N-1 then get the run ids of one sweep."},
    {0},
};

const struct command command_merge = {
    .name = "merge",
    .operands = "RUN.db...",
    .summary = "Join databases",
    .description =
        "Adds the runs of the inputs to the output, but for those that it has already. The output keeps its own\n"
        "runs and their ids, and may be one of the inputs. If anything fails, it stays as it was.\n"
        "\n"
        "RUN.db#3 takes that run alone.",
    .examples = "podsim merge monday.db tuesday.db -o all.db\n"
                "podsim merge --interleave shard-0.db shard-1.db -o sweep.db",
    .options = merge_options,
    .operands_min = 1,
    .operands_max = -1,
    .prints_json = true,
    .main = merge_main,
};
