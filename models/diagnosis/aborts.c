/* An abort gives up its own group's calls, but then frees device memory, which waits for all other work there. */
#include "models/diagnosis/describe.h"
#include "models/diagnosis/finding.h"

#include <string.h>

bool only_aborted_calls_remain(struct run_state *state, const struct job *job)
{
    for (int32_t rank = 0; rank < job->ranks.count; rank++) {
        if (cursor_peek(&state->ranks[rank].rest))
            return false;
        VEC_EACH(pending, &state->ranks[rank].pending)
            if (!(pending->batch ? pending->batch : pending->op)->aborted)
                return false;
    }
    return !state->undelivered_traffic;
}

void find_blocked_aborts(struct findings *findings, const struct wait_graph *graph)
{
    int32_vec ranks = {0};
    const struct pending_op *abort = NULL;
    for (int32_t rank = 0; rank < graph->job->ranks.count; rank++)
        VEC_EACH(pending, &graph->state->ranks[rank].pending)
            if (pending->op->written_as && !strcmp(pending->op->written_as, "abort")) {
                abort = abort ? abort : pending;
                VEC_PUSH(graph->arena, &ranks, rank);
            }
    if (!abort)
        return;
    struct finding *finding = finding_add(findings, CAUSE_BLOCKED_ABORT, ranks, -1, abort->issued_ps);
    text_printf(&finding->explanation, "On %s, the %s never returns: a call of another group still holds the device.",
                describe_ranks(graph->arena, ranks), describe_op(graph, finding->ranks.items[0], abort->op));
    text_printf(&finding->fix, "abort all groups at once");
}
