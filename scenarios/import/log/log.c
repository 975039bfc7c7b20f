/* Reads a job's logs line by line, whatever their size. */
#include "scenarios/import/log/log_facts.h"

#include <string.h>

/* A longer line is read as several. */
enum { BUFFER_BYTES = 1 << 20 };

static bool read_lines(struct log_facts *facts, struct input *input, char *buffer, struct error *error)
{
    for (size_t held = 0, count = 1, total = 0; count; total += count) {
        if (!input_read(input, buffer + held, BUFFER_BYTES - held, &count, error))
            return false;
        if (!total && count >= 2 && (memcmp(buffer, "\xff\xfe", 2) == 0 || memcmp(buffer, "\xfe\xff", 2) == 0))
            return FAIL(error, "%s is UTF-16; convert it, as with `iconv -f UTF-16 -t UTF-8`", input->path);
        char *line = buffer, *end = buffer + held + count;
        *end = 0;
        /* Progress bars end their lines with a carriage return, and a crash leaves runs of zeroes. */
        for (char *stop; (stop = line + strcspn(line, "\n\r")) < end; line = stop + 1) {
            *stop = 0;
            if (stop > line)
                log_read_line(facts, line);
        }
        held = (size_t)(end - line);
        if (held == BUFFER_BYTES || !count) {
            log_read_line(facts, line);
            held = 0;
        }
        memmove(buffer, line, held);
    }
    return true;
}

bool log_read(struct log_facts *facts, struct input *input, struct error *error)
{
    facts->file_timed_out = false;
    facts->summary_rank = facts->npu_rank = -1;
    char *buffer = NEW_ARRAY(facts->pool.arena, char, BUFFER_BYTES + 1);
    bool ok = read_lines(facts, input, buffer, error);
    arena_free(buffer);
    return ok;
}

bool import_log(struct import *import)
{
    struct log_facts facts = log_facts_start(import->arena);
    VEC_EACH(path, &import->paths) {
        struct input input;
        bool ok = input_open(&input, *path, import->error) && log_read(&facts, &input, import->error);
        input_close(&input);
        if (!ok)
            return false;
    }
    if (!facts.has_text)
        return FAIL(import->error, "%s is empty%s", import->path,
                    import->paths.count > 1 ? ", as are the other files" : "");
    if (!facts.timed_out && !facts.stated_size && !facts.least_size && !facts.ranks.count)
        IMPORT_WARN(import, "no line names a rank: is this the log of a distributed job, with its standard error?");
    return log_diagnose(import, &facts);
}
