/* Files as people and their programs really save them give the clean file's result, or a message with the cause. */
#include "tests/support/support.h"

#define RING "system: {fabric: [{kind: ring, size: 4, bandwidth: 1 GB/s}]}\n"
#define TRAFFIC RING "workload: {kind: traffic, file: t.csv}\n"
#define LINKS                                                                                                          \
    "system: {fabric: [{kind: links, file: l.csv, bandwidth: 1 GB/s}]}\n"                                              \
    "workload: {kind: traffic, messages: [{src: 0, dst: 1, size: 1 GB}]}\n"

static double traffic_s(const char *csv)
{
    test_write("t.csv", csv);
    return test_number(SIMULATE(TRAFFIC), "time_s");
}

static struct outcome run_file(const char *text)
{
    return PODSIM("run", test_write("saved", text), "--json");
}

static const char *links_warning(const char *csv)
{
    test_write("l.csv", csv);
    const struct value *summary = SIMULATE(LINKS);
    return test_find(summary, "warnings.0") ? test_text(summary, "warnings.0") : "";
}

Test(saved_files, json_may_have_comments)
{
    test_write("t.csv", "src,dst,size\n0,1,2 GB\n");
    const char *json =
        "// a ring\n{\"system\": {\"fabric\": [{\"kind\": \"ring\", \"size\": 4, \"bandwidth\": 1e9}]},\n"
        "/* from a file */ \"workload\": {\"kind\": \"traffic\", \"file\": \"t.csv\"}}";
    ASSERT_NEAR(test_number(run_file(json).json, "time_s"), 2, 1e-9);
}

Test(saved_files, broken_json_is_explained_as_json)
{
    ASSERT_CONTAINS(PODSIM("run", test_write("s.json", "{\"system\": 1\n\"workload\": 2}")).err, "not valid JSON");
}

Test(saved_files, full_width_numbers_are_numbers)
{
    ASSERT_NEAR(traffic_s("src,dst,size\n０,１,１．５ ＧＢ\n"), 1.5, 1e-9);
    cr_assert_str_empty(links_warning("from,to\n０,１\n"));
    cr_assert_str_empty(links_warning("from,to\n0E+00,1.00E+00\n"));
}

Test(saved_files, a_comma_in_a_count_separates_thousands)
{
    test_write("t.csv", "src,dst,size\n0,1,1\n");
    cr_assert_eq(LOAD(TRAFFIC "seed: 8,192")->experiment.seed, 8192);
    ASSERT_CONTAINS(REFUSAL(TRAFFIC "seed: 8,000"), "ambiguous");
    const char *grpo = RING "workload: {kind: grpo, model: llama3-8b, prompts: 1, group_size: 2, parallel: {tp: 4},\n"
                            "           lengths: {file: lengths.csv}}";
    test_write("lengths.csv", "length\n1200\n2000\n");
    double plain_s = test_number(SIMULATE(grpo), "time_s");
    test_write("lengths.csv", "length\n\"1,200\"\n\"2,000\"\n");
    cr_assert_eq(test_number(SIMULATE(grpo), "time_s"), plain_s);
}

Test(saved_files, a_row_of_totals_is_not_data)
{
    ASSERT_NEAR(traffic_s("src,dst,size\n0,1,2 GB\nTotal,,2 GB\n"), 2, 1e-9);
    ASSERT_CONTAINS(test_text(SIMULATE(TRAFFIC), "warnings.0"), "t.csv:3: the row 'Total' is taken for sums");
}

Test(saved_files, damaged_links_are_not_taken_in_silence)
{
    ASSERT_CONTAINS(links_warning("from,to\n0,leaf\n1,leaf\n1,laef\n"), "'laef' has only one link");
    ASSERT_CONTAINS(links_warning("from,to,latency\n0,leaf,1 us\n1,leaf,\n"), "l.csv:3: this link has no latency");
    test_write("l.csv", "from,to\n0,1\n1,#REF!\n");
    ASSERT_CONTAINS(REFUSAL(LINKS), "l.csv:3: to: the cell holds the spreadsheet error #REF!");
}
