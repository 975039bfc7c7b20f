#include "scenarios/import/kineto/json_mend.h"
#include "tests/support/support.h"

#include <zlib.h>

/* 1 MB crosses in 1 ms, and an all-reduce between two chips sends each half twice. */
#define SYSTEM "system={fabric: [{kind: full-mesh, size: 2, bandwidth: 1 GB/s, latency: 0}]}"
#define ALL_REDUCE_1MB                                                                                                 \
    ", \"Collective name\": \"allreduce\", \"In msg nelems\": 250000, \"dtype\": \"Float\", \"Process Group Name\": "  \
    "\"0\""

struct trace {
    struct text text;
    int rank, launches;
    double clock_us;
};

static void event(struct trace *trace, const char *category, const char *name, int lane, double start, double end,
                  const char *args)
{
    trace->text.arena = test_arena();
    text_printf(&trace->text,
                "%s{\"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"tid\": %d, \"ts\": %.3f, \"dur\": %.3f, "
                "\"args\": {\"correlation\": %d%s}}",
                trace->text.length ? ",\n" : "", category, name, lane, start + trace->clock_us, end - start,
                trace->launches, args);
}

static void host(struct trace *trace, const char *name, double start, double end)
{
    trace->launches++;
    event(trace, strncmp(name, "cuda", 4) == 0 ? "cuda_runtime" : "user_annotation", name, 1, start, end, "");
}

static void kernel(struct trace *trace, const char *name, int stream, double launch, double start, double end,
                   const char *args)
{
    host(trace, "cudaLaunchKernel", launch, launch);
    event(trace, "kernel", name, stream, start, end, args);
}

static void save(const struct trace *trace)
{
    const char *path = test_write(arena_printf(test_arena(), "in/host%d.json.gz", 9 - trace->rank), "");
    gzFile file = gzopen(path, "wb");
    gzputs(file,
           arena_printf(test_arena(), "{\"traceEvents\": [%s], \"distributedInfo\": {\"rank\": %d, \"world_size\": 2}}",
                        trace->text.data, trace->rank));
    gzclose(file);
}

static const struct value *import(void)
{
    struct outcome outcome = PODSIM("import", "kineto", test_path("in"), "-o", test_path("job.yaml"), "--json");
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    return outcome.json;
}

static double replayed_step_us(void)
{
    struct outcome outcome =
        PODSIM("run", test_path("job.yaml"), "--set", SYSTEM, "--set", "runtime={library: ideal}", "--json");
    cr_assert_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
    return test_number(outcome.json, "step_time_s") * 1e6;
}

/* Compute until `ready`, an all-reduce that ends at 510, 100 more of compute, and 40 on the host. */
static void save_step(int rank, double start, double ready, double clock_us, const char *args)
{
    struct trace trace = {.rank = rank, .clock_us = clock_us};
    host(&trace, "ProfilerStep#1", start, 650);
    kernel(&trace, "gemm", 7, start, start, ready, "");
    kernel(&trace, "ncclKernel_AllReduce(x)", 9, start + 1, ready, 510, args);
    host(&trace, "cudaStreamWaitEvent", start + 2, start + 2);
    kernel(&trace, "adam", 7, start + 3, 510, 610, "");
    host(&trace, "cudaStreamSynchronize", start + 4, 610);
    save(&trace);
}

Test(kineto, what_profilers_print_wrongly_is_read_all_the_same)
{
    const char *odd = ", \"GB/s\": -inf, \"a\": NaN, \"per SM\": 7,75, \"at\": \"C:\\utils\\\"\x01\\cuda\\\\\"";
    save_step(0, 0, 100, 0, arena_printf(test_arena(), "%*s%s", 1 << 20, ALL_REDUCE_1MB, odd));
    save_step(1, 50, 500, 0, ALL_REDUCE_1MB);
    import();
    ASSERT_NEAR(replayed_step_us(), 500 + 1000 + 100 + 40, 1e-6);
}

Test(kineto, mending_does_not_depend_on_where_a_chunk_ends)
{
    const char *odd = "{\"a\": -Infinity, \"b\": 7,5, \"c\": \"\\u00e9\\utils\\\" inf\", \"d\": [1,2,null], \"e\": 1}";
    const char *mended =
        "{\"a\": \"\"       , \"b\": 7.5, \"c\": \"\\u00e9/utils\\\" inf\", \"d\": [1,2,null], \"e\": 1}";
    for (size_t cut = 0; cut < strlen(odd); cut++) {
        unsigned char *bytes = (unsigned char *)arena_text(test_arena(), odd);
        struct json_mender mender = {0};
        size_t done = json_mend(&mender, bytes, cut, false);
        json_mend(&mender, bytes + done, strlen(odd) - done, true);
        cr_assert_str_eq((char *)bytes, mended, "cut at %zu: %s", cut, bytes);
    }
}

Test(kineto, times_may_be_quoted)
{
    test_write("in/0.json",
               "[{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"k\", \"ts\": \"9.5\", \"dur\": \"2.5\"}]");
    ASSERT_NEAR(test_number(import(), "recorded_step_time_s"), 2.5e-6, 1e-6);
}

Test(kineto, the_wait_for_peers_is_not_the_cost)
{
    save_step(0, 0, 100, 0, ALL_REDUCE_1MB);
    save_step(1, 50, 500, 0, ALL_REDUCE_1MB);
    ASSERT_NEAR(test_number(import(), "recorded_step_time_s"), 650e-6, 1e-6);
    ASSERT_NEAR(replayed_step_us(), 500 + 1000 + 100 + 40, 1e-6);
}

Test(kineto, clocks_are_aligned_by_the_ends_of_collectives)
{
    save_step(0, 0, 100, 1e9, ALL_REDUCE_1MB);
    save_step(1, 50, 500, 1e9 + 7e6, ALL_REDUCE_1MB);
    import();
    ASSERT_NEAR(replayed_step_us(), 500 + 1000 + 100 + 40, 1e-6);
}

Test(kineto, a_collective_with_no_size_costs_its_shortest_time)
{
    save_step(0, 0, 100, 0, "");
    save_step(1, 50, 500, 0, "");
    cr_assert_eq(test_number(import(), "flaws.calls_without_size"), 2);
    ASSERT_NEAR(replayed_step_us(), 650, 1e-4);
}

Test(kineto, an_untraced_rank_repeats_a_traced_one)
{
    save_step(0, 0, 100, 0, ALL_REDUCE_1MB);
    cr_assert_str_eq(test_json(import(), "missing_ranks"), "[1]");
    ASSERT_NEAR(replayed_step_us(), 100 + 1000 + 100 + 40, 1e-6);
}

Test(kineto, a_wait_that_cost_nothing_still_binds_on_a_slower_network)
{
    struct trace trace = {0};
    host(&trace, "ProfilerStep#1", 0, 410);
    kernel(&trace, "ncclKernel_AllReduce", 9, 0, 0, 20, ALL_REDUCE_1MB);
    kernel(&trace, "overlapped", 7, 10, 10, 300, "");
    host(&trace, "cudaStreamWaitEvent", 11, 11);
    kernel(&trace, "adam", 7, 12, 300, 400, "");
    host(&trace, "cudaDeviceSynchronize", 13, 400);
    save(&trace);
    import();
    ASSERT_NEAR(replayed_step_us(), 1000 + 100 + 10, 1e-6);
}

Test(kineto, a_step_lasts_until_its_kernels_end)
{
    struct trace trace = {0};
    kernel(&trace, "earlier", 7, 0, 0, 300, "");
    host(&trace, "ProfilerStep#1", 300, 320);
    kernel(&trace, "gemm", 7, 310, 315, 800, "");
    kernel(&trace, "later", 7, 330, 800, 900, "");
    save(&trace);
    ASSERT_NEAR(test_number(import(), "recorded_step_time_s"), 500e-6, 1e-6);
    ASSERT_NEAR(replayed_step_us(), 500, 1e-6);
}

Test(kineto, a_batch_sends_and_receives_together)
{
    for (int rank = 0; rank < 2; rank++) {
        struct trace trace = {.rank = rank};
        host(&trace, "ProfilerStep#1", 0, 60);
        for (int i = 0; i < 2; i++)
            event(&trace, "cpu_op", "record_param_comms", 1, 2 * i, 2 * i + 1,
                  arena_printf(test_arena(),
                               ", \"Collective name\": \"%s\", \"%s Rank\": %d, \"In msg nelems\": 500000, "
                               "\"dtype\": \"BFloat16\"",
                               i ? "recv" : "send", i ? "Src" : "Dst", 1 - rank));
        kernel(&trace, "ncclDevKernel_SendRecv", 9, 10, 10, 50, "");
        host(&trace, "cudaDeviceSynchronize", 11, 50);
        save(&trace);
    }
    cr_assert_eq(test_number(import(), "calls"), 4);
    ASSERT_NEAR(replayed_step_us(), 10 + 1000 + 10, 1e-6);
}

Test(kineto, a_pause_for_gloo_is_a_wait)
{
    struct trace trace = {0};
    host(&trace, "ProfilerStep#1", 0, 9100);
    event(&trace, "cpu_op", "c10d::allreduce_", 1, 200, 210, "");
    event(&trace, "user_annotation", "gloo:all_reduce", 2, 220, 9000,
          ", \"Input Dims\": [[500, 500]], \"Input type\": [\"float\"]");
    event(&trace, "cpu_op", "aten::add", 1, 9001, 9100, "");
    save(&trace);
    import();
    ASSERT_NEAR(replayed_step_us(), 200 + 1000 + 100, 1e-6);
}

Test(kineto, a_stray_that_cannot_be_read_is_passed_over_unless_it_may_be_a_trace)
{
    save_step(0, 0, 100, 0, "");
    test_write("in/notes.json", "{oops");
    test_write("in/train_0.jsonl", "{\"step\": 1}\n{\"step\": 2}\n");
    ASSERT_CONTAINS(test_json(import(), "warnings"), "notes.json");
    test_write("in/host_7.json", "");
    cr_assert_eq(PODSIM("import", "kineto", test_path("in")).status, 2);
}

Test(kineto, a_kernel_that_names_a_collective_is_one_whatever_its_own_name)
{
    for (int rank = 0; rank < 2; rank++) {
        struct trace trace = {.rank = rank};
        kernel(&trace, "rcclGenericKernel(ncclDevComm*)", 7, 0, 0, 5, ALL_REDUCE_1MB);
        kernel(&trace, "void deep_ep::intranode::dispatch<8, 768>(int4*)", 7, 0, 5, 25, "");
        save(&trace);
    }
    const struct value *report = import();
    cr_assert_eq(test_number(report, "flaws.kernels_that_communicate"), 2);
    ASSERT_CONTAINS(test_json(report, "warnings"), "will not follow the network");
    ASSERT_NEAR(replayed_step_us(), 1000 + 20, 1e-6);
}

/* Splits count rows, here of 1,000 bytes. */
static void save_all_to_all(int rank, const char *in, int in_rows, const char *out, int out_rows)
{
    struct trace trace = {.rank = rank};
    kernel(&trace, "ncclDevKernel_SendRecv", 7, 0, 0, 5,
           arena_printf(test_arena(),
                        ", \"Collective name\": \"all_to_allv\", \"dtype\": \"Float\", \"Process Group Name\": \"0\", "
                        "\"In msg nelems\": %d, \"Out msg nelems\": %d, \"In split size\": %s, \"Out split size\": %s",
                        250 * in_rows, 250 * out_rows, in, out));
    save(&trace);
}

Test(kineto, an_all_to_all_sends_its_splits)
{
    save_all_to_all(0, "\"[9000, 100]\"", 9100, "[9000, 300]", 9300);
    import();
    ASSERT_NEAR(replayed_step_us(), 300, 1e-6); /* from the rank that was not traced */
    save_all_to_all(1, "\"[300, 50]\"", 350, "\"[100, 50]\"", 150);
    import();
    ASSERT_NEAR(replayed_step_us(), 300, 1e-6);
    save_all_to_all(1, "\"[]\"", 1000, "\"[100, 500]\"", 600);
    import();
    ASSERT_NEAR(replayed_step_us(), 500, 1e-6);
}

Test(kineto, the_system_follows_the_card)
{
    static const char *const rows[][2] = {{"NVIDIA H100 80GB HBM3", "dgx-h100"},
                                          {"NVIDIA H100 PCIe", "pcie-server"},
                                          {"NVIDIA A100-SXM4-80GB", "dgx-a100"},
                                          {"NVIDIA A100 80GB PCIe", "pcie-server"},
                                          {"NVIDIA A100-PCIE-40GB", "pcie-server"},
                                          {"NVIDIA GH200 480GB", ""},
                                          {"NVIDIA RTX A1000", ""}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        test_write("in/0.json",
                   arena_printf(test_arena(),
                                "{\"deviceProperties\": [{\"name\": \"%s\"}], \"traceEvents\": "
                                "[{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"k\", \"ts\": 9, \"dur\": 2}]}",
                                rows[i][0]));
        import();
        struct outcome run = PODSIM("run", test_path("job.yaml"), "--json");
        cr_assert_eq(run.status, 0, "%s", run.err);
        cr_assert_str_eq(value_get_text(run.json, "system", ""), rows[i][1], "%s", rows[i][0]);
    }
}
