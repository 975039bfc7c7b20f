/* Builds a program's job. Each rank walks down one shared tree of steps as the lines go by, so ranks that do alike end
 * at the same node, and their program is made once. The time taken is that of visiting each line's ranks. */
#include "models/workload/program.h"

#include "base/ranks.h"
#include "models/diagnosis/cause.h"
#include "models/workload/program_lower.h"

#include <string.h>

/* Up to this many ranks, sharing programs saves less than line numbers in a diagnosis are worth. */
enum { RANKS_WITH_OWN_LINES = 64 };

struct step_node {
    struct program_step step;
    struct step_node *parent, *last_child, *same_hash;
    int32_t depth;
    const struct block *lowered[2][2]; /* by whether launches are serial, and whether threads are swapped */
};

struct step_tree {
    struct arena *arena;
    struct map children;
    struct step_node root;
    struct step_node **place; /* by rank */
};

void program_add_part(struct arena *arena, struct program *program, int32_vec ranks)
{
    int32_t index = program->groups.count - 1;
    struct program_group *group = &program->groups.items[index];
    struct program_membership *memberships = NEW_ARRAY(arena, struct program_membership, ranks.count);
    for (int32_t member = 0; member < ranks.count; member++) {
        int32_t rank = ranks.items[member];
        memberships[member] = (struct program_membership){group->parts.count, member, program->slot_counts[rank]++};
        if (index)
            *map_slot(arena, &program->memberships, pair_key(index, rank)) = &memberships[member];
    }
    VEC_PUSH(arena, &group->parts, ranks);
}

bool program_membership(const struct program *program, int32_t group, int32_t rank, struct program_membership *own)
{
    if (!group) {
        *own = (struct program_membership){.member = rank};
        return true;
    }
    const struct program_membership *found = map_get(&program->memberships, pair_key(group, rank));
    if (found)
        *own = *found;
    return found;
}

static bool shares_device(const struct program *program, int32_t group, int32_t rank, int32_t part)
{
    if (!program->device_twin || program->groups.items[group].on_host)
        return false;
    struct program_membership own;
    for (int32_t twin = program->device_twin[rank]; twin != rank; twin = program->device_twin[twin])
        if (program_membership(program, group, twin, &own) && own.part == part)
            return true;
    return false;
}

static struct program_step step_of(const struct program *program, const struct program_line *line, int32_t rank)
{
    struct program_step step = {.line = line, .stream = MAX(line->stream, 0), .line_number = line->line};
    if (line->kind == LINE_COMPUTE && line->stream == STREAM_DEFAULT)
        step.stream = program->named_streams + STREAM_COMPUTE;
    if (line->kind == LINE_COMPUTE || line->kind == LINE_WAIT || line->kind >= LINE_CRASH)
        return step;

    const struct program_group *group = &program->groups.items[line->group];
    struct program_membership own = {0}, peer = {0};
    program_membership(program, line->group, rank, &own);
    step.slot = own.slot;
    if (line->stream == STREAM_DEFAULT)
        step.stream =
            group->stream != STREAM_DEFAULT ? group->stream : program->named_streams + STREAM_FIRST_GROUP + own.slot;
    int32_t size = group->parts.items[own.part].count;
    if (line->has_peer && line->peer < 0) {
        step.peer = (own.member + (line->peer == PEER_NEXT ? 1 : size - 1)) % size;
    } else if (line->has_peer) {
        program_membership(program, line->group, line->peer, &peer);
        step.peer = peer.member;
    }
    if (group->has_splits && line->kind == LINE_COLLECTIVE && line->call.op == CALL_ALL_TO_ALL) {
        step.members = size;
        step.peer = own.member;
    }
    step.shares_device = line->kind <= LINE_RECV && shares_device(program, line->group, rank, own.part);
    if (program->lazy_peers && (line->kind == LINE_SEND || line->kind == LINE_RECV) && !group->on_host)
        step.distance = (size + (line->kind == LINE_SEND ? 1 : -1) * (step.peer - own.member)) % size;
    return step;
}

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && !strcmp(a, b));
}

static bool same_line(const struct program *program, const struct program_line *a, const struct program_line *b)
{
    const struct call *x = &a->call, *y = &b->call;
    return a->kind == b->kind && a->async == b->async && a->stream == b->stream && a->time_ps == b->time_ps &&
           a->times == b->times && x->op == y->op && x->dtype == y->dtype && x->algorithm == y->algorithm &&
           x->reduction == y->reduction && x->bytes == y->bytes && x->factor == y->factor &&
           program->groups.items[a->group].on_host == program->groups.items[b->group].on_host &&
           a->send_bytes.items == b->send_bytes.items && a->keep == b->keep && a->all_groups == b->all_groups &&
           a->written_as == b->written_as && same_text(a->name, b->name) && same_text(a->label, b->label);
}

static bool same_step(const struct program *program, const struct program_step *a, const struct program_step *b)
{
    return a->slot == b->slot && a->peer == b->peer && a->stream == b->stream && a->distance == b->distance &&
           a->members == b->members && a->shares_device == b->shares_device &&
           (a->line == b->line || (program->rank_count > RANKS_WITH_OWN_LINES && same_line(program, a->line, b->line)));
}

static uint64_t child_key(const struct step_node *parent, const struct program_step *step)
{
    const struct program_line *line = step->line;
    uint64_t key = hash_mix((uintptr_t)parent, pair_key(step->slot, step->peer));
    key = hash_mix(hash_mix(key, pair_key(step->stream, (int32_t)line->kind)), (uint64_t)line->call.bytes);
    key = hash_mix(hash_mix(key, (uint64_t)line->time_ps), (uint64_t)line->times + (uint64_t)step->distance);
    return hash_text(hash_text(key, line->name ? line->name : ""), line->label ? line->label : "");
}

static struct step_node *descend(struct step_tree *tree, const struct program *program, struct step_node *parent,
                                 const struct program_step *step)
{
    struct step_node *child = parent->last_child;
    if (!child || !same_step(program, &child->step, step)) {
        void **slot = map_slot(tree->arena, &tree->children, child_key(parent, step));
        for (child = *slot; child; child = child->same_hash)
            if (child->parent == parent && same_step(program, &child->step, step))
                break;
        if (!child) {
            child = NEW(tree->arena, struct step_node);
            *child = (struct step_node){*step, parent, .same_hash = *slot, .depth = parent->depth + 1};
            *slot = child;
        }
    }
    if (child->step.line_number != step->line_number)
        child->step.line_number = 0;
    return parent->last_child = child;
}

static const struct block *lower_node(struct arena *arena, const struct program *program, struct step_node *leaf,
                                      bool serial, bool swapped, struct error *error)
{
    if (leaf->lowered[serial][swapped])
        return leaf->lowered[serial][swapped];
    struct program_step *steps = NEW_ARRAY(arena, struct program_step, leaf->depth);
    for (const struct step_node *node = leaf; node->parent; node = node->parent)
        steps[node->depth - 1] = node->step;
    if (swapped)
        program_swap_threads(steps, leaf->depth);
    leaf->lowered[serial][swapped] = program_lower(arena, program, steps, leaf->depth, serial, error);
    arena_free(steps);
    return leaf->lowered[serial][swapped];
}

static bool assign_programs(struct arena *scratch, const struct program *program, struct job *job, struct error *error)
{
    struct step_tree tree = {.arena = scratch, .place = NEW_ARRAY(scratch, struct step_node *, program->rank_count)};
    for (int32_t rank = 0; rank < program->rank_count; rank++)
        tree.place[rank] = &tree.root;
    VEC_EACH(line, &program->lines) {
        VEC_EACH(rank, line->ranks) {
            struct program_step step = step_of(program, line, *rank);
            tree.place[*rank] = descend(&tree, program, tree.place[*rank], &step);
        }
    }

    int32_vec serial = ranks_sorted(scratch, &program->serial_launch),
              swapped = ranks_sorted(scratch, &program->swap_threads);
    for (int32_t rank = 0; rank < program->rank_count; rank++) {
        job->ranks.items[rank].program = lower_node(job->arena, program, tree.place[rank], ranks_contain(&serial, rank),
                                                    ranks_contain(&swapped, rank), error);
        if (!job->ranks.items[rank].program)
            return false;
    }
    return true;
}

static void add_groups(const struct program *program, struct job *job)
{
    VEC_EACH(written, &program->groups) {
        const char *origin = arena_printf(job->arena, "set by workload.groups.%s.timeout", written->name);
        VEC_EACH(part, &written->parts) {
            struct group *group = job_add_group(job, written->name, part->items, part->count);
            group->on_host = written->on_host;
            group->timeout_ps = written->timeout_ps;
            group->timeout_origin = written->timeout_ps ? origin : NULL;
        }
    }
}

/* A process takes the device whose number is its place among its node's processes. */
static void crash_without_device(struct arena *scratch, const struct program *program,
                                 const struct build_context *context, struct job *job)
{
    const struct system *system = context->system;
    struct block *crash = NEW(job->arena, struct block);
    const char *message = arena_printf(
        job->arena, "invalid device ordinal: a node runs more processes than the %d devices that the job can see there",
        program->visible_devices);
    VEC_PUSH(job->arena, &crash->ops, (struct op){.kind = OP_CRASH, .label = CAUSE_DEVICE_COUNT, .name = message});

    int32_t *processes = NEW_ARRAY(scratch, int32_t, divide_up(system->fabric->chip_count, system->chips_per_node));
    for (int32_t rank = 0; rank < program->rank_count; rank++) {
        int32_t chip = context_chip(context, rank);
        if (processes[chip / system->chips_per_node]++ >= program->visible_devices)
            job->ranks.items[rank].program = crash;
    }
}

bool program_build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                   struct built_workload *built, struct error *error)
{
    const struct program *program = workload->settings;
    struct job *job = built->job = job_create(arena, program->rank_count);
    job->verify = program->verify;
    job->has_labels = program->has_labels;
    job->jitter = program->jitter;
    job->suspects = ranks_sorted(arena, &program->suspects);
    add_groups(program, job);

    struct arena *scratch = arena_create(arena);
    bool built_all = assign_programs(scratch, program, job, error);
    if (built_all && program->visible_devices)
        crash_without_device(scratch, program, context, job);
    arena_destroy(scratch);
    return built_all;
}

bool program_is_data_parallel(const struct program *program)
{
    bool computes = false;
    VEC_EACH(line, &program->lines) {
        if (line->ranks->count != program->rank_count || line->kind == LINE_SEND || line->kind == LINE_RECV ||
            line->call.matrix || (line->has_peer && line->peer != 0))
            return false;
        computes |= line->kind == LINE_COMPUTE && line->time_ps > 0;
    }
    return computes && program->groups.count == 1 && !program->serial_launch.count;
}

void program_resize(struct arena *arena, const struct workload *workload, struct workload *smaller)
{
    const struct program *whole = workload->settings;
    int32_t rank_count = smaller->rank_count;
    if (rank_count == whole->rank_count)
        return;
    struct program *program = arena_copy(arena, whole, 1, sizeof *whole);
    struct program_group *world = arena_copy(arena, whole->groups.items, 1, sizeof *world);
    int32_vec *ranks = arena_copy(arena, world->parts.items, 1, sizeof *ranks);
    program->rank_count = ranks->count = rank_count;
    world->parts.items = ranks;
    program->groups.items = world;
    program->lines.items =
        arena_copy(arena, whole->lines.items, (size_t)whole->lines.count, sizeof *whole->lines.items);
    VEC_EACH(line, &program->lines) {
        line->ranks = ranks;
        if (line->kind == LINE_COMPUTE)
            line->time_ps = time_from_s(time_to_s(line->time_ps) * whole->rank_count / rank_count);
    }
    smaller->settings = program;
}
