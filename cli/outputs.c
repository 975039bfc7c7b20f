#include "cli/outputs.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *noun;
    const char *start; /* a shell pattern for its first bytes; null for a scenario, which is parsed */
} kinds[] = {
    [OUTPUT_SCENARIO] = {"a scenario", NULL},
    [OUTPUT_TRACE_TABLE] = {"a table that podsim imported", "rank,id,host_us,*"},
    [OUTPUT_LINKS_TABLE] = {"a table of links that podsim imported", "from,to,bandwidth\n*"},
    [OUTPUT_REPORT] = {"a podsim report",
                       "<!DOCTYPE html>\n*default-src 'none'; script-src 'unsafe-inline'; style-src*"},
    [OUTPUT_PERFETTO] = {"a trace that podsim exported", "{\"displayTimeUnit\":\"ms\",\"traceEvents\":\\[\n*"},
    [OUTPUT_CSV] = {"a table that podsim exported", "run_id,*"},
    [OUTPUT_JUNIT] = {"JUnit XML", "<*testsuite*"},
};

static bool is_of_kind(struct arena *arena, const char *path, enum output_kind kind)
{
    char start[1024];
    struct scenario_source source;
    struct error error;
    if (!kinds[kind].start)
        return scenario_open(arena, path, &source, &error);
    file_start(path, start, sizeof start);
    return fnmatch(kinds[kind].start, start, 0) == 0;
}

bool check_output(struct invocation *call, const char *path, enum output_kind kind)
{
    struct stat status;
    if (!path)
        return true;
    if (path_has_suffix(path, ".db") || file_is_database(path))
        return FAIL(call->error, "%s names a database, but this writes %s; nothing was changed", path,
                    kinds[kind].noun);
    /* Standard output may be a file that the shell opened, and that is then added to. */
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && strcmp(path, "/dev/stdout") != 0) {
        VEC_EACH(input, &call->operands)
            if (file_is_same(path, *input))
                return FAIL(call->error, "%s is an input of this command, so it was left as it is; name another output",
                            path);
        if (status.st_size && !is_of_kind(call->arena, path, kind))
            return FAIL(call->error,
                        "%s exists and is not %s, so it was left as it is; name another output, or remove it", path,
                        kinds[kind].noun);
    }
    return file_check_writable(path, call->error);
}
