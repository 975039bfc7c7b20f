#include "sim/engine.h"
#include "sim/random.h"
#include "tests/support/support.h"

struct transfer {
    struct engine *engine;
    struct hop hops[2];
    struct path path;
    int64_t bytes, left_ps;
};

static void on_left(void *owner, const struct path *path)
{
    (void)path;
    struct transfer *transfer = owner;
    transfer->left_ps = transfer->engine->now_ps;
}

static void on_start(void *object, int64_t unused)
{
    (void)unused;
    struct transfer *transfer = object;
    engine_start_flow(transfer->engine, (struct flow){&transfer->path, on_left, transfer, transfer->bytes,
                                                      .wire_bytes = transfer->bytes});
}

static struct transfer *send_at(struct engine *engine, double start_s, int64_t bytes, int32_t link, int32_t second_link)
{
    struct transfer *transfer = NEW(test_arena(), struct transfer);
    int32_t count = link == second_link ? 1 : 2;
    *transfer =
        (struct transfer){engine, {{link, 1}, {second_link, 1}}, {transfer->hops, count, count, 0, 0, NULL}, bytes, -1};
    engine_at(engine, time_from_s(start_s), (struct event){on_start, transfer, 0});
    return transfer;
}

static struct engine *engine_with_links(int32_t count, double bytes_per_s)
{
    struct engine *engine = engine_create(test_arena(), &fair_network, meter_create(test_arena(), count, 16),
                                          NEW_ARRAY(test_arena(), struct link_spec, count));
    for (int32_t link = 0; link < count; link++)
        engine_set_bandwidth(engine, link, bytes_per_s);
    return engine;
}

static void run_out(struct engine *engine)
{
    while (engine_next_ps(engine) != TIME_NEVER) {
        engine_advance(engine, engine_next_ps(engine));
        engine_run_instant(engine);
    }
}

Test(engine, a_latecomer_halves_the_rate_while_it_lasts)
{
    struct engine *engine = engine_with_links(1, 1e9);
    struct transfer *first = send_at(engine, 0, 3000000000, 0, 0), *second = send_at(engine, 1, 500000000, 0, 0);
    struct transfer *empty = send_at(engine, 1.5, 0, 0, 0);
    run_out(engine);
    cr_assert_eq(second->left_ps, time_from_s(2));
    cr_assert_eq(first->left_ps, time_from_s(3.5));
    cr_assert_eq(empty->left_ps, time_from_s(1.5));
}

Test(engine, a_slow_link_still_divides_evenly)
{
    struct engine *engine = engine_with_links(1, 100);
    send_at(engine, 0, 100, 0, 0);
    send_at(engine, 0, 100, 0, 0);
    struct transfer *third = send_at(engine, 0, 100, 0, 0);
    run_out(engine);
    ASSERT_NEAR(time_to_s(third->left_ps), 3, 1e-5);
}

Test(engine, bytes_are_conserved_and_no_window_exceeds_its_link)
{
    enum { LINKS = 5, FLOWS = 60 };
    for (uint64_t seed = 0; seed < 20; seed++) {
        gsl_rng *random = random_stream(test_arena(), seed, "engine", 0);
        struct engine *engine = engine_with_links(LINKS, 1e9);
        int64_t sent[LINKS] = {0};
        for (int flow = 0; flow < FLOWS; flow++) {
            int32_t a = (int32_t)gsl_rng_uniform_int(random, LINKS), b = (int32_t)gsl_rng_uniform_int(random, LINKS);
            int64_t bytes = (int64_t)gsl_rng_uniform_int(random, 100000000);
            send_at(engine, gsl_rng_uniform(random), bytes, a, b);
            sent[a] += bytes;
            sent[b] += a == b ? 0 : bytes;
        }
        run_out(engine);
        const struct meter *meter = engine->network->meter;
        for (int32_t link = 0; link < LINKS; link++) {
            int64_t sum = 0, most = 0;
            for (int32_t window = 0; window < meter->window_count; window++) {
                sum += meter->window_bytes[window * LINKS + link];
                most = MAX(most, meter->window_bytes[window * LINKS + link]);
            }
            cr_assert(sum == sent[link] && meter->total_bytes[link] == sent[link], "seed %d", (int)seed);
            /* Each flow's progress is rounded to a byte. */
            cr_assert_leq((double)most, 1e9 * time_to_s(meter->window_ps) + FLOWS, "seed %d", (int)seed);
        }
    }
}
