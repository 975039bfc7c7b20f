/* Reads `nvidia-smi topo -m`: a row for each GPU, with a cell for each GPU and then for each NIC. */
#include "base/names.h"
#include "scenarios/import/topology/server.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { NICS_MAX = 256 };
enum path { PATH_SELF, PATH_PIX, PATH_PXB, PATH_PHB, PATH_NODE, PATH_SYS, PATH_SOC, PATH_NVLINK };

struct matrix {
    struct server *server;
    int32_t rows, columns, first_line;
    bool near[NICS_MAX + SERVER_GPUS_MAX]; /* by column: under one PCIe switch with some GPU */
    int32_t pcie_switch[SERVER_GPUS_MAX];
    int32_t links[SERVER_GPUS_MAX][SERVER_GPUS_MAX];
    bool any_path;
};

/* -1 unless the word is `prefix` and then a number. */
static int32_t numbered(const char *word, const char *prefix)
{
    size_t length = strlen(prefix);
    if (!word || strncmp(word, prefix, length) != 0 || !isdigit((unsigned char)word[length]))
        return -1;
    char *end;
    long number = strtol(word + length, &end, 10);
    return *end || number > 1000 ? -1 : (int32_t)number;
}

static int32_t path_of(const char *word)
{
    static const char *const names[] = {"X", "PIX", "PXB", "PHB", "NODE", "SYS", "SOC", NULL};
    return !word ? -1 : numbered(word, "NV") > 0 ? PATH_NVLINK : name_find(word, names);
}

static char *next_word(char **rest)
{
    return strtok_r(NULL, " \t\r|\xc2\xa0", rest);
}

/* A cell that shows NVLinks hides the PCIe path, which then follows from the other cells. */
static void join_switches(int32_t *pcie_switch, int32_t one, int32_t other)
{
    for (int32_t gpu = 0, old = pcie_switch[one]; gpu < SERVER_GPUS_MAX; gpu++)
        pcie_switch[gpu] = pcie_switch[gpu] == old ? pcie_switch[other] : pcie_switch[gpu];
}

/* Returns the number of cells, or 0 if the line is no GPU's row. */
static int32_t read_row(struct matrix *matrix, char *line, int32_t *gpu, int32_t *self)
{
    for (char *at = line; (at = strchr(at, '\033'));)
        memset(at, ' ', MIN(strcspn(at, "m") + 1, strlen(at)));
    char *rest = line, *word = next_word(&rest);
    while (word && (*gpu = numbered(word, "GPU")) < 0)
        word = next_word(&rest);
    int32_t column = 0;
    for (int32_t path; word && *gpu < SERVER_GPUS_MAX && column < (int32_t)COUNT_OF(matrix->near) &&
                       (path = path_of(word = next_word(&rest))) >= 0;
         column++) {
        *self = path == PATH_SELF ? column : *self;
        bool is_near = path == PATH_PIX || path == PATH_PXB;
        matrix->near[column] |= is_near;
        if (column < *gpu)
            matrix->server->spans_sockets |= path == PATH_SYS || path == PATH_SOC;
        matrix->any_path |= column < *gpu && path != PATH_NVLINK;
        if (column < *gpu && is_near)
            join_switches(matrix->pcie_switch, *gpu, column);
        if (column < SERVER_GPUS_MAX && path == PATH_NVLINK)
            matrix->links[*gpu][column] = numbered(word, "NV");
    }
    return column;
}

static bool finish(const struct matrix *matrix, const struct file *file, struct error *error)
{
    struct server *server = matrix->server;
    if (!matrix->rows)
        return FAIL(error,
                    "%s: neither NCCL's topology XML nor `nvidia-smi topo -m`, whose rows read like `GPU0 X NV18 ...`",
                    file->path);
    for (int32_t gpu = 0; gpu < matrix->rows; gpu++)
        for (int32_t other = 0; other < SERVER_GPUS_MAX; other++)
            if (matrix->links[gpu][other] != matrix->links[other][gpu] || matrix->columns < matrix->rows)
                return FAIL(error, "%s:%d: the matrix is cut short, or GPU%d and GPU%d differ on their link",
                            file->path, matrix->first_line, gpu, other);
    if (!server_set_gpu_count(server, matrix->rows, file, error))
        return false;
    if (!server->knows_links) {
        memcpy(server->links, matrix->links, sizeof server->links);
        server->knows_links = server->may_be_switched = true;
    }
    if (!server->knows_pcie_switches && matrix->any_path)
        memcpy(server->pcie_switch, matrix->pcie_switch, sizeof server->pcie_switch);
    server->knows_pcie_switches |= matrix->any_path;
    int32_t near = 0;
    for (int32_t column = matrix->rows; column < matrix->columns; column++)
        near += matrix->near[column];
    if (!server->nic_count)
        server->nic_count = near ? near : matrix->columns - matrix->rows;
    return true;
}

bool server_read_matrix(struct arena *arena, const struct file *file, struct server *server, struct error *error)
{
    struct matrix *matrix = NEW(arena, struct matrix);
    matrix->server = server;
    for (int32_t gpu = 0; gpu < SERVER_GPUS_MAX; gpu++)
        matrix->pcie_switch[gpu] = gpu;
    int32_t number = 1, header_gpus = 0;
    for (char *rest = arena_text(arena, file->data), *line; (line = strsep(&rest, "\n")); number++) {
        for (const char *at = matrix->rows ? NULL : strstr(line, "GPU0"); at && (at = strstr(at, "GPU")); at++)
            header_gpus = isdigit((unsigned char)at[3])
                              ? MAX(header_gpus, (int32_t)MIN(strtol(at + 3, NULL, 10), 1000) + 1)
                              : header_gpus;
        int32_t gpu = -1, self = -1, cells = read_row(matrix, line, &gpu, &self);
        if (!cells)
            continue;
        if (gpu != matrix->rows || self != gpu || (matrix->rows && cells != matrix->columns))
            return FAIL(error,
                        "%s:%d: expected the row of GPU%d, with its X in column %d and as many cells as the rows "
                        "before; give one server's whole matrix",
                        file->path, number, matrix->rows, matrix->rows + 1);
        matrix->first_line = matrix->rows++ ? matrix->first_line : number;
        matrix->columns = cells;
    }
    if (matrix->rows && header_gpus > matrix->rows)
        return FAIL(error, "%s:%d: the header has %d GPUs, but only %d have rows; the limit is %d", file->path,
                    matrix->first_line, header_gpus, matrix->rows, SERVER_GPUS_MAX);
    return finish(matrix, file, error);
}
