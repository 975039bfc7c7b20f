/* Imperfect knowledge, scarce crews, several jobs and checkpoints' traffic, against closed forms. */
#include "tests/models/recovery/common.h"

static const char job[] =
    "system: {packaging: {node: 1}, fabric: [{kind: switch, size: 64, bandwidth: 1 GB/s, latency: 0}]}\n" COMPUTE_STEP
    "recovery: {policy: spares, detect: 10 s, restart: 50 s, checkpoint: {every: 100 s, cost: 0}}\n"
    "campaign: {duration: 10000 s}\n"
    "faults: [{at: 450 s, kind: chip-down, chip: 3}]\n";

static double mean(const struct value *summary, const char *measure)
{
    return test_number(summary, arena_printf(test_arena(), "campaign.%s.mean", measure));
}

/* The tries until the right node is blamed are geometric. */
Test(knowledge, each_wrong_diagnosis_costs_a_restart_and_a_sound_node)
{
    ASSERT_NEAR(account(SIMULATE(job, "recovery.diagnosis.time=300 s"), "diagnosis"), 300, 1e-12);
    const struct trial *trial = TRIAL(job, "recovery.diagnosis={time: 300 s, accuracy: 0.5}", "campaign.replicas=1000");
    double tries = mean(trial->summary, "interruptions");
    ASSERT_NEAR(tries, 2, 0.08);
    ASSERT_NEAR(account(trial->summary, "diagnosis"), 300 * tries, 1e-9);
    ASSERT_NEAR(account(trial->summary, "restart"), 50 * tries, 1e-9);
    ASSERT_NEAR(events_count(trial, "misdiagnosis", NULL), 1000 * (tries - 1), 0.02);
}

Test(knowledge, a_corruption_rolls_back_past_the_checkpoints_that_it_spoilt)
{
    const char *fault = "faults=[{at: 450 s, kind: silent-corruption, chip: 3, found_after: 1000 s, for: 1 h}]";
    const struct trial *trial = TRIAL(job, fault);
    ASSERT_NEAR(account(trial->summary, "lost"), 1450 - 400, 1e-9);
    cr_assert_eq(events_count(trial, "spares", "chip 3"), 1);
    cr_assert_eq(goodput(SIMULATE(job, fault, "faults.0.chip=9")), 1);
    ASSERT_NEAR(goodput(SIMULATE(job, fault, "faults.0.found_after=1 d")), 0.04, 1e-9);
    ASSERT_NEAR(test_number(SIMULATE(job, fault, "campaign=null", "workload.ops.0.time=2000 s"), "time_s"),
                2000 + 1050 + 50, 1e-9);
}

/* The machine-repairman queue: k of n are down in proportion to n! / (n - k)! x (repair / mtbf)^k. */
Test(knowledge, repairs_queue_for_one_crew)
{
    double weight = 1, sum = 1, down = 0;
    for (int k = 1; k <= 64; k++) {
        sum += weight *= (64 - k + 1) / 70.0;
        down += k * weight;
    }
    const struct value *summary = SIMULATE(
        job, "faults=null", "recovery.policy=restart", "campaign={duration: 300 d, replicas: 4, repair_crews: 1}",
        "campaign.failures=[{kind: chip-down, mtbf: 70 h, repair: 1 h, repair_shape: 1}]");
    ASSERT_NEAR(mean(summary, "downtime"), down / sum / 64, 0.1);
}

Test(knowledge, lemons_recurrences_and_flaps_come_as_often_as_they_should)
{
    const char *campaign = "campaign={duration: 100 d, replicas: 4, failures: [{kind: chip-down, mtbf: 10 d}]}";
    ASSERT_NEAR(
        mean(SIMULATE(job, campaign, "faults=null", "campaign.failures.0.lemons={share: 0.25, factor: 5}"), "failures"),
        10 * (48 + 16 * 5), 0.05);
    ASSERT_NEAR(
        mean(SIMULATE(job, campaign, "faults=null", "campaign.failures.0.recurs={probability: 0.5, after: 1 s}"),
             "failures"),
        2 * 640, 0.08);
    const struct trial *trial =
        TRIAL(job, campaign, "faults=null", "campaign.replicas=1",
              "campaign.failures.0={kind: link-down, mtbf: 100 d, repair: 1 h, flap: {for: 2 s, every: 10 min}}");
    ASSERT_NEAR(events_count(trial, "link-down", NULL), 6 * mean(trial->summary, "failures"), 0.02);
    ASSERT_CONTAINS(REFUSAL(job, campaign, "campaign.failures.0.flap={for: 2 s, every: 1 s}"), "shorter than `every`");
}

static const char two_jobs[] =
    "workload={kind: jobs, jobs: [{name: a, workload: {kind: program, chips: 2, ops: [{op: compute, time: 1 s}]}},"
    " {name: b, workload: {kind: program, chips: 2, ops: [{op: compute, time: 1 s}]}}]}";

/* Job a takes the one spare. Job b waits until a's own chip has been repaired, and takes that. */
Test(knowledge, jobs_recover_on_their_own_from_one_pool)
{
    const char *faults =
        "faults=[{at: 450 s, kind: chip-down, chip: 0, for: 2000 s}, {at: 1000 s, kind: chip-down, chip: 2}]";
    const struct value *summary = SIMULATE(job, "system.fabric.0.size=5", two_jobs, faults);
    ASSERT_NEAR(test_number(summary, "campaign.jobs.0.goodput.mean"), 1 - (50 + 10 + 50) / 1e4, 1e-9);
    ASSERT_NEAR(test_number(summary, "campaign.jobs.1.goodput.mean"), 1 - (1450 + 50) / 1e4, 1e-9);
    ASSERT_NEAR(goodput(summary), 1 - (110 + 1500) / 2e4, 1e-9);
    summary = SIMULATE(job, "system.fabric.0.size=5", two_jobs, faults, "campaign=null",
                       "workload.jobs.0.workload.ops.0.time=9000 s", "workload.jobs.1.workload.ops.0.time=8000 s");
    ASSERT_NEAR(test_number(summary, "time_s"), 8000 + 1500, 1e-9);
}

/* Each chip's link is always full, so a checkpoint's 3 GB put the job back by the 3 s that they take. */
Test(knowledge, a_checkpoint_competes_with_the_job_for_its_links)
{
    const char *busy = "workload={kind: program, chips: 2, ops: [{op: all_gather, size: 20 GB}]}";
    const char *memory = "recovery.checkpoint={mode: in-memory, every: 100 s, size: 6 GB, host_bandwidth: 3 GB/s}";
    ASSERT_NEAR(test_number(SIMULATE(job, busy, memory), "campaign.checkpoint.cost_s"), 1 + 3, 1e-3);
    ASSERT_NEAR(
        test_number(SIMULATE(job, busy, memory, "recovery.checkpoint.network=separate"), "campaign.checkpoint.cost_s"),
        1, 1e-9);
    ASSERT_NEAR(test_number(SIMULATE(job, "workload.chips=2", memory), "campaign.checkpoint.cost_s"), 1, 1e-6);
    const char *stored = "recovery.checkpoint={every: 100 s, size: 6 GB, storage_bandwidth: 1 TB/s, network: shared}";
    ASSERT_NEAR(test_number(SIMULATE(job, busy, stored), "campaign.checkpoint.cost_s"), 3, 1e-3);
}

/* On a line of four chips, job a's loading crosses the one link that job b keeps full. */
Test(knowledge, a_restore_slows_the_other_jobs)
{
    const struct value *summary = SIMULATE(
        job, "system={fabric: [{kind: mesh, dims: [4], bandwidth: 1 GB/s, latency: 0}]}",
        "workload={kind: jobs, jobs: [{placement: '0,3', workload: {kind: program, ops: [{op: compute, time: 1 s}]}},"
        " {placement: 1-2, workload: {kind: program, ops: [{op: all_gather, size: 20 GB}]}}]}",
        "recovery={policy: restart, detect: 0, checkpoint: {mode: async, cost: 0, every: 5000 s, size: 6 GB, network: "
        "shared, storage_bandwidth: 1 TB/s}}",
        "faults=[{at: 5500 s, kind: chip-down, chip: 0, for: 1 s}]");
    ASSERT_NEAR(test_number(summary, "campaign.jobs.1.accounts_s.checkpoint"),
                3 + test_number(summary, "campaign.jobs.1.checkpoint.cost_s"), 1e-3);
}

Test(knowledge, the_database_has_each_replica_and_pairs_policies)
{
    const char *path = test_write("job.yaml", job), *database = test_path("runs.db");
    struct outcome sweep = PODSIM("sweep", path, "--set", "campaign.replicas=3", "--vary",
                                  "recovery.restart=50 s,150 s", "-o", database, "--json");
    cr_assert_eq(sweep.status, 0, "%s", sweep.err);
    ASSERT_NEAR(test_number(sweep.json, "runs.1.goodput_difference.low"), -0.01, 1e-6);
    cr_assert_str_eq(test_query(database, "SELECT replica, goodput, interruptions, lost_s, detection_s FROM replicas "
                                          "WHERE restart_s = 50 AND replica = 2"),
                     "2|0.989|1|50.0|10.0");
    struct outcome analysis = PODSIM("analyze", database, "--json");
    cr_assert_str_eq(test_text(analysis.json, "campaign.causes.0.cause"), "chip-down");
    cr_assert_str_eq(test_text(analysis.json, "campaign.worst_parts.0.part"), "chip 3");
    ASSERT_NEAR(fabs(test_number(analysis.json, "campaign.compared.0.goodput_difference.mean")), 0.01, 1e-6);
    ASSERT_CONTAINS(PODSIM("analyze", database).out, "chip 3, in node 3: chip-down");
}
