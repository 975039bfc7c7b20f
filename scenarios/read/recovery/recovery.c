#include "scenarios/read/recovery/recovery.h"

#include "models/recovery/campaign/services.h"

#include "scenarios/read/formats/text.h"

#include <math.h>
#include <string.h>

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
    {"network", KEY_CHOICE, CHECKPOINT(network),
     "Whether its bytes share the job's fabric; by default only copies between hosts do.",
     .choices = (const char *const[]){"auto", "separate", "shared", NULL}},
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

#define DIAGNOSIS(member) FIELD(struct diagnosis_settings, member)
static const struct key diagnosis_keys[] = {
    {"time", KEY_TIME, DIAGNOSIS(time_s), "From noticing a failure to naming a node; default 0.", .max = WAIT_MAX_S},
    {"accuracy", KEY_FRACTION, DIAGNOSIS(accuracy), "How often that is the right one; default 1.", .min = 0.01},
    {"quarantine", KEY_TIME, DIAGNOSIS(quarantine_s), "How long a wrongly blamed node is out of service; default 2 h.",
     .or_never = true},
    {0},
};

#define RECOVERY(member) FIELD(struct recovery, member)
#define POLICY_KEY(id, name, file)                                                                                     \
    {name, KEY_SECTION, RECOVERY(of[id]), "For that policy.", .section = &(const struct section){.keys = file##_keys}},
static const struct key recovery_keys[] = {
    {"policy", KEY_VALUE, NO_FIELD,
     "none (the default), restart, a policy that has a key below, a .lua file, or a list tried in order.",
     .forms = FORM_TEXT | FORM_LIST},
    {"detect", KEY_TIME, RECOVERY(detect_s),
     "From a failure until it is noticed; by default the timeout or heartbeat that would.", .max = WAIT_MAX_S},
    {"restart", KEY_TIME, RECOVERY(restart_s),
     "From then until work resumes, with loading; by default 5 min and the time to load the checkpoint.",
     .max = WAIT_MAX_S},
    {"checkpoint", KEY_SECTION, RECOVERY(checkpoint), "By default there are none.", .section = &checkpoint_section},
    {"diagnosis", KEY_SECTION, RECOVERY(diagnosis), "By default it is instant and right.",
     .section = &(const struct section){.keys = diagnosis_keys}},
    {"evict_below", KEY_FRACTION, RECOVERY(evict_below),
     "Slow chips are given up when the job falls below this share of its speed; by default they never are."},
    POLICIES(POLICY_KEY){0},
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
        if (script_check(policy, service_names, reader->error))
            return true;
    }
    reader_locate_error(reader, at);
    return false;
}

static bool read_policy(struct reader *reader, const struct value *at, struct recovery *recovery)
{
    struct policy policy = {.id = POLICY_SCRIPT};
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
        policy = (struct policy){.id = (enum policy_id)kind, .name = policy_names[kind]};
    }
    if (policy.id != POLICY_SCRIPT &&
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
    VEC_EACH(part, &workload->parts)
        if (!workload->coupled && !check_checkpoint(reader, node, checkpoint, &part->workload))
            return false;
    if (!node || workload->parts.count || checkpoint->size_bytes > 0 || workload->checkpoint_bytes > 0 ||
        (isinf(checkpoint->every_s) && !checkpoint->optimal))
        return true;
    if (checkpoint->cost_s < 0)
        return FAIL_AT(reader, node, "needs `cost` or `size`, since a %s workload has no state whose size is known",
                       workload->kind->kind.name);
    if (checkpoint->mode == CHECKPOINT_ASYNC && checkpoint->write_s < 0)
        reader_warn(reader, node, "has no `write` or `size`, so it is taken to reach storage at once");
    return true;
}

/* Each of several jobs recovers on its own, so a policy is of use if it is to one. */
static const char *useless_for_all(struct arena *arena, const struct policy_kind *kind,
                                   const struct experiment *experiment, const struct recovery *recovery)
{
    const char *reason = kind->useless(arena, experiment, recovery);
    bool has_spares = workload_busy_ranks(&experiment->workload) < experiment->system->fabric->chip_count;
    VEC_EACH(part, &experiment->workload.parts) {
        struct experiment own = *experiment;
        own.workload = part->workload;
        if (!experiment->workload.coupled && (has_spares || !kind->takes_spares) &&
            !kind->useless(arena, &own, recovery))
            return NULL;
    }
    return reason;
}

static void warn_of_idle_policies(struct reader *reader, const struct value *node, const struct recovery *recovery,
                                  const struct experiment *experiment)
{
    bool evicts = false;
    if (!value_get(node, "policy"))
        reader_warn(reader, node, "has no `policy`, so the first failure ends the job");
    for (enum policy_id id = POLICY_RESTART + 1; id < POLICY_COUNT; id++) {
        const struct policy_kind *kind = policy_kinds[id];
        const struct value *keys = value_get(node, policy_names[id]);
        const char *useless = recovery_lists(recovery, id) && kind->useless
                                  ? useless_for_all(reader->arena, kind, experiment, recovery)
                                  : NULL;
        evicts |= recovery_lists(recovery, id) && kind->evict;
        if (useless)
            reader_warn(reader, value_at(node, "policy"), "%s", useless);
        if (value_get(keys, "rollback") && !recovery->of[id].rollback && experiment->workload.shards_state)
            reader_warn(
                reader, value_at(keys, "rollback"),
                "has no effect: the state is sharded across the replicas, so a failure goes back to a checkpoint; "
                "each has a whole copy only under Adam, with `sharding: none` or fsdp.shard_size");
        if (keys && !recovery_uses(recovery, id) && !recovery_lists(recovery, POLICY_SCRIPT))
            reader_warn(reader, keys, "has no effect without that policy");
    }
    if (recovery->evict_below > 0 && !evicts)
        reader_warn(reader, value_at(node, "evict_below"),
                    "has no effect without a policy that gives chips up, such as spares or shrink");
}

bool read_recovery(struct reader *reader, const struct value *root, struct experiment *experiment)
{
    const struct value *node = value_get(root, "recovery");
    if (!node)
        return true;
    struct recovery *recovery = recovery_create(reader->arena);
    if (!read_section(reader, node, &recovery_section, recovery) ||
        !read_policies(reader, value_get(node, "policy"), recovery) ||
        !check_checkpoint(reader, value_get(node, "checkpoint"), &recovery->checkpoint, &experiment->workload))
        return false;
    const struct policy *only = recovery->policies.count == 1 ? recovery->policies.items : NULL;
    const struct policy_kind *kind = only && only->id != POLICY_SCRIPT ? policy_kinds[only->id] : NULL;
    if (kind && kind->suits && !kind->suits(experiment->system->fabric))
        return FAIL_AT(reader, value_at(node, "policy"), "%s", kind->useless(reader->arena, experiment, recovery));
    warn_of_idle_policies(reader, node, recovery, experiment);
    bool acts = recovery->policies.count && recovery->policies.items[0].id != POLICY_NONE;
    if (acts || value_get(root, "campaign"))
        experiment->recovery = recovery;
    else if (value_get(node, "checkpoint"))
        reader_warn(reader, value_at(node, "checkpoint"), "has no effect without a policy or a campaign");
    return true;
}
