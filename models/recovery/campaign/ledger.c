#include "models/recovery/campaign/ledger.h"

#include <stdlib.h>
#include <string.h>

enum { WORST_PARTS = 10 };

struct ledger_entry {
    uint64_t key;
    struct loss loss;
};

static struct loss *entry_of(struct ledger *ledger, uint64_t key, const char *cause)
{
    struct ledger_entry **entry = (struct ledger_entry **)map_slot(ledger->arena, &ledger->by_key, key);
    if (!*entry) {
        *entry =
            arena_copy(ledger->arena, &(struct ledger_entry){key, {.cause = cause, .node = -1}}, 1, sizeof **entry);
        VEC_PUSH(ledger->arena, &ledger->entries, *entry);
    }
    return &(*entry)->loss;
}

static const char *cause_name(const struct incident *incident)
{
    return !incident ? "policy" : incident->name ? incident->name : incident->fault->kind->kind.name;
}

static struct loss *cause_entry(struct ledger *ledger, const char *name)
{
    return entry_of(ledger, hash_text(0, name), name);
}

/* It is listed with the first cause that struck it. */
static struct loss *part_entry(struct ledger *ledger, const struct incident *incident)
{
    const struct fabric *fabric = ledger->system->fabric;
    int32_t links = incident_link_count(incident), link = links ? incident->fault->links.items[0] : -2;
    uint64_t key =
        hash_mix(hash_mix(hash_mix(1, (uint64_t)incident->first_chip), (uint64_t)incident->end_chip + (uint64_t)links),
                 (uint64_t)(link / 2));
    struct loss *loss = entry_of(ledger, key, cause_name(incident));
    if (loss->part)
        return loss;
    int32_t first = links ? MIN(fabric->links.items[link].from, fabric->links.items[link].to) : incident->first_chip;
    int32_t last = links ? first : incident->end_chip - 1, size = ledger->system->chips_per_node;
    bool of_switch = links && incident->fault->target == DOMAIN_SWITCH;
    loss->part = arena_text(ledger->arena, incident_target(incident, ledger->system).text);
    loss->node = !of_switch && first < fabric->chip_count && first / size == last / size ? first / size : -1;
    return loss;
}

static void add_to(struct loss *loss, struct loss more)
{
    loss->failures += more.failures;
    loss->interruptions += more.interruptions;
    loss->lost_s += more.lost_s;
}

void ledger_count_failure(struct ledger *ledger, const struct incident *incident)
{
    cause_entry(ledger, cause_name(incident))->failures++;
    part_entry(ledger, incident)->failures++;
}

void ledger_charge(struct ledger *ledger, const incident_refs *incidents, double interruptions, double lost_s)
{
    int32_t count = MAX(1, incidents->count);
    struct loss share = {.interruptions = interruptions / count, .lost_s = lost_s / count};
    for (int32_t i = 0; i < count && (interruptions > 0 || lost_s > 0); i++) {
        const struct incident *incident = incidents->count ? incidents->items[i] : NULL;
        incident = incident && incident->origin ? incident->origin : incident;
        add_to(cause_entry(ledger, cause_name(incident)), share);
        if (incident)
            add_to(part_entry(ledger, incident), share);
    }
}

void ledger_add(struct ledger *total, const struct ledger *one)
{
    VEC_EACH(item, &one->entries) {
        const struct loss *more = &(*item)->loss;
        struct loss *loss = entry_of(total, (*item)->key, more->cause);
        if (more->part && !loss->part)
            loss->part = arena_text(total->arena, more->part);
        loss->node = more->node;
        add_to(loss, *more);
    }
}

static int dearest_first(const void *left, const void *right)
{
    const struct loss *a = left, *b = right;
    if (a->lost_s != b->lost_s)
        return a->lost_s > b->lost_s ? -1 : 1;
    return strcmp(a->part ? a->part : a->cause, b->part ? b->part : b->cause);
}

void ledger_rank(const struct ledger *ledger, int32_t repeats, double checkpoints_s, struct campaign_rows *rows)
{
    if (checkpoints_s > 0)
        VEC_PUSH(ledger->arena, &rows->causes, (struct loss){"checkpoints", .node = -1, .lost_s = checkpoints_s});
    VEC_EACH(item, &ledger->entries) {
        struct loss loss = (*item)->loss;
        loss.failures /= repeats;
        loss.interruptions /= repeats;
        loss.lost_s /= repeats;
        loss_vec *list = loss.part ? &rows->parts : &rows->causes;
        if (!loss.part || loss.lost_s > 0)
            VEC_PUSH(ledger->arena, list, loss);
    }
    loss_vec *lists[] = {&rows->causes, &rows->parts};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_SORT(lists[i], dearest_first);
    rows->parts.count = MIN(rows->parts.count, WORST_PARTS);
}
