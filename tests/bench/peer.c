/* podsim and SimGrid on the same messages. */
#include "tests/bench/parts.h"

#include "models/fabric/fabric.h"
#include "sim/engine.h"
#include "sim/random.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHIPS = 256, FLOWS = 20000, SENDERS = 570 };
static const double AGREEMENT = 1e-6, PAUSE_S = 10e-6;

struct cost bench_unit(struct bench *bench)
{
    if (!bench->unit.output)
        bench->unit = measure(bench, 0, (const char *const[]){bench->peer, "ring", "1024", "1073741824", NULL});
    return bench->unit;
}

static double read_time(FILE *file)
{
    char line[64];
    if (!file || !fgets(line, sizeof line, file))
        bench_die("SimGrid printed too few times");
    return strtod(line, NULL);
}

static void compare(struct bench *bench, struct cost peer, struct cost own, double disagreement, double target)
{
    report_cost("SimGrid", peer);
    report_cost("podsim --no-shortcuts", own);
    report_at_most(bench, "largest relative difference in time", disagreement, "", AGREEMENT);
    report_at_least(bench, "SimGrid's CPU time over podsim's", peer.cpu_s / own.cpu_s, "x", target);
    report_at_least(bench, "SimGrid's memory over podsim's", peer.peak_bytes / own.peak_bytes, "x", 1);
}

void bench_ring(struct bench *bench)
{
    puts("A 1 GiB ring all-reduce over 1,024 ranks");
    struct cost peer = bench_unit(bench), own = MEASURE_PODSIM(bench, 0, "run", SCENARIO("ring"), "--no-shortcuts");
    FILE *file = fopen(peer.output, "r");
    compare(bench, peer, own, fabs(printed_number(bench, own, "time_s") / read_time(file) - 1), 50);
    fclose(file);
}

/* Start times come from a rehearsal in which each sender pauses briefly between its flows, so that on average about 500
 * are active. The pause keeps starts and ends on different instants. */
struct rehearsal {
    struct engine *engine;
    const struct fabric *fabric;
    struct route route;
    gsl_rng *random;
    struct text csv;
    int32_t flows;
};

static void send_next(void *object, int64_t unused);

static void pause_sender(void *object, const struct path *path)
{
    (void)path;
    struct rehearsal *rehearsal = object;
    engine_after(rehearsal->engine, time_from_s(gsl_ran_exponential(rehearsal->random, PAUSE_S)),
                 (struct event){send_next, rehearsal, 0});
}

static void send_next(void *object, int64_t unused)
{
    (void)unused;
    struct rehearsal *rehearsal = object;
    if (rehearsal->flows++ >= FLOWS)
        return;
    struct route_request ends = {.from = (int32_t)gsl_rng_uniform_int(rehearsal->random, CHIPS)};
    ends.to = (ends.from + 1 + (int32_t)gsl_rng_uniform_int(rehearsal->random, CHIPS - 1)) % CHIPS;
    int64_t bytes = (int64_t)exp2(gsl_ran_flat(rehearsal->random, 16, 26)), now_ps = rehearsal->engine->now_ps;
    text_printf(&rehearsal->csv, "%d,%d,%lld,%.12f\n", ends.from, ends.to, (long long)bytes, time_to_s(now_ps));

    fabric_route(rehearsal->fabric, &ends, &rehearsal->route);
    int32_t count = rehearsal->route.links.count;
    struct hop *hops = NEW_ARRAY(rehearsal->route.arena, struct hop, count);
    for (int32_t i = 0; i < count; i++)
        hops[i] = (struct hop){rehearsal->route.links.items[i], 1};
    struct path *path = NEW(rehearsal->route.arena, struct path);
    *path = (struct path){.hops = hops, .hop_count = count, .contended_count = count};
    engine_start_flow(rehearsal->engine, (struct flow){path, pause_sender, rehearsal, bytes, .wire_bytes = bytes});
}

static const char *write_flows(struct bench *bench, const struct tier_spec *tier)
{
    struct arena *arena = arena_create(NULL);
    struct error error;
    struct rehearsal rehearsal = {.fabric = fabric_build(arena, tier, 1, 0, &error),
                                  .route = {.arena = arena},
                                  .random = random_stream(arena, 1, "flows", 0),
                                  .csv = {.arena = arena}};
    if (!rehearsal.fabric)
        bench_die("%s", error.message);
    struct engine *engine = rehearsal.engine =
        engine_create(arena, &fair_network, meter_create(arena, rehearsal.fabric->links.count, 0),
                      NEW_ARRAY(arena, struct link_spec, rehearsal.fabric->links.count));
    for (int32_t link = 0; link < rehearsal.fabric->links.count; link++)
        engine_set_bandwidth(engine, link, (double)rehearsal.fabric->links.items[link].bytes_per_s);
    text_printf(&rehearsal.csv, "src,dst,size,start\n");
    for (int sender = 0; sender < SENDERS; sender++)
        pause_sender(&rehearsal, NULL);
    while (engine_next_ps(engine) != TIME_NEVER) {
        engine_advance(engine, engine_next_ps(engine));
        engine_run_instant(engine);
    }
    const char *path = bench_write(bench, "flows.csv", &rehearsal.csv);
    arena_destroy(arena);
    return path;
}

/* Compares every flow's arrival. */
static double disagreement(const char *database, struct cost peer)
{
    sqlite3 *store = NULL;
    sqlite3_stmt *rows = NULL;
    if (sqlite3_open(database, &store) ||
        sqlite3_prepare_v2(store, "SELECT start_s, end_s FROM messages ORDER BY message_id", -1, &rows, NULL))
        bench_die("%s: %s", database, sqlite3_errmsg(store));
    FILE *file = fopen(peer.output, "r");
    double worst = 0, busy_s = 0, end_s = 0;
    for (int flow = 0; flow < FLOWS; flow++) {
        double own_s = sqlite3_step(rows) == SQLITE_ROW ? sqlite3_column_double(rows, 1) : 0;
        worst = fmax(worst, fabs(own_s / read_time(file) - 1));
        busy_s += own_s - sqlite3_column_double(rows, 0);
        end_s = fmax(end_s, own_s);
    }
    printf("  %-58s %9.0f\n", "flows active at once, on average", busy_s / end_s);
    fclose(file);
    sqlite3_finalize(rows);
    sqlite3_close(store);
    return worst;
}

static void compare_flows(struct bench *bench, const struct tier_spec *tier, const char *shape, double target)
{
    const char *kind = tier->kind->kind.name, *flows = write_flows(bench, tier);
    printf("20,000 random flows on a %s of 256 chips\n", kind);
    struct text text = {.arena = bench->arena};
    text_printf(&text,
                "system: {fabric: [{kind: %s, %s, bandwidth: 100 GB/s, latency: 1 us}]}\n"
                "workload: {kind: traffic, file: flows.csv}\n",
                kind, shape);
    const char *scenario = bench_write(bench, "flows.yaml", &text), *database = bench_path(bench, "flows.db");
    struct cost peer = measure(bench, 0, (const char *const[]){bench->peer, kind, flows, NULL});
    struct cost own = MEASURE_PODSIM(bench, 0, "run", scenario, "--no-shortcuts");
    MEASURE_PODSIM(bench, 0, "run", scenario, "--detail", "messages", "-o", database);
    compare(bench, peer, own, disagreement(database, peer), target);
}

void bench_flows(struct bench *bench)
{
    struct tier_spec torus = {.kind = tier_kind_named("torus"),
                              .dims = {16, 16},
                              .dim_count = 2,
                              .bytes_per_s = 100000000000,
                              .routing = ROUTING_SINGLE};
    struct tier_spec tree = {.kind = tier_kind_named("fat-tree"),
                             .size = CHIPS,
                             .leaf = 16,
                             .oversubscription = 2,
                             .bytes_per_s = 100000000000};
    compare_flows(bench, &torus, "dims: [16, 16], routing: dimension-order", 80);
    compare_flows(bench, &tree, "size: 256, leaf: 16, oversubscription: 2", 30);
}
