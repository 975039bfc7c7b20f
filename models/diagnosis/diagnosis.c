#include "models/diagnosis/diagnosis.h"

#include "models/diagnosis/describe.h"
#include "models/diagnosis/verifier.h"

#include <stdlib.h>
#include <string.h>

enum { WAITS_LISTED = 100 };

/* The first crash ends the job, but every rank that has one of its kind ahead is as much at fault. */
static void find_crash(struct findings *findings, const struct wait_graph *graph)
{
    const struct op *crash = graph->state->stop_op;
    if (graph->state->stop != STOP_CRASH || !crash)
        return;
    if (crash->kind != OP_CRASH) {
        find_mismatches(findings, graph);
        return;
    }
    int32_vec ranks = {0};
    struct channel channel = channel_of(graph->counts, graph->state->stop_rank, crash, false);
    for (int32_t rank = 0; rank < graph->job->ranks.count; rank++)
        if (calls_in_all(graph->counts, rank, channel))
            VEC_PUSH(graph->arena, &ranks, rank);
    struct finding *finding = finding_add(findings, crash->label, ranks, -1, graph->state->now_ps);
    text_printf(&finding->explanation, "Rank %d crashed at %s", graph->state->stop_rank,
                describe_time(finding->since_ps).text);
    if (crash->line)
        text_printf(&finding->explanation, ", in line %d", crash->line);
    text_printf(&finding->explanation, ": %s", crash->name);
    if (!strcmp(crash->label, CAUSE_DEVICE_COUNT))
        text_printf(&finding->fix, "start no more processes in a node than it shows devices, or show it the rest");
    else if (!strcmp(crash->label, CAUSE_DUPLICATE_DEVICE))
        text_printf(&finding->fix, "give each rank a device of its own, by its LOCAL_RANK");
    else if (!strcmp(crash->label, CAUSE_UNBALANCED_GROUP_CALL) && crash->written_as) /* a sound call that failed */
        text_printf(&finding->fix, "use a library without the defect unbalanced-p2p-group, or first reach each peer "
                                   "outside a group call");
    else if (!strcmp(crash->label, CAUSE_UNBALANCED_GROUP_CALL))
        text_printf(&finding->fix, "pair each group start with one group end, on every path");
}

static int64_t messages_of(const struct wait_graph *graph, int32_t rank, const struct op *op)
{
    struct channel channel = channel_of(graph->counts, rank, op, true), single = channel;
    single.single = true;
    return calls_in_all(graph->counts, rank, channel) + calls_in_all(graph->counts, rank, single);
}

/* One finding for each group. Labels that are out of step after a skipped call are left to that call's finding. */
static void find_crossings(struct findings *findings, const struct wait_graph *graph, bool completed)
{
    struct map by_group = {0};
    struct disputes disputes = {.arena = graph->arena};
    VEC_EACH(crossing, &graph->state->crossings)
        disputes_add(&disputes, crossing->from_rank, crossing->to_rank);
    VEC_EACH(crossing, &graph->state->crossings) {
        int32_t from = crossing->from_rank, to = crossing->to_rank;
        if (!completed && messages_of(graph, from, crossing->send) != messages_of(graph, to, crossing->recv))
            continue;
        void **slot = map_slot(graph->arena, &by_group, (uint64_t)crossing->group);
        struct finding *finding = *slot;
        if (!finding) {
            finding = *slot =
                finding_add(findings, CAUSE_CROSSED_MESSAGES, (int32_vec){0}, crossing->group, crossing->time_ps);
            text_printf(
                &finding->explanation,
                "Messages pair by order alone, so one went astray with no error:\nrank %d's %s\nmet rank %d's %s.",
                from, describe_op(graph, from, crossing->send), to, describe_op(graph, to, crossing->recv));
            text_printf(&finding->fix, "post the receives from a peer in the order in which that peer sends");
        }
        int32_t shared_end = disputes_shared_end(&disputes, from, to);
        VEC_PUSH(findings->arena, &finding->ranks, shared_end < 0 ? from : shared_end);
        VEC_PUSH(findings->arena, &finding->ranks, shared_end < 0 ? to : shared_end);
    }
}

/* The suspects among the participants of each call that waits for nobody else. */
static int32_vec awaited_suspects(const struct wait_graph *graph, const struct match **example)
{
    int32_vec ranks = {0};
    VEC_EACH(match, &graph->matches) {
        int32_t before = ranks.count;
        bool waits_for_others = false;
        VEC_EACH(participant, &(*match)->participants)
            if (rank_is_suspect(graph->job, participant->rank))
                VEC_PUSH(graph->arena, &ranks, participant->rank);
            else
                waits_for_others |= participant->presence < PRESENCE_IN;
        ranks.count = waits_for_others ? before : ranks.count;
        *example = *example || ranks.count == before ? *example : *match;
    }
    return ranks;
}

static void admit_ignorance(struct findings *findings, const struct wait_graph *graph)
{
    const struct match *match = NULL;
    int32_vec ranks = awaited_suspects(graph, &match);
    for (int32_t rank = 0; !match && rank < graph->job->ranks.count; rank++)
        if (!rank_finished(&graph->state->ranks[rank]))
            VEC_PUSH(graph->arena, &ranks, rank);
    struct finding *finding =
        finding_add(findings, CAUSE_UNKNOWN, (int32_vec){0}, match ? match->key.group : -1, graph->state->now_ps);
    finding->other_side = ranks;
    if (match)
        text_printf(&finding->explanation,
                    "What is known convicts no rank, but does not clear %s.\nThe job waits in %s.",
                    describe_ranks(graph->arena, ranks), describe_wait(graph, match));
    else
        text_printf(&finding->explanation, "No rank can be singled out from those that had not finished.");
}

static void find_stoppages(struct findings *findings, const struct evidence *evidence)
{
    enum stop stop = evidence->stopped->state->stop;
    /* A rank that is to crash may have none of its calls. */
    bool crashes = evidence->resumed->state->stop == STOP_CRASH;
    const struct wait_graph *graph = crashes ? evidence->stopped : evidence->resumed;
    find_missing_calls(findings, graph);
    find_mismatches(findings, graph);
    find_cycles(findings, graph);
    find_blocked_aborts(findings, graph);
    if (stop != STOP_TIMEOUT) {
        find_failed_hardware(findings, evidence, false);
        return;
    }
    find_failed_hardware(findings, evidence, find_slow_ranks(findings, evidence, crashes));
    if (!findings->all.count)
        find_failed_hardware(findings, evidence, find_slow_ranks(findings, evidence, true));
}

static const char *tell_watchdog(const struct evidence *evidence)
{
    const struct wait_graph *graph = evidence->stopped;
    const struct run_state *state = graph->state, *resumed = evidence->resumed->state;
    const struct op *op = state->stop_op;
    const struct rank *rank = &graph->job->ranks.items[state->stop_rank];
    const struct group *group = &graph->job->groups.items[rank->memberships.items[op->slot].group];
    struct text text = {.arena = graph->arena};
    text_printf(&text, "The watchdog of group %s fired on rank %d at %s; its timeout is %s (%s).", group->name,
                state->stop_rank, describe_time(state->now_ps).text, describe_time(group->timeout_ps).text,
                group->timeout_origin ? group->timeout_origin : "set by the workload");
    if (resumed->stop == STOP_COMPLETED)
        text_printf(&text, "\nWith no watchdog the job would have ended at %s.", describe_time(resumed->now_ps).text);
    else if (resumed->stop == STOP_TIMEOUT)
        text_printf(&text, "\nWith no watchdog the job was still going at %s; it was followed no further.",
                    describe_time(resumed->now_ps).text);
    return text.data;
}

/* Null if there is nothing to add. */
static const char *tell_ending(const struct evidence *evidence)
{
    const struct wait_graph *graph = evidence->stopped;
    switch (graph->state->stop) {
    case STOP_TIMEOUT:
        return tell_watchdog(evidence);
    case STOP_STUCK:
        return "No timeout covers this wait, so the job would hang for ever.";
    case STOP_GAVE_UP:
        return arena_printf(graph->arena, "The transport gave up at %s, after retrying for %s (runtime.retry_budget).",
                            describe_time(graph->state->now_ps).text,
                            describe_time(evidence->options->retry_budget_ps).text);
    case STOP_CRASH:
        if (!graph->state->stop_op || graph->state->stop_op->kind == OP_CRASH)
            return NULL;
        return arena_printf(graph->arena,
                            "A CPU group checks the size of each message, so the job crashed at once, at %s.",
                            describe_time(graph->state->now_ps).text);
    default:
        return NULL;
    }
}

void findings_write(struct arena *arena, const struct findings *findings, const char *ending,
                    struct run_verdict *verdict)
{
    VEC_EACH(each, &findings->all) {
        struct finding *finding = *each;
        if (findings->stopped->stop == STOP_TIMEOUT && finding->since_ps > findings->stopped->now_ps)
            text_printf(&finding->explanation,
                        "\nThe job did not get that far: with no watchdog, this would stop it at %s.",
                        describe_time(finding->since_ps).text);
        else if (ending)
            text_printf(&finding->explanation, "\n%s", ending);
        if (finding->fix.data)
            text_printf(&finding->explanation, "\nFix: %s.", finding->fix.data);
        const char *group = finding->group < 0 ? NULL : findings->job->groups.items[finding->group].name;
        VEC_PUSH(arena, &verdict->diagnoses,
                 (struct diagnosis){finding->cause, group, arena_text(arena, finding->explanation.data),
                                    ranks_sorted(arena, &finding->ranks), ranks_sorted(arena, &finding->other_side)});
    }
}

static int by_wait(const void *left, const void *right)
{
    const struct match *a = *(const struct match *const *)left, *b = *(const struct match *const *)right;
    return a->since_ps == b->since_ps ? a->node - b->node : a->since_ps < b->since_ps ? -1 : 1;
}

static void add_wait(struct arena *arena, const struct wait_graph *graph, const struct match *match, int32_vec waiting,
                     int32_vec awaited, struct run_verdict *verdict)
{
    VEC_PUSH(arena, &verdict->waiting,
             (struct blocked_call){arena_text(arena, describe_wait(graph, match)),
                                   graph->job->groups.items[match->key.group].name, time_to_s(match->since_ps),
                                   ranks_sorted(arena, &waiting), ranks_sorted(arena, &awaited), match->disagrees});
}

/* Ranks whose calls disagree wait in different calls, each of which needs the other ranks. */
static void add_each_side(struct arena *arena, const struct wait_graph *graph, const struct match *match,
                          struct run_verdict *verdict)
{
    bool *listed = NEW_ARRAY(graph->arena, bool, match->participants.count);
    int32_t sides = 0;
    for (int32_t first = 0; first < match->participants.count && verdict->waiting.count < WAITS_LISTED; first++) {
        const struct participant *participant = &match->participants.items[first];
        if (listed[first] || participant->presence != PRESENCE_IN)
            continue;
        struct match side = *match;
        side.rank = participant->rank;
        side.op = participant_call(graph, match, participant, 0);
        int32_vec waiting = {0}, awaited = {0};
        VEC_EACH(other, &match->participants) {
            bool alike =
                other == participant ||
                (match->key.kind == MATCH_COLLECTIVE && other->presence == PRESENCE_IN &&
                 calls_agree(side.op->call, participant_call(graph, match, other, 0)->call, match->participants.count));
            listed[other - match->participants.items] |= alike;
            if (other->presence != PRESENCE_DONE)
                VEC_PUSH(graph->arena, alike ? &waiting : &awaited, other->rank);
        }
        add_wait(arena, graph, &side, waiting, awaited, verdict);
        verdict->waiting_calls += sides++ > 0;
    }
}

static void list_waits(struct arena *arena, const struct wait_graph *graph, struct run_verdict *verdict)
{
    if (!graph->matches.count)
        return;
    size_t count = (size_t)graph->matches.count;
    const struct match **matches = arena_copy(graph->arena, graph->matches.items, count, sizeof *matches);
    qsort(matches, count, sizeof *matches, by_wait);
    verdict->waiting_calls = graph->matches.count;
    for (size_t i = 0; i < count && verdict->waiting.count < WAITS_LISTED; i++)
        if (matches[i]->disagrees && matches[i]->key.kind != MATCH_COMMUNICATOR)
            add_each_side(arena, graph, matches[i], verdict);
        else
            add_wait(arena, graph, matches[i], match_ranks(graph->arena, matches[i], PRESENCE_IN, PRESENCE_IN),
                     match_ranks(graph->arena, matches[i], PRESENCE_NEVER, PRESENCE_ABSENT), verdict);
}

static const int32_t *ranks_by_chip(struct arena *arena, const struct diagnosis_request *request)
{
    int32_t *rank_of_chip = NEW_ARRAY(arena, int32_t, request->system->fabric->chip_count);
    for (int32_t chip = 0; chip < request->system->fabric->chip_count; chip++)
        rank_of_chip[chip] = -1;
    for (int32_t rank = 0; rank < request->job->ranks.count; rank++)
        rank_of_chip[request->job->ranks.items[rank].chip] = rank;
    return rank_of_chip;
}

static bool explain(struct arena *kept, struct arena *arena, const struct diagnosis_request *request, enum stop stop,
                    struct run_verdict *verdict, struct error *error)
{
    const struct job *job = request->job;
    struct call_counts counts = {.arena = arena, .job = job, .lazy = request->options->lazy};
    const struct wait_graph *graph = wait_graph_build(arena, job, run_state(arena, request->run), &counts);
    struct evidence evidence = {request->system,         request->options, graph, graph, ranks_by_chip(arena, request),
                                run_result(request->run)};
    struct findings findings = findings_start(graph);
    enum stop later;
    graph->state->stop = stop;
    bool stopped_short = stop != STOP_COMPLETED && stop != STOP_CRASH;

    find_crossings(&findings, graph, stop == STOP_COMPLETED);
    if (request->verifier)
        find_wrong_results(&findings, graph, request->verifier);
    if (stop == STOP_COMPLETED && job->has_labels)
        find_crossed_labels(&findings, graph);
    find_crash(&findings, graph);
    if (stop == STOP_TIMEOUT) {
        if (!run_resume(request->run, &later, error))
            return false;
        evidence.resumed = wait_graph_build(arena, job, run_state(arena, request->run), &counts);
    }
    if (stopped_short)
        find_stoppages(&findings, &evidence);
    if (stopped_short && !findings.all.count)
        admit_ignorance(&findings, graph);
    findings_settle(&findings);
    findings_write(kept, &findings, tell_ending(&evidence), verdict);
    if (stopped_short)
        list_waits(kept, graph, verdict);
    return true;
}

bool diagnose(struct arena *arena, const struct diagnosis_request *request, struct run_verdict *verdict,
              struct error *error)
{
    static const enum run_outcome outcomes[] = {[STOP_COMPLETED] = OUTCOME_COMPLETED,
                                                [STOP_TIMEOUT] = OUTCOME_TIMEOUT,
                                                [STOP_STUCK] = OUTCOME_HANG,
                                                [STOP_CRASH] = OUTCOME_CRASH,
                                                [STOP_GAVE_UP] = OUTCOME_CRASH};
    int64_t wrong = 0;
    verdict->verified = request->verifier;
    if (request->verifier && !verifier_totals(request->verifier, &verdict->verified_results, &wrong, error))
        return false;
    enum stop stop = run_result(request->run)->stop;
    if (stop == STOP_STUCK && only_aborted_calls_remain(run_state(arena, request->run), request->job))
        stop = STOP_COMPLETED;
    bool astray = wrong || run_crossed(request->run);
    verdict->outcome = stop == STOP_COMPLETED && astray ? OUTCOME_WRONG_RESULT : outcomes[stop];
    if (verdict->outcome == OUTCOME_COMPLETED && !request->job->has_labels)
        return true;

    struct arena *scratch = arena_create(arena);
    bool explained = explain(arena, scratch, request, stop, verdict, error);
    arena_destroy(scratch);
    if (stop == STOP_COMPLETED && verdict->diagnoses.count)
        verdict->outcome = OUTCOME_WRONG_RESULT;
    return explained;
}
