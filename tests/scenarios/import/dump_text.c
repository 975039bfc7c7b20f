#include "tests/scenarios/import/dump_text.h"

#include "scenarios/import/flight_recorder/flight_recorder.h"

void test_append_entry(struct text *entries, int record, struct test_entry entry)
{
    bool p2p = strstr(entry.name, "send") || strstr(entry.name, "recv") || strstr(entry.name, ":coalesced");
    text_printf(entries,
                "%s{\"record_id\": %d, \"pg_id\": %d, \"process_group\": [\"%d\", \"undefined\"], "
                "\"collective_seq_id\": %d, \"p2p_seq_id\": %d, \"profiling_name\": \"%s\", \"input_sizes\": [[%d]], "
                "\"output_sizes\": [[%d]], \"input_dtypes\": [\"%s\"], \"state\": \"%s\", \"retired\": %s, "
                "\"timeout_ms\": 6000, \"time_created_ns\": %lld, \"op_id\": %d, \"thread_id\": \"%d\"}",
                entries->length ? "," : "", record + entry.left_out, entry.group, entry.group, p2p ? 0 : entry.sequence,
                p2p ? entry.sequence : 0, entry.name, entry.elements, entry.elements,
                entry.dtype ? entry.dtype : "Float", entry.state ? entry.state : "scheduled",
                entry.retired ? "true" : "false", (1000 + entry.created_s) * 1000000000LL, entry.op_id,
                entry.thread + 1);
}

const char *test_dump_text(const char *tables, const struct text *entries)
{
    return arena_printf(test_arena(), "{%s \"entries\": [%s]}", tables, entries->length ? entries->data : "");
}

static const char *verdict(const struct value *summary)
{
    struct text text = {.arena = test_arena()};
    text_append(&text, "", 0);
    const struct value *diagnoses = value_get(summary, "diagnoses");
    for (int32_t i = 0; diagnoses && i < diagnoses->children.count; i++) {
        int32_vec ranks = {0};
        VEC_EACH(rank, &value_get(diagnoses->children.items[i], "ranks")->children)
            VEC_PUSH(test_arena(), &ranks, (int32_t)(*rank)->number);
        text_printf(&text, "%s%s %s", i ? "; " : "", test_text(diagnoses->children.items[i], "cause"),
                    format_ranges(ranks.items, ranks.count).text);
    }
    return text.data;
}

const char *test_diagnose_dumps(const char *const *texts, int count)
{
    struct error error;
    struct import import = {.arena = test_arena(), .error = &error, .path = ""};
    struct dump_pool pool = {.arena = test_arena()};
    dump_vec dumps = {0};
    import_start(&import, "flight-recorder");
    for (int rank = count - 1; rank >= 0; rank--) {
        if (!texts[rank])
            continue;
        struct input input = {arena_printf(test_arena(), "rank_%d", rank), texts[rank], strlen(texts[rank]), NULL};
        struct dump *dump;
        cr_assert(dump_read(&pool, &input, true, &dump, &error), "%s", error.message);
        VEC_PUSH(test_arena(), &dumps, dump);
    }
    cr_assert(flight_recorder_diagnose(&import, &dumps), "%s", error.message);
    const char *scenario = import_scenario_text(&import).data, *found = verdict(import.report);
    const char *replayed = verdict(SIMULATE(scenario));
    cr_assert_str_eq(replayed, found, "the dumps say '%s', and the replay '%s':\n%s", found, replayed, scenario);
    return found;
}
