/* Gathers the findings of the timeline, the sensors and the run's diagnosis, and ranks them. */
#include "analysis/findings/findings.h"

#include "analysis/campaign.h"
#include "analysis/cooling/cooling.h"
#include "analysis/findings/evidence.h"
#include "analysis/store/run.h"

#include <math.h>
#include <string.h>

enum { COOLING_FINDINGS_MAX = 100 };

/* A dead chip's links hold messages too, through no fault of their own. */
static void explain_held_links(struct evidence *evidence, const struct finding *diagnosis)
{
    bool dead = strcmp(diagnosis->cause, "dead-rank") == 0;
    if (!dead && strcmp(diagnosis->cause, "link-down") != 0)
        return;
    VEC_EACH(entry, &evidence->findings) {
        struct finding *link = *entry;
        if (value_get_number(link->details, "bandwidth_share", 1) > 0)
            continue;
        VEC_EACH(chip, &diagnosis->chips)
            if (*chip == link->nodes[0] || *chip == link->nodes[1]) {
                link->explained_by = diagnosis;
                link->advice = dead ? "Replace the chip at its end; the link itself may be sound." : link->advice;
            }
    }
}

static void add_diagnosis(struct evidence *evidence, enum run_outcome outcome, const struct diagnosis *diagnosis)
{
    struct finding *finding =
        findings_add(evidence, outcome_names[outcome == OUTCOME_TIMEOUT ? OUTCOME_HANG : outcome], diagnosis->cause);
    VEC_EACH(rank, &diagnosis->ranks)
        if (*rank < evidence->job.ranks.count)
            VEC_PUSH(evidence->arena, &finding->chips, evidence->job.ranks.items[*rank].chip);
    ranks_put_list(finding->where, "ranks", &diagnosis->ranks);
    if (diagnosis->group)
        value_put_text(finding->where, "group", diagnosis->group);
    finding->stops_job = true;
    finding->cost_ps = (double)evidence->end_ps;
    finding->place = name_numbers(evidence->arena, "rank", &diagnosis->ranks);
    finding->explanation = diagnosis->explanation;
    finding->advice =
        diagnosis->ranks.count
            ? "Start with these ranks, not with those that wait for them. `podsim report` draws who waits for whom."
            : "`podsim report` draws who waits for whom.";
    explain_held_links(evidence, finding);
}

/* A cooling fault costs what the slow or dead chips that it cools do. */
static void add_cooling(struct evidence *evidence, const struct value *found)
{
    const struct value *part = value_get(found, "where")->children.items[0];
    int32_t number = (int32_t)part->number, earlier = evidence->findings.count;
    struct finding *finding = findings_add(evidence, value_get_text(found, "kind", ""), NULL);
    value_put_number(finding->where, part->key, number);
    value_put_number(finding->details, "severity", value_get_number(found, "severity", 0));
    finding->place = arena_printf(evidence->arena, "%s %d", part->key, number);
    finding->explanation = value_get_text(found, "explanation", "");
    bool is_chip = strcmp(part->key, "chip") == 0, is_rack = strcmp(part->key, "rack") == 0;
    finding->advice = is_chip   ? "Drain the chip, and flush or replace its cold plate."
                      : is_rack ? "Drain and isolate the rack, and find the leak before the loop runs low."
                                : "Check that CDU's pumps and facility water; cap its racks' power meanwhile.";
    bool *cooled = NEW_ARRAY(evidence->arena, bool, evidence->machine.chips.count);
    for (int32_t chip = 0; chip < evidence->machine.chips.count; chip++) {
        const struct stored_chip *place = &evidence->machine.chips.items[chip];
        cooled[chip] = (is_chip ? chip : is_rack ? place->rack : place->cdu) == number;
        if (cooled[chip])
            VEC_PUSH(evidence->arena, &finding->chips, chip);
    }
    for (int32_t i = 0; i < earlier; i++) {
        struct finding *effect = evidence->findings.items[i];
        bool thermal =
            effect->cause && (strcmp(effect->cause, "slow") == 0 || strcmp(effect->cause, "dead-rank") == 0 ||
                              strcmp(effect->cause, "slow-rank") == 0);
        bool covered = false;
        VEC_EACH(chip, &effect->chips)
            covered |= cooled[*chip];
        if (!thermal || !covered)
            continue;
        finding->stops_job |= effect->stops_job;
        finding->cost_ps = fmin(finding->cost_ps + effect->cost_ps, (double)evidence->end_ps);
        if (!effect->explained_by || effect->explained_by->cost_ps > finding->cost_ps)
            effect->explained_by = finding;
    }
    arena_free(cooled);
}

static bool is_worse(const struct finding *a, const struct finding *b)
{
    if (a->stops_job != b->stops_job)
        return a->stops_job;
    if (a->cost_ps != b->cost_ps)
        return a->cost_ps > b->cost_ps;
    return value_get_number(a->details, "severity", -1) > value_get_number(b->details, "severity", -1);
}

static int32_t position_of(const struct evidence *evidence, const struct finding *finding)
{
    for (int32_t i = 0; i < evidence->findings.count; i++)
        if (evidence->findings.items[i] == finding)
            return i;
    return -1;
}

/* Takes next the worst whose cause has been taken. Equals keep the order in which they were found. */
static void rank_findings(struct evidence *evidence)
{
    struct finding **items = evidence->findings.items;
    for (int32_t next = 0; next < evidence->findings.count; next++) {
        int32_t worst = -1;
        for (int32_t i = next; i < evidence->findings.count; i++)
            if ((worst < 0 || is_worse(items[i], items[worst])) &&
                (!items[i]->explained_by || position_of(evidence, items[i]->explained_by) < next))
                worst = i;
        ASSERT(worst >= 0);
        struct finding *taken = items[worst];
        for (int32_t i = worst; i > next; i--)
            items[i] = items[i - 1];
        items[next] = taken;
    }
}

static void put_finding(const struct evidence *evidence, const struct finding *finding, struct value *out)
{
    value_put_text(out, "kind", finding->kind);
    value_put(out, "where", value_copy(out->arena, finding->where));
    value_put_text(out, "place", finding->place);
    if (finding->cause)
        value_put_text(out, "cause", finding->cause);
    value_put_text(out, "explanation", finding->explanation);
    value_put_text(out, "advice", finding->advice);
    if (evidence->end_ps && !finding->cost_unknown) {
        value_put_number(out, "cost_s", finding->cost_ps / 1e12);
        value_put_number(out, "share", finding->cost_ps / (double)evidence->end_ps);
        value_put_text(out, "cost_from", finding->measured ? "rerun" : "estimate");
    }
    if (finding->end_ps > finding->start_ps) {
        value_put_number(out, "start_s", time_to_s(finding->start_ps));
        value_put_number(out, "end_s", time_to_s(finding->end_ps));
    }
    if (finding->explained_by)
        value_put_number(out, "explained_by", position_of(evidence, finding->explained_by));
    VEC_EACH(detail, &finding->details->children)
        value_put(out, (*detail)->key, value_copy(out->arena, *detail));
}

static void locate_ranks(struct evidence *evidence)
{
    evidence->rank_of_chip = NEW_ARRAY(evidence->arena, int32_t, evidence->machine.chips.count);
    evidence->chips_as_placed = NEW_ARRAY(evidence->arena, int32_t, evidence->job.ranks.count);
    evidence->chips_in_order = NEW_ARRAY(evidence->arena, int32_t, evidence->job.ranks.count);
    for (int32_t chip = 0; chip < evidence->machine.chips.count; chip++)
        evidence->rank_of_chip[chip] = -1;
    evidence->in_order = true;
    for (int32_t rank = 0; rank < evidence->job.ranks.count; rank++) {
        int32_t chip = evidence->chips_as_placed[rank] = evidence->job.ranks.items[rank].chip;
        evidence->rank_of_chip[chip] = rank;
        evidence->in_order &= chip == rank;
    }
    for (int32_t chip = 0, rank = 0; chip < evidence->machine.chips.count; chip++)
        if (evidence->rank_of_chip[chip] >= 0)
            evidence->chips_in_order[rank++] = chip;
}

static void examine_timeline(struct evidence *evidence, struct store *store, int64_t run_id)
{
    evidence->end_ps = MAX(evidence->job.end_ps, evidence->machine.end_ps);
    locate_ranks(evidence);
    VEC_EACH(label, &evidence->job.labels)
        evidence->trains |= strcmp(label->account, "optimizer") == 0;
    measure_groups(evidence);
    trace_critical_path(evidence);
    find_stragglers(evidence);
    find_degraded_links(evidence);
    find_overloaded_links(evidence);
    find_bad_placement(evidence);
    find_congestion_trees(evidence, store, run_id);
    find_step_spikes(evidence);
}

static struct value *heading_of(struct arena *arena, const struct stored_run *run)
{
    struct value *analysis = value_create(arena, VALUE_MAP);
    value_put_number(analysis, "run_id", (double)run->run_id);
    value_put_text(analysis, "name", run->inputs.name);
    value_put_text(analysis, "outcome", outcome_names[run->verdict.outcome]);
    value_put_number(analysis, "time_s", run->figures.time_s);
    return analysis;
}

static void add_notes(const struct evidence *evidence, const struct run_figures *figures)
{
    if (!evidence->machine.chips.count)
        value_put_text(evidence->notes, NULL,
                       "This run has no timeline to examine. Run it again with `--detail ops` and -o.");
    else if (figures->campaign.healthy_run_s > 0)
        value_put_text(evidence->notes, NULL, "The timeline is one healthy step of the campaign.");
    else if (figures->recovered)
        value_put_text(evidence->notes, NULL, "The timeline is that of the first attempt, before any restart.");
}

struct value *findings_analyze(struct store *store, int64_t run_id, const struct repair_tester *tester)
{
    struct stored_run run;
    if (!store_load_result(store, store->arena, run_id, &run))
        return NULL;
    run_id = run.run_id;
    struct value *analysis = heading_of(store->arena, &run);
    struct evidence evidence = {.arena = arena_create(store->arena), .notes = value_create(store->arena, VALUE_LIST)};
    struct value *cooling = value_create(evidence.arena, VALUE_LIST);
    stored_machine_load(store, evidence.arena, run_id, &evidence.machine);
    stored_job_load(store, evidence.arena, run_id, &evidence.job);
    store->failed = store->failed || !cooling_findings(store->connection, run_id, cooling, store->error);
    if (store->failed)
        return NULL;

    add_notes(&evidence, &run.figures);
    examine_timeline(&evidence, store, run_id);
    if (run.figures.campaign.healthy_run_s == 0)
        find_rollout_losses(&evidence, run.summary);
    for (int32_t i = 0, count = findings_to_list(&evidence, run.verdict.diagnoses.count, "causes"); i < count; i++)
        add_diagnosis(&evidence, run.verdict.outcome, &run.verdict.diagnoses.items[i]);
    for (int32_t i = 0; i < MIN(cooling->children.count, COOLING_FINDINGS_MAX); i++)
        add_cooling(&evidence, cooling->children.items[i]);
    if (cooling->children.count > COOLING_FINDINGS_MAX)
        value_put_text(evidence.notes, NULL, "Milder cooling faults are not listed.");
    rank_findings(&evidence);
    /* Otherwise the timeline is not the whole of the run. */
    if (tester && run.verdict.outcome == OUTCOME_COMPLETED && !run.figures.recovered &&
        run.figures.campaign.healthy_run_s == 0) {
        measure_costs(&evidence, tester);
        rank_findings(&evidence);
    }

    campaign_analyze(store, run_id, analysis);
    struct value *findings = value_put_list(analysis, "findings");
    VEC_EACH(finding, &evidence.findings)
        put_finding(&evidence, *finding, value_put_map(findings, NULL));
    if (evidence.path.count)
        describe_critical_path(&evidence, value_put_map(analysis, "critical_path"));
    struct value *faults = value_put_list(analysis, "faults");
    if (run.figures.campaign.healthy_run_s == 0)
        describe_faults(&evidence, store, run_id, faults);
    value_put(analysis, "notes", evidence.notes);
    arena_destroy(evidence.arena);
    return store->failed ? NULL : analysis;
}
