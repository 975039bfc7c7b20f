/* What each group sends, whom it joins, and which links lie between its members. Routes are not stored, so the last
 * is worked out from the fabric's shape. */
#include "analysis/findings/evidence.h"

#include <string.h>

enum { NAMES_MAX = 12, ALL_PAIRS_MEMBERS_MAX = 128 };

/* The least that the busiest member must send. */
static double bytes_sent(const struct op_label *label, int32_t members)
{
    double bytes = (double)label->bytes, others = (members - 1.0) / members;
    if (label->activity != ACTIVITY_COLLECTIVE)
        return label->activity == ACTIVITY_SEND ? bytes : 0;
    if (members == 1 || strcmp(label->kind, "barrier") == 0)
        return 0;
    if (strcmp(label->kind, "all_reduce") == 0)
        return 2 * bytes * others;
    bool rooted = strcmp(label->kind, "broadcast") == 0 || strcmp(label->kind, "reduce") == 0;
    return rooted ? bytes : bytes * others;
}

/* By slot. */
static struct group_load *measure_timeline(const struct evidence *evidence, const struct stored_rank *rank)
{
    const struct stored_job *job = &evidence->job;
    struct group_load *loads = NEW_ARRAY(evidence->arena, struct group_load, rank->memberships.count);
    VEC_EACH(op, &rank->timeline->ops) {
        const struct op_label *label = stored_label(job, op);
        if (!label_is_call(label))
            continue;
        struct group_load *load = &loads[label->slot];
        load->sent_bytes +=
            bytes_sent(label, job->groups.items[rank->memberships.items[label->slot].group].members.count);
        load->collectives |= label->activity == ACTIVITY_COLLECTIVE;
        load->pairs |= label->activity != ACTIVITY_COLLECTIVE;
        load->all_to_all |= strcmp(label->kind, "all_to_all") == 0;
    }
    return loads;
}

void measure_groups(struct evidence *evidence)
{
    const struct stored_job *job = &evidence->job;
    evidence->loads = NEW_ARRAY(evidence->arena, struct group_load, job->groups.count);
    struct group_load **by_timeline = NEW_ARRAY(evidence->arena, struct group_load *, job->timelines.count);
    VEC_EACH(rank, &job->ranks) {
        struct group_load **slots = &by_timeline[rank->timeline - job->timelines.items];
        if (!*slots)
            *slots = measure_timeline(evidence, rank);
        double sent_bytes = 0;
        for (int32_t slot = 0;
             slot < MIN(rank->memberships.count, job->ranks.items[rank->timeline->first_rank].memberships.count);
             slot++) {
            struct group_load *load = &evidence->loads[rank->memberships.items[slot].group], own = (*slots)[slot];
            *load = (struct group_load){MAX(load->sent_bytes, own.sent_bytes), load->collectives || own.collectives,
                                        load->all_to_all || own.all_to_all, load->pairs || own.pairs};
            sent_bytes += own.sent_bytes;
        }
        evidence->most_sent_bytes = MAX(evidence->most_sent_bytes, sent_bytes);
    }
}

static bool is_active(const struct evidence *evidence, int32_t group)
{
    return evidence->loads[group].collectives || evidence->loads[group].pairs;
}

/* By node: how many of the tier's links away it is from `start`, or -1. */
static int32_t *distances_from(const struct evidence *evidence, int32_t tier, int32_t start)
{
    const struct stored_machine *machine = &evidence->machine;
    int32_t *distances = NEW_ARRAY(evidence->arena, int32_t, machine->node_names.count);
    memset(distances, -1, (size_t)machine->node_names.count * sizeof *distances);
    distances[start] = 0;
    for (int32_t distance = 0, reached = 1; reached; distance++) {
        reached = 0;
        VEC_EACH(link, &machine->links)
            if (link->tier == tier && distances[link->from] == distance && distances[link->to] < 0) {
                distances[link->to] = distance + 1;
                reached++;
            }
    }
    return distances;
}

/* A message crosses an inner tier in its sender's domain, and enters an outer one at its receiver's position. */
static bool route_crosses(const struct stored_tier *tier, const struct stored_link *link, int32_t from, int32_t to)
{
    if (from / tier->domain_chips != link->from / tier->domain_chips ||
        to % tier->unit_chips != link->from % tier->unit_chips)
        return false;
    int32_t hops = machine_hops(tier, from, to);
    return machine_hops(tier, from, link->from) + 1 + machine_hops(tier, link->to, to) == hops ||
           machine_hops(tier, from, link->to) + 1 + machine_hops(tier, link->from, to) == hops;
}

/* Whether a shortest way between two members crosses it. In a large group only neighbours are tried. */
static bool crosses_grid_link(const struct evidence *evidence, const member_vec *members,
                              const struct stored_link *link)
{
    const struct stored_tier *tier = &evidence->machine.tiers.items[link->tier];
    int32_t reach = members->count <= ALL_PAIRS_MEMBERS_MAX ? members->count - 1 : 1;
    bool at_from = false, at_to = false;
    for (int32_t i = 0; i < members->count; i++) {
        int32_t chip = evidence->job.ranks.items[members->items[i].rank].chip;
        at_from |= chip == link->from;
        at_to |= chip == link->to;
        for (int32_t step = 1; step <= reach; step++)
            if (route_crosses(tier, link, chip,
                              evidence->job.ranks.items[members->items[(i + step) % members->count].rank].chip))
                return true;
    }
    return at_from && at_to;
}

/* Whether members of different units lie on its two sides. */
static bool crosses_switched_link(const struct evidence *evidence, const member_vec *members,
                                  const struct stored_link *link, const int32_t *from_distances,
                                  const int32_t *to_distances)
{
    const struct stored_tier *tier = &evidence->machine.tiers.items[link->tier];
    int32_t units[2] = {-1, -1}; /* one unit on each side, or -2 for several */
    VEC_EACH(member, members) {
        int32_t chip = evidence->job.ranks.items[member->rank].chip, unit = chip / tier->unit_chips;
        if (from_distances[chip] < 0 || from_distances[chip] == to_distances[chip])
            continue;
        int32_t *side = &units[from_distances[chip] < to_distances[chip]];
        *side = *side == -1 || *side == unit ? unit : -2;
    }
    return units[0] != -1 && units[1] != -1 && (units[0] != units[1] || units[0] == -2);
}

bool *groups_on_link(const struct evidence *evidence, const struct stored_link *link)
{
    const struct stored_job *job = &evidence->job;
    bool *on_link = NEW_ARRAY(evidence->arena, bool, job->groups.count);
    bool is_grid = evidence->machine.tiers.items[link->tier].dims.count > 0;
    int32_t *from_distances = is_grid ? NULL : distances_from(evidence, link->tier, link->from),
            *to_distances = is_grid ? NULL : distances_from(evidence, link->tier, link->to);
    for (int32_t group = 0; group < job->groups.count; group++) {
        const member_vec *members = &job->groups.items[group].members;
        on_link[group] = is_active(evidence, group) &&
                         (is_grid ? crosses_grid_link(evidence, members, link)
                                  : crosses_switched_link(evidence, members, link, from_distances, to_distances));
    }
    arena_free(from_distances);
    arena_free(to_distances);
    return on_link;
}

int32_vec peers_of(const struct evidence *evidence, const int32_vec *ranks, text_vec *names)
{
    const struct stored_job *job = &evidence->job;
    bool *listed = NEW_ARRAY(evidence->arena, bool, job->ranks.count),
         *visited = NEW_ARRAY(evidence->arena, bool, job->groups.count);
    int32_vec peers = {0};
    VEC_EACH(rank, ranks)
        listed[*rank] = true;
    VEC_EACH(rank, ranks)
        VEC_EACH(membership, &job->ranks.items[*rank].memberships) {
            const struct stored_group *group = &job->groups.items[membership->group];
            if (visited[membership->group] || !is_active(evidence, membership->group) || group->members.count < 2)
                continue;
            visited[membership->group] = true;
            add_group_name(evidence->arena, names, group->name);
            VEC_EACH(member, &group->members) {
                if (!listed[member->rank])
                    VEC_PUSH(evidence->arena, &peers, member->rank);
                listed[member->rank] = true;
            }
        }
    arena_free(listed);
    arena_free(visited);
    ranks_sort(&peers);
    return peers;
}

void add_group_name(struct arena *arena, text_vec *names, const char *name)
{
    VEC_EACH(known, names)
        if (strcmp(*known, name) == 0)
            return;
    if (names->count < NAMES_MAX)
        VEC_PUSH(arena, names, name);
}

const char *put_group_names(struct arena *arena, struct value *parent, const text_vec *names)
{
    value_put_texts(parent, "groups", names);
    struct text text = {.arena = arena};
    text_printf(&text, "%s", names->count > 1 ? "groups" : names->count ? "group" : "no group");
    VEC_EACH(name, names)
        text_printf(&text, "%s %s", name == names->items ? "" : ",", *name);
    return text.data;
}
