#include "models/recovery/journal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static bool has_room(struct replica *replica)
{
    replica->tally.events_cut |= replica->events.count >= replica->events_max;
    return !replica->tally.events_cut;
}

void journal_note(struct replica *replica, const char *kind, const char *target, const char *format, ...)
{
    if (!has_room(replica))
        return;
    char detail[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    struct arena *arena = replica->arena;
    VEC_PUSH(arena, &replica->events,
             (struct logged_event){replica->index, ns_to_s(replica->progress.now_ns), kind, arena_text(arena, target),
                                   arena_text(arena, detail)});
}

void journal_begin(struct replica *replica, const struct incident *incident)
{
    if (!has_room(replica))
        return;
    struct phrase target = incident_target(incident, replica->health->system);
    if (!incident->fault) {
        if (incident->effect == EFFECT_CHIPS_SLOW)
            journal_note(replica, incident->name, target.text, "clock at %.3g%%", incident->factor * 100);
        else
            journal_note(replica, incident->name, target.text, "after a cooling or power fault");
        return;
    }
    struct arena *scratch = arena_create(replica->arena);
    journal_note(replica, incident->fault->kind->kind.name, target.text, "%s%s%s", incident->name ? incident->name : "",
                 incident->name ? ", " : "", fault_describe(scratch, incident->fault));
    arena_destroy(scratch);
}

void journal_end(struct replica *replica, const struct incident *incident)
{
    if (incident->fault && has_room(replica))
        journal_note(replica, "repaired", incident_target(incident, replica->health->system).text, "%s",
                     incident->fault->kind->kind.name);
}

const char *symptom_kind(const struct replica *replica)
{
    static const char *const kinds[] = {"silent", "link-down", "warning", "slow"};
    int32_t worst = 3;
    VEC_EACH(item, &replica->causes) {
        const struct incident *cause = *item;
        int32_t kind = incident_slows(cause)                  ? 3
                       : cause->effect == EFFECT_CHIPS_WARNED ? 2
                                                              : !incident_hits(cause, replica->seating);
        worst = MIN(worst, kind);
    }
    return kinds[worst];
}

static int compare_chips(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

int32_vec symptom_chips(struct arena *arena, const struct replica *replica)
{
    int32_vec chips = {0};
    VEC_EACH(cause, &replica->causes)
        incident_suspects(arena, *cause, replica->seating, &chips);
    if (!chips.count)
        return chips;
    qsort(chips.items, (size_t)chips.count, sizeof *chips.items, compare_chips);
    int32_t kept = 1;
    VEC_EACH(chip, &chips)
        if (*chip != chips.items[kept - 1])
            chips.items[kept++] = *chip;
    chips.count = kept;
    return chips;
}

void journal_symptom(struct replica *replica, const char *kind, const char *detail)
{
    if (!has_room(replica))
        return;
    struct arena *scratch = arena_create(replica->arena);
    int32_vec chips = symptom_chips(scratch, replica);
    const char *target = "job";
    if (replica->causes.count == 1 && incident_link_count(replica->causes.items[0]))
        target = arena_text(scratch, incident_target(replica->causes.items[0], replica->health->system).text);
    else if (chips.count)
        target = arena_printf(scratch, "chip%s %s", chips.count > 1 ? "s" : "",
                              format_ranges(chips.items, chips.count).text);
    journal_note(replica, kind, target, "%s", detail);
    arena_destroy(scratch);
}
