#include "models/planner/space.h"

#include "base/format.h"
#include "models/workload/training/parallel/layout.h"

const struct knob_key knob_keys[KNOB_COUNT] = {
    {"tp", "workload.parallel.tp", NULL},
    {"cp", "workload.parallel.cp", NULL},
    {"pp", "workload.parallel.pp", NULL},
    {"vpp", "workload.parallel.vpp", NULL},
    {"ep", "workload.parallel.ep", NULL},
    {"micro_batch", "workload.micro_batch", NULL},
    {"sharding", "workload.sharding", sharding_names},
    {"recompute", "workload.recompute", recompute_names},
};

/* As in a scenario. */
enum { DEGREE_MAX = 1 << 15 };

struct knobs knobs_of(const struct training *training)
{
    const struct parallel *parallel = &training->parallel;
    return (struct knobs){{parallel->tp, parallel->cp, parallel->pp, parallel->vpp, parallel->ep, training->micro_batch,
                           (int32_t)training->sharding, (int32_t)training->recompute}};
}

struct training knobs_applied(const struct training *base, const struct knobs *knobs)
{
    const int32_t *of = knobs->of;
    struct training training = *base;
    training.parallel =
        (struct parallel){of[KNOB_TP], of[KNOB_PP], of[KNOB_VPP], of[KNOB_CP], of[KNOB_EP], base->parallel.etp};
    training.micro_batch = of[KNOB_MICRO_BATCH];
    training.sharding = (enum sharding)of[KNOB_SHARDING];
    training.recompute = (enum recompute)of[KNOB_RECOMPUTE];
    if (training.sharding != SHARDING_FSDP)
        training.fsdp = training_defaults.fsdp;
    return training;
}

static int32_vec divisors(struct arena *arena, int32_t number, int32_t most)
{
    int32_vec list = {0};
    for (int32_t divisor = 1; divisor <= MIN(number, most); divisor++)
        if (number % divisor == 0)
            VEC_PUSH(arena, &list, divisor);
    return list;
}

static int32_vec counting(struct arena *arena, int32_t first, int32_t last)
{
    int32_vec list = {0};
    for (; first <= last; first++)
        VEC_PUSH(arena, &list, first);
    return list;
}

struct lister {
    const struct training *base;
    const int32_vec *allowed;
    int32_t rank_count;
    struct error *error; /* why the last layout was refused */
};

/* Whether the knobs up to this one can go together, which spares trying every value of the later ones. */
static bool may_run(const struct lister *lister, const struct knobs *knobs, enum knob last)
{
    const int32_t *of = knobs->of;
    const struct training *base = lister->base;
    int64_t replica = (int64_t)of[KNOB_TP] * of[KNOB_CP] * of[KNOB_PP];
    if (last < KNOB_PP)
        return true;
    if (last == KNOB_RECOMPUTE)
        return lister->allowed[last].count > 0 || of[last] != RECOMPUTE_SELECTIVE || !base->flash_attention ||
               base->selective.whole;
    if (last == KNOB_SHARDING) {
        bool dense_alone = lister->rank_count == of[KNOB_TP] * of[KNOB_PP];
        bool experts_alone =
            !base->model.experts || lister->rank_count == of[KNOB_EP] * base->parallel.etp * of[KNOB_PP];
        if (lister->allowed[last].count == 0 && of[last] != SHARDING_ZERO1 && dense_alone && experts_alone)
            return false;
        if (of[last] == SHARDING_FSDP && base->optimizer.kind == OPTIMIZER_MUON)
            return FAIL(lister->error, "Muon needs whole matrices on each replica, and so no fsdp");
        if (of[last] == SHARDING_FSDP && base->sync_every > 1 && base->fsdp.shard_size == 0)
            return FAIL(lister->error, "sync_every under fsdp needs fsdp.shard_size");
    }
    if (replica > INT32_MAX)
        return FAIL(lister->error, "tp x cp x pp is more than the %d chips", lister->rank_count);
    struct training training = knobs_applied(base, knobs);
    if (last < KNOB_VPP)
        training.stage_layers.count = 0;
    const char *key;
    return layout_check(&training, lister->rank_count, &key, lister->error);
}

bool space_list(struct arena *arena, const struct training *base, int32_t rank_count,
                const int32_vec allowed[KNOB_COUNT], knobs_vec *layouts, struct error *error)
{
    const struct transformer *model = &base->model;
    int32_vec values[KNOB_COUNT] = {
        [KNOB_TP] = divisors(arena, rank_count, MIN(model->heads, DEGREE_MAX)),
        [KNOB_CP] = divisors(arena, rank_count, MIN(base->seq_len, DEGREE_MAX)),
        [KNOB_PP] = divisors(arena, rank_count, model->layers + 2),
        [KNOB_VPP] = counting(arena, 1, (model->layers + 2) / 2),
        [KNOB_EP] = divisors(arena, MAX(model->experts, 1), rank_count),
        [KNOB_MICRO_BATCH] = divisors(arena, base->global_batch, INT32_MAX / MAX(base->seq_len, 1024)),
        [KNOB_SHARDING] = counting(arena, SHARDING_NONE, SHARDING_FSDP),
        [KNOB_RECOMPUTE] = counting(arena, RECOMPUTE_NONE, RECOMPUTE_FULL),
    };
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++)
        values[knob] = allowed[knob].count > 0 ? allowed[knob] : values[knob];

    /* An odometer. The knobs after the one that is being turned rest at values that suit any layout. */
    const struct knobs rest = {{1, 1, 1, base->schedule->default_chunks, 1, 1, SHARDING_ZERO1, RECOMPUTE_NONE}};
    struct error refusal = {0};
    const struct lister lister = {base, allowed, rank_count, &refusal};
    struct error first_refusal = {0};
    struct knobs knobs = rest;
    int32_t next[KNOB_COUNT] = {0};
    for (int32_t knob = 0; knob >= 0 && layouts->count <= SPACE_LAYOUTS_MAX;) {
        if (next[knob] == values[knob].count) {
            next[knob] = 0;
            knobs.of[knob] = rest.of[knob];
            knob--;
            continue;
        }
        knobs.of[knob] = values[knob].items[next[knob]++];
        if (!may_run(&lister, &knobs, (enum knob)knob)) {
            if (!first_refusal.message[0])
                first_refusal = refusal;
            continue;
        }
        if (knob == KNOB_COUNT - 1)
            VEC_PUSH(arena, layouts, knobs);
        else
            knob++;
    }
    if (layouts->count > SPACE_LAYOUTS_MAX)
        return FAIL(error, "there are more than %s layouts; narrow the search with --vary",
                    format_count(SPACE_LAYOUTS_MAX).text);
    return layouts->count > 0 || FAIL(error, "no layout can run on %d chips; in the first that was tried, %s",
                                      rank_count, first_refusal.message);
}
