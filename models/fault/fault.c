#include "models/fault/fault.h"

#include "models/fault/kinds/kind.h"

#include <math.h>

const char *const domain_names[] = {"chip", "node", "rack", "cdu", "switch", "link"};

int32_t domain_chips(const struct system *system, enum domain domain)
{
    const int64_t chips[] = {1, system->chips_per_node, system->chips_per_rack,
                             (int64_t)system->chips_per_rack * system->racks_per_cdu};
    return domain == DOMAIN_NONE ? system->fabric->chip_count : (int32_t)MIN(chips[domain], system->fabric->chip_count);
}

int32_t domain_count(const struct system *system, enum domain domain)
{
    return (int32_t)divide_up(system->fabric->chip_count, domain_chips(system, domain));
}

enum fault_effect fault_effect(const struct fault *fault)
{
    return fault->kind->effect == EFFECT_LINKS_DOWN && fault->factor > 0 ? EFFECT_LINKS_SLOW : fault->kind->effect;
}

void fault_chips(const struct fault *fault, const struct system *system, int32_t *first, int32_t *end)
{
    int32_t size = domain_chips(system, fault->target);
    *first = fault->index * size;
    *end = MIN(*first + size, system->fabric->chip_count);
}

struct phrase fault_target(const struct fault *fault, const struct system *system)
{
    const struct fabric *fabric = system->fabric;
    if (fault->target == DOMAIN_NONE)
        return (struct phrase){"all chips"};
    if (fault->target == DOMAIN_SWITCH)
        return phrase_printf("switch %s", fabric_node_name(fabric, fault->index).text);
    if (fault->target != DOMAIN_LINK)
        return phrase_printf("%s%s %d", fault->links.count ? "links of " : "", domain_names[fault->target],
                             fault->index);
    const struct fabric_link *link = &fabric->links.items[fault->links.items[0]];
    return phrase_printf("link %.60s-%.60s", fabric_node_name(fabric, link->from).text,
                         fabric_node_name(fabric, link->to).text);
}

static void disturb(struct arena *arena, const struct fault *fault, const struct system *system,
                    disturbance_vec *disturbances)
{
    static const enum disturbance_kind kinds[] = {[EFFECT_CHIPS_DOWN] = DISTURB_CHIP_DOWN,
                                                  [EFFECT_CHIPS_STALLED] = DISTURB_STALL,
                                                  [EFFECT_CHIPS_SLOW] = DISTURB_CHIP_SPEED,
                                                  [EFFECT_LINKS_DOWN] = DISTURB_LINK_SPEED,
                                                  [EFFECT_LINKS_SLOW] = DISTURB_LINK_SPEED};
    struct disturbance felt = {.kind = fault->kind->pauses ? DISTURB_PAUSE_STORM : kinds[fault->kind->effect],
                               .from_ps = time_from_s(fault->at_s),
                               .factor = fault->factor};
    felt.until_ps = time_add(felt.from_ps, time_from_s(fault->for_s));
    if (fault_is_facility(fault->kind) || fault->kind->effect == EFFECT_CHIPS_CORRUPT || felt.from_ps == felt.until_ps)
        return;
    /* The repair brings back the chip, but not the process that it ran. Only a recovery policy does that. */
    if (felt.kind == DISTURB_CHIP_DOWN)
        felt.until_ps = TIME_NEVER;
    int32_t first = 0, end = fault->links.count;
    if (!fault->links.count)
        fault_chips(fault, system, &first, &end);
    for (int32_t i = first; i < end; i++) {
        felt.target = fault->links.count ? fault->links.items[i] ^ fault->kind->pauses : i;
        VEC_PUSH(arena, disturbances, felt);
    }
}

void faults_disturb(struct arena *arena, const struct fault_list *faults, const struct system *system,
                    disturbance_vec *disturbances)
{
    if (faults)
        VEC_EACH(fault, &faults->faults)
            disturb(arena, fault, system, disturbances);
}

const char *fault_describe(struct arena *arena, const struct fault *fault)
{
    struct text text = {.arena = arena};
    if (fault->factor > 0)
        text_printf(&text, "%g%% remains, ", fault->factor * 100);
    if (fault->kind->describe)
        fault->kind->describe(fault, &text);
    text_printf(&text, "for %s", isinf(fault->for_s) ? "good" : format_seconds(fault->for_s).text);
    return text.data;
}

void faults_log(struct arena *arena, const struct fault_list *faults, const struct system *system, double until_s,
                event_vec *events)
{
    if (!faults)
        return;
    VEC_EACH(fault, &faults->faults) {
        if (fault->at_s > until_s)
            continue;
        const char *kind = fault->kind->kind.name;
        const char *target = arena_text(arena, fault_target(fault, system).text);
        VEC_PUSH(arena, events, (struct logged_event){0, fault->at_s, kind, target, fault_describe(arena, fault)});
        if (fault->at_s + fault->for_s <= until_s)
            VEC_PUSH(arena, events, (struct logged_event){0, fault->at_s + fault->for_s, "repaired", target, kind});
    }
}
