#include "models/workload/traffic.h"

bool traffic_build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                   struct built_workload *built, struct error *error)
{
    (void)context, (void)error;
    const struct traffic_workload *settings = workload->settings;
    struct job *job = built->job = job_create(arena, workload->rank_count);
    job->traffic.items = settings->messages.items; /* a job is not changed once it is built */
    job->traffic.count = job->traffic.capacity = settings->messages.count;
    return true;
}

struct step_figures traffic_summarize(const struct workload *workload, const struct built_workload *built,
                                      const struct run_result *result, struct value *summary)
{
    (void)built;
    const struct traffic_workload *settings = workload->settings;
    double bytes = 0;
    int64_t first_ps = TIME_NEVER;
    VEC_EACH(message, &settings->messages) {
        bytes += (double)message->bytes;
        first_ps = MIN(first_ps, message->start_ps);
    }
    struct value *map = value_put_map(summary, "traffic");
    value_put_number(map, "messages", settings->messages.count);
    value_put_number(map, "bytes", bytes);
    if (result->stop == STOP_COMPLETED && result->time_ps > first_ps)
        value_put_number(map, "bytes_per_s", bytes / time_to_s(result->time_ps - first_ps));
    return (struct step_figures){0};
}
