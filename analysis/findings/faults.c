/* How far each logged fault reached: the ranks that it struck, those that share a group with them, and the finding that
 * it shows up as. */
#include "analysis/findings/evidence.h"
#include "models/fault/kinds/kind.h"

#include <stdlib.h>
#include <string.h>

enum { FAULTS_LISTED = 20 };

/* The text after `prefix`, or null. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool names_part(const char *target, const char *prefix, int32_t number)
{
    const char *digits = after(target, prefix);
    return digits && strtol(digits, NULL, 10) == number;
}

static bool strikes_chip(const struct stored_machine *machine, const char *target, int32_t chip)
{
    const struct stored_chip *place = &machine->chips.items[chip];
    return names_part(target, "chip ", chip) || names_part(target, "links of chip ", chip) ||
           names_part(target, "node ", place->node) || names_part(target, "rack ", place->rack) ||
           names_part(target, "cdu ", place->cdu) || strcmp(target, "all chips") == 0;
}

static bool strikes_link(const struct stored_machine *machine, const char *target, int32_t from, int32_t to)
{
    const char *const *names = machine->node_names.items;
    const char *node = after(target, "switch "), *rest = after(target, "link ");
    node = node ? node : after(target, "links of chip ");
    if (node)
        return strcmp(node, names[from]) == 0;
    rest = rest ? after(rest, names[from]) : NULL;
    return rest && *rest == '-' && strcmp(rest + 1, names[to]) == 0;
}

/* The members of the groups that a link between switches serves; for any other fault, the ranks on its chips. */
static int32_vec struck_ranks(const struct evidence *evidence, const char *target)
{
    const struct stored_machine *machine = &evidence->machine;
    int32_vec ranks = {0};
    for (int32_t chip = 0; chip < machine->chips.count; chip++)
        if (evidence->rank_of_chip[chip] >= 0 && strikes_chip(machine, target, chip))
            VEC_PUSH(evidence->arena, &ranks, evidence->rank_of_chip[chip]);
    const struct stored_link *inner = NULL;
    bool by_link = after(target, "link ") || after(target, "switch ");
    for (int32_t index = 0; by_link && index < machine->links.count; index++) {
        const struct stored_link *link = &machine->links.items[index];
        if (!strikes_link(machine, target, link->from, link->to))
            continue;
        inner = link;
        const int32_t ends[] = {link->from, link->to};
        for (size_t end = 0; end < COUNT_OF(ends); end++)
            if (ends[end] < machine->chips.count && evidence->rank_of_chip[ends[end]] >= 0)
                VEC_PUSH(evidence->arena, &ranks, evidence->rank_of_chip[ends[end]]);
    }
    const bool *on_link = inner && !ranks.count ? groups_on_link(evidence, inner) : NULL;
    for (int32_t group = 0; on_link && group < evidence->job.groups.count; group++)
        for (int32_t i = 0; on_link[group] && i < evidence->job.groups.items[group].members.count; i++)
            VEC_PUSH(evidence->arena, &ranks, evidence->job.groups.items[group].members.items[i].rank);
    ranks_sort(&ranks);
    return ranks;
}

bool finding_shows_fault(const struct stored_machine *machine, const struct finding *finding,
                         const struct fault_kind *kind, const char *target)
{
    bool on_links = fault_is_on_links(kind);
    if (finding->nodes[0] >= 0)
        return on_links && finding->cause && strcmp(finding->cause, "degraded") == 0 &&
               (strikes_link(machine, target, finding->nodes[0], finding->nodes[1]) ||
                strikes_link(machine, target, finding->nodes[1], finding->nodes[0]));
    bool is_stall = finding->cause && strcmp(finding->cause, "stall") == 0;
    if (!finding->stops_job && (on_links || is_stall != (kind->effect == EFFECT_CHIPS_STALLED)))
        return false;
    VEC_EACH(chip, &finding->chips)
        if (strikes_chip(machine, target, *chip))
            return true;
    return false;
}

static void describe_reach(const struct evidence *evidence, const struct fault_kind *kind, const char *target,
                           struct value *fault)
{
    struct arena *arena = evidence->arena;
    text_vec names = {0};
    int32_vec ranks = struck_ranks(evidence, target), peers = peers_of(evidence, &ranks, &names);
    ranks_put_list(fault, "ranks", &ranks);
    value_put_number(fault, "peer_ranks", peers.count);
    const char *groups = put_group_names(arena, fault, &names);
    struct text reach = {.arena = arena};
    text_printf(&reach, "It struck %s", name_numbers(arena, "rank", &ranks));
    if (peers.count)
        text_printf(&reach, ", which %s %s with %s more", ranks.count > 1 ? "share" : "shares", groups,
                    format_count(peers.count).text);
    int32_t index = 0;
    while (index < evidence->findings.count &&
           !finding_shows_fault(&evidence->machine, evidence->findings.items[index], kind, target))
        index++;
    if (index < evidence->findings.count)
        value_put_number(fault, "finding", index);
    text_printf(&reach, index < evidence->findings.count ? ". See finding %d." : ". No finding shows it.", index + 1);
    value_put_text(fault, "reach", reach.data);
}

void describe_faults(const struct evidence *evidence, struct store *store, int64_t run_id, struct value *out)
{
    struct map known = {0};
    int32_t unlisted = 0;
    STORE_EACH(row, store,
               "SELECT kind, target, detail, time_s FROM events WHERE run_id = ?1 AND replica = 0 "
               "ORDER BY time_s, rowid",
               run_id) {
        const char *kind = store_text(store, row, 0), *target = store_text(store, row, 1);
        bool repaired = strcmp(kind, "repaired") == 0;
        kind = repaired ? store_text(store, row, 2) : kind;
        if (!fault_kind_named(kind))
            continue;
        void **slot = map_slot(evidence->arena, &known, hash_text(hash_text(0, kind), target));
        if (!*slot && !repaired && out->children.count < FAULTS_LISTED) {
            *slot = value_put_map(out, NULL);
            value_put_text(*slot, "kind", kind);
            value_put_text(*slot, "target", target);
            value_put_number(*slot, "start_s", sqlite3_column_double(row, 3));
            describe_reach(evidence, fault_kind_named(kind), target, *slot);
        }
        if (*slot && repaired) {
            value_put_number(*slot, "end_s", sqlite3_column_double(row, 3));
        } else if (*slot) {
            value_put_number(*slot, "times", value_get_number(*slot, "times", 0) + 1);
            value_put(*slot, "end_s", value_create(out->arena, VALUE_NULL));
        }
        unlisted += !*slot && !repaired;
    }
    if (unlisted)
        value_put_text(
            evidence->notes, NULL,
            arena_printf(evidence->arena, "The `events` table has %s more faults.", format_count(unlisted).text));
}
