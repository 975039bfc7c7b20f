#include "scenarios/import/flight_recorder/dump_read.h"

#include "base/os/file.h"
#include "scenarios/import/flight_recorder/pickle.h"
#include "scenarios/import/json_stream.h"
#include "scenarios/read/formats/text.h"

#include <stdio.h>
#include <string.h>

static const char *intern_name(struct dump_pool *pool, struct arena *scratch, const struct plain *plain)
{
    const char *name = plain_name(scratch, plain);
    return dump_intern(pool, name ? name : "");
}

/* Null if they are not ranks. */
static const int32_vec *intern_ranks(struct dump_pool *pool, struct arena *scratch, const struct plain *plain)
{
    int32_vec ranks;
    return plain_ranks(scratch, plain, &ranks) && ranks.count ? dump_intern_ranks(pool, &ranks) : NULL;
}

static const char *call_site(struct dump_pool *pool, const struct plain *frames)
{
    for (int32_t i = 0; i < plain_count(frames); i++) {
        const char *file = plain_text(plain_get(plain_item(frames, i), "filename"), "");
        if (path_has_suffix(file, ".py") && !strstr(file, "/torch/")) {
            char site[256];
            snprintf(site, sizeof site, "%s:%lld", path_last_part(file),
                     (long long)plain_integer(plain_get(plain_item(frames, i), "line"), 0));
            return dump_intern(pool, site);
        }
    }
    return NULL;
}

static enum dump_state read_state(const struct plain *item, int64_t timeout_ms)
{
    const char *state = plain_text(plain_get(item, "state"), "");
    if (strcmp(state, "completed") != 0)
        return strcmp(state, "started") == 0 ? DUMP_STARTED : DUMP_SCHEDULED;
    /* Aborting a communicator ends its kernels, so a call that outlived its timeout only looks completed. */
    int64_t created_ns = plain_integer(plain_get(item, "time_created_ns"), 0);
    int64_t seen_ns = plain_integer(plain_get(item, "time_discovered_completed_ns"), 0);
    bool retired = plain_integer(plain_get(item, "retired"), 0);
    bool aborted = retired && timeout_ms > 0 && created_ns > 0 && (seen_ns - created_ns) / 1000000 >= timeout_ms;
    return aborted ? DUMP_SCHEDULED : DUMP_COMPLETED;
}

static bool read_entry(struct dump_pool *pool, struct arena *scratch, const struct plain *item,
                       struct dump_entry *entry, struct error *error)
{
    const struct plain *group = plain_get(item, "process_group"), *local_group = plain_get(item, "pg_id");
    const char *name = plain_text(plain_get(item, "profiling_name"), NULL);
    int64_t only_sequence = plain_integer(plain_get(item, "seq_id"), -1); /* PyTorch 2.2 and 2.3 have one counter */
    if (!name)
        return FAIL(error, "it has no profiling_name");
    if (!group && !local_group)
        return FAIL(error, "it has no process_group");
    int32_t op = torch_op(name);
    bool by_output = op == CALL_ALL_GATHER || op == TORCH_SCATTER ||
                     (op == TORCH_RECV && plain_count(plain_get(item, "output_sizes")));
    *entry = (struct dump_entry){
        .name = dump_intern(pool, name),
        .group_name = intern_name(pool, scratch,
                                  plain_count(group) ? plain_item(group, 0)
                                  : group            ? group
                                                     : local_group),
        .group_description = intern_name(pool, scratch, plain_item(group, 1)),
        .dtype =
            intern_name(pool, scratch, plain_item(plain_get(item, by_output ? "output_dtypes" : "input_dtypes"), 0)),
        .site = call_site(pool, plain_get(item, "frames")),
        .record = plain_integer(plain_get(item, "record_id"), -1),
        .local_group = plain_integer(local_group, -1),
        .sequence = plain_integer(plain_get(item, "collective_seq_id"), only_sequence),
        .batch = plain_integer(plain_get(item, "p2p_seq_id"), only_sequence),
        .op_id = plain_integer(plain_get(item, "op_id"), 0),
        .elements = torch_elements(plain_get(item, by_output ? "output_sizes" : "input_sizes")),
        .timeout_ms = plain_integer(plain_get(item, "timeout_ms"), 0),
        .created_ms = plain_integer(plain_get(item, "time_created_ns"), 0) / 1000000,
        .op = op,
        .peer = torch_peer(name),
        .retired = plain_integer(plain_get(item, "retired"), 0),
    };
    entry->state = read_state(item, entry->timeout_ms);
    return entry->sequence >= 0 || FAIL(error, "it has no collective_seq_id");
}

static void read_tables(struct dump_pool *pool, struct arena *scratch, const struct plain *root, struct dump *dump)
{
    const struct plain *groups = plain_get(root, "pg_config"), *statuses = plain_get(root, "pg_status");
    for (int32_t i = 0; groups && groups->kind == PLAIN_MAP && i + 1 < groups->items.count; i += 2) {
        const struct plain *item = groups->items.items[i + 1];
        struct dump_listed_group group = {
            intern_name(pool, scratch, groups->items.items[i]), intern_name(pool, scratch, plain_get(item, "desc")),
            intern_ranks(pool, scratch, plain_count(item) ? item : plain_get(item, "ranks"))};
        if (*group.name)
            VEC_PUSH(pool->arena, &dump->groups, group);
        else if (group.ranks)
            dump->last_group_size = group.ranks->count;
    }
    for (int32_t i = 0; statuses && statuses->kind == PLAIN_MAP && i + 1 < statuses->items.count; i += 2) {
        const struct plain *item = statuses->items.items[i + 1];
        VEC_PUSH(pool->arena, &dump->statuses,
                 (struct dump_status){plain_integer(statuses->items.items[i], -1),
                                      plain_integer(plain_get(item, "last_enqueued_collective"), -1),
                                      plain_integer(plain_get(item, "last_completed_collective"), -1)});
    }
    VEC_SORT(&dump->statuses, dump_compare_statuses);
}

static void find_gaps(struct dump *dump)
{
    dump->whole = !dump->entries.count || dump->entries.items[0].record == 0;
    if (!dump->entries.count)
        VEC_EACH(status, &dump->statuses)
            dump->whole &= status->enqueued <= 0;
    for (int32_t i = 1; i < dump->entries.count; i++) {
        struct dump_entry *entry = &dump->entries.items[i];
        entry->follows_gap = entry[-1].record >= 0 && entry->record > entry[-1].record + 1;
        dump->whole &= !entry->follows_gap;
    }
}

/* Whether the entries from `first` to before `end`, which no closing entry follows, are a batch whose closing entry
 * was left out of the dump because it had completed. */
static bool is_finished_batch(const struct dump *dump, int32_t first, int32_t end, bool uses_batches)
{
    const struct dump_entry *entries = dump->entries.items;
    if (end < dump->entries.count && !entries[end].follows_gap)
        return false;
    const struct dump_status *status = dump_status_of(dump, entries[first].local_group);
    if (status && status->enqueued > 0 && status->enqueued == status->completed && !entries[first].retired)
        return true;
    if (end < dump->entries.count)
        return end - first > 1 || uses_batches;
    return end - first > 1 && status && status->completed >= entries[first].batch;
}

static bool closes_batch(const struct dump_entry *entry)
{
    return !entry->elements && strstr(entry->name, "coalesced");
}

/* Makes one call of the entries from `first` to before `end`, which share a sequence number. The last has the state,
 * and those before it the sizes. False if they are what is left of a batch that has completed. */
static bool join_collectives(const struct dump *dump, int32_t first, int32_t end, struct dump_entry *joined)
{
    const struct dump_entry *entries = dump->entries.items, *head = &entries[first];
    *joined = entries[end - 1];
    joined->follows_gap = head->follows_gap;
    if (!closes_batch(joined)) {
        bool are_parts = !dump_is_on_host(head) && (end - first > 1 || strstr(head->name, "_oop"));
        return !are_parts || (end < dump->entries.count && !entries[end].follows_gap);
    }
    if (first == 0 && head->record > 0 && joined->state == DUMP_COMPLETED)
        return false; /* the buffer may have lost some of its parts */
    int64_t elements = 0;
    for (int32_t i = first; i < end - 1; i++) {
        if (entries[i].op != head->op)
            return true;
        elements = MIN(elements + entries[i].elements, TORCH_ELEMENTS_MAX);
    }
    joined->elements = elements;
    joined->dtype = head->dtype;
    if (joined->op == TORCH_COALESCED) {
        joined->op = head->op;
        joined->name = head->name;
    }
    return true;
}

/* The parts of a batch have no events of their own, and stay "scheduled" for ever. They take the state of the entry
 * that closes the batch. A batch of collectives becomes one entry. */
static void settle_batches(struct dump *dump)
{
    struct dump_entry *entries = dump->entries.items;
    bool uses_batches = false;
    VEC_EACH(entry, &dump->entries)
        uses_batches |= entry->op == TORCH_COALESCED;
    int32_t kept = 0;
    for (int32_t first = 0, end; first < dump->entries.count; first = end) {
        const struct dump_entry head = entries[first];
        bool p2p = dump_is_p2p(&head);
        for (end = first + 1; end < dump->entries.count; end++) {
            const struct dump_entry *next = &entries[end];
            bool same_batch = p2p ? dump_is_p2p(next) && next->batch == head.batch
                                  : !dump_is_p2p(next) && next->sequence == head.sequence;
            if (next->group_name != head.group_name || !same_batch)
                break;
        }
        if (!p2p) {
            struct dump_entry joined;
            if (join_collectives(dump, first, end, &joined))
                entries[kept++] = joined;
            continue;
        }
        bool closed = end < dump->entries.count && entries[end].op == TORCH_COALESCED && !entries[end].follows_gap &&
                      entries[end].group_name == head.group_name;
        bool finished = !closed && !dump_is_on_host(&head) && is_finished_batch(dump, first, end, uses_batches);
        for (int32_t i = first; i < end; i++) {
            entries[i].state = closed ? entries[end].state : finished ? DUMP_COMPLETED : entries[i].state;
            entries[i].retired = closed ? entries[end].retired : finished || entries[i].retired;
            entries[kept++] = entries[i];
        }
        end += closed;
    }
    dump->entries.count = kept;
}

static bool read_dump(struct dump_pool *pool, struct arena *scratch, const struct plain *root, struct dump *dump,
                      struct error *error)
{
    const struct plain *entries = root->kind == PLAIN_LIST ? root : plain_get(root, "entries");
    if (entries && entries->kind != PLAIN_LIST)
        return FAIL(error, "%s: `entries` is not a list", dump->path);
    int64_t main_thread = 0;
    for (int32_t i = 0; i < plain_count(entries); i++) {
        struct dump_entry entry;
        if (!read_entry(pool, scratch, plain_item(entries, i), &entry, error)) {
            error_prefix(error, "%s: entry %d: ", dump->path, i);
            return false;
        }
        /* The main thread waits while autograd's runs. */
        bool in_backward = strstr(plain_text(plain_get(plain_item(entries, i), "thread_name"), ""), "autograd");
        int64_t thread = in_backward ? main_thread : plain_integer(plain_get(plain_item(entries, i), "thread_id"), 0);
        main_thread = main_thread ? main_thread : thread;
        entry.side_thread = thread != main_thread;
        VEC_PUSH(pool->arena, &dump->entries, entry);
    }
    read_tables(pool, scratch, root, dump);
    find_gaps(dump);
    settle_batches(dump);
    return true;
}

static const struct plain *parse(struct arena *scratch, struct input *input, bool is_json, struct error *error)
{
    struct text bytes = {.arena = scratch};
    text_append(&bytes, "", 0);
    if (!input_read_rest(input, DUMP_BYTES_MAX, &bytes, error))
        return NULL;
    if (!is_json)
        return pickle_read(scratch, input->path, bytes.data, bytes.length, error);
    const struct file *text =
        text_decode(scratch, &(struct file){input->path, input->path, bytes.data, bytes.length}, error);
    if (!text)
        return NULL;
    struct input memory = {.path = input->path, .data = text->data, .size = text->size};
    return json_stream_read(scratch, &memory, NULL, error);
}

bool dump_read(struct dump_pool *pool, struct input *input, bool is_json, struct dump **dump, struct error *error)
{
    struct arena *scratch = arena_create(pool->arena);
    const struct plain *root = parse(scratch, input, is_json, error);
    bool ok = root;
    *dump = NULL;
    /* The first recorders wrote the entries alone. */
    if (root && (plain_get(root, "entries") || plain_get(root, "pg_config") ||
                 plain_get(plain_item(root, 0), "profiling_name"))) {
        *dump = NEW(pool->arena, struct dump);
        **dump = (struct dump){.path = input->path, .is_json = is_json};
        ok = read_dump(pool, scratch, root, *dump, error);
    }
    arena_destroy(scratch);
    return ok;
}
