/* A backup chip inside the domain, as in UB-Mesh's 64 + 1 (arXiv:2503.20377). It hangs on the domain's switches, and
 * takes a dead chip's place: that chip's direct links become paths through one switch. */
#include "models/recovery/policies/absences.h"

#define NEGLIGIBLE 1.002 /* a bound this near to the healthy step stands for the step */

const struct key backup_chip_keys[] = {
    RESTART_KEY("The time to restart on a backup; default `restart`."),
    ROLLBACK_KEY("true"),
    {"count", KEY_INTEGER, SETTING(count), "Backup chips in each domain, beyond the system's chips; default 1.",
     .min = 1, .max = 1000000},
    {"per", KEY_CHOICE, SETTING(per), "That domain; default rack.",
     .choices = (const char *const[]){"chip", "node", "rack", NULL}},
    {"latency", KEY_TIME, SETTING(latency_s), "What the switch adds to a direct link; default 0.5 us.", .max = 1},
    {0},
};

static bool evict(struct reconfig *reconfig, int32_t rank)
{
    const struct policy_settings *settings = &reconfig->recovery->of[POLICY_BACKUP_CHIP];
    struct rank_map *map = reconfig->rank_map;
    int32_t size = domain_chips(map->home->system, settings->per), used = 0;
    VEC_EACH(other, &map->absent)
        used += map->absent_by[*other] == POLICY_BACKUP_CHIP &&
                map->chip_of_rank[*other] / size == map->chip_of_rank[rank] / size;
    if (used < settings->count)
        rank_map_leave_out(map, rank, POLICY_BACKUP_CHIP);
    return used < settings->count;
}

/* With every direct link lengthened the step keeps its symmetry, and is no faster. */
static double slowdown(const struct losses *losses)
{
    struct variant variant = {.direct_delay = losses->reconfig->recovery->of[POLICY_BACKUP_CHIP].latency_s};
    double healthy_s = variants_base(losses->variants)->time_s;
    if (!losses->home->direct || variant.direct_delay == 0)
        return 1;
    if (variants_step(losses->variants, variant).time_s > NEGLIGIBLE * healthy_s)
        variant.delayed = 1;
    return variants_step(losses->variants, variant).time_s / healthy_s;
}

static int32_t unit_ranks(const struct home *home)
{
    return home->busy_ranks;
}

static int32_t extra_chips(const struct system *system, const struct policy_settings *settings)
{
    return (int32_t)MIN((int64_t)settings->count * domain_count(system, settings->per), INT32_MAX);
}

const struct policy_kind backup_chip_policy = {
    .defaults = {.restart_s = -1, .rollback = true, .count = 1, .per = DOMAIN_RACK, .latency_s = 0.5e-6},
    .stands_in = true,
    .evict = evict,
    .unit_ranks = unit_ranks,
    .slowdown = slowdown,
    .extra_chips = extra_chips};
