#include "models/diagnosis/verdict.h"

#include "base/ranks.h"

const char *const outcome_names[] = {"completed", "timeout", "hang", "crash", "wrong-result", "invalid", NULL};

int32_vec verdict_culprits(struct arena *arena, const struct run_verdict *verdict)
{
    int32_vec ranks = {0};
    VEC_EACH(diagnosis, &verdict->diagnoses)
        VEC_EXTEND(arena, &ranks, &diagnosis->ranks);
    ranks_sort(&ranks);
    return ranks;
}

void verdict_put(const struct run_verdict *verdict, void (*put_ranks)(struct value *, const char *, const int32_vec *),
                 struct value *map)
{
    if (verdict->verified)
        value_put_number(map, "verified_results", (double)verdict->verified_results);
    struct value *list = verdict->diagnoses.count ? value_put_list(map, "diagnoses") : NULL;
    VEC_EACH(diagnosis, &verdict->diagnoses) {
        struct value *entry = value_put_map(list, NULL);
        value_put_text(entry, "cause", diagnosis->cause);
        put_ranks(entry, "ranks", &diagnosis->ranks);
        put_ranks(entry, "other_side", &diagnosis->other_side);
        value_put_text(entry, "group", diagnosis->group);
        value_put_text(entry, "explanation", diagnosis->explanation);
        if (diagnosis == verdict->diagnoses.items)
            value_put(map, "diagnosis", value_copy(map->arena, entry));
    }
    if (!verdict->waiting.count)
        return;
    value_put_number(map, "waiting_calls", verdict->waiting_calls);
    list = value_put_list(map, "waiting");
    VEC_EACH(wait, &verdict->waiting) {
        struct value *entry = value_put_map(list, NULL);
        put_ranks(entry, "ranks", &wait->ranks);
        value_put_text(entry, "call", wait->call);
        value_put_text(entry, "group", wait->group);
        value_put_number(entry, "since_s", wait->since_s);
        put_ranks(entry, "waiting_for", &wait->waiting_for);
        value_put_bool(entry, "mismatched", wait->mismatched);
    }
}
