/* The arithmetic of work and checkpoints, against a twin that takes one nanosecond at a time. */
#include "models/recovery/checkpoints/progress.h"
#include "sim/random.h"
#include "tests/support/support.h"

struct twin {
    int64_t work, since_saving, held, saved, writing, write_left, checkpoint_time;
    bool saving;
};

static void twin_tick(struct twin *twin, const struct checkpointing *rule)
{
    bool waits = twin->saving && twin->write_left > 0;
    if (twin->write_left > 0 && --twin->write_left == 0)
        twin->saved = twin->writing;
    if (twin->saving) {
        twin->checkpoint_time++;
        twin->held += !waits;
    } else {
        twin->work++;
        twin->saving = ++twin->since_saving == rule->every_ns;
    }
    if (twin->saving && twin->write_left == 0 && twin->held == rule->cost_ns) {
        twin->saving = false;
        twin->since_saving = twin->held = 0;
        twin->writing = twin->work;
        twin->write_left = rule->write_ns;
        twin->saved = rule->write_ns ? twin->saved : twin->work;
    }
}

static int64_t below(gsl_rng *random, unsigned long bound)
{
    return (int64_t)gsl_rng_uniform_int(random, bound);
}

Test(progress, agrees_with_its_twin)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        gsl_rng *random = random_stream(test_arena(), seed, "test", 0);
        struct checkpointing rule = {.step_ns = 1,
                                     .every_ns = 1 + below(random, 12),
                                     .cost_ns = below(random, 4),
                                     .write_ns = (int64_t)(seed % 2) * below(random, 20)};
        struct job_progress progress = progress_start(&rule, NS_NEVER);
        struct twin twin = {0};
        for (int round = 0; round < 20; round++) {
            int64_t span = below(random, 200);
            progress_run(&progress, (struct pace){1, 1}, progress.now_ns + span);
            while (span--)
                twin_tick(&twin, &rule);
            cr_assert_eq(progress.spent_ns[SPENT_USEFUL], twin.work, "seed %d", (int)seed);
            cr_assert_eq(progress.spent_ns[SPENT_CHECKPOINT], twin.checkpoint_time, "seed %d", (int)seed);
            cr_assert_eq(progress.saved_ns, twin.saved, "seed %d", (int)seed);
            if (round % 3 == 2) {
                cr_assert_eq(progress_roll_back(&progress, SURVIVES_CHECKPOINT), twin.work - twin.saved);
                twin = (struct twin){.work = twin.saved, .saved = twin.saved, .checkpoint_time = twin.checkpoint_time};
            }
        }
    }
}

Test(progress, dalys_interval_is_as_tabulated)
{
    ASSERT_NEAR(daly_interval_s(5, 1440), 116.69, 1e-4);
    ASSERT_NEAR(daly_interval_s(5, 15), 9.14, 1e-3);
    cr_assert_eq(daly_interval_s(40, 15), 15);
}
