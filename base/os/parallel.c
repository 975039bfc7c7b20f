#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for sched_getaffinity
#include "base/os/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum { THREADS_MAX = 1024 };

struct pool {
    void (*work)(void *context, int32_t index);
    void *context;
    int32_t count;
    atomic_llong next;
};

int32_t core_count(void)
{
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    return (int32_t)MAX(1, count);
}

static void *drain(void *argument)
{
    struct pool *pool = argument;
    for (long long index; (index = atomic_fetch_add(&pool->next, 1)) < pool->count;)
        pool->work(pool->context, (int32_t)index);
    return NULL;
}

void parallel_for(int32_t count, int32_t threads, void (*work)(void *context, int32_t index), void *context)
{
    struct pool pool = {work, context, count, 0};
    pthread_t helpers[THREADS_MAX];
    threads = threads > 0 ? threads : core_count();
    int32_t wanted = MIN(MIN(threads, count), THREADS_MAX) - 1, started = 0;
    /* If the system grants fewer threads, those that it does grant do all the work. */
    while (started < wanted && pthread_create(&helpers[started], NULL, drain, &pool) == 0)
        started++;
    drain(&pool);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
