/* Collectives pair by order alone, so values that fit each other are mixed with no error. Only labels show it. */
#include "models/diagnosis/describe.h"
#include "models/diagnosis/finding.h"

#include <string.h>

enum { CALLS_COMPARED = 1000000 };

static const struct op *member_call(const struct wait_graph *graph, int32_t group, int32_t member, int64_t index)
{
    struct participant participant =
        participant_in_sibling(graph, &(struct participant){.channel.kind = CHANNEL_COLLECTIVE}, group, member);
    return nth_call(graph->counts, participant.rank, participant.channel, index);
}

/* Whether every member's calls have the same names, in whatever order. Then the names say what they carry. */
static bool names_are_shared(const struct wait_graph *graph, int32_t group)
{
    uint64_t usual = 0;
    for (int32_t member = 0; member < graph->job->groups.items[group].ranks.count; member++) {
        uint64_t sum = 0;
        const struct op *op;
        for (int64_t index = 0; index < CALLS_COMPARED && (op = member_call(graph, group, member, index)); index++)
            sum += hash_mix(1, hash_text(0, op->name ? op->name : ""));
        if (member && sum != usual)
            return false;
        usual = sum;
    }
    return true;
}

static const char *label_of(const struct op *op, bool by_name)
{
    return !op ? NULL : op->label || !by_name ? op->label : op->name;
}

/* The label of more than half of the members that have one, if there is such a label; otherwise any of them. */
static const char *leading_label(const struct wait_graph *graph, int32_t group, int64_t index, bool by_name)
{
    const char *leader = NULL;
    for (int32_t member = 0, lead = 0; member < graph->job->groups.items[group].ranks.count; member++) {
        const char *label = label_of(member_call(graph, group, member, index), by_name);
        leader = label && !lead ? label : leader;
        lead += !label ? 0 : strcmp(label, leader) ? -1 : 1;
    }
    return leader;
}

/* False if the labels of that call agree. */
static bool blame_labels(struct findings *findings, const struct wait_graph *graph, int32_t group, int64_t index,
                         bool by_name)
{
    const struct group *members = &graph->job->groups.items[group];
    const char *usual = leading_label(graph, group, index, by_name), *other = NULL;
    int32_vec odd = {0}, rest = {0};
    for (int32_t member = 0; member < members->ranks.count; member++) {
        const char *label = label_of(member_call(graph, group, member, index), by_name);
        bool differs = label && strcmp(label, usual) != 0;
        other = differs && !other ? label : other;
        if (label)
            VEC_PUSH(graph->arena, differs ? &odd : &rest, members->ranks.items[member]);
    }
    if (!other)
        return false;
    struct finding *finding = finding_add(findings, CAUSE_CROSSED_MESSAGES, odd, group, graph->state->now_ps);
    text_printf(
        &finding->explanation,
        "Calls pair by order alone, so values were mixed with no error:\ncall %s of group %s is '%s' on rank %d, "
        "but '%s' on %s.",
        format_count(index + 1).text, members->name, other, odd.items[0], usual, describe_ranks(graph->arena, rest));
    if (rest.count <= odd.count)
        VEC_EXTEND(graph->arena, &finding->ranks, &rest);
    text_printf(&finding->fix, "make the calls in one order on every rank; sort the keys of a dict of metrics");
    return true;
}

void find_crossed_labels(struct findings *findings, const struct wait_graph *graph)
{
    for (int32_t group = 0; group < graph->job->groups.count; group++) {
        bool by_name = graph->job->verify && names_are_shared(graph, group);
        int64_t index = 0;
        while (index < CALLS_COMPARED && member_call(graph, group, 0, index) &&
               !blame_labels(findings, graph, group, index, by_name))
            index++;
    }
}
