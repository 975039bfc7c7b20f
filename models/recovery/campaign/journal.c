#include "models/recovery/campaign/journal.h"

#include "base/ranks.h"

#include <stdarg.h>
#include <stdio.h>

static bool has_room(struct repeat *repeat)
{
    repeat->totals.events_cut |= repeat->events.count >= repeat->events_max;
    return !repeat->totals.events_cut;
}

void journal_note(struct repeat *repeat, const char *kind, const char *target, const char *format, ...)
{
    if (!has_room(repeat))
        return;
    char detail[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    struct arena *arena = repeat->arena;
    VEC_PUSH(arena, &repeat->events,
             (struct logged_event){repeat->index, ns_to_s(repeat->progress.now_ns), kind, arena_text(arena, target),
                                   arena_text(arena, detail)});
}

void journal_begin(struct repeat *repeat, const struct incident *incident)
{
    if (!has_room(repeat))
        return;
    struct phrase target = incident_target(incident, repeat->health->system);
    if (!incident->fault) {
        if (incident->effect == EFFECT_CHIPS_SLOW)
            journal_note(repeat, incident->name, target.text, "clock at %.3g%%", incident->factor * 100);
        else
            journal_note(repeat, incident->name, target.text, "after a cooling or power fault");
        return;
    }
    struct arena *scratch = arena_create(repeat->arena);
    journal_note(repeat, incident->fault->kind->kind.name, target.text, "%s%s%s", incident->name ? incident->name : "",
                 incident->name ? ", " : "", fault_describe(scratch, incident->fault));
    arena_destroy(scratch);
}

void journal_end(struct repeat *repeat, const struct incident *incident)
{
    if (incident->fault && has_room(repeat))
        journal_note(repeat, "repaired", incident_target(incident, repeat->health->system).text, "%s",
                     incident->fault->kind->kind.name);
}

const char *symptom_kind(const struct repeat *repeat)
{
    static const char *const kinds[] = {"silent", "link-down", "warning", "slow"};
    int32_t worst = 3;
    VEC_EACH(item, &repeat->causes) {
        const struct incident *cause = *item;
        int32_t kind = incident_slows(cause)                  ? 3
                       : cause->effect == EFFECT_CHIPS_WARNED ? 2
                                                              : !incident_hits(cause, repeat->rank_map);
        worst = MIN(worst, kind);
    }
    return kinds[worst];
}

int32_vec symptom_chips(struct arena *arena, const struct repeat *repeat)
{
    int32_vec chips = {0};
    VEC_EACH(cause, &repeat->causes)
        incident_suspects(arena, *cause, repeat->rank_map, &chips);
    ranks_sort(&chips);
    return chips;
}

void journal_symptom(struct repeat *repeat, const char *kind, const char *detail)
{
    if (!has_room(repeat))
        return;
    struct arena *scratch = arena_create(repeat->arena);
    int32_vec chips = symptom_chips(scratch, repeat);
    const char *target = "job";
    if (repeat->causes.count == 1 && incident_link_count(repeat->causes.items[0]))
        target = arena_text(scratch, incident_target(repeat->causes.items[0], repeat->health->system).text);
    else if (chips.count)
        target = arena_printf(scratch, "chip%s %s", chips.count > 1 ? "s" : "",
                              format_ranges(chips.items, chips.count).text);
    journal_note(repeat, kind, target, "%s", detail);
    arena_destroy(scratch);
}
