#include "models/facility/heartbeat.h"

#include "sim/random.h"

#include <string.h>

/* A link that is this busy has a standing queue. */
#define FULL_LOAD 0.999

struct sender {
    int32_t first_link, link_count; /* its stretch of `paths` */
    int32_t missed;                 /* beats in a row */
    int32_t culprit, flows;         /* the link that did most to lose the last of them, and its flows; 0 if down */
};

struct heartbeats {
    struct arena *arena;
    const struct control_plane *control;
    const struct fabric *fabric;
    const struct job *job;
    const struct run_options *options;
    event_vec *events;
    verdict_vec *verdicts;

    struct sender *senders; /* by rank */
    int32_vec paths;
    bool *dead, *died;    /* by chip: now, and for good */
    double *link_share;   /* of its bandwidth, by full-duplex link; only on a shared network */
    int64_t disturbed_ps; /* when `dead` and `link_share` next change */
    bool worried;         /* the next beat may go unheard, or ends a silence */
    int64_t missed;
    int32_t longest_silence; /* in beats */
};

static void find_paths(struct heartbeats *heartbeats)
{
    struct route route = {.arena = heartbeats->arena};
    for (int32_t rank = 0; rank < heartbeats->job->ranks.count; rank++) {
        struct route_request request = {heartbeats->job->ranks.items[rank].chip, heartbeats->control->controller,
                                        .flow_key = (uint64_t)rank};
        if (!fabric_route(heartbeats->fabric, &request, &route))
            continue;
        const struct route_path *path = &route.paths.items[rank % route.paths.count];
        heartbeats->senders[rank] = (struct sender){.first_link = heartbeats->paths.count, .link_count = path->count};
        for (int32_t i = 0; i < path->count; i++)
            VEC_PUSH(heartbeats->arena, &heartbeats->paths, route.links.items[path->first + i]);
    }
}

struct heartbeats *heartbeats_create(struct arena *arena, const struct control_plane *control,
                                     const struct system *system, const struct job *job,
                                     const struct run_options *options, event_vec *events, verdict_vec *verdicts)
{
    struct heartbeats *heartbeats = NEW(arena, struct heartbeats);
    *heartbeats = (struct heartbeats){
        arena,
        control,
        system->fabric,
        job,
        options,
        events,
        verdicts,
        .senders = NEW_ARRAY(arena, struct sender, job->ranks.count),
        .dead = NEW_ARRAY(arena, bool, system->fabric->chip_count),
        .died = NEW_ARRAY(arena, bool, system->fabric->chip_count),
    };
    if (control->network != CONTROL_SEPARATE) {
        heartbeats->link_share = NEW_ARRAY(arena, double, system->fabric->links.count / 2);
        find_paths(heartbeats);
    }
    return heartbeats;
}

void heartbeats_chip_died(struct heartbeats *heartbeats, int32_t chip)
{
    heartbeats->worried |= !heartbeats->died[chip];
    heartbeats->dead[chip] = heartbeats->died[chip] = true;
}

static void read_disturbances(struct heartbeats *heartbeats, int64_t now_ps)
{
    memcpy(heartbeats->dead, heartbeats->died, (size_t)heartbeats->fabric->chip_count);
    for (int32_t link = 0; heartbeats->link_share && link < heartbeats->fabric->links.count / 2; link++)
        heartbeats->link_share[link] = 1;
    heartbeats->disturbed_ps = TIME_NEVER;
    heartbeats->worried = true;
    for (int32_t i = 0; i < heartbeats->options->disturbance_count; i++) {
        const struct disturbance *felt = &heartbeats->options->disturbances[i];
        if (felt->until_ps <= now_ps)
            continue;
        heartbeats->disturbed_ps =
            MIN(heartbeats->disturbed_ps, felt->from_ps > now_ps ? felt->from_ps : felt->until_ps);
        if (felt->from_ps <= now_ps && felt->kind == DISTURB_CHIP_DOWN)
            heartbeats->dead[felt->target] = true;
        if (felt->from_ps <= now_ps && felt->kind == DISTURB_LINK_SPEED && heartbeats->link_share)
            heartbeats->link_share[felt->target / 2] *= felt->factor;
    }
}

/* The controller is a process on a host, and outlives that host's chip. */
static bool link_is_down(const struct heartbeats *heartbeats, int32_t link)
{
    int32_t to = heartbeats->fabric->links.items[link].to;
    bool dead_end =
        to < heartbeats->fabric->chip_count && to != heartbeats->control->controller && heartbeats->dead[to];
    return dead_end || heartbeats->link_share[link / 2] == 0;
}

/* A beat that is a whole period late counts as lost. */
static bool beat_arrives(struct heartbeats *heartbeats, const struct run *run, int32_t rank, int64_t now_ps)
{
    const struct control_plane *control = heartbeats->control;
    struct sender *sender = &heartbeats->senders[rank];
    double survival = 1, delay_s = 0;
    sender->culprit = -1;
    sender->flows = 0;
    for (int32_t i = 0; i < sender->link_count; i++) {
        int32_t link = heartbeats->paths.items[sender->first_link + i];
        if (link_is_down(heartbeats, link)) {
            if (heartbeats->options->reroute)
                continue;
            sender->culprit = link;
            sender->flows = 0;
            return false;
        }
        int32_t flows = control->network == CONTROL_PRIORITY ? 0 : run_link_flows(run, link);
        int64_t wait_ps = flows ? run_link_wait_ps(run, link) : 0;
        if (!wait_ps || (wait_ps < 0 && run_link_load(run, link) < FULL_LOAD))
            continue;
        if (wait_ps > 0) { /* a lossless link drops nothing */
            delay_s += time_to_s(wait_ps);
        } else {
            double offered_bytes = (double)flows * (double)control->window_bytes;
            double queued_bytes = MIN(offered_bytes, (double)control->buffer_bytes);
            survival *= queued_bytes / offered_bytes;
            delay_s += queued_bytes /
                       ((double)heartbeats->fabric->links.items[link].bytes_per_s * heartbeats->link_share[link / 2]);
        }
        if (flows > sender->flows) {
            sender->culprit = link;
            sender->flows = flows;
        }
    }
    uint64_t key =
        hash_mix(hash_mix(hash_text(heartbeats->options->seed, "heartbeat"), (uint64_t)rank), (uint64_t)now_ps);
    return delay_s < time_to_s(control->heartbeat_ps) && random_at(key) < survival;
}

static const char *explain_false_suspicion(const struct heartbeats *heartbeats, const int32_vec *ranks)
{
    const struct sender *sender = &heartbeats->senders[ranks->items[0]];
    const struct fabric_link *link = &heartbeats->fabric->links.items[sender->culprit];
    const char *state = !sender->flows ? "is down"
                                       : arena_printf(heartbeats->arena, "is full, with %d flow%s queued on it",
                                                      sender->flows, sender->flows > 1 ? "s" : "");
    return arena_printf(heartbeats->arena,
                        "Heartbeats share the data links, and rank %d's cross the link from %s to %s, which %s. "
                        "Give them their own network (`control_plane: separate`), a class of their own (`priority`), "
                        "or a longer timeout.",
                        ranks->items[0], fabric_node_name(heartbeats->fabric, link->from).text,
                        fabric_node_name(heartbeats->fabric, link->to).text, state);
}

static void pronounce(struct heartbeats *heartbeats, int32_vec ranks, bool dead, int64_t now_ps)
{
    if (!ranks.count)
        return;
    struct arena *arena = heartbeats->arena;
    const char *who =
        arena_printf(arena, "rank%s %s", ranks.count > 1 ? "s" : "", format_ranges(ranks.items, ranks.count).text);
    const char *silence =
        arena_printf(arena, "no heartbeat for %s", format_seconds(time_to_s(heartbeats->control->timeout_ps)).text);
    struct verdict verdict = {.cause = dead ? "dead-rank" : "false-suspicion", .ranks = ranks};
    verdict.explanation =
        arena_printf(arena, "The controller ended the job at %s, having had %s from %s, which %s %s%s",
                     format_seconds(time_to_s(now_ps)).text, silence, who, ranks.count > 1 ? "were" : "was",
                     dead ? "dead." : "alive. ", dead ? "" : explain_false_suspicion(heartbeats, &ranks));
    VEC_PUSH(arena, heartbeats->verdicts, verdict);
    VEC_PUSH(arena, heartbeats->events, (struct logged_event){0, time_to_s(now_ps), "heartbeat-timeout", who, silence});
}

static void beat(struct heartbeats *heartbeats, const struct run *run, int64_t now_ps)
{
    int32_vec dead = {0}, alive = {0};
    heartbeats->worried = heartbeats->control->network != CONTROL_SEPARATE;
    for (int32_t rank = 0; rank < heartbeats->job->ranks.count; rank++) {
        struct sender *sender = &heartbeats->senders[rank];
        bool is_dead = heartbeats->dead[heartbeats->job->ranks.items[rank].chip];
        if (!is_dead && beat_arrives(heartbeats, run, rank, now_ps)) {
            sender->missed = 0;
            continue;
        }
        sender->missed++;
        heartbeats->missed++;
        heartbeats->worried = true;
        heartbeats->longest_silence = MAX(heartbeats->longest_silence, sender->missed);
        if (sender->missed >= divide_up(heartbeats->control->timeout_ps, heartbeats->control->heartbeat_ps))
            VEC_PUSH(heartbeats->arena, is_dead ? &dead : &alive, rank);
    }
    pronounce(heartbeats, dead, true, now_ps);
    pronounce(heartbeats, alive, false, now_ps);
}

int64_t heartbeats_wake(struct heartbeats *heartbeats, const struct run *run, int64_t now_ps)
{
    int64_t period_ps = heartbeats->control->heartbeat_ps;
    if (now_ps >= heartbeats->disturbed_ps)
        read_disturbances(heartbeats, now_ps);
    /* Every rank is heard from as the job starts. */
    if (heartbeats->worried && now_ps > 0 && now_ps % period_ps == 0)
        beat(heartbeats, run, now_ps);
    return heartbeats->worried ? time_add(now_ps - now_ps % period_ps, period_ps) : heartbeats->disturbed_ps;
}

bool heartbeats_expect_death(const struct heartbeats *heartbeats)
{
    VEC_EACH(rank, &heartbeats->job->ranks)
        if (heartbeats->dead[rank->chip])
            return true;
    return false;
}

void heartbeats_summarize(const struct heartbeats *heartbeats, int64_t end_ps, struct value *summary)
{
    const struct control_plane *control = heartbeats->control;
    struct value *plane = value_put_map(summary, "control_plane");
    int64_t beats = end_ps / control->heartbeat_ps;
    value_put_text(plane, "network", control_network_names[control->network]);
    value_put_number(plane, "heartbeats", (double)beats * heartbeats->job->ranks.count);
    value_put_number(plane, "missed_heartbeats", (double)heartbeats->missed);
    value_put_number(plane, "longest_silence_s", heartbeats->longest_silence * time_to_s(control->heartbeat_ps));
}
