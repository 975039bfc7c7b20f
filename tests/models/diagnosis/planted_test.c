/* Plants one random defect in a random correct program. A program is correct because its lines are one order in which
 * all of its calls can happen. */
#include "sim/random.h"
#include "tests/models/diagnosis/verdict.h"

enum { SEEDS = 600, GROUPS = 4, RANKS_MOST = 12 };

enum plant {
    PLANT_SKIP,
    PLANT_EXTRA,
    PLANT_OP,
    PLANT_SIZE,
    PLANT_DTYPE,
    PLANT_SWAP,
    PLANT_LOST_RECV,
    PLANT_SLOW,
    PLANT_DEAD,
    PLANT_COUNT
};

struct author {
    gsl_rng *random;
    int32_t ranks;
    int32_vec members[GROUPS]; /* group 0 has every rank, and each has at least three */
    struct text groups;
};

static int32_t pick(struct author *author, int32_t count)
{
    return (int32_t)gsl_rng_uniform_int(author->random, (unsigned long)count);
}

static const char *members_but(const struct author *author, int32_t group, int32_t left_out)
{
    struct text text = {.arena = test_arena()};
    VEC_EACH(rank, &author->members[group])
        if (*rank != left_out)
            text_printf(&text, "%s%d", text.length ? "," : "", *rank);
    return arena_printf(test_arena(), "[%s]", text.data);
}

static struct author make_author(uint64_t seed)
{
    struct author author = {.random = random_stream(test_arena(), seed, "planted", 0), .groups.arena = test_arena()};
    author.ranks = 3 + pick(&author, RANKS_MOST - 2);
    for (int32_t group = 0; group < GROUPS; group++) {
        while (author.members[group].count < 3) {
            author.members[group].count = 0;
            for (int32_t rank = 0; rank < author.ranks; rank++)
                if (!group || pick(&author, 2))
                    VEC_PUSH(test_arena(), &author.members[group], rank);
        }
        text_printf(&author.groups, "g%d: {ranks: %s}, ", group, members_but(&author, group, -1));
    }
    return author;
}

static void write_line(struct author *author, struct text *out)
{
    static const char *const collectives[] = {"all_reduce", "all_gather", "reduce_scatter",
                                              "all_to_all", "broadcast",  "reduce"};
    int32_t group = pick(author, GROUPS), count = 240 << pick(author, 2), from = pick(author, author->ranks);
    int32_t to = (from + 1 + pick(author, author->ranks - 1)) % author->ranks;
    switch (pick(author, 8)) {
    case 0:
        text_printf(out, "{ranks: %d, op: compute, time: %d ms}, ", from, 1 + pick(author, 50));
        break;
    case 1:
        text_printf(out, "{ranks: %d, op: send, peer: %d, count: %d}, ", from, to, count);
        text_printf(out, "{ranks: %d, op: recv, peer: %d, count: %d}, ", to, from, count);
        break;
    case 2:
        text_printf(out,
                    "{op: batch, group: g%d, ops: [{op: send, peer: next, count: %d}, {op: recv, peer: previous, "
                    "count: %d}]}, ",
                    group, count, count);
        break;
    case 3:
        text_printf(out, "{ranks: %d, op: wait}, ", from);
        break;
    default:
        text_printf(out, "{op: %s, group: g%d, count: %d, ", collectives[pick(author, COUNT_OF(collectives))], group,
                    count);
        text_printf(out, "async: %s}, ", pick(author, 3) ? "false" : "true");
    }
}

static const char *write_lines(struct author *author)
{
    struct text out = {.arena = test_arena()};
    text_printf(&out, " ");
    for (int32_t lines = pick(author, 8); lines > 0; lines--) {
        if (pick(author, 5)) {
            write_line(author, &out);
            continue;
        }
        text_printf(&out, "{op: repeat, times: %d, ops: [", 1 + pick(author, 3));
        write_line(author, &out);
        write_line(author, &out);
        text_printf(&out, "]}, ");
    }
    return out.data;
}

/* The lines that go between two correct stretches, with and without the defect. */
struct site {
    const char *right, *wrong, *cause, *fault;
    int32_t rank, partner; /* the partner is blamed too; -1 if there is none */
};

static struct site make_site(struct author *author, enum plant plant)
{
    struct arena *arena = test_arena();
    int32_t group = 1 + pick(author, GROUPS - 1), place = pick(author, author->members[group].count);
    int32_t rank = author->members[group].items[place], other = author->members[group].items[!place];
    const char *all = arena_printf(arena, "{op: all_reduce, group: g%d, count: 240}, ", group);
    const char *rest = arena_printf(arena, "{ranks: %s, op: all_reduce, group: g%d, count: 240}, ",
                                    members_but(author, group, rank), group);
    const char *own = arena_printf(arena, "{ranks: %d, group: g%d, op:", rank, group);
    const char *everyone = "{op: all_reduce, group: g0, count: 240}, ";
    const char *send = arena_printf(arena, "{ranks: %d, op: send, peer: %d, count: 240}, ", other, rank);
    switch (plant) {
    case PLANT_SKIP:
        return (struct site){all, rest, "missing-call", NULL, rank, -1};
    case PLANT_EXTRA:
        return (struct site){"", arena_printf(arena, "%s all_reduce, count: 240}, ", own), "extra-call", NULL, rank,
                             -1};
    case PLANT_OP:
        return (struct site){
            all, arena_printf(arena, "%s%s all_gather, count: 240}, ", rest, own), "op-mismatch", NULL, rank, -1};
    case PLANT_SIZE:
        return (struct site){
            all, arena_printf(arena, "%s%s all_reduce, count: 480}, ", rest, own), "size-mismatch", NULL, rank, -1};
    case PLANT_DTYPE:
        return (struct site){all,
                             arena_printf(arena, "%s%s all_reduce, count: 240, dtype: bf16}, ", rest, own),
                             "dtype-mismatch",
                             NULL,
                             rank,
                             -1};
    case PLANT_SWAP:
        return (struct site){arena_printf(arena, "%s%s", all, everyone),
                             arena_printf(arena, "%s%s%s all_reduce, count: 240}, ", rest, everyone, own),
                             "cyclic-wait",
                             NULL,
                             rank,
                             -1};
    case PLANT_LOST_RECV:
        return (struct site){arena_printf(arena, "%s{ranks: %d, op: recv, peer: %d, count: 240}, ", send, rank, other),
                             send,
                             "unmatched-p2p",
                             NULL,
                             rank,
                             other};
    case PLANT_SLOW:
        return (struct site){all,         arena_printf(arena, "{ranks: %d, op: compute, time: 30 s}, %s", rank, all),
                             "slow-rank", NULL,
                             rank,        -1};
    default:
        return (struct site){all,  all, "dead-rank", arena_printf(arena, "faults=[{kind: chip-down, chip: %d}]", rank),
                             rank, -1};
    }
}

static const char *expected_verdict(const struct site *site)
{
    int32_vec ranks = {0};
    for (int32_t rank = 0; rank < RANKS_MOST; rank++)
        if (rank == site->rank || rank == site->partner)
            VEC_PUSH(test_arena(), &ranks, rank);
    return arena_printf(test_arena(), "timeout; %s %s", site->cause, format_ranges(ranks.items, ranks.count).text);
}

Test(planted, the_planted_rank_is_named_and_a_correct_program_is_never_accused)
{
    for (int seed = 1; seed <= SEEDS; seed++) {
        struct author author = make_author((uint64_t)seed);
        enum plant plant = (enum plant)(seed % PLANT_COUNT);
        const char *before = write_lines(&author), *after = write_lines(&author);
        struct site site = make_site(&author, plant);

        const char *right = program_scenario(author.ranks, author.groups.data,
                                             arena_printf(test_arena(), "%s%s%s", before, site.right, after));
        const char *got = verdict(SIMULATE(right));
        cr_assert_str_eq(got, "completed", "seed %d: a correct program gave \"%s\":\n%s", seed, got, right);

        const char *wrong = program_scenario(author.ranks, author.groups.data,
                                             arena_printf(test_arena(), "%s%s%s", before, site.wrong, after));
        const struct value *summary = SIMULATE(wrong, site.fault);
        got = verdict(summary);
        cr_assert(value_get(summary, "diagnosis"), "seed %d: the defect went unnoticed:\n%s", seed, wrong);
        const char *expected = expected_verdict(&site);
        cr_assert_str_eq(got, expected, "seed %d: got \"%s\", not \"%s\":\n%s", seed, got, expected, wrong);
    }
}
