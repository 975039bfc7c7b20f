#include "models/workload/rl/scheduler.h"

#include "models/workload/rl/samples.h"

#include <math.h>

/* An iteration's time is not quite linear in the lengths. */
enum { REPEATS_MAX = 256 };

void scheduler_submit(struct scheduler *scheduler, struct sequence *sequence)
{
    sequence->known = sequence->start;
    sequence->batch->unfinished++;
    *(scheduler->waiting ? &scheduler->last_waiting->next : &scheduler->waiting) = sequence;
    scheduler->last_waiting = sequence;
}

/* With room for `ahead` more tokens, in whole blocks, and without a prompt that it shares. */
static double own_bytes(const struct scheduler *scheduler, const struct sequence *sequence, double ahead)
{
    const struct kv_cache *cache = &scheduler->cost->cache;
    double tokens = MIN(sequence->known + ahead, scheduler->max_length) + BLOCK_TOKENS / 2.0;
    return kv_cache_bytes(cache, tokens) - sequence->prompt->tokens * cache->token_bytes;
}

static double prompt_bytes(const struct scheduler *scheduler, const struct sequence *sequence)
{
    return sequence->prompt->tokens * scheduler->cost->cache.token_bytes;
}

static double held_bytes(const struct scheduler *scheduler, double ahead)
{
    double bytes = 0;
    VEC_EACH(entry, &scheduler->running)
        bytes += own_bytes(scheduler, *entry, ahead) + prompt_bytes(scheduler, *entry) / (*entry)->prompt->users;
    return bytes;
}

/* Returns the bytes that it frees. */
static double preempt_newest(struct scheduler *scheduler)
{
    struct sequence *sequence = scheduler->running.items[--scheduler->running.count];
    sequence->next = scheduler->waiting;
    scheduler->last_waiting = scheduler->waiting ? scheduler->last_waiting : sequence;
    scheduler->waiting = sequence;
    scheduler->counts->preemptions++;
    scheduler->counts->recomputed_tokens += MAX(sequence->cached - sequence->prompt->tokens, 0);
    sequence->prompt->computed = --sequence->prompt->users > 0;
    return own_bytes(scheduler, sequence, 0) + (sequence->prompt->computed ? 0 : prompt_bytes(scheduler, sequence));
}

/* Its length at its next tool call, or at its end. The calls are evenly spaced in its response. */
static int32_t next_stop(const struct scheduler *scheduler, const struct sequence *sequence)
{
    int64_t turns = scheduler->cost->rollout->tool_calls + 1;
    return sequence->start +
           (int32_t)((sequence->length - sequence->start) * (int64_t)(sequence->tool_calls + 1) / turns);
}

/* A prompt that exceeds the budget is prefilled in chunks. */
static void take_tokens(const struct scheduler *scheduler, struct sequence *sequence, double now_s,
                        struct scheduled *next)
{
    const struct kv_cache *cache = &scheduler->cost->cache;
    int32_t budget = scheduler->cost->engine->max_num_batched_tokens - (int32_t)next->iteration.tokens;
    int32_t needed = sequence->known - sequence->cached;
    sequence->scheduled = sequence->resumes_s > now_s ? 0 : MIN(needed, budget);
    if (sequence->resumes_s > now_s)
        next->resumes_s = MIN(next->resumes_s, sequence->resumes_s);
    if (sequence->scheduled == 0)
        return;
    next->iteration.sequences++;
    next->iteration.tokens += sequence->scheduled;
    if (needed == 1) {
        next->iteration.decode_bytes += kv_cache_bytes(cache, sequence->known);
        next->growth_bytes += cache->token_bytes + (sequence->known < cache->window ? cache->window_token_bytes : 0);
        next->repeats = MIN(next->repeats, next_stop(scheduler, sequence) - sequence->known);
        return;
    }
    double context = sequence->cached + sequence->scheduled / 2.0;
    next->iteration.prefill_bytes += sequence->scheduled * (kv_cache_bytes(cache, context) - cache->state_bytes);
    next->prefill_tokens += sequence->scheduled;
    next->repeats = 1;
}

/* A lone sequence runs even if it does not fit, which the job reports. */
static void admit(struct scheduler *scheduler, double now_s, struct scheduled *next)
{
    const struct engine_model *engine = scheduler->cost->engine;
    double promised_bytes = -1;
    while (scheduler->waiting && scheduler->running.count < engine->max_num_seqs &&
           next->iteration.tokens < engine->max_num_batched_tokens) {
        struct sequence *sequence = scheduler->waiting;
        bool shares = sequence->prompt->users > 0;
        promised_bytes = promised_bytes < 0 ? held_bytes(scheduler, engine->reserved_tokens + 1.0) : promised_bytes;
        promised_bytes += own_bytes(scheduler, sequence, engine->reserved_tokens + 1.0) +
                          (shares ? 0 : prompt_bytes(scheduler, sequence));
        if (promised_bytes > scheduler->cache_bytes && scheduler->running.count > 0)
            return;
        scheduler->waiting = sequence->next;
        sequence->next = NULL;
        sequence->prompt->users++;
        sequence->cached = MIN(sequence->prompt->computed ? sequence->prompt->tokens : 0, sequence->known - 1);
        sequence->prompt->computed = true;
        VEC_PUSH(scheduler->arena, &scheduler->running, sequence);
        take_tokens(scheduler, sequence, now_s, next);
        next->repeats = 1;
    }
}

struct scheduled scheduler_schedule(struct scheduler *scheduler, double now_s)
{
    struct scheduled next = {.repeats = REPEATS_MAX, .resumes_s = INFINITY};
    int32_t running = scheduler->running.count;
    double free_bytes = scheduler->cache_bytes - held_bytes(scheduler, 0);
    while (free_bytes < 0 && scheduler->running.count > 1)
        free_bytes += preempt_newest(scheduler);
    VEC_EACH(sequence, &scheduler->running)
        take_tokens(scheduler, *sequence, now_s, &next);
    if (scheduler->running.count == running)
        admit(scheduler, now_s, &next);
    else
        next.repeats = 1;
    if (next.growth_bytes > 0 && scheduler->running.count > 1)
        next.repeats = (int32_t)MIN(next.repeats, free_bytes / next.growth_bytes + 1);
    next.repeats = MAX(next.repeats, 1);
    scheduler->counts->most_running = MAX(scheduler->counts->most_running, scheduler->running.count);
    return next;
}

/* Returns whether it has finished. */
static bool advance_sequence(struct scheduler *scheduler, struct sequence *sequence, int32_t iterations, double now_s)
{
    const struct rollout *rollout = scheduler->cost->rollout;
    sequence->cached += sequence->scheduled * iterations;
    if (sequence->cached < sequence->known)
        return false;
    int32_t known = MIN(sequence->cached + 1, sequence->length);
    scheduler->counts->output_tokens += known - sequence->known;
    sequence->known = known;
    if (known == sequence->length)
        return true;
    if (known >= next_stop(scheduler, sequence)) {
        uint64_t key = hash_mix(sequence->key, (uint64_t)sequence->tool_calls++);
        sequence->resumes_s = now_s + duration_longest_s(&rollout->tool_time, key, 1);
    }
    return false;
}

void scheduler_advance(struct scheduler *scheduler, int32_t iterations, double now_s)
{
    int32_t kept = 0;
    VEC_EACH(entry, &scheduler->running) {
        struct sequence *sequence = *entry;
        if (!advance_sequence(scheduler, sequence, iterations, now_s)) {
            scheduler->running.items[kept++] = sequence;
            continue;
        }
        sequence->prompt->users--;
        sequence->batch->unfinished--;
        VEC_PUSH(scheduler->arena, &sequence->batch->finished_s, now_s);
    }
    scheduler->running.count = kept;
}
