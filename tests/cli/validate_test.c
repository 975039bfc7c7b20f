/* build/validate, which lies beside the program. */
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADING                                                                                                        \
    "id,grade,framework,chip,chips,hf_config,seq_len,global_batch,pp,dtype,dispatcher,schedule,stage_layers,"          \
    "recompute_detail,step_time_s,peak_memory_gb"
#define JOB "megatron,h100,8,tiny.json,512,16,2,bf16,,1f1b,3/1,redo-norm+redo-layers:1"

/* Standard output, and then the exit status. */
static const char *validate(const char *table, const char *options)
{
    const char *folder = test_path("");
    setenv("FOLDER", folder, 1);
    setenv("TABLE", test_write("table.csv", table), 1);
    const char *command =
        arena_printf(test_arena(),
                     "cd \"$FOLDER\" && { \"${PODSIM%%/*}/validate\" \"$TABLE\" %s 2>errors; echo $?; } >out", options);
    cr_assert_eq(system(command), 0); // NOLINT(cert-env33-c): the command is this file's own text
    return test_read(test_path("out"));
}

static double number_after(const char *text, const char *start)
{
    ASSERT_CONTAINS(text, start);
    return strtod(strstr(text, start) + strlen(start), NULL);
}

Test(validate, a_row_is_predicted_as_its_scenario_runs_whatever_its_labels)
{
    test_write("tiny.json", "{\"model_type\": \"llama\", \"num_hidden_layers\": 4, \"hidden_size\": 512, "
                            "\"intermediate_size\": 1024, \"num_attention_heads\": 8, \"vocab_size\": 1000}");
    const char *out = validate(HEADING "\n\"a, b\",A," JOB ",99,99\n,," JOB ",,\nrefused,A,megatron,h100,8,none.json\n",
                               "--models . --scenarios rows");
    ASSERT_CONTAINS(out, HEADING ",fits_memory\n");
    double labelled_s = number_after(out, "\"a, b\",A," JOB ",");
    cr_assert_eq(number_after(out, "\n,," JOB ","), labelled_s);
    ASSERT_CONTAINS(out, "\nrefused,A,megatron,h100,8,none.json,,,,,,,,,,,\n0\n");
    ASSERT_CONTAINS(test_read(test_path("errors")), "table.csv:4: no prediction");
    ASSERT_NEAR(number_after(PODSIM("run", test_path("rows/2.yaml"), "--json").out, "\"step_time_s\":"), labelled_s,
                1e-9);
}

Test(validate, a_table_of_no_known_kind_is_refused)
{
    cr_assert_str_eq(validate("a,b\n1,2\n", ""), "2\n");
    ASSERT_CONTAINS(test_read(test_path("errors")), "not the columns of any table");
}
