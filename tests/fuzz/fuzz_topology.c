/* A server's matrix and XML, through to their scenario. */
#include "scenarios/import/topology/server.h"
#include "tests/fuzz/harness.h"

#include <string.h>

void fuzz(struct arena *arena, const struct file *file, struct error *error)
{
    struct import import = fuzz_import(arena, error);
    struct server *server = NEW(arena, struct server);
    struct input part;
    size_t at = 0;
    for (int32_t index = 0; fuzz_next_part(arena, file, &at, index, &part); index++) {
        const char *text = arena_printf(arena, "%.*s", (int)part.size, part.data);
        const struct file one = {part.path, part.path, text, strlen(text)};
        if (!(strstr(text, "<system") ? server_read_xml : server_read_matrix)(arena, &one, server, error))
            return;
    }
    import.rank_count = file->size % 2 ? 3 * server->gpu_count : 0;
    if (server->gpu_count && server_import(&import, server))
        fuzz_check_import(&import);
}
