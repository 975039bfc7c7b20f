#include "scenarios/read/recovery/recovery.h"

#include "models/recovery/ground.h"
#include "models/recovery/resize.h"
#include "models/recovery/script.h"
#include "models/workload/runtime_settings.h"
#include "scenarios/read/formats/text.h"

#include <math.h>
#include <string.h>

#define WAIT_MAX_S 1e8

enum { POLICIES_MAX = 16 };

#define CHECKPOINT(member) FIELD(struct checkpoint_settings, member)
static const struct key checkpoint_keys[] = {
    {"mode", KEY_CHOICE, CHECKPOINT(mode), "How it is saved; default blocking.", .choices = checkpoint_mode_names},
    {"every", KEY_VALUE, NO_FIELD, "The useful work between checkpoints, as a time; or optimal, or never.",
     .required = true, .forms = FORM_NUMBER | FORM_TEXT},
    {"cost", KEY_TIME, CHECKPOINT(cost_s), "How long each holds the job; by default, from its size.",
     .max = WAIT_MAX_S},
    {"write", KEY_TIME, CHECKPOINT(write_s), "How long it then takes to reach storage; by default, from its size.",
     .max = WAIT_MAX_S, .only = "async"},
    {"store_every", KEY_TIME, CHECKPOINT(store_every_s), "The work between those that also reach storage; default 3 h.",
     .positive = true, .or_never = true, .only = "in-memory"},
    {"size", KEY_BYTES, CHECKPOINT(size_bytes), "All the state to save; by default the workload's.", .positive = true},
    {"storage_bandwidth", KEY_BANDWIDTH, CHECKPOINT(storage_bytes_per_s),
     "To and from storage, for the whole job; default 1 GB/s for each node.", .positive = true},
    {"host_bandwidth", KEY_BANDWIDTH, CHECKPOINT(host_bytes_per_s), "From one chip to its host; default 25 GB/s.",
     .positive = true, .only = "async in-memory"},
    {0},
};

static bool read_interval(struct reader *reader, const struct value *node, void *out)
{
    struct checkpoint_settings *checkpoint = out;
    const struct value *every = value_get(node, "every");
    static const char *const words[] = {"optimal", "never", "none", NULL};
    int32_t word = every->kind == VALUE_TEXT ? name_find(every->text, words) : -1;
    checkpoint->optimal = word == 0;
    if (word >= 0)
        return true;
    const char *nearest = every->kind == VALUE_TEXT ? name_nearest(every->text, words) : NULL;
    if (nearest)
        return FAIL_AT(reader, every, "'%s' is no time; did you mean '%s'?", every->text, nearest);
    return read_quantity(reader, every, QUANTITY_TIME, &checkpoint->every_s) &&
           (checkpoint->every_s > 0 || FAIL_AT(reader, every, "must be more than 0"));
}

static const struct section checkpoint_section = {.keys = checkpoint_keys, .selector = "mode", .finish = read_interval};

static const struct key spares_keys[] = {
    {"unit", KEY_CHOICE, FIELD(struct spares_settings, unit), "What is swapped; default auto.",
     .choices = (const char *const[]){"auto", "node", "chip", NULL}},
    {"restart", KEY_TIME, FIELD(struct spares_settings, restart_s), "The time to restart on spares; default `restart`.",
     .max = WAIT_MAX_S},
    {0},
};

static const struct key shrink_keys[] = {
    {"restart", KEY_TIME, FIELD(struct shrink_settings, restart_s), "The time to shrink or regrow; default `restart`.",
     .max = WAIT_MAX_S},
    {"min_replicas", KEY_INTEGER, FIELD(struct shrink_settings, min_replicas),
     "The fewest data-parallel replicas to run with; default 1.", .min = 1},
    {"regrow", KEY_CHOICE, FIELD(struct shrink_settings, regrow), "When repaired replicas rejoin; default on-repair.",
     .choices = (const char *const[]){"on-repair", "on-restart", "never", NULL}},
    {"rollback", KEY_BOOL, FIELD(struct shrink_settings, rollback),
     "Whether it goes back to a checkpoint; default true. If not, and other replicas hold all the state, only the step "
     "in progress is lost."},
    {0},
};

static const struct key reroute_keys[] = {
    {"after", KEY_TIME, FIELD(struct reroute_settings, after_s),
     "How long a link is down before messages go round it; default `detect` if that is given, or else 0.",
     .max = WAIT_MAX_S},
    {0},
};

#define RECOVERY(member) FIELD(struct recovery, member)
static const struct key recovery_keys[] = {
    {"policy", KEY_VALUE, NO_FIELD,
     "none (the default), restart, spares, shrink, reroute, a .lua file, or a list tried in order.",
     .forms = FORM_TEXT | FORM_LIST},
    {"detect", KEY_TIME, RECOVERY(detect_s),
     "From a failure until it is noticed; by default the timeout or heartbeat that would.", .max = WAIT_MAX_S},
    {"restart", KEY_TIME, RECOVERY(restart_s),
     "From then until work resumes, with loading; by default 5 min and the time to load the checkpoint.",
     .max = WAIT_MAX_S},
    {"checkpoint", KEY_SECTION, RECOVERY(checkpoint), "By default there are none.", .section = &checkpoint_section},
    {"evict_below", KEY_FRACTION, RECOVERY(evict_below),
     "Slow chips are given up when the job falls below this share of its speed; by default they never are."},
    {"spares", KEY_SECTION, RECOVERY(spares), "For the spares policy.",
     .section = &(const struct section){.keys = spares_keys}},
    {"shrink", KEY_SECTION, RECOVERY(shrink), "For the shrink policy.",
     .section = &(const struct section){.keys = shrink_keys}},
    {"reroute", KEY_SECTION, RECOVERY(reroute), "For the reroute policy.",
     .section = &(const struct section){.keys = reroute_keys}},
    {0},
};

const struct section recovery_section = {.keys = recovery_keys};

static bool read_script(struct reader *reader, const struct value *at, struct policy *policy)
{
    const struct file *file = reader_file(reader, at);
    if (!file)
        return false;
    file = text_decode(reader->arena, file, reader->error);
    if (file) {
        /* Lua's own program passes over a first line such as #!/usr/bin/lua. */
        policy->source = file->data[0] == '#' ? arena_printf(reader->arena, "--%s", file->data) : file->data;
        if (script_check(policy, reader->error))
            return true;
    }
    reader_locate_error(reader, at);
    return false;
}

static bool read_policy(struct reader *reader, const struct value *at, struct recovery *recovery)
{
    struct policy policy = {.kind = POLICY_SCRIPT};
    if (!read_text(reader, at, &policy.name))
        return false;
    if (recovery->policies.count == POLICIES_MAX)
        return FAIL_AT(reader, at, "there are more than %d policies", POLICIES_MAX);
    if (path_has_suffix(policy.name, ".lua")) {
        if (!read_script(reader, at, &policy))
            return false;
    } else {
        int32_t kind = name_find(policy.name, policy_names);
        if (kind < 0)
            return FAIL_AT(reader, at, "unknown policy '%s'; %s; or name a .lua file", policy.name,
                           name_advice(reader->arena, policy.name, policy_names));
        policy = (struct policy){.kind = (enum policy_kind)kind, .name = policy_names[kind]};
    }
    if (policy.kind != POLICY_SCRIPT &&
        (recovery_lists(recovery, POLICY_RESTART) || recovery_lists(recovery, POLICY_NONE)))
        reader_warn(reader, at, "is never tried, since `restart` and `none` always apply; put it first");
    VEC_PUSH(reader->arena, &recovery->policies, policy);
    return true;
}

static bool read_policies(struct reader *reader, const struct value *at, struct recovery *recovery)
{
    if (!at || at->kind != VALUE_LIST)
        return !at || read_policy(reader, at, recovery);
    VEC_EACH(item, &at->children)
        if (!read_policy(reader, *item, recovery))
            return false;
    return at->children.count || FAIL_AT(reader, at, "the list is empty; use `none`");
}

static bool check_checkpoint(struct reader *reader, const struct value *node,
                             const struct checkpoint_settings *checkpoint, const struct workload *workload)
{
    if (!node || checkpoint->size_bytes > 0 || workload->checkpoint_bytes > 0 ||
        (isinf(checkpoint->every_s) && !checkpoint->optimal))
        return true;
    if (checkpoint->cost_s < 0)
        return FAIL_AT(reader, node, "needs `cost` or `size`, since a %s workload has no state whose size is known",
                       workload->kind->name);
    if (checkpoint->mode == CHECKPOINT_ASYNC && checkpoint->write_s < 0)
        reader_warn(reader, node, "has no `write` or `size`, so it is taken to reach storage at once");
    return true;
}

static void warn_of_idle_policies(struct reader *reader, const struct value *node, const struct recovery *recovery,
                                  const struct experiment *experiment)
{
    const struct workload *workload = &experiment->workload;
    const struct value *at = value_at(node, "policy");
    bool spares = recovery_lists(recovery, POLICY_SPARES), shrink = recovery_lists(recovery, POLICY_SHRINK);
    if (!value_get(node, "policy"))
        reader_warn(reader, node, "has no `policy`, so the first failure ends the job");
    if (spares && home_busy_ranks(workload) == experiment->system->fabric->chip_count)
        reader_warn(reader, at, "there are no spares, since the workload uses every chip; set workload.chips");
    int32_t replica_ranks = resize_replica_ranks(workload);
    if (shrink && (!replica_ranks || workload->rank_count / replica_ranks <= recovery->shrink.min_replicas))
        reader_warn(
            reader, at,
            "this workload has no data-parallel replicas to drop, so `shrink` waits for repairs as `restart` does");
    if (!recovery->shrink.rollback && workload->shards_state)
        reader_warn(reader, value_at(value_get(node, "shrink"), "rollback"),
                    "has no effect: the state is sharded across the replicas, so a failure goes back to a checkpoint; "
                    "each has a whole copy only under Adam, with `sharding: none` or fsdp.shard_size");
    double retry_s = time_to_s(experiment->runtime->retry_budget_ps);
    if (recovery_lists(recovery, POLICY_REROUTE) && retry_s > 0 && reroute_after_s(recovery) > retry_s)
        reader_warn(reader, at,
                    "the transport gives up after %s, before messages are rerouted, so each such outage costs a "
                    "restart; lower reroute.after, or raise runtime.retry_budget",
                    format_seconds(retry_s).text);
    if (recovery->evict_below > 0 && !spares && !shrink)
        reader_warn(reader, value_at(node, "evict_below"), "has no effect without the spares or shrink policy");
    if (recovery_lists(recovery, POLICY_SCRIPT))
        return;
    for (enum policy_kind kind = POLICY_SPARES; kind <= POLICY_REROUTE; kind++) {
        bool used =
            recovery_lists(recovery, kind) || (kind == POLICY_SHRINK && recovery_lists(recovery, POLICY_REROUTE));
        if (!used && value_get(node, policy_names[kind]))
            reader_warn(reader, value_at(node, policy_names[kind]), "has no effect without that policy");
    }
}

bool read_recovery(struct reader *reader, const struct value *root, struct experiment *experiment)
{
    const struct value *node = value_get(root, "recovery");
    if (!node)
        return true;
    struct recovery *recovery = arena_copy(reader->arena, &recovery_defaults, 1, sizeof *recovery);
    if (!read_section(reader, node, &recovery_section, recovery) ||
        !read_policies(reader, value_get(node, "policy"), recovery) ||
        !check_checkpoint(reader, value_get(node, "checkpoint"), &recovery->checkpoint, &experiment->workload))
        return false;
    warn_of_idle_policies(reader, node, recovery, experiment);
    bool acts = recovery->policies.count && recovery->policies.items[0].kind != POLICY_NONE;
    if (acts || value_get(root, "campaign"))
        experiment->recovery = recovery;
    else if (value_get(node, "checkpoint"))
        reader_warn(reader, value_at(node, "checkpoint"), "has no effect without a policy or a campaign");
    return true;
}
