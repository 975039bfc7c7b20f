/* NVLinks carry 25 GB/s each way up to Hopper, and PCIe 4.0 x16 carries 16 GT/s * 16 * 128/130 / 8 = 31.51 GB/s. */
#include "tests/support/support.h"

/* `cell` gives the path between two GPUs. Each GPU has a NIC beside it, and there is one more for storage. */
static const char *matrix(int count, const char *(*cell)(int, int))
{
    struct text text = {.arena = test_arena()};
    text_printf(&text, "$ nvidia-smi topo -m\r\n\t\033[4m");
    for (int gpu = 0; gpu < count; gpu++)
        text_printf(&text, "GPU%d\t", gpu);
    text_printf(&text, "mlx5_0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\033[0m\r\n");
    for (int gpu = 0; gpu < count; gpu++) {
        text_printf(&text, "GPU%d", gpu);
        for (int other = 0; other < count; other++)
            text_printf(&text, "\t%s", other == gpu ? " X " : cell(MIN(gpu, other), MAX(gpu, other)));
        for (int nic = 0; nic <= count; nic++)
            text_printf(&text, "\t%s", nic == gpu ? "PXB" : "SYS");
        text_printf(&text, "\t0-47\t0\t\tN/A\r\n");
    }
    text_printf(&text, "NIC0\tPXB\tSYS\r\n\r\nLegend:\r\n  X    = Self\r\n  NV#  = a bonded set of # NVLinks\r\n");
    return test_write("topo.txt", text.data);
}

#define IMPORT(...) imported(PODSIM("import", "topology", "-o", test_path("server.yaml"), "--json", __VA_ARGS__))

/* The system, which must run. */
static const struct value *imported(struct outcome import)
{
    cr_assert_eq(import.status, 0, "%s", import.err);
    struct outcome run = PODSIM("run", test_path("server.yaml"));
    cr_assert_eq(run.status, 0, "%s", run.err);
    return test_find(import.json, "system");
}

#define ASSERT_TIER(system, index, kind, bandwidth)                                                                    \
    do {                                                                                                               \
        cr_assert_str_eq(test_text(system, "fabric." #index ".kind"), kind);                                           \
        cr_assert_str_eq(test_text(system, "fabric." #index ".bandwidth"), bandwidth);                                 \
    } while (0)

static const char *twelve(int a, int b)
{
    return a == b ? "X" : "NV12";
}

static const char *four(int a, int b)
{
    return a == b ? "X" : "NV4";
}

static const char *bridged(int a, int b)
{
    return a / 2 == b / 2 ? "NV12" : a / 4 == b / 4 ? "PXB" : "SYS";
}

static const char *ring(int a, int b)
{
    return b - a == 1 ? "NV2" : b - a == 3 ? "NV1" : "PHB";
}

Test(import_topology, a_matrix_shows_a_switch_a_mesh_bridges_or_a_graph)
{
    const struct value *system = IMPORT(matrix(8, twelve), "--ranks", "16");
    cr_assert_str_eq(test_text(system, "chip"), "a100-80g");
    ASSERT_TIER(system, 0, "switch", "300 GB/s");
    ASSERT_TIER(system, 1, "fat-tree", "25 GB/s");
    ASSERT_TIER(IMPORT(matrix(8, twelve), "--chip", "b200"), 0, "switch", "600 GB/s");
    ASSERT_TIER(IMPORT(matrix(4, four)), 0, "full-mesh", "100 GB/s");

    system = IMPORT(matrix(8, bridged));
    ASSERT_TIER(system, 0, "full-mesh", "300 GB/s");
    ASSERT_TIER(system, 1, "pcie-tree", "31.5 GB/s");
    cr_assert_eq(test_number(system, "fabric.1.leaf"), 2);

    for (int again = 0; again < 2; again++)
        IMPORT(matrix(4, ring));
    cr_assert_str_eq(test_read(test_path("server.links.csv")),
                     "from,to,bandwidth\n0,1,50 GB/s\n0,3,25 GB/s\n1,2,50 GB/s\n2,3,50 GB/s\n");
}

/* Two PCIe switches, each with two GPUs and a NIC; and a slow NIC of the CPU's. */
static const char *xml(const char *gpu, const char *nic)
{
    struct text text = {.arena = test_arena()};
    text_printf(&text, "<system version=\"1\"><cpu numaid=\"0\"><nic><net speed=\"10000\"/></nic>\n");
    for (int i = 0; i < 4; i++)
        text_printf(
            &text, "%s<pci class=\"0x030200\" link_speed=\"16.0 GT/s PCIe\" link_width=\"16\">%s</pci>%s\n",
            i % 2 ? "" : "<pci class=\"0x060400\">", gpu,
            i % 2 ? arena_printf(test_arena(), "<pci class=\"0x020700\" link_speed=\"16 GT/s\">%s</pci></pci>", nic)
                  : "");
    text_printf(&text, "</cpu></system>");
    return test_write("topo.xml", text.data);
}

Test(import_topology, a_dump_has_links_and_a_topo_file_only_the_pci_tree)
{
    const char *gpu =
        "<gpu sm=\"90\"><nvlink count=\"9\" tclass=\"0x068000\"/><nvlink count=\"9\" tclass=\"0x068000\"/></gpu>";
    const struct value *system = IMPORT(xml(gpu, "<nic><net speed=\"100000\"/></nic>"), "--ranks", "8");
    ASSERT_TIER(system, 0, "switch", "450 GB/s");
    ASSERT_TIER(system, 1, "fat-tree", "6.25 GB/s");

    system = IMPORT(xml("", ""), "--ranks", "8");
    ASSERT_TIER(system, 0, "pcie-tree", "31.51 GB/s");
    ASSERT_TIER(system, 1, "fat-tree", "12.5 GB/s");
    ASSERT_CONTAINS(test_text(system, "warning"), "NVLinks");
    ASSERT_TIER(IMPORT(xml("", ""), matrix(4, twelve)), 0, "switch", "300 GB/s");
}

Test(import_topology, damaged_files_are_refused)
{
    ASSERT_CONTAINS(PODSIM("import", "topology", test_write("a.xml", "<system>\n<cpu></system>")).err,
                    "a.xml:2: not valid XML");
    ASSERT_CONTAINS(
        PODSIM("import", "topology", test_write("a.txt", "GPU0 GPU1 GPU2\nGPU0 X PIX SYS\nGPU1 PIX X SYS")).err,
        "only 2 have rows");
    ASSERT_CONTAINS(PODSIM("import", "topology", test_write("a.txt", "GPU0 X NV1\nGPU1 NV2 X")).err,
                    "differ on their link");
    ASSERT_CONTAINS(PODSIM("import", "topology", test_write("a.txt", "milk")).err, "neither");
    ASSERT_CONTAINS(PODSIM("import", "topology", xml("", ""), matrix(8, twelve)).err, "one server's files");
}
