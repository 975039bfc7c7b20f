/* Writes a server as a scenario's `system`. What its files leave open is assumed, and said. */
#include "scenarios/import/topology/server.h"

#include "base/names.h"
#include "scenarios/read/formats/text.h"

#include <math.h>
#include <string.h>

/* The most links of any GPU, and the most to one peer in a mesh without switches (four H100s). */
enum { GPU_LINKS_MAX = 18, MESH_LINKS_MAX = 6 };

/* The first whose `sm` and `links` fit, where those are given. The rates are of one link in one direction. */
static const struct generation {
    const char *chip;
    int32_t sm, links;
    double link_bytes_per_s, pcie_bytes_per_s, nic_bits_per_s;
} generations[] = {
    {"h100", 90, 18, 25e9, 63e9, 400e9},       {"h800", 90, 8, 25e9, 63e9, 400e9},
    {"a100-80g", 80, 12, 25e9, 31.5e9, 200e9}, {"h100-pcie", 90, 0, 25e9, 63e9, 400e9},
    {"b200", 100, 18, 50e9, 63e9, 400e9},      {"gb200", 100, 18, 50e9, 63e9, 400e9},
    {"h200", 90, 18, 25e9, 63e9, 400e9},       {"a100-40g", 80, 12, 25e9, 31.5e9, 200e9},
    {"mi300x", -1, 7, 64e9, 63e9, 400e9},
};

struct writer {
    struct import *import;
    const struct server *server;
    const struct generation *generation;
    double link_bytes_per_s;
    struct value *fabric;
};

bool server_set_gpu_count(struct server *server, int32_t count, const struct file *file, struct error *error)
{
    if (count > SERVER_GPUS_MAX)
        return FAIL(error, "%s: has %d GPUs; the limit is %d", file->path, count, SERVER_GPUS_MAX);
    if (server->gpu_count && server->gpu_count != count)
        return FAIL(error, "%s has %d GPUs, but the file before it has %d; give one server's files", file->path, count,
                    server->gpu_count);
    server->gpu_count = count;
    return true;
}

/* The size of the full meshes, with equal links, that the GPUs form; 1 if they have no links, and 0 if no such meshes.
 */
static int32_t mesh_size(const struct server *server, int32_t *links)
{
    int32_t size = 0;
    *links = 0;
    for (int32_t gpu = 0; gpu < server->gpu_count; gpu++) {
        int32_t members = 1;
        for (int32_t peer = 0; peer < server->gpu_count; peer++) {
            int32_t count = server->links[gpu][peer];
            *links = *links ? *links : count;
            members += count > 0;
            for (int32_t third = 0; count && third < server->gpu_count; third++)
                if (count != *links ||
                    (third != gpu && third != peer && server->links[gpu][third] != server->links[peer][third]))
                    return 0;
        }
        if (gpu && members != size)
            return 0;
        size = members;
    }
    return size;
}

/* Each GPU's links to the NVSwitches, or 0 if it has none. nvidia-smi shows only that every pair has a path. */
static int32_t links_to_switches(const struct server *server)
{
    int32_t most = 0, links, count = server->gpu_count;
    for (int32_t gpu = 0; gpu < count; gpu++)
        most = MAX(most, server->switch_links[gpu]);
    if (!server->may_be_switched || count < 3 || mesh_size(server, &links) != count)
        return most;
    return links > MESH_LINKS_MAX || links * (count - 1) > GPU_LINKS_MAX ? links : 0;
}

static bool choose_generation(struct writer *writer)
{
    const struct server *server = writer->server;
    const char *given = writer->import->chip, *names[COUNT_OF(generations) + 1] = {0};
    int32_t links = links_to_switches(server), best = -1;
    for (int32_t peer = 0, direct = !links; direct && peer < server->gpu_count; peer++)
        links += server->links[0][peer];
    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        const struct generation *each = &generations[i];
        bool same_sm = server->is_amd ? each->sm < 0 : each->sm / 10 == server->sm / 10 && each->sm > 0;
        int32_t fit =
            given ? 4 * name_matches(given, each->chip) : 2 * same_sm + (each->links == links && each->sm > 0);
        names[i] = each->chip;
        writer->generation = fit > best ? each : writer->generation;
        best = MAX(best, fit);
    }
    if (given && !best)
        return FAIL(writer->import->error, "--chip: unknown chip '%.80s'; %s", given,
                    name_advice(writer->import->arena, given, names));
    /* Consumer Ampere and Pascal cards have slower links, and no preset. */
    writer->link_bytes_per_s = server->sm == 86   ? 14.0625e9
                               : server->sm == 60 ? 20e9
                                                  : writer->generation->link_bytes_per_s;
    if (!given)
        IMPORT_WARN(writer->import,
                    "the files do not name the chip: taken as %s, whose NVLinks carry %g GB/s each; give --chip if not",
                    writer->generation->chip, writer->link_bytes_per_s / 1e9);
    return true;
}

static struct value *put_tier(const struct writer *writer, const char *kind, int32_t size, double bytes_per_s,
                              const char *latency)
{
    struct value *tier = value_put_map(writer->fabric, NULL);
    value_put_text(tier, "kind", kind);
    if (size)
        value_put_number(tier, "size", size);
    value_put_text(tier, "bandwidth", arena_printf(tier->arena, "%.4g GB/s", bytes_per_s / 1e9));
    value_put_text(tier, "latency", latency);
    return tier;
}

static double pcie_bytes_per_s(const struct writer *writer)
{
    if (writer->server->spans_sockets)
        IMPORT_WARN(writer->import, "the sockets count as one PCIe root complex, so traffic between them is too fast");
    if (writer->server->pcie_bytes_per_s > 0)
        return writer->server->pcie_bytes_per_s;
    IMPORT_WARN(writer->import, "the files give no PCIe speed: taken as %g GB/s",
                writer->generation->pcie_bytes_per_s / 1e9);
    return writer->generation->pcie_bytes_per_s;
}

/* Between the meshes of `unit` GPUs. */
static void put_pcie_tree(const struct writer *writer, int32_t unit)
{
    const struct server *server = writer->server;
    int32_t leaf = 1;
    for (int32_t gpu = 0; gpu < server->gpu_count && server->knows_pcie_switches; gpu++) {
        int32_t neighbours = 0;
        for (int32_t other = 0; other < server->gpu_count; other++)
            neighbours += server->pcie_switch[other] == server->pcie_switch[gpu];
        leaf = MAX(leaf, neighbours);
    }
    struct value *tier = put_tier(writer, "pcie-tree", server->gpu_count / unit, pcie_bytes_per_s(writer), "0.3 us");
    value_put_number(tier, "leaf", MAX(leaf / unit, 1));
    value_put_text(tier, "network", "scale-up");
    value_put_text(tier, "technology", "pcie");
}

static bool is_connected(const struct server *server)
{
    bool reached[SERVER_GPUS_MAX] = {true};
    int32_t queue[SERVER_GPUS_MAX] = {0}, count = 1;
    for (int32_t i = 0; i < count; i++)
        for (int32_t peer = 0; peer < server->gpu_count; peer++)
            if (server->links[queue[i]][peer] && !reached[peer]) {
                reached[peer] = true;
                queue[count++] = peer;
            }
    return count == server->gpu_count;
}

/* Such as a DGX-1's cube mesh. */
static void put_graph(const struct writer *writer)
{
    const struct server *server = writer->server;
    struct text *table = &writer->import->table;
    double pcie = is_connected(server) ? 0 : pcie_bytes_per_s(writer);
    text_printf(table, "from,to,bandwidth\n");
    for (int32_t gpu = 0; gpu < server->gpu_count; gpu++) {
        for (int32_t peer = gpu + 1; peer < server->gpu_count; peer++)
            if (server->links[gpu][peer])
                text_printf(table, "%d,%d,%.4g GB/s\n", gpu, peer,
                            server->links[gpu][peer] * writer->link_bytes_per_s / 1e9);
        if (pcie > 0)
            text_printf(table, "%d,pcie,%.4g GB/s\n", gpu, pcie / 1e9);
    }
    value_put_text(put_tier(writer, "links", 0, writer->link_bytes_per_s, "0.25 us"), "file",
                   writer->import->table_name);
}

static void put_scale_up(const struct writer *writer)
{
    const struct server *server = writer->server;
    int32_t links = links_to_switches(server), count = server->gpu_count;
    if (links) {
        struct value *tier = put_tier(writer, "switch", count, links * writer->link_bytes_per_s, "0.25 us");
        value_put_number(tier, "cables", links);
        value_put_bool(tier, "reduces", writer->generation->sm >= 90);
        for (int32_t gpu = 0; gpu < count && !server->may_be_switched; gpu++)
            if (server->switch_links[gpu] < links)
                IMPORT_WARN(writer->import, "GPU %d has %d NVLinks and others have %d; the scenario gives all as many",
                            gpu, server->switch_links[gpu], links);
        return;
    }
    int32_t mesh = mesh_size(server, &links);
    if (!mesh)
        put_graph(writer);
    if (mesh > 1)
        put_tier(writer, "full-mesh", mesh, links * writer->link_bytes_per_s, "0.25 us");
    if (mesh && mesh < count)
        put_pcie_tree(writer, mesh);
    for (int32_t gpu = 0; mesh > 1 && gpu < count; gpu++)
        if (gpu % mesh && !server->links[gpu][gpu - 1]) {
            IMPORT_WARN(writer->import,
                        "chips are numbered so that linked GPUs are neighbours, which GPU%d and GPU%d are not", gpu - 1,
                        gpu);
            break;
        }
}

static void put_scale_out(const struct writer *writer)
{
    const struct server *server = writer->server;
    int32_t nics = server->nic_count ? MIN(server->nic_count, server->gpu_count) : server->gpu_count;
    double bits_per_s = server->nic_bits_per_s;
    if (bits_per_s <= 0) {
        double slot = server->nic_pcie_bytes_per_s;
        bits_per_s = slot > 0 ? 100e9 * exp2(floor(log2(slot * 8 / 100e9))) : writer->generation->nic_bits_per_s;
        IMPORT_WARN(writer->import, "the files give no NIC's speed: taken as %d of %g Gb/s", nics, bits_per_s / 1e9);
    }
    struct value *tier = put_tier(writer, "fat-tree", 0, bits_per_s / 8 * nics / server->gpu_count, "0.6 us");
    value_put_bool(tier, "rails", nics == server->gpu_count && nics <= 8);
    value_put_number(tier, "radix", 64);
}

bool server_import(struct import *import, const struct server *server)
{
    int32_t count = server->gpu_count, chips = import->rank_count ? import->rank_count : count;
    struct value *system = value_put_map(import->scenario, "system");
    struct writer writer = {import, server, .fabric = value_create(import->arena, VALUE_LIST)};
    if (count == 1 && chips == 1)
        return FAIL(import->error, "a server of one GPU has no fabric; give --ranks for a cluster of them");
    if (!choose_generation(&writer))
        return false;
    value_put_text(system, "chip", writer.generation->chip);
    value_put_number(system, "chips", chips);
    value_put_text(system, "library", "nccl");
    value_put_number(value_put_map(system, "packaging"), "node", count);
    value_put_number(value_get(system, "packaging"), "rack", 4 * count);
    if (!server->knows_links) {
        const char *warning = "this XML has only the PCI tree, so any NVLinks are missing; import it together with the "
                              "output of `nvidia-smi topo -m`";
        value_put_text(system, "warning", warning);
        IMPORT_WARN(import, "%s", warning);
    }
    if (count > 1)
        put_scale_up(&writer);
    if (chips > count)
        put_scale_out(&writer);
    value_put(system, "fabric", writer.fabric);
    struct value *workload = value_put_map(import->scenario, "workload");
    value_put_text(workload, "kind", "collective");
    value_put_text(workload, "op", "all_reduce");
    value_put_text(workload, "size", "1 GiB");
    text_printf(&import->comment,
                "Latencies, racks and the switches between servers are assumed; `podsim calibrate` fits the links.\n");
    value_put_number(import->report, "ranks", chips);
    value_put_number(import->report, "gpus", count);
    value_put_number(import->report, "nics", server->nic_count);
    value_put(import->report, "system", value_copy(import->arena, system));
    return true;
}

bool import_topology(struct import *import)
{
    struct server *server = NEW(import->arena, struct server);
    VEC_EACH(path, &import->paths) {
        const struct file *file = text_read(import->arena, *path, import->error);
        if (!file || !(strstr(file->data, "<system") ? server_read_xml : server_read_matrix)(import->arena, file,
                                                                                             server, import->error))
            return false;
    }
    return server_import(import, server);
}
