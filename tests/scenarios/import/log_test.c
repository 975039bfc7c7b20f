/* Logs are written here from a known fault, in the formats that the frameworks print. */
#include "tests/models/diagnosis/verdict.h"

static struct text log_text;

#define SAY(...) (log_text.arena = test_arena(), text_printf(&log_text, __VA_ARGS__))

static void say_size(int ranks)
{
    SAY("node:41:42 [0] NCCL INFO comm 0x5 rank 0 nranks %d cudaDev 0 busId 18000 - Init COMPLETE\n", ranks);
}

/* `tag` is such as "PG 2"; `op` includes the sizes. */
static void say_timeout(int rank, const char *tag, int group_rank, int sequence, const char *op)
{
    SAY("[rank%d]:[E602 11:10:00.1 ProcessGroupNCCL.cpp:632] [Rank %d] Watchdog caught collective operation timeout: "
        "WorkNCCL(SeqNum=%d, OpType=%s, Timeout(ms)=600000) ran for 600080 milliseconds before timing out.",
        rank, group_rank, sequence, op);
    if (tag)
        SAY("[rank%d]:[E602 11:10:00.2 ProcessGroupNCCL.cpp:2268] [%s Rank %d]  failure detected by watchdog at work "
            "sequence id: %d PG status: last enqueued work: %d, last completed work: %d",
            rank, tag, group_rank, sequence, sequence, sequence - 1);
    SAY("\n");
}

#define WORLD "PG ID 0 PG GUID 0(default_pg)"
#define SUM "ALLREDUCE, NumelIn=8, NumelOut=8"

static void say_world_timeouts(int first, int last)
{
    for (int rank = first; rank <= last; rank++)
        say_timeout(rank, WORLD, rank, 7, SUM);
}

static void say_signal(int rank, int enqueued, int completed)
{
    SAY("[rank%d]:[E602 11:10:01.5 ProcessGroupNCCL.cpp:1743] [" WORLD " Rank %d] Received a dump signal due to a "
        "collective timeout from rank 0. Last enqueued NCCL work: %d, last completed NCCL work: %d.This is most "
        "likely\n",
        rank, rank, enqueued, completed);
}

/* Imports what was said, and starts afresh. The scenario must give the same. */
static const struct value *imported(void)
{
    const char *scenario = test_path("hang.yaml");
    struct outcome import = PODSIM("import", "log", test_write("job.log", log_text.data), "-o", scenario, "--json");
    cr_assert_eq(import.status, 0, "%s", import.err);
    ASSERT_VERDICT(SIMULATE(test_read(scenario)), verdict(import.json));
    log_text = (struct text){0};
    return import.json;
}

static void expect_suspects(const char *suspects)
{
    const struct value *report = imported();
    cr_assert_str_eq(test_text(report, "outcome"), "timeout");
    cr_assert_str_eq(test_json(report, "diagnosis.ranks"), "[]");
    cr_assert_str_eq(test_json(report, "diagnosis.other_side"), suspects);
    ASSERT_CONTAINS(test_json(report, "evidence"), "TORCH_FR_BUFFER_SIZE");
}

Test(log, the_one_silent_rank_is_named_in_any_layout_and_version)
{
    for (int seed = 0; seed < 24; seed++) {
        int tp = 2 << seed % 2, dp = 2 + seed % 3, culprit = (int)(hash_mix(7, (uint64_t)seed) % (uint64_t)(tp * dp));
        say_size(tp * dp);
        for (int rank = tp * dp; rank-- > 0;) {
            bool inner = rank / tp == culprit / tp;
            const char *tags[] = {arena_printf(test_arena(), "PG ID %d PG GUID %d(%s)", 1 + inner,
                                               inner ? 20 + rank / tp : 1 + rank % tp, inner ? "tp" : "dp"),
                                  inner ? "PG 2" : "PG 1", NULL};
            if (rank != culprit)
                say_timeout(rank, tags[seed / 8], inner ? rank % tp : rank / tp, inner ? 900 : 31,
                            inner ? SUM : "BROADCAST, NumelIn=5, NumelOut=5");
        }
        const char *found = verdict(imported());
        cr_assert_str_eq(found, arena_printf(test_arena(), "timeout; missing-call %d", culprit), "seed %d: %s", seed,
                         found);
    }
}

Test(log, silence_alone_convicts_nobody)
{
    say_size(4);
    say_world_timeouts(2, 3);
    expect_suspects("[0,1]");

    say_world_timeouts(0, 2);
    say_size(4);
    SAY("W0602 11:10:02.0 api.py:858] Sending process 43 closing signal SIGTERM\n");
    expect_suspects("[3]");

    say_world_timeouts(0, 3);
    expect_suspects("[0,1,2,3]");

    say_size(4);
    SAY("\033[36m(Worker pid=1)\033[0m [rank1]:[E602 11:10:00.1 ProcessGroupNCCL.cpp:616] [Rank 1] Watchdog caught "
        "collective "
        "operation timeout: WorkNCCL(SeqNum=7, OpType=" SUM ", Timeout(ms)=600000) ran for 600001 milliseconds before "
        "timing out.\033[32m [repeated 2x across cluster]\033[0m\n");
    ASSERT_CONTAINS(test_json(imported(), "evidence"), "RAY_DEDUP_LOGS=0");
}

Test(log, a_silent_rank_is_named_for_what_it_printed)
{
    SAY("world_size=8\n11:00:00 [rank 5] step 9\n11:00:01 [rank 4] step 9\n11:06:00 [rank 5] still saving\r\n");
    say_world_timeouts(0, 3);
    ASSERT_VERDICT(imported(), "timeout; missing-call 5");

    SAY("world_size=8\n11:06:00 [rank 5] heartbeat\n11:06:00 [rank 1] heartbeat\n");
    say_world_timeouts(0, 3);
    expect_suspects("[4,5,6,7]");

    SAY("[rank6]: torch.OutOfMemoryError: CUDA out of memory.\n[rank7]: RuntimeError: Connection closed by peer\n");
    say_world_timeouts(0, 3);
    ASSERT_VERDICT(imported(), "timeout; dead-rank 6");

    SAY("  rank      : 4 (local_rank: 0)\n  exitcode  : -9 (pid: 44)\n  rank      : 5 (local_rank: 1)\n  exitcode  : "
        "-15 (pid: 45)\n");
    say_world_timeouts(0, 3);
    ASSERT_VERDICT(imported(), "timeout; dead-rank 4");

    say_world_timeouts(0, 0);
    say_signal(1, 7, 6);
    say_signal(2, 6, 6);
    say_signal(3, 9, 6);
    ASSERT_VERDICT(imported(), "timeout; missing-call 2");

    say_world_timeouts(0, 0);
    say_signal(1, 7, 6);
    say_signal(3, 9, 6);
    ASSERT_VERDICT(imported(), "timeout; missing-call 2");
}

Test(log, only_a_majority_of_the_group_convicts_a_rank_that_disagrees)
{
    say_world_timeouts(0, 2);
    say_timeout(3, WORLD, 3, 7, "ALLREDUCE, NumelIn=9, NumelOut=9");
    ASSERT_VERDICT(imported(), "timeout; size-mismatch 3");

    say_size(8);
    say_world_timeouts(0, 1);
    say_timeout(2, WORLD, 2, 7, "ALLREDUCE, NumelIn=9, NumelOut=9");
    expect_suspects("[2]");

    say_world_timeouts(0, 0);
    say_timeout(1, WORLD, 1, 7, "ALLREDUCE, NumelIn=9, NumelOut=9");
    say_signal(2, 7, 6);
    say_signal(3, 7, 6);
    expect_suspects("[0,1]");

    for (int rank = 0; rank < 3; rank++)
        say_timeout(rank, NULL, rank, 7, rank ? "GATHER, NumelIn=8, NumelOut=0" : "GATHER, NumelIn=8, NumelOut=32");
    say_size(4);
    const struct value *report = imported();
    ASSERT_VERDICT(report, "timeout; missing-call 3");
    ASSERT_CONTAINS(test_text(report, "diagnosis.explanation"), "gather");
}

Test(log, old_watchdogs_give_only_the_rank_within_the_group)
{
    const char *format =
        "%s[E ProcessGroupNCCL.cpp:737] [Rank %d] Watchdog caught collective operation timeout: "
        "WorkNCCL(OpType=ALLREDUCE, Timeout(ms)=1800000) ran for 1800012 milliseconds before timing out.\n";
    for (int rank = 0; rank < 3; rank++)
        SAY(format, "", rank);
    SAY("Sending process 13 closing signal SIGTERM\n exitcode  : -6 (pid: 10)\n exitcode  : -6 (pid: 11)\n exitcode  : "
        "-6 (pid: 12)\n");
    ASSERT_VERDICT(imported(), "timeout; missing-call 3");

    SAY(format, "0: ", 0);
    SAY(format, "2: ", 0);
    SAY(format, "3: ", 1);
    ASSERT_VERDICT(imported(), "timeout; missing-call 1");
}

Test(log, hccl_and_paddle)
{
    for (int rank = 0; rank < 4; rank++)
        if (rank != 2)
            SAY("[ERROR] 2025-06-25-10:45:23 (PID:%d, Device:%d, RankID:%d) ERR00100\nEI0002: [PID: %d] The wait "
                "execution of "
                "the Notify register times out. remote rank: [%d]. tag[AllReduce_g0], group:[g0], rankSize[4], "
                "rankId[%d].\n",
                40 + rank, rank, rank, 40 + rank, (rank + 3) % 4, rank);
    ASSERT_VERDICT(imported(), "timeout; missing-call 2");

    for (int rank = 0; rank < 4; rank++)
        SAY("Find last group comm task:part:0/1,group_key:nccl_ids/%d/0,group_ranks:%d,%d,global_rank:%d,local_rank:%d,"
            "comm_count:%d,op:AllReduce,started:1,completed:%d,numel:8,nranks:2\n",
            rank % 2, rank % 2, rank % 2 + 2, rank, rank / 2, rank == 1 ? 4 : 5, rank != 3);
    ASSERT_VERDICT(imported(), "timeout; missing-call 1");
}

Test(log, a_healthy_job_and_files_that_are_no_log)
{
    say_size(4);
    SAY("[rank1]:[W207 22:21:42.7 ProcessGroupNCCL.cpp:4115] [PG ID 0 PG GUID 0 Rank 1] This can cause a hang. "
        "timeout=1800");
    ASSERT_VERDICT(imported(), "completed");
    ASSERT_CONTAINS(PODSIM("import", "log", test_write("notes.txt", "milk, eggs")).err, "no line names a rank");
    ASSERT_CONTAINS(PODSIM("import", "log", test_write("wide.log", "\xff\xfe-")).err, "UTF-16");
    cr_assert_eq(PODSIM("import", "log", test_write("empty.log", "")).status, 2);
    cr_assert_eq(PODSIM("import", "log", test_path("absent.log")).status, 2);
}
