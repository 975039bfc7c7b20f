#include "tests/scenarios/import/dump_text.h"

#define DUMP(tables, ...) dump_of(tables, (const struct test_entry[]){__VA_ARGS__, {0}})
#define EXPECT(expected, ...)                                                                                          \
    expect(expected, (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})))

static const char *const pair = "\"pg_config\": {\"0\": {\"ranks\": \"[0, 1]\"}},";
static const char *const trio = "\"pg_config\": {\"0\": {\"ranks\": \"[0, 1, 2]\"}},";
static const char *const gloo_trio = "\"pg_config\": {\"\": {\"ranks\": \"[0, 1, 2]\"}},";

static const char *dump_of(const char *tables, const struct test_entry *entries)
{
    struct text text = {.arena = test_arena()};
    for (int record = 0; entries[record].name; record++)
        test_append_entry(&text, record, entries[record]);
    return test_dump_text(tables, &text);
}

static void expect(const char *expected, const char *const *dumps, int count)
{
    const char *found = test_diagnose_dumps(dumps, count);
    cr_assert_str_eq(found, expected, "found '%s', not '%s'", found, expected);
}

static struct test_entry call(int group, int sequence, const char *name, int elements)
{
    return (struct test_entry){.group = group, .sequence = sequence, .name = name, .elements = elements};
}

static struct test_entry in_state(const char *state, bool retired, struct test_entry entry)
{
    entry.state = state;
    entry.retired = retired;
    return entry;
}

static struct test_entry done(struct test_entry entry)
{
    return in_state("completed", true, entry);
}

static struct test_entry retired(struct test_entry entry)
{
    return in_state("scheduled", true, entry);
}

Test(flight_recorder, a_mismatch_blames_the_minority_or_all_on_a_tie)
{
    struct test_entry usual = call(0, 1, "nccl:all_reduce", 8), whole_numbers = usual;
    whole_numbers.dtype = "Int";
    const char *good = DUMP(trio, usual);
    EXPECT("size-mismatch 0", DUMP(trio, call(0, 1, "nccl:all_reduce", 9)), good, good);
    EXPECT("op-mismatch 1", good, DUMP(trio, call(0, 1, "nccl:broadcast", 8)), good);
    EXPECT("dtype-mismatch 2", good, good, DUMP(trio, whole_numbers));
    EXPECT("size-mismatch 0-1", DUMP(pair, usual), DUMP(pair, done(call(0, 1, "nccl:all_reduce", 4))));
    EXPECT("size-mismatch 0,2", good, NULL, DUMP(trio, call(0, 1, "nccl:all_reduce", 4)));
}

Test(flight_recorder, queued_calls_show_who_skipped_one_even_on_a_tie)
{
    EXPECT("missing-call 1", DUMP(pair, call(0, 1, "nccl:all_reduce", 8), call(0, 2, "nccl:broadcast", 2)),
           DUMP(pair, call(0, 1, "nccl:broadcast", 2)));
}

Test(flight_recorder, a_loop_does_not_make_every_mismatch_a_skip)
{
    struct test_entry gather = call(0, 1, "nccl:all_gather", 8), odd = call(0, 1, "nccl:all_gather", 6);
    struct test_entry second = call(0, 2, "nccl:reduce_scatter", 8), third = call(0, 3, "nccl:all_gather", 8);
    struct test_entry fourth = call(0, 4, "nccl:reduce_scatter", 8);
    EXPECT("size-mismatch 0-1", DUMP(pair, gather, second, third, fourth), DUMP(pair, odd, second, third, fourth));
    /* Here either queue continues the other, but only one is shorter. */
    EXPECT("missing-call 1", DUMP(pair, gather, second, third, fourth),
           DUMP(pair, call(0, 1, "nccl:reduce_scatter", 8), call(0, 2, "nccl:all_gather", 8),
                call(0, 3, "nccl:reduce_scatter", 8)));
}

Test(flight_recorder, queued_calls_show_who_made_one_too_many)
{
    const char *usual = DUMP(trio, call(0, 1, "nccl:all_reduce", 8));
    EXPECT("extra-call 1", usual, DUMP(trio, call(0, 1, "nccl:all_gather", 3), call(0, 2, "nccl:all_reduce", 8)),
           usual);
}

Test(flight_recorder, one_rank_out_of_turn_is_blamed_and_not_its_group)
{
    const char *two = "\"pg_config\": {\"0\": {\"ranks\": \"[0, 1, 2]\"}, \"1\": {\"ranks\": \"[0, 1, 2]\"}},";
    struct test_entry own = call(1, 1, "nccl:all_gather", 3), loss = call(0, 1, "nccl:all_reduce", 1);
    const char *in_barrier = DUMP(two, call(0, 1, "nccl:all_reduce_barrier", 1));
    EXPECT("extra-call 0", DUMP(two, own), in_barrier, in_barrier);
    EXPECT("extra-call 0", DUMP(two, own, loss), DUMP(two, loss), DUMP(two, loss));
}

Test(flight_recorder, a_batch_of_collectives_is_one_call_with_its_parts_sizes)
{
    struct test_entry part = call(0, 1, "nccl:_broadcast_oop", 4), closing = call(0, 1, "nccl:ALLGATHER_coalesced", 0);
    const char *good = DUMP(trio, part, part, closing);
    EXPECT("size-mismatch 2", good, good, DUMP(trio, part, call(0, 1, "nccl:_broadcast_oop", 5), closing));

    /* With pending entries only, the parts outlive their closing entry. */
    struct test_entry next = call(0, 2, "nccl:all_reduce", 8);
    next.left_out = 1;
    const char *waiter = DUMP(trio, part, part, next);
    EXPECT("missing-call 1", waiter, DUMP(trio, part, part), waiter);

    /* A wrapped buffer may begin within a batch. */
    struct test_entry late_part = part, late_closing = done(closing);
    late_part.left_out = late_closing.left_out = 1;
    EXPECT("", DUMP(pair, part, part, done(closing)), DUMP(pair, late_part, late_closing));
}

Test(flight_recorder, a_rank_that_came_after_the_deadline_is_slow)
{
    struct test_entry first = retired(call(0, 1, "gloo:all_reduce", 8)), second = first;
    second.sequence = 2;
    const char *prompt = DUMP(gloo_trio, first, second);
    second.created_s = 5;
    EXPECT("", prompt, DUMP(gloo_trio, first, second), prompt);
    second.created_s = 7;
    EXPECT("slow-rank 1", prompt, DUMP(gloo_trio, first, second), prompt);
    first.created_s = 7; /* only its clock is ahead */
    EXPECT("", prompt, DUMP(gloo_trio, first, second), prompt);
}

Test(flight_recorder, gloo_tables_that_give_no_size)
{
    const char *none = "\"pg_config\": {\"\": {\"ranks\": \"[]\"}},";
    struct test_entry a1 = retired(call(1, 1, "gloo:all_reduce", 8)), a2 = retired(call(1, 2, "gloo:all_reduce", 8));
    struct test_entry b1 = retired(call(2, 1, "gloo:all_reduce", 8)), b2 = retired(call(2, 2, "gloo:all_reduce", 8));
    const char *finished = DUMP(none, b1, b2, call(0, 1, "gloo:barrier", 0)), *bereft = DUMP(none, a1, a2);
    EXPECT("dead-rank 0", NULL, bereft, finished, finished);
    EXPECT("dead-rank 3", finished, finished, bereft);
    EXPECT("cyclic-wait 0-1", DUMP(none, call(1, 1, "gloo:all_reduce", 8)),
           DUMP(none, call(2, 1, "gloo:all_reduce", 8)));
}

Test(flight_recorder, a_rank_in_the_barrier_skipped_the_call_that_holds_up_the_rest)
{
    const char *none = "\"pg_config\": {\"\": {\"ranks\": \"[]\"}},";
    struct test_entry a1 = retired(call(1, 1, "gloo:all_reduce", 8)), b1 = retired(call(2, 1, "gloo:all_reduce", 8));
    EXPECT("missing-call 0", DUMP(none, a1, call(0, 1, "gloo:barrier", 0)),
           DUMP(none, a1, b1, call(1, 2, "gloo:all_reduce", 8)), DUMP(none, b1, call(2, 2, "gloo:all_reduce", 8)));
}

Test(flight_recorder, a_delivered_part_of_a_batch_is_not_what_it_waits_for)
{
    EXPECT(
        "unmatched-p2p 0,2",
        DUMP(trio, call(0, 1, "nccl:send 0->1", 8), call(0, 1, "nccl:recv 0<-2", 8), call(0, 1, "nccl:coalesced", 0)),
        DUMP(trio, done(call(0, 1, "nccl:recv 1<-0", 8))), DUMP(trio, {0}));
}

Test(flight_recorder, uneven_all_to_all_is_no_mismatch)
{
    EXPECT("missing-call 2", DUMP(trio, call(0, 1, "nccl:all_to_all", 8)), DUMP(trio, call(0, 1, "nccl:all_to_all", 5)),
           DUMP(trio, {0}));
}

Test(flight_recorder, a_minority_that_calls_alone_is_at_fault)
{
    EXPECT("extra-call 1", DUMP(trio, {0}), DUMP(trio, call(0, 1, "nccl:all_reduce", 8)), DUMP(trio, {0}));
}

Test(flight_recorder, a_call_that_timed_out_is_retired_but_not_done)
{
    const char *waiter = DUMP(trio, done(call(0, 1, "nccl:broadcast", 8)), retired(call(0, 2, "nccl:all_reduce", 8)));
    EXPECT("missing-call 0", DUMP(trio, done(call(0, 1, "nccl:broadcast", 8))), waiter, waiter);
}

Test(flight_recorder, timing_shows_the_device_that_never_started)
{
    struct test_entry entry = call(0, 1, "nccl:all_reduce", 8);
    const char *started = DUMP(trio, in_state("started", false, entry));
    EXPECT("dead-rank 1", started, DUMP(trio, entry), started);
    EXPECT("dead-rank 1", started, DUMP(trio, entry), NULL);
    EXPECT("unknown ", started, started, started);
}

Test(flight_recorder, a_dump_taken_early_is_no_fault)
{
    struct test_entry first = call(0, 1, "nccl:all_reduce", 8), second = call(0, 2, "nccl:all_reduce", 8);
    EXPECT("", DUMP(pair, first), DUMP(pair, done(first), done(second)));
}

Test(flight_recorder, gloo_after_the_error_and_just_after_success)
{
    struct test_entry first = call(0, 1, "gloo:all_reduce", 8), second = call(0, 2, "gloo:all_reduce", 8);
    const char *both = DUMP(gloo_trio, retired(first), retired(second));
    EXPECT("missing-call 2", both, both, DUMP(gloo_trio, retired(first)));
    EXPECT("dead-rank 2", both, both, NULL);
    EXPECT("", both, both, DUMP(gloo_trio, retired(first), second));
}

Test(flight_recorder, gloo_groups_are_inferred_from_who_logs_them)
{
    struct test_entry a1 = retired(call(1, 1, "gloo:all_reduce", 8)), a2 = call(1, 2, "gloo:all_reduce", 8);
    struct test_entry b1 = retired(call(2, 1, "gloo:all_reduce", 8)), b2 = call(2, 2, "gloo:all_reduce", 8);
    EXPECT("cyclic-wait 1-2", DUMP(gloo_trio, a1, a2), DUMP(gloo_trio, a1, b1, a2), DUMP(gloo_trio, a1, b1, b2),
           DUMP(gloo_trio, b1, b2));
    const char *waiter = DUMP(gloo_trio, call(1, 1, "gloo:all_reduce", 8));
    EXPECT("missing-call 1", waiter, DUMP(gloo_trio, {0}), waiter);
}

Test(flight_recorder, gloo_subgroups_of_two)
{
    const char *table = "\"pg_config\": {\"\": {\"ranks\": \"[0, 1]\"}},";
    struct test_entry a1 = retired(call(1, 1, "gloo:all_reduce", 8)), a2 = retired(call(1, 2, "gloo:all_reduce", 8));
    struct test_entry b1 = retired(call(2, 1, "gloo:all_reduce", 8)), b2 = call(2, 2, "gloo:all_reduce", 8);
    struct test_entry barrier = call(0, 1, "gloo:barrier", 0);
    const char *first_pair = DUMP(table, a1, a2, barrier);
    EXPECT("missing-call 3", first_pair, first_pair, DUMP(table, b1, b2), DUMP(table, b1, barrier));
    /* No file speaks of rank 3, but rank 2's group has room for it. */
    EXPECT("dead-rank 3", first_pair, first_pair, DUMP(table, b1, retired(b2)));
}

/* A stage's dump after `steps` steps, each of `messages` sends and receives and one all-reduce. With `last` above 0,
 * it waits in one more all-reduce, after that many messages. */
static const char *stage(int steps, int messages, int last)
{
    struct text entries = {.arena = test_arena()};
    for (int step = 0; step <= steps + (last > 0); step++) {
        struct test_entry entry = in_state("scheduled", step <= steps, call(0, step + 1, "gloo:all_reduce", 1));
        entry.op_id = 1 + step + MIN(step, steps) * messages + (step > steps ? last : 0);
        test_append_entry(&entries, step, entry);
    }
    return test_dump_text("\"pg_config\": {\"\": {\"ranks\": \"[0, 1, 2, 3]\"}},", &entries);
}

Test(flight_recorder, a_gloo_rank_that_passes_messages_may_wait_in_one)
{
    EXPECT("unknown ", stage(2, 2, 0), stage(2, 4, 0), stage(2, 4, 0), stage(2, 2, 0));
    EXPECT("unknown ", stage(2, 4, 4), stage(2, 8, 8), stage(2, 8, 0), stage(2, 4, 0));
    EXPECT("unmatched-p2p 1-2", stage(2, 4, 4), stage(2, 8, 7), stage(2, 8, 0), stage(2, 4, 0));
    EXPECT("missing-call 3", stage(2, 4, 4), stage(2, 8, 8), stage(2, 8, 8), stage(2, 4, 0));
}

Test(flight_recorder, a_stage_that_waits_behind_a_lost_send_is_not_named)
{
    const char *four = "\"pg_config\": {\"0\": {\"ranks\": \"[0, 1, 2, 3]\"}, \"1\": {\"ranks\": \"[0, 1, 2, 3]\"}},";
    const char *reducing = DUMP(four, call(0, 1, "nccl:all_reduce", 8));
    EXPECT("cyclic-wait 1-2", reducing, reducing, DUMP(four, call(1, 1, "nccl:recv 2<-1", 8)),
           DUMP(four, call(1, 1, "nccl:recv 3<-2", 8)));
}

Test(flight_recorder, two_threads_that_race_skip_nothing)
{
    struct test_entry first = retired(call(0, 1, "gloo:all_reduce", 4)), gather = call(0, 2, "gloo:all_gather", 16);
    gather.thread = 1;
    const char *usual = DUMP(gloo_trio, first, gather, call(0, 3, "gloo:barrier", 0));
    gather.sequence = 3;
    test_write("job/rank_0", usual);
    test_write("job/rank_1", usual);
    test_write("job/rank_2", DUMP(gloo_trio, first, call(0, 2, "gloo:barrier", 0), gather));
    struct outcome imported = PODSIM("import", "flight-recorder", test_path("job"), "--json");
    cr_assert_str_eq(test_json(imported.json, "diagnosis.ranks"), "[2]");
    ASSERT_CONTAINS(test_text(imported.json, "diagnosis.explanation"), "a group of its own");
}

Test(flight_recorder, a_minority_with_another_order_is_named_alone)
{
    const char *dumps[16];
    for (int rank = 0; rank < 16; rank++) {
        int column = rank % 4;
        const char *tables = arena_printf(test_arena(), "\"pg_config\": {\"%d\": {\"ranks\": \"[%d, %d, %d, %d]\"}},",
                                          1 + column, column, column + 4, column + 8, column + 12);
        dumps[rank] = DUMP(tables, call(rank == 6 || rank == 7 ? 1 + column : 0, 1, "nccl:all_reduce", 8));
    }
    expect("cyclic-wait 6-7", dumps, 16);
}

Test(flight_recorder, a_mismatch_that_did_not_hang_is_still_found)
{
    struct test_entry usual = retired(call(0, 1, "gloo:all_reduce", 8)), odd = usual;
    struct test_entry barrier = retired(call(0, 2, "gloo:barrier", 0));
    odd.dtype = "Int";
    const char *good = DUMP(gloo_trio, usual, barrier);
    EXPECT("dtype-mismatch 1", good, DUMP(gloo_trio, odd, barrier), good);
}

Test(flight_recorder, sends_and_receives)
{
    struct test_entry send = call(0, 1, "nccl:send 0->1", 8);
    EXPECT("unmatched-p2p 0-1", DUMP(pair, send), DUMP(pair, {0}));
    EXPECT("size-mismatch 0-1", DUMP(pair, send), DUMP(pair, call(0, 1, "nccl:recv 1<-0", 9)));
    EXPECT("cyclic-wait 0-1", DUMP(pair, call(0, 1, "nccl:recv 0<-1", 8), call(0, 2, "nccl:send 0->1", 8)),
           DUMP(pair, call(0, 1, "nccl:recv 1<-0", 8), call(0, 2, "nccl:send 1->0", 8)));
    EXPECT("unmatched-p2p 1", DUMP(trio, send), DUMP(trio, {0}), DUMP(trio, call(0, 1, "nccl:recv 2<-1", 8)));
}

Test(flight_recorder, the_parts_of_a_batch_take_its_state)
{
    struct test_entry closing = done(call(0, 1, "nccl:coalesced", 0));
    const char *second = DUMP(pair, call(0, 1, "nccl:send 1->0", 8), call(0, 1, "nccl:recv 1<-0", 8), closing);
    struct test_entry send = call(0, 1, "nccl:send 0->1", 8), recv = call(0, 1, "nccl:recv 0<-1", 8);
    EXPECT("", DUMP(pair, send, recv, closing), second);
    EXPECT("missing-call 1", DUMP(pair, send, recv, closing, call(0, 1, "nccl:all_reduce", 8)), second);

    /* With pending entries only, the closing one is gone and its parts remain. */
    const char *tables = arena_printf(test_arena(),
                                      "%s \"pg_status\": {\"0\": {\"last_enqueued_collective\": \"1\", "
                                      "\"last_completed_collective\": \"1\"}},",
                                      pair);
    EXPECT("", DUMP(tables, send, recv), DUMP(tables, call(0, 1, "nccl:send 1->0", 8)));
}

Test(flight_recorder, ranks_that_left_no_dump_are_one_cause)
{
    const char *first = "\"pg_config\": {\"1\": {\"ranks\": \"[0, 2]\"}},";
    const char *second = "\"pg_config\": {\"2\": {\"ranks\": \"[1, 3]\"}},";
    EXPECT("dead-rank 2-3", DUMP(first, call(1, 1, "nccl:all_reduce", 8)),
           DUMP(second, call(2, 1, "nccl:all_reduce", 8)));
}

Test(flight_recorder, the_scenario_of_several_faults_passes_its_own_check)
{
    const char *first = "\"pg_config\": {\"1\": {\"ranks\": \"[0, 1]\"}},";
    const char *second = "\"pg_config\": {\"2\": {\"ranks\": \"[2, 3]\"}},";
    for (int group = 1; group <= 2; group++) {
        const char *table = group == 1 ? first : second;
        struct test_entry one = call(group, 1, "nccl:all_reduce", 8), two = call(group, 2, "nccl:all_reduce", 8);
        test_write(group == 1 ? "job/rank_0" : "job/rank_2", DUMP(table, done(one), done(two)));
        test_write(group == 1 ? "job/rank_1" : "job/rank_3", DUMP(table, one, two));
    }
    struct outcome imported =
        PODSIM("import", "flight-recorder", test_path("job"), "-o", test_path("a.yaml"), "--json");
    cr_assert_str_eq(test_json(imported.json, "diagnosis.ranks"), "[1,3]");
    cr_assert_eq(PODSIM("check", test_path("a.yaml")).status, 0);
}

Test(flight_recorder, a_stray_that_cannot_be_read_is_passed_over_unless_it_may_be_a_dump)
{
    const char *names_a_class = "\x80\x02"
                                "cargparse\nNamespace\n.";
    test_write("job/args.pkl", names_a_class);
    ASSERT_CONTAINS(PODSIM("import", "flight-recorder", test_path("job")).err, "names a class");
    test_write("job/rank_0.json", DUMP(pair, call(0, 1, "nccl:all_reduce", 8)));
    test_write("job/rank_1.json", DUMP(pair, {0}));
    test_write("job/notes.json", "{oops");
    test_write("job/train_rank0.log", "{\"step\": 1}\n{\"step\": 2}\n");
    struct outcome imported = PODSIM("import", "flight-recorder", test_path("job"), "--json");
    cr_assert_str_eq(test_json(imported.json, "diagnosis.ranks"), "[1]");
    ASSERT_CONTAINS(imported.err, "notes.json");
    test_write("job/rank_2", names_a_class);
    cr_assert_eq(PODSIM("import", "flight-recorder", test_path("job")).status, 2);
}

Test(flight_recorder, the_command_reads_a_folder_and_writes_a_scenario)
{
    const char *waiter = DUMP(trio, call(0, 1, "nccl:all_reduce", 8));
    test_write("job/logs/a_0.json", waiter);
    test_write("job/logs/a_1.json", arena_printf(test_arena(), "\xef\xbb\xbf%s\r\n", waiter));
    test_write("job/logs/a_2.json", "");
    test_write("job/notes.txt", "It hung at 3 am.");
    const char *scenario = test_path("hang.yaml");
    struct outcome imported = PODSIM("import", "flight-recorder", test_path("job"), "-o", scenario, "--json");
    cr_assert_eq(imported.status, 0, "%s", imported.err);
    cr_assert_str_eq(test_json(imported.json, "diagnosis.ranks"), "[2]");
    ASSERT_CONTAINS(imported.err, "a_2.json is empty");
    struct outcome replayed = PODSIM("run", scenario, "--json");
    cr_assert_eq(replayed.status, 1);
    cr_assert_eq(test_number(replayed.json, "time_s"), 6);

    test_write("job/logs/a_2.json", "Segmentation fault");
    ASSERT_CONTAINS(PODSIM("import", "flight-recorder", test_path("job")).err, "a_2.json is named like the dumps");
    test_write("job/logs/a_2.json", "");
    test_write("job/logs/b_1.json", waiter);
    ASSERT_CONTAINS(PODSIM("import", "flight-recorder", test_path("job")).err, "both dumps of rank 1");
    test_write("job/logs/b_1.json", "{\"entries\": [\n{");
    struct outcome cut = PODSIM("import", "flight-recorder", test_path("job"));
    cr_assert_eq(cut.status, 2);
    ASSERT_CONTAINS(cut.err, "b_1.json:2: the JSON is damaged or cut short");
    ASSERT_CONTAINS(PODSIM("import", "kinetto", test_path("job")).err, "did you mean 'kineto'");
    cr_assert_eq(PODSIM("import", "chakra", test_path("job"), "-o", test_path("absent/a.yaml")).status, 3);
}
