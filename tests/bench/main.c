/* bench PODSIM PEER FOLDER [PART...]: measures speed as ratios within one run. Exits 1 if a target is missed. */
#include "tests/bench/parts.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    void (*run)(struct bench *bench);
} parts[] = {{"ring", bench_ring},
             {"flows", bench_flows},
             {"steps", bench_steps},
             {"lossless", bench_lossless},
             {"store", bench_store},
             {"scaling", bench_scaling},
             {"diagnosis", bench_diagnosis},
             {"campaign", bench_campaign},
             {"advice", bench_advice},
             {"sweep", bench_sweep},
             {"asymmetric", bench_asymmetric},
             {"layouts", bench_layouts},
             {"plan", bench_plan}};

static void run_part(struct bench *bench, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strcmp(parts[i].name, name) == 0) {
            parts[i].run(bench);
            return;
        }
    bench_die("there is no part named %s", name);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        bench_die("usage: bench PODSIM PEER FOLDER [PART...]");
    struct bench bench = {.arena = arena_create(NULL), .podsim = argv[1], .peer = argv[2], .folder = argv[3]};
    for (int i = 4; i < argc; i++)
        run_part(&bench, argv[i]);
    for (size_t i = 0; argc == 4 && i < COUNT_OF(parts); i++)
        parts[i].run(&bench);
    printf("%d target%s missed\n", bench.misses, bench.misses == 1 ? "" : "s");
    arena_destroy(bench.arena);
    return bench.misses > 0;
}
