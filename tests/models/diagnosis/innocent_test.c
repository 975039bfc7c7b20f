/* Plants one bug, on a few ranks, in a random training loop over a grid of groups. No other rank may be named. */
#include "base/ranks.h"
#include "sim/random.h"
#include "tests/models/diagnosis/verdict.h"

enum { SEEDS = 700, LINES_MOST = 7 };
enum bug { BUG_SKIP, BUG_REPEAT, BUG_SIZE, BUG_SWAP, BUG_EXIT, BUG_RING_SIZE, BUG_RING_SKIP, BUG_COUNT };

struct call_line {
    const char *op, *group; /* a null op exchanges with both neighbours */
    int32_t count;
};

struct loop {
    int32_t tp, dp, line_count;
    struct call_line lines[LINES_MOST];
};

static int32_t pick(gsl_rng *random, int32_t count)
{
    return (int32_t)gsl_rng_uniform_int(random, (unsigned long)count);
}

/* Every line has a size of its own, as the tensors of a step do. */
static struct loop make_loop(gsl_rng *random)
{
    static const char *const ops[] = {"all_reduce", "all_gather", "reduce_scatter", "all_to_all"};
    static const char *const groups[] = {"tp", "dp", "world"};
    struct loop loop = {.tp = 2 + pick(random, 3)};
    loop.dp = 5 + pick(random, 2);
    loop.line_count = 2 + pick(random, LINES_MOST - 1);
    for (int32_t i = 0; i < loop.line_count; i++) {
        loop.lines[i].op = ops[pick(random, COUNT_OF(ops))];
        loop.lines[i].group = groups[pick(random, COUNT_OF(groups))];
        loop.lines[i].count = 360 * (i + 1);
    }
    return loop;
}

static void write_line(struct text *out, const char *ranks, struct call_line line)
{
    if (line.op)
        text_printf(out, "{ranks: [%s], op: %s, group: %s, count: %d}, ", ranks, line.op, line.group, line.count);
    else
        text_printf(out,
                    "{ranks: [%s], op: batch, group: dp, ops: [{op: send, peer: next, count: %d}, "
                    "{op: recv, peer: previous, count: %d}]}, ",
                    ranks, line.count, line.count);
}

/* Three steps, with the bug at line `at` of the second. BUG_COUNT is none. */
static void write_steps(struct text *out, const char *ranks, const struct loop *loop, enum bug bug, int32_t at)
{
    for (int32_t i = 0; i < 3 * loop->line_count; i++) {
        struct call_line line = loop->lines[i % loop->line_count];
        if (i != loop->line_count + at || bug == BUG_COUNT) {
            write_line(out, ranks, line);
        } else if (bug == BUG_EXIT) {
            return;
        } else if (bug == BUG_SIZE || bug == BUG_RING_SIZE) {
            line.count *= 11;
            write_line(out, ranks, line);
        } else if (bug == BUG_REPEAT || bug == BUG_SWAP) {
            write_line(out, ranks, bug == BUG_SWAP ? loop->lines[++i % loop->line_count] : line);
            write_line(out, ranks, line);
        }
    }
}

static const char *list_of(int32_vec ranks)
{
    struct text text = {.arena = test_arena()};
    VEC_EACH(rank, &ranks)
        text_printf(&text, "%s%d", text.length ? "," : "", *rank);
    return text.data;
}

Test(innocent, no_rank_that_only_waits_is_named)
{
    int32_t failures = 0;
    for (int seed = 1; seed <= SEEDS; seed++) {
        gsl_rng *random = random_stream(test_arena(), (uint64_t)seed, "innocent", 0);
        struct loop loop = make_loop(random);
        enum bug bug = (enum bug)(seed % BUG_COUNT);
        int32_t count = loop.tp * loop.dp, at = pick(random, loop.line_count);
        if (bug >= BUG_RING_SIZE)
            loop.lines[at].op = NULL;
        /* Two ranks are a minority of every group of five, and they are kept in different groups of two. */
        int32_vec culprits = {0}, all = ranks_all(test_arena(), count);
        int32_t first = pick(random, count);
        VEC_PUSH(test_arena(), &culprits, first);
        if (bug < BUG_RING_SIZE && pick(random, 2))
            VEC_PUSH(test_arena(), &culprits, (first + loop.tp + pick(random, count - 2 * loop.tp)) % count);
        ranks_sort(&culprits);

        struct text ops = {.arena = test_arena()};
        write_steps(&ops, list_of(culprits), &loop, bug, at);
        write_steps(&ops, list_of(ranks_without(test_arena(), &all, &culprits)), &loop, BUG_COUNT, at);
        const char *groups =
            arena_printf(test_arena(), "tp: {size: %d}, dp: {size: %d, stride: %d}", loop.tp, loop.dp, loop.tp);
        const char *scenario = program_scenario(count, groups, ops.data);
        const struct value *summary = SIMULATE(scenario), *diagnoses = value_get(summary, "diagnoses");
        /* Two calls on different groups may be swapped with no harm. */
        cr_assert(diagnoses || bug == BUG_SWAP, "seed %d: the bug went unnoticed:\n%s", seed, scenario);
        if (!diagnoses)
            continue;
        failures++;
        VEC_EACH(diagnosis, &diagnoses->children) {
            cr_assert_gt(value_get(*diagnosis, "ranks")->children.count, 0, "seed %d", seed);
            VEC_EACH(rank, &value_get(*diagnosis, "ranks")->children)
                cr_expect(ranks_contain(&culprits, (int32_t)(*rank)->number), "seed %d: bug %d is on %s, but: %s\n%s",
                          seed, bug, list_of(culprits), verdict(summary), scenario);
        }
    }
    cr_assert_gt(failures, SEEDS * (BUG_COUNT - 1) / BUG_COUNT);
}
