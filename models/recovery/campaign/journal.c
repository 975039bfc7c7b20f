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
             (struct logged_event){repeat->index, ns_to_s(repeat->now_ns), kind, arena_text(arena, target),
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
        journal_note(repeat, incident->effect == EFFECT_CHIPS_CORRUPT ? "corruption-found" : "repaired",
                     incident_target(incident, repeat->health->system).text, "%s", incident->fault->kind->kind.name);
}

const char *symptom_kind(const struct job_state *job)
{
    static const char *const kinds[] = {"corruption", "silent", "link-down", "warning", "slow"};
    int32_t worst = 4;
    VEC_EACH(item, &job->causes) {
        const struct incident *cause = *item;
        int32_t kind = incident_slows(cause)                   ? 4
                       : cause->effect == EFFECT_CHIPS_WARNED  ? 3
                       : cause->effect == EFFECT_CHIPS_CORRUPT ? 0
                                                               : 1 + !incident_hits(cause, job->rank_map);
        worst = MIN(worst, kind);
    }
    return kinds[worst];
}

int32_vec symptom_chips(struct arena *arena, const struct job_state *job)
{
    int32_vec chips = {0};
    VEC_EACH(cause, &job->causes)
        incident_suspects(arena, *cause, job->rank_map, &chips);
    ranks_sort(&chips);
    return chips;
}

int32_vec symptom_nodes(struct arena *arena, const struct job_state *job)
{
    int32_vec nodes = symptom_chips(arena, job);
    VEC_EACH(chip, &nodes)
        *chip /= job->health->system->chips_per_node;
    ranks_sort(&nodes);
    return nodes;
}

const char *journal_job(const struct job_state *job)
{
    return job->setup->part ? job->setup->part->name : "job";
}

void journal_symptom(struct job_state *job, const char *kind, const char *detail)
{
    if (!has_room(job->repeat))
        return;
    struct arena *scratch = arena_create(job->arena);
    int32_vec chips = symptom_chips(scratch, job);
    const char *target = journal_job(job);
    if (job->causes.count == 1 && incident_link_count(job->causes.items[0]))
        target = arena_text(scratch, incident_target(job->causes.items[0], job->health->system).text);
    else if (chips.count)
        target = arena_printf(scratch, "chip%s %s", chips.count > 1 ? "s" : "",
                              format_ranges(chips.items, chips.count).text);
    journal_note(job->repeat, kind, target, "%s", detail);
    arena_destroy(scratch);
}
