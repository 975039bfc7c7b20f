/* Blames dead chips, links that are down, and hosts that never come back. What failed in one instant is one cause. */
#include "models/diagnosis/describe.h"
#include "models/diagnosis/finding.h"

/* What failed at one time. */
struct failure {
    int64_t at_ps;
    int32_vec ranks;
    int32_vec users; /* the ends of messages that wait at the links */
    int32_t first;   /* link */
    int32_t link_count;
};

struct failures {
    struct map by_time;
    VEC(struct failure *) all;
};

static struct failure *failure_at(struct arena *arena, struct failures *failures, int64_t at_ps)
{
    void **slot = map_slot(arena, &failures->by_time, (uint64_t)at_ps);
    if (!*slot) {
        struct failure *failure = *slot = NEW(arena, struct failure);
        failure->at_ps = at_ps;
        VEC_PUSH(arena, &failures->all, failure);
    }
    return *slot;
}

/* By rank: the match that has waited longest of those that it is a participant in, or null. */
static const struct match **longest_waits(const struct wait_graph *graph)
{
    const struct match **waits = NEW_ARRAY(graph->arena, const struct match *, graph->job->ranks.count);
    VEC_EACH(match, &graph->matches)
        VEC_EACH(participant, &(*match)->participants)
            if (participant->presence != PRESENCE_DONE &&
                (!waits[participant->rank] || (*match)->since_ps < waits[participant->rank]->since_ps))
                waits[participant->rank] = *match;
    return waits;
}

/* A match that the failure holds up, or null. */
static const struct match *held_up(const struct failure *failure, const struct match **waits)
{
    const int32_vec *ranks = failure->ranks.count ? &failure->ranks : &failure->users;
    return ranks->count ? waits[ranks->items[0]] : NULL;
}

static struct finding *blame(struct findings *findings, const char *cause, const struct failure *failure,
                             const struct match **waits)
{
    const struct match *match = held_up(failure, waits);
    return finding_add(findings, cause, failure->ranks, match ? match->key.group : -1, failure->at_ps);
}

static void tell_wait(struct finding *finding, const struct wait_graph *graph, const struct match *match)
{
    if (match)
        text_printf(&finding->explanation, "\nThat holds up %s.", describe_wait(graph, match));
}

static int32_t rank_at(const struct evidence *evidence, int32_t node)
{
    return node < evidence->system->fabric->chip_count ? evidence->rank_of_chip[node] : -1;
}

/* The dead rank at an end of a blocked link, or -1. */
static int32_t dead_end(const struct evidence *evidence, const struct blocked_link *blocked)
{
    const struct fabric_link *link = &evidence->system->fabric->links.items[blocked->link];
    for (int32_t end = 0; end < 2 && blocked->by_dead_chip; end++) {
        int32_t rank = rank_at(evidence, end ? link->to : link->from);
        if (rank >= 0 && evidence->stopped->state->ranks[rank].down)
            return rank;
    }
    return -1;
}

static void find_dead_ranks(struct findings *findings, const struct evidence *evidence, const struct match **waits)
{
    const struct wait_graph *graph = evidence->stopped;
    bool *in_the_way = NEW_ARRAY(graph->arena, bool, graph->job->ranks.count);
    VEC_EACH(blocked, &graph->state->blocked_links) {
        int32_t rank = dead_end(evidence, blocked);
        if (rank >= 0)
            in_the_way[rank] = true;
    }
    struct failures failures = {0};
    for (int32_t rank = 0; rank < graph->job->ranks.count; rank++) {
        struct rank_state *state = &graph->state->ranks[rank];
        bool needed = in_the_way[rank] || waits[rank] || !rank_finished(state);
        if (state->down && needed) {
            struct failure *failure = failure_at(graph->arena, &failures, state->down_ps);
            VEC_PUSH(graph->arena, &failure->ranks, rank);
        }
    }
    VEC_EACH(failure, &failures.all) {
        struct finding *finding = blame(findings, CAUSE_DEAD_RANK, *failure, waits);
        text_printf(&finding->explanation,
                    "The %s of %s went down at %s. A dead chip is silent, so the others only wait.",
                    agree(finding->ranks, "chip", "chips"), describe_ranks(graph->arena, finding->ranks),
                    describe_time(finding->since_ps).text);
        tell_wait(finding, graph, held_up(*failure, waits));
        text_printf(&finding->fix, "replace the hardware and restart; `recovery` can try policies for that");
    }
}

/* By full-duplex link: when the outage that it is in began, or TIME_NEVER. */
static int64_t *outage_starts(const struct evidence *evidence)
{
    const struct wait_graph *graph = evidence->stopped;
    int32_t count = evidence->system->fabric->links.count / 2;
    int64_t *starts = NEW_ARRAY(graph->arena, int64_t, count);
    for (int32_t link = 0; link < count; link++)
        starts[link] = TIME_NEVER;
    for (int32_t i = 0; i < evidence->options->disturbance_count; i++) {
        const struct disturbance *fault = &evidence->options->disturbances[i];
        if (fault->kind == DISTURB_LINK_SPEED && fault->factor == 0 && fault->from_ps <= graph->state->now_ps &&
            fault->until_ps >= graph->state->now_ps)
            starts[fault->target / 2] = MIN(starts[fault->target / 2], fault->from_ps);
    }
    return starts;
}

static void add_ends(const struct evidence *evidence, const struct blocked_link *blocked, struct failure *failure)
{
    const struct fabric_link *link = &evidence->system->fabric->links.items[blocked->link];
    for (int32_t end = 0; end < 2; end++) {
        int32_t rank = rank_at(evidence, end ? link->to : link->from),
                user = end ? blocked->to_rank : blocked->from_rank;
        if (rank >= 0)
            VEC_PUSH(evidence->stopped->arena, &failure->ranks, rank);
        if (user >= 0)
            VEC_PUSH(evidence->stopped->arena, &failure->users, user);
    }
}

static struct failures gather_down_links(const struct evidence *evidence, bool transfer_timed_out)
{
    const struct wait_graph *graph = evidence->stopped;
    int32_t link_count = evidence->system->fabric->links.count / 2;
    bool *stays = NEW_ARRAY(graph->arena, bool, link_count), *counted = NEW_ARRAY(graph->arena, bool, link_count);
    VEC_EACH(blocked, &evidence->resumed->state->blocked_links)
        stays[blocked->link / 2] = true;
    const int64_t *starts = outage_starts(evidence);

    struct failures failures = {0};
    VEC_EACH(blocked, &graph->state->blocked_links) {
        int32_t link = blocked->link / 2;
        if (blocked->by_pause_storm || dead_end(evidence, blocked) >= 0 || !(stays[link] || transfer_timed_out))
            continue;
        struct failure *failure = failure_at(graph->arena, &failures, MIN(starts[link], blocked->since_ps));
        if (!counted[link] && !failure->link_count++)
            failure->first = blocked->link;
        counted[link] = true;
        add_ends(evidence, blocked, failure);
    }
    return failures;
}

static void find_down_links(struct findings *findings, const struct evidence *evidence, bool transfer_timed_out,
                            const struct match **waits)
{
    const struct fabric *fabric = evidence->system->fabric;
    struct failures failures = gather_down_links(evidence, transfer_timed_out);
    VEC_EACH(failure, &failures.all) {
        const struct fabric_link *link = &fabric->links.items[(*failure)->first];
        struct finding *finding = blame(findings, CAUSE_LINK_DOWN, *failure, waits);
        text_printf(&finding->explanation, "Messages wait at the link between %s and %s, which went down at %s",
                    fabric_node_name(fabric, fabric_link_lower_end(link)).text,
                    fabric_node_name(fabric, MAX(link->from, link->to)).text, describe_time(finding->since_ps).text);
        if ((*failure)->link_count > 1)
            text_printf(&finding->explanation, " with %s more", format_count((*failure)->link_count - 1).text);
        text_printf(&finding->explanation, ".");
        tell_wait(finding, evidence->stopped, held_up(*failure, waits));
        text_printf(&finding->fix, "repair the link or route round it (recovery.policy: reroute)");
        if (evidence->stopped->state->stop == STOP_GAVE_UP)
            text_printf(&finding->fix, "; if it only flaps, raise runtime.retry_budget (NCCL_IB_TIMEOUT)");
    }
}

static bool has_more_to_issue(const struct wait_graph *graph, int32_t rank, int64_t from_ps)
{
    VEC_EACH(traffic, &graph->job->traffic)
        if (traffic->from == rank && traffic->start_ps >= from_ps)
            return true;
    return cursor_peek(&graph->state->ranks[rank].rest);
}

/* Such a host never makes its next call. */
static void find_endless_stalls(struct findings *findings, const struct evidence *evidence, const struct match **waits)
{
    const struct wait_graph *graph = evidence->stopped;
    struct failures failures = {0};
    for (int32_t i = 0; i < evidence->options->disturbance_count; i++) {
        const struct disturbance *fault = &evidence->options->disturbances[i];
        if (fault->kind != DISTURB_STALL || fault->until_ps != TIME_NEVER || fault->from_ps > graph->state->now_ps)
            continue;
        int32_t rank = evidence->rank_of_chip[fault->target];
        if (rank >= 0 && !graph->state->ranks[rank].down && has_more_to_issue(graph, rank, fault->from_ps)) {
            struct failure *failure = failure_at(graph->arena, &failures, fault->from_ps);
            VEC_PUSH(graph->arena, &failure->ranks, rank);
        }
    }
    VEC_EACH(failure, &failures.all) {
        struct finding *finding = blame(findings, CAUSE_MISSING_CALL, *failure, waits);
        text_printf(&finding->explanation, "The host of %s stalled for good at %s, and issues nothing more.",
                    describe_ranks(graph->arena, finding->ranks), describe_time(finding->since_ps).text);
        tell_wait(finding, graph, held_up(*failure, waits));
        text_printf(&finding->fix, "find what blocks that host, such as a data loader or a lock; no timeout is enough");
    }
}

void find_failed_hardware(struct findings *findings, const struct evidence *evidence, bool transfer_timed_out)
{
    const struct match **waits = longest_waits(evidence->stopped);
    find_dead_ranks(findings, evidence, waits);
    if (evidence->stopped->state->blocked_links.count)
        find_down_links(findings, evidence, transfer_timed_out, waits);
    find_back_pressure(findings, evidence, transfer_timed_out);
    find_endless_stalls(findings, evidence, waits);
}
