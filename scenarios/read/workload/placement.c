#include "scenarios/read/workload/placement.h"

#include "scenarios/read/formats/table.h"
#include "scenarios/read/workload/program.h"

#include <ctype.h>

struct placement_entry {
    enum placement_policy policy;
    const struct value *chips, *order;
    const struct file *file;
};

#define ENTRY(member) FIELD(struct placement_entry, member)
static const struct key placement_keys[] = {
    {"policy", KEY_CHOICE, ENTRY(policy), "How ranks take the chips: linear if those are given, else topology-aware.",
     .choices = placement_policy_names},
    {"chips", KEY_VALUE, ENTRY(chips), "The chips to use, in order; all by default.", .forms = FORM_RANKS},
    {"file", KEY_FILE, ENTRY(file), "CSV with the columns rank and chip, instead of `chips`."},
    {"order", KEY_VALUE, ENTRY(order), "Axes, fastest first, such as [tp, pp, dp].", .forms = FORM_LIST},
    {0},
};
const struct section placement_section = {.keys = placement_keys, .size = sizeof(struct placement_entry)};

struct rank_row {
    int32_t rank, chip;
};

static const struct key rank_keys[] = {
    {"rank", KEY_INTEGER, FIELD(struct rank_row, rank), "From 0.", .required = true},
    {"chip", KEY_INTEGER, FIELD(struct rank_row, chip), "From 0.", .required = true},
    {0},
};
static const struct section rank_columns = {.keys = rank_keys};

struct rank_table {
    int32_t chip_count, rows;
    int32_t *chip_of_rank;
    bool *placed, *taken; /* by rank, and by chip */
};

static bool read_rank_row(struct reader *reader, const struct value *row, void *context)
{
    struct rank_table *table = context;
    struct rank_row entry = {0};
    if (!read_row_cells(reader, row, &rank_columns, &entry))
        return false;
    if (MAX(entry.rank, entry.chip) >= table->chip_count)
        return FAIL_AT(reader, value_at(row, entry.chip >= table->chip_count ? "chip" : "rank"),
                       "the system has chips 0 to %d", table->chip_count - 1);
    if (table->placed[entry.rank])
        return FAIL_AT(reader, value_at(row, "rank"), "rank %d already has a chip", entry.rank);
    if (table->taken[entry.chip])
        return FAIL_AT(reader, value_at(row, "chip"), "chip %d already has a rank", entry.chip);
    table->placed[entry.rank] = table->taken[entry.chip] = true;
    table->chip_of_rank[entry.rank] = entry.chip;
    table->rows++;
    return true;
}

static bool read_rank_table(struct reader *reader, const struct value *at, const struct file *file, int32_t chip_count,
                            int32_vec *chips)
{
    struct rank_table table = {.chip_count = chip_count,
                               .chip_of_rank = NEW_ARRAY(reader->arena, int32_t, chip_count),
                               .placed = NEW_ARRAY(reader->arena, bool, chip_count),
                               .taken = NEW_ARRAY(reader->arena, bool, chip_count)};
    if (!read_table(reader, file, &rank_columns, read_rank_row, &table))
        return false;
    for (int32_t rank = 0; rank < table.rows; rank++)
        if (!table.placed[rank])
            return FAIL_AT(reader, at, "%s has no row for rank %d", file->path, rank);
    *chips = (int32_vec){table.chip_of_rank, table.rows, chip_count};
    return true;
}

bool read_placement_value(struct reader *reader, const struct value *at, const struct experiment *experiment,
                          struct placement *placement)
{
    int32_t chip_count = experiment->system->fabric->chip_count, policy = 0;
    *placement = (struct placement){.seed = experiment->seed};
    if (at->kind == VALUE_TEXT && isalpha((unsigned char)at->text[0])) {
        bool known = read_choice(reader, at, placement_policy_names, &policy);
        placement->policy = (enum placement_policy)policy;
        return known;
    }
    if (at->kind != VALUE_MAP) {
        placement->policy = PLACEMENT_LINEAR;
        return read_ranks(reader, at, chip_count, &placement->chips);
    }

    struct placement_entry entry = {0};
    if (!read_section(reader, at, &placement_section, &entry))
        return false;
    placement->policy = !value_get(at, "policy") && (entry.chips || entry.file) ? PLACEMENT_LINEAR : entry.policy;
    if (entry.file && entry.chips)
        return FAIL_AT(reader, value_at(at, "file"), "give `chips` or `file`, not both");
    if (entry.order && entry.policy == PLACEMENT_RANDOM)
        return FAIL_AT(reader, entry.order, "a random placement has no order");
    for (int32_t index = 0; entry.order && index < entry.order->children.count; index++) {
        VEC_PUSH(reader->arena, &placement->order, NULL);
        if (!read_text(reader, entry.order->children.items[index], &placement->order.items[index]))
            return false;
    }
    if (entry.file)
        return read_rank_table(reader, value_at(at, "file"), entry.file, chip_count, &placement->chips);
    return read_ranks(reader, entry.chips, chip_count, &placement->chips);
}

bool read_placement(struct reader *reader, const struct value *root, struct experiment *experiment)
{
    const struct value *at = value_get(root, "placement");
    const struct workload *workload = &experiment->workload;
    const struct fabric *fabric = experiment->system->fabric;
    struct placement *placement = NEW(reader->arena, struct placement);
    bool shared = false;
    if (!read_shared_devices(reader, at, workload, fabric->chip_count, &shared) ||
        (at && !shared && !read_placement_value(reader, at, experiment, placement)))
        return false;
    experiment->placement = placement;
    if (!workload->slices)
        placement_take_slices(reader->arena, placement, fabric, workload->rank_count);
    const slice_vec *slices = workload->slices ? workload->slices : &placement->slices;
    if (slices->count > 0) {
        struct system *sliced = arena_copy(reader->arena, experiment->system, 1, sizeof *sliced);
        sliced->fabric = fabric_with_slices(reader->arena, fabric, slices);
        experiment->system = sliced;
    }
    const int32_t *chips = placement_chips(reader->arena, placement, experiment->system, workload, reader->error);
    if (!chips) {
        reader_locate_error(reader, at);
        return false;
    }
    bool is_default = placement->policy == PLACEMENT_TOPOLOGY_AWARE && !placement->order.count;
    const char *shortage = is_default ? placement_shortage(reader->arena, fabric, workload, chips) : NULL;
    if (shortage)
        reader_warn(reader, value_at(value_get(root, "workload"), "parallel"), "%s", shortage);
    return true;
}
