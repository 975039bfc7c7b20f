/* Expert dispatch and combine as DeepEP does them. A token goes once to each domain that has some of its experts, to
 * the member on the sender's rail, which hands it on to their ranks. The two hops are pipelined, so they run together.
 * A combine retraces them, adding up a token's results before they leave the domain. */
#include "models/collective/algorithms/algorithm.h"

#include "base/map.h"

#include <gsl/gsl_randist.h>

/* Loads this close are equal. Then the larger domain is taken. */
static const double tie_margin = 1e-3;

struct hop {
    int32_t from, to; /* members, in the direction of a dispatch */
    double length;
};

typedef VEC(struct hop) hop_vec;

/* The members that lie in one run of chips. */
struct domain {
    int32_t first, count; /* places */
};

static const struct dispatch_costs *kernel_of(const struct builder *builder)
{
    return builder->call->dispatch->low_latency ? &builder->costs->low_latency_dispatch : &builder->costs->dispatch;
}

/* The chance that a token has no expert among `whole` of the groups and `held` experts in each of `partial` others. A
 * group is chosen for its best expert, so each chosen one has a pick, and the other picks fall evenly among them. */
static double miss_chance(const struct dispatch *dispatch, unsigned whole, unsigned partial, double held)
{
    unsigned groups = (unsigned)dispatch->expert_groups, chosen = (unsigned)dispatch->top_groups;
    double size = (double)dispatch->experts / groups, chance = 0;
    if (groups - whole < chosen)
        return 0;
    for (unsigned met = 0; met <= MIN(partial, chosen); met++) {
        double missed = gsl_ran_hypergeometric_pdf(met, partial, groups - whole - partial, chosen);
        missed *= pow(1 - held / size, met);
        for (int32_t pick = dispatch->top_groups; pick < dispatch->top_k && missed > 0; pick++)
            missed *= fmax(1 - met * held / (chosen * size - pick), 0);
        chance += missed;
    }
    return chance * gsl_ran_hypergeometric_pdf(0, whole, groups - whole, chosen);
}

/* The same for the experts of a domain's members, with balanced routing. */
static double domain_miss_chance(const struct builder *builder, struct domain domain)
{
    struct dispatch dispatch = *builder->call->dispatch;
    if (dispatch.top_groups >= MIN(dispatch.top_k, dispatch.expert_groups))
        dispatch.expert_groups = dispatch.top_groups = 1;
    int32_t each = dispatch.experts / builder->layout.count, size = dispatch.experts / dispatch.expert_groups;
    int32_t *held = NEW_ARRAY(builder->scratch, int32_t, dispatch.expert_groups);
    for (int32_t index = 0; index < domain.count * each; index++)
        held[(builder->layout.order[domain.first + index / each] * each + index % each) / size]++;
    unsigned whole = 0, partial = 0;
    for (int32_t group = 0; group < dispatch.expert_groups; group++) {
        whole += held[group] == size;
        partial += held[group] > 0 && held[group] < size;
    }
    arena_free(held);
    return miss_chance(&dispatch, whole, partial, (domain.count * each - (double)whole * size) / MAX(partial, 1));
}

/* What one member has for the experts of another. */
static double routed(const struct builder *builder, int32_t from, int32_t to)
{
    bool back = builder->call->combine;
    return (double)block_length(builder->plan, builder->call, back ? to : from, back ? from : to);
}

static int32_t chip_at(const struct layout *layout, int32_t place)
{
    return layout->places[layout->order[place]];
}

/* By position in a domain: how many of the positions that the group uses come before it. */
static int32_t *number_rails(const struct builder *builder, int32_t domain_chips)
{
    int32_t *rails = NEW_ARRAY(builder->scratch, int32_t, domain_chips + 1);
    for (int32_t member = 0; member < builder->layout.count; member++)
        rails[builder->layout.places[member] % domain_chips + 1] = 1;
    for (int32_t position = 0; position < domain_chips; position++)
        rails[position + 1] += rails[position];
    return rails;
}

struct forwarding {
    const struct builder *builder;
    int32_t domain_chips;
    const int32_t *rails;
    const double *tokens; /* by member: its tokens' length, with one copy of each */
    hop_vec hops;
    int32_t next_place; /* those before it have their hops */
};

/* The index in the domain of the member on the sender's rail. Senders that have none there are dealt out in turn. */
static int32_t relay_of(const struct forwarding *forwarding, struct domain domain, int32_t place)
{
    const struct layout *layout = &forwarding->builder->layout;
    ASSERT(domain.count > 0);
    int32_t shift = forwarding->rails[chip_at(layout, place) % forwarding->domain_chips] -
                    forwarding->rails[chip_at(layout, domain.first) % forwarding->domain_chips];
    return (shift % domain.count + domain.count) % domain.count;
}

static void add_hop(struct forwarding *forwarding, int32_t from, int32_t to, double length)
{
    if (from != to && length >= 1)
        VEC_PUSH(forwarding->builder->scratch, &forwarding->hops, (struct hop){from, to, length});
}

/* What is left of a member's copies for that many members, if each token goes to them once. With twice their share of
 * the picks, they are missed as often as two balanced sets both are. */
static double merged(const struct forwarding *forwarding, int32_t from, double copies, int32_t members, double missed)
{
    const struct builder *builder = forwarding->builder;
    double tokens = forwarding->tokens[from];
    double balanced_picks = (double)builder->call->dispatch->top_k * members / builder->layout.count;
    return copies > 0 ? fmin(copies, tokens * (1 - pow(missed, copies / tokens / balanced_picks))) : 0;
}

/* Senders with equally many tokens have the same for a member. */
struct last_merged {
    double tokens, copies, left;
};

static double merged_for_one(const struct forwarding *forwarding, int32_t from, double copies, double missed,
                             struct last_merged *last)
{
    if (last->tokens != forwarding->tokens[from] || last->copies != copies)
        *last = (struct last_merged){forwarding->tokens[from], copies, merged(forwarding, from, copies, 1, missed)};
    return last->left;
}

static void add_hops_into(struct forwarding *forwarding, struct domain domain)
{
    const struct builder *builder = forwarding->builder;
    const struct layout *layout = &builder->layout;
    const int32_t *members = &layout->order[domain.first];
    double missed = domain_miss_chance(builder, domain);
    double rank_missed = domain_miss_chance(builder, (struct domain){domain.first, 1});
    bool merges = kernel_of(builder)->merges;
    double *handed_on = NEW_ARRAY(builder->scratch, double, (int64_t)domain.count *domain.count);
    struct last_merged *last = NEW_ARRAY(builder->scratch, struct last_merged, domain.count);
    for (int32_t place = 0; place < layout->count; place++) {
        int32_t from = layout->order[place];
        bool inside = place >= domain.first && place < domain.first + domain.count;
        int32_t relay = inside ? place - domain.first : relay_of(forwarding, domain, place);
        double copies = 0;
        for (int32_t to = 0; to < domain.count; to++) {
            double own = routed(builder, from, members[to]);
            copies += own;
            if (domain.count > 1)
                handed_on[relay * domain.count + to] +=
                    merges ? merged_for_one(forwarding, from, own, rank_missed, &last[to]) : own;
        }
        add_hop(forwarding, from, members[relay],
                merges || domain.count > 1 ? merged(forwarding, from, copies, domain.count, missed) : copies);
    }
    for (int32_t index = 0; index < domain.count * domain.count; index++)
        add_hop(forwarding, members[index / domain.count], members[index % domain.count], handed_on[index]);
    arena_free(handed_on);
    arena_free(last);
}

static const double *count_tokens(const struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    const struct dispatch *dispatch = builder->call->dispatch;
    double *tokens = NEW_ARRAY(builder->scratch, double, layout->count);
    for (int32_t from = 0; from < layout->count; from++) {
        for (int32_t to = 0; to < layout->count; to++)
            tokens[from] += routed(builder, from, to);
        tokens[from] /= dispatch->top_k * dispatch->kept;
    }
    return tokens;
}

static struct forwarding start_forwarding(const struct builder *builder, const double *tokens, int32_t domain_chips)
{
    return (struct forwarding){builder, domain_chips, number_rails(builder, domain_chips), .tokens = tokens};
}

/* Adds the hops into the next domain. False if there is none. */
static bool forward_further(struct forwarding *forwarding)
{
    const struct layout *layout = &forwarding->builder->layout;
    int32_t first = forwarding->next_place;
    if (first == layout->count)
        return false;
    forwarding->next_place = layout_block_end(layout, first, forwarding->domain_chips);
    add_hops_into(forwarding, (struct domain){first, forwarding->next_place - first});
    return true;
}

/* The library's costs, with the kernel's in place of an all-to-all's. */
static const struct library_costs *kernel_costs(const struct builder *builder)
{
    const struct dispatch_costs *kernel = kernel_of(builder);
    if (kernel->scale_up_efficiency == 0)
        return builder->costs;
    struct library_costs *costs = NEW(builder->scratch, struct library_costs);
    *costs = library_ideal.costs;
    costs->launch_s = kernel->launch_s;
    bool on_mesh = kernel->mesh_efficiency > 0 && !layout_is_switched(&builder->layout);
    costs->scale_up.efficiency = on_mesh ? kernel->mesh_efficiency : kernel->scale_up_efficiency;
    costs->network.efficiency = kernel->network_efficiency;
    costs->network.hop_s[PROTOCOL_LL] = costs->network.all_to_all_hop_s = kernel->network_hop_s;
    return costs;
}

/* The time for which messages keep each link busy, in units of the plan's elements. */
struct loads {
    const struct layout *layout;
    const struct library_costs *costs;
    bool pxn;
    struct route route;
    struct map by_link;
    double busiest;
};

static void add_load(struct loads *loads, struct hop hop)
{
    const struct fabric *fabric = loads->layout->fabric;
    struct route *route = &loads->route;
    struct route_request ends = {
        .from = loads->layout->chips[hop.from], .to = loads->layout->chips[hop.to], .pxn = loads->pxn};
    if (!fabric_route(fabric, &ends, route))
        return;
    VEC_EACH(path, &route->paths) {
        for (int32_t index = path->first; index < path->first + path->count; index++) {
            const struct fabric_link *link = &fabric->links.items[route->links.items[index]];
            const struct link_costs *costs =
                fabric->tiers.items[link->tier].spec.scale_out ? &loads->costs->network : &loads->costs->scale_up;
            double *load = MAP_ITEM(route->arena, &loads->by_link, (uint64_t)route->links.items[index], double);
            *load += hop.length * path->share /
                     ((double)link->bytes_per_s * costs->efficiency * costs->all_to_all_efficiency);
            loads->busiest = fmax(loads->busiest, *load);
        }
    }
}

static struct loads start_loads(const struct builder *builder, const struct library_costs *costs)
{
    return (struct loads){&builder->layout, costs, builder->library->pxn,
                          .route.arena = arena_create(builder->scratch)};
}

/* These two stop counting at `limit`. */
static double busiest_load_if_plain(const struct builder *builder, double limit)
{
    struct loads loads = start_loads(builder, builder->costs);
    for (int32_t from = 0; from < builder->layout.count && loads.busiest < limit; from++)
        for (int32_t to = 0; to < builder->layout.count; to++)
            add_load(&loads, (struct hop){from, to, routed(builder, from, to)});
    arena_destroy(loads.route.arena);
    return loads.busiest;
}

static double busiest_load(struct forwarding *forwarding, double limit)
{
    struct loads loads = start_loads(forwarding->builder, kernel_costs(forwarding->builder));
    for (int32_t hop = 0; loads.busiest < limit && forward_further(forwarding);)
        for (; hop < forwarding->hops.count; hop++)
            add_load(&loads, forwarding->hops.items[hop]);
    arena_destroy(loads.route.arena);
    return loads.busiest;
}

/* The runs of chips, outermost first, that cut the group in different ways. A tier counts as its dimensions do. */
static int32_vec list_cuts(const struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    int32_vec cuts = {0};
    int32_t outer_domains = 1;
    for (int32_t index = layout->fabric->tiers.count - 1; index >= 0; index--) {
        const struct tier *tier = &layout->frame->tiers.items[index];
        for (int32_t dim = tier->spec.dim_count - 1; dim >= 0; dim--) {
            int32_t chips = tier_dim_stride(tier, dim), domains = 0;
            for (int32_t place = 0; place < layout->count; place = layout_block_end(layout, place, chips))
                domains++;
            if (domains > outer_domains)
                VEC_PUSH(builder->scratch, &cuts, chips);
            outer_domains = domains;
        }
    }
    return cuts;
}

/* The members that forward for each other are those of a node, a rack, or a row or plane of a grid, or each is on its
 * own: whichever leaves the `least` work to the busiest link. Some of the result's hops may be yet to add. */
static struct forwarding choose_forwarding(const struct builder *builder, double *least)
{
    int32_vec cuts = list_cuts(builder);
    struct forwarding best = start_forwarding(builder, count_tokens(builder), 1);
    *least = INFINITY;
    VEC_EACH(chips, &cuts) {
        struct forwarding forwarding = start_forwarding(builder, best.tokens, *chips);
        double load = busiest_load(&forwarding, *least);
        if (load < *least * (1 - tie_margin)) {
            best = forwarding;
            *least = load;
        }
    }
    return best;
}

bool dispatch_is_slower_than_plain(const struct builder *builder, double margin_s)
{
    double least;
    choose_forwarding(builder, &least);
    double limit = least * (1 - tie_margin) - margin_s / builder->plan->element_bytes;
    return busiest_load_if_plain(builder, limit) < limit;
}

static bool build(struct builder *builder)
{
    double least;
    bool straight = builder->call->dispatch->low_latency && !kernel_of(builder)->merges;
    struct forwarding forwarding =
        straight ? start_forwarding(builder, count_tokens(builder), 1) : choose_forwarding(builder, &least);
    while (forward_further(&forwarding))
        continue;
    const hop_vec hops = forwarding.hops;
    bool back = builder->call->combine;
    if (!builder_reserve(builder, hops.count, 0))
        return false;
    VEC_EACH(hop, &hops)
        builder_lane(builder, back ? hop->to : hop->from, back ? hop->from : hop->to,
                     (struct span){0, (int64_t)fmin(hop->length, CALL_BYTES_MAX)});
    /* The members exchange their counts of tokens first, so none is handed on before its sender has joined. */
    builder->plan->together = true;
    builder->costs = kernel_costs(builder);
    return true;
}

const struct algorithm algorithm_dispatch = {
    .kind = {"dispatch", "Tokens go to their experts, or come back."},
    .ops = OP(ALL_TO_ALL),
    .build = build,
};
