/* One server's GPUs and NICs, as its tools describe them. Several files may each give a part; 0 is unknown. */
#pragma once

#include "base/os/file.h"
#include "scenarios/import/import.h"

enum { SERVER_GPUS_MAX = 128 };

struct server {
    int32_t gpu_count;
    int32_t sm; /* the compute capability, such as 90 */
    bool is_amd;

    bool knows_links;                                /* some file would have shown NVLinks, if there were any */
    bool may_be_switched;                            /* `links` are paths, which a switch lets every pair share */
    int32_t links[SERVER_GPUS_MAX][SERVER_GPUS_MAX]; /* between two GPUs */
    int32_t switch_links[SERVER_GPUS_MAX];

    int32_t pcie_switch[SERVER_GPUS_MAX]; /* equal for the GPUs under one switch */
    bool knows_pcie_switches, spans_sockets;
    double pcie_bytes_per_s;

    int32_t nic_count; /* those beside a GPU or, if none is, all */
    double nic_bits_per_s, nic_pcie_bytes_per_s;
};

/* Each adds a decoded file to what is known. */
bool server_read_matrix(struct arena *arena, const struct file *file, struct server *server, struct error *error);
bool server_read_xml(struct arena *arena, const struct file *file, struct server *server, struct error *error);

/* Fails if an earlier file gave another count. */
bool server_set_gpu_count(struct server *server, int32_t count, const struct file *file, struct error *error);

/* Writes the scenario and the report. */
bool server_import(struct import *import, const struct server *server);
