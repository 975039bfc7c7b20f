/* Reads NCCL's topology XML: a dump, or a file for NCCL_TOPO_FILE, which has only the PCI tree. */
#include "scenarios/import/topology/server.h"

#include <expat.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct link {
    const char *target;
    int32_t count;
    bool to_switch;
};

struct device {
    const char *bus_id;
    int32_t pcie_switch, socket; /* the first is the outermost <pci> around it */
    int32_t number;              /* a GPU's `dev`, or its place in the file */
    bool is_gpu, is_nic;
    double pcie_bytes_per_s, bits_per_s;
    VEC(struct link) links;
};

struct parser {
    struct arena *arena;
    struct server *server;
    VEC(struct device *) all;
    VEC(struct device *) open; /* the <pci> and <nic> elements around this one */
    int32_t sockets;
    bool has_gpu_elements;
};

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name) == 0)
            return attributes[1];
    return "";
}

/* 0 if it is absent or absurd. */
static double figure(const char **attributes, const char *name, double max)
{
    double number = strtod(attribute(attributes, name), NULL);
    return number >= 1 && number <= max ? number : 0;
}

/* Virtual machines give a width of 0. */
static double pcie_rate(const char **attributes)
{
    double transfers = figure(attributes, "link_speed", 256), width = figure(attributes, "link_width", 32);
    double payload = transfers <= 5 ? 0.8 : transfers <= 32 ? 128.0 / 130 : 242.0 / 256;
    return transfers * 1e9 * (width ? width : 16) * payload / 8;
}

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

static void open_device(struct parser *parser, const char **attributes)
{
    const struct device *outer = parser->open.count ? parser->open.items[parser->open.count - 1] : NULL;
    const char *class = attribute(attributes, "class");
    struct device *device = NEW(parser->arena, struct device);
    *device = (struct device){arena_text(parser->arena, attribute(attributes, "busid")),
                              .pcie_switch = outer ? outer->pcie_switch : parser->all.count + 1,
                              .socket = parser->sockets,
                              .number = parser->all.count,
                              .is_gpu = starts_with(class, "0x03"),
                              .is_nic = starts_with(class, "0x02"),
                              .pcie_bytes_per_s = pcie_rate(attributes)};
    VEC_PUSH(parser->arena, &parser->all, device);
    VEC_PUSH(parser->arena, &parser->open, device);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct parser *parser = context;
    struct device *device = parser->open.count ? parser->open.items[parser->open.count - 1] : NULL;
    parser->sockets += strcmp(name, "cpu") == 0;
    if (strcmp(name, "pci") == 0 || (strcmp(name, "nic") == 0 && !device)) {
        open_device(parser, attributes);
    } else if (strcmp(name, "nic") == 0) {
        VEC_PUSH(parser->arena, &parser->open, device);
    } else if (device && strcmp(name, "gpu") == 0) {
        device->is_gpu = parser->has_gpu_elements = true;
        device->number = (int32_t)figure(attributes, "dev", INT16_MAX);
        parser->server->sm = (int32_t)figure(attributes, "sm", 1000);
        parser->server->is_amd |= *attribute(attributes, "gcn") != 0;
    } else if (device && strcmp(name, "net") == 0) {
        device->is_nic = true;
        device->bits_per_s += figure(attributes, "speed", 1e7) * 1e6;
    } else if (device && (strcmp(name, "nvlink") == 0 || strcmp(name, "xgmi") == 0)) {
        struct link link = {arena_text(parser->arena, attribute(attributes, "target")),
                            (int32_t)figure(attributes, "count", 1000),
                            starts_with(attribute(attributes, "tclass"), "0x0680")};
        VEC_PUSH(parser->arena, &device->links, link);
    }
}

static void on_end(void *context, const char *name)
{
    struct parser *parser = context;
    parser->open.count -= strcmp(name, "pci") == 0 || strcmp(name, "nic") == 0;
}

static int by_number(const void *left, const void *right)
{
    return (*(struct device *const *)left)->number - (*(struct device *const *)right)->number;
}

static void take_links(struct server *server, struct device *const *gpus)
{
    memset(server->links, 0, sizeof server->links);
    server->knows_links = true;
    server->may_be_switched = false;
    for (int32_t gpu = 0; gpu < server->gpu_count; gpu++) {
        int64_t switch_links = 0;
        VEC_EACH(link, &gpus[gpu]->links) {
            switch_links += link->to_switch ? link->count : 0;
            for (int32_t other = 0; other < server->gpu_count; other++)
                if (other != gpu && strcasecmp(link->target, gpus[other]->bus_id) == 0)
                    server->links[gpu][other] = server->links[other][gpu] = link->count;
        }
        server->switch_links[gpu] = (int32_t)MIN(switch_links, 1000);
    }
}

static bool is_beside_gpu(const struct server *server, const struct device *nic)
{
    for (int32_t gpu = 0; gpu < server->gpu_count; gpu++)
        if (server->pcie_switch[gpu] == nic->pcie_switch)
            return true;
    return false;
}

/* Slower NICs than the fastest are for storage or management. */
static void take_nics(struct server *server, const struct parser *parser)
{
    bool any_beside = false;
    VEC_EACH(device, &parser->all)
        any_beside |= (*device)->is_nic && is_beside_gpu(server, *device);
    int32_t count = 0;
    VEC_EACH(each, &parser->all) {
        const struct device *nic = *each;
        if (!nic->is_nic || (any_beside && !is_beside_gpu(server, nic)) || nic->bits_per_s < server->nic_bits_per_s)
            continue;
        count = nic->bits_per_s > server->nic_bits_per_s ? 1 : count + 1;
        server->nic_bits_per_s = nic->bits_per_s;
        server->nic_pcie_bytes_per_s = nic->pcie_bytes_per_s;
    }
    server->nic_count = count ? count : server->nic_count;
}

bool server_read_xml(struct arena *arena, const struct file *file, struct server *server, struct error *error)
{
    struct parser parser = {arena, .server = server};
    XML_Parser expat = XML_ParserCreate("UTF-8");
    ASSERT(expat && file->size <= INT32_MAX);
    XML_SetUserData(expat, &parser);
    XML_SetElementHandler(expat, on_start, on_end);
    bool parsed = XML_Parse(expat, file->data, (int)file->size, true) == XML_STATUS_OK ||
                  FAIL(error, "%s:%lu: not valid XML: %s", file->path, XML_GetCurrentLineNumber(expat),
                       XML_ErrorString(XML_GetErrorCode(expat)));
    XML_ParserFree(expat);
    if (!parsed)
        return false;
    VEC(struct device *) gpus = {0};
    VEC_EACH(device, &parser.all)
        if ((*device)->is_gpu)
            VEC_PUSH(arena, &gpus, *device);
    if (!gpus.count)
        return FAIL(error, "%s: no <pci> element is a GPU; is this NCCL's topology file?", file->path);
    if (!server_set_gpu_count(server, gpus.count, file, error))
        return false;
    VEC_SORT(&gpus, by_number);
    server->knows_pcie_switches = true;
    for (int32_t gpu = 0; gpu < gpus.count; gpu++) {
        double rate = gpus.items[gpu]->pcie_bytes_per_s;
        server->pcie_switch[gpu] = gpus.items[gpu]->pcie_switch;
        server->spans_sockets |= gpus.items[gpu]->socket != gpus.items[0]->socket;
        if (rate > 0)
            server->pcie_bytes_per_s = server->pcie_bytes_per_s > 0 ? fmin(server->pcie_bytes_per_s, rate) : rate;
    }
    if (parser.has_gpu_elements)
        take_links(server, gpus.items);
    take_nics(server, &parser);
    return true;
}
