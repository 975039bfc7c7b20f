#include "sim/network/fair/clusters/clusters.h"
#include "sim/network/fair/waterfill.h"
#include "sim/random.h"
#include "tests/support/support.h"

enum { LINKS = 24, FLOWS = CLUSTER_FLOWS_MAX, HOPS_MAX = 4 };

struct bench {
    gsl_rng *random;
    struct clusters clusters;
    uint64_t capacities[LINKS], scale;
    struct demand demands[FLOWS];
    struct hop hops[FLOWS][HOPS_MAX];
    struct cluster_place places[FLOWS];
    int32_t most_hops, link_count, one_limited_in;
};

static int32_t below(struct bench *bench, int32_t limit)
{
    return (int32_t)gsl_rng_uniform_int(bench->random, limit);
}

static void add_flow(struct bench *bench, int32_t flow)
{
    struct demand *demand = &bench->demands[flow];
    *demand = (struct demand){
        bench->hops[flow], below(bench, 8) ? bench->most_hops : 1 + below(bench, bench->most_hops),
        .limit = below(bench, bench->one_limited_in) ? RATE_UNBOUNDED : bench->scale * (1 + below(bench, 50))};
    struct cluster *cluster = NULL;
    int32_t link = below(bench, bench->link_count), longest_step = bench->link_count / bench->most_hops;
    for (int32_t i = 0; i < demand->hop_count; i++, link += 1 + below(bench, longest_step)) {
        bench->hops[flow][i] = (struct hop){link % bench->link_count, below(bench, 6) ? 1 : CLUSTER_WEIGHT_MAX};
        struct cluster *other = bench->clusters.links[link % bench->link_count].place.cluster;
        if (other && other != cluster)
            cluster = cluster ? cluster_merge(&bench->clusters, cluster, other) : other;
    }
    cr_assert(cluster_add(&bench->clusters, cluster, &bench->places[flow], demand, &(struct pace){.work = 1}));
}

static bool equals_oracle(struct bench *bench)
{
    struct demand *active[FLOWS];
    uint64_t rates[FLOWS];
    int32_t count = 0;
    for (int32_t flow = 0; flow < FLOWS; flow++)
        if (bench->places[flow].cluster)
            active[count++] = &bench->demands[flow];
    waterfill(bench->capacities, LINKS, active, count, rates);
    bool equal = true;
    for (int32_t i = 0; i < count; i++)
        equal &= cluster_flow_at(bench->places[active[i] - bench->demands])->rate == rates[i];
    return equal;
}

/* Small capacities make ties and rounding common, and the largest come near to overflowing. */
Test(clusters, rates_equal_water_filling_as_they_merge_and_split)
{
    for (uint64_t seed = 0; seed < 240; seed++) {
        struct bench *bench = NEW(test_arena(), struct bench);
        bench->random = random_stream(test_arena(), seed, "clusters", 0);
        bench->scale = (const uint64_t[]){1, 7, 1000000007, ((uint64_t)1 << CLUSTER_CAPACITY_BITS) / 103}[seed % 4];
        bench->one_limited_in = seed % 5 ? 12 : 1;
        bench->most_hops = seed % 3 ? 2 : HOPS_MAX;
        bench->link_count = HOPS_MAX + below(bench, LINKS - HOPS_MAX + 1);
        bench->clusters = (struct clusters){test_arena(), bench->capacities,
                                            .links = NEW_ALIGNED(test_arena(), struct fair_link, LINKS)};
        for (int32_t link = 0; link < LINKS; link++)
            bench->capacities[link] = below(bench, 40) ? bench->scale * (100 + below(bench, 3)) : 0;
        int32_t flow_count = 1 + below(bench, below(bench, 2) ? FLOWS : 30);
        for (int step = 0; step < 150; step++) {
            for (int32_t changes = below(bench, 10) ? 1 : 20; changes > 0; changes--) {
                int32_t flow = below(bench, flow_count);
                if (!bench->places[flow].cluster)
                    add_flow(bench, flow);
                else if (below(bench, 3))
                    cluster_remove(&bench->clusters, &bench->places[flow]);
            }
            clusters_solve(&bench->clusters, 0);
            if (!equals_oracle(bench))
                cr_assert_fail("seed %d, step %d", (int)seed, step);
        }
    }
}
