/* A page is made to be passed on, so it names files without the folders of its maker's machine. */
#include "analysis/report/parts.h"

#include <string.h>

/* Of the folders that start `path`. A folder's name may hold spaces, but "a.csv has 5 GB/s" is a file's name and prose.
 */
static size_t folders_length(const char *path)
{
    size_t length = 0;
    for (;;) {
        const char *part = path + length;
        size_t size = strcspn(part, "/:'\"\n");
        const char *dot = memchr(part, '.', size);
        if (part[size] != '/' || (dot && dot[1] != ' ' && memchr(dot, ' ', size - (size_t)(dot - part))))
            return length;
        length += size + 1;
    }
}

void report_hide_folders(struct value *value)
{
    VEC_EACH(child, &value->children)
        report_hide_folders(*child);
    if (value->kind != VALUE_TEXT || !strchr(value->text, '/'))
        return;
    struct text kept = {.arena = value->arena};
    for (const char *at = value->text; *at;) {
        bool starts_word = at == value->text || strchr(" '\"(=", at[-1]);
        if (starts_word && ((at[0] == '/' && at[1] != ' ') || strncmp(at, "../", 3) == 0))
            at += folders_length(at);
        if (*at)
            text_append(&kept, at++, 1);
    }
    value->text = kept.data ? kept.data : "";
}

bool report_load_run(struct report_source source, struct stored_run *run)
{
    if (!store_load_run(source.store, source.run_id, run))
        return false;
    report_hide_folders(run->summary);
    report_hide_folders((struct value *)run->inputs.scenario);
    return true;
}
