#include "models/workload/training/parallel/rank_groups.h"

/* How much a byte counts if it can travel beside compute, as against one that the rank waits for. */
static const double OVERLAPPED = 0.25;

/* The bytes are rough: they only choose among shapes. */
rank_groups_vec training_rank_groups(struct arena *arena, const struct layout *layout)
{
    const struct training *training = layout->training;
    const struct transformer *model = &training->model;
    const struct parallel *parallel = &training->parallel;
    double layers = (double)model->layers / parallel->pp;
    double tokens = (double)training->global_batch * training->seq_len / layout->dp / parallel->cp;
    double activations = tokens * model->hidden * VALUE_BYTES;
    double routed = 4 * layers * activations / parallel->tp * model->top_k;
    double keys = 3 * layers * tokens * parallel->cp * transformer_kv_width(model, parallel->tp) * VALUE_BYTES;
    double gathers = training_reshards(training) ? layout->pipeline.micro_batches : 1;
    stage_layer_vec first_stage = layout_layers(arena, layout, 0);
    struct parameters held = layout_stage_parameters(layout, &first_stage);
    double per_parameter = (training->dp_overlap ? OVERLAPPED : 1) * 3 * VALUE_BYTES;
    double dense = per_parameter * held.count[WEIGHTS_DENSE];
    double experts = per_parameter * held.count[WEIGHTS_EXPERT];

    const struct axis_groups *axes = layout->axes;
    const struct {
        const char *name;
        enum axis axis;
        enum group_traffic traffic;
        double bytes;
        bool model_parallel;
    } rows[] = {
        {"tp", AXIS_TP, GROUP_RINGS, 8 * layers * activations, true},
        {"etp", AXIS_ETP, GROUP_RINGS, routed * parallel->etp, true},
        {"ep", AXIS_EP, GROUP_ALL_TO_ALL, routed, true},
        {"cp", AXIS_CP, training->cp_comm_type == CP_ALL_TO_ALL ? GROUP_ALL_TO_ALL : GROUP_SENDS, OVERLAPPED * keys,
         true},
        {"dp", AXIS_DP, GROUP_RINGS, dense * gathers, false},
        {"edp", AXIS_EXPERT_DP, GROUP_RINGS, experts * gathers, false},
        {"dp-replicas", AXIS_DP_REPLICAS, GROUP_RINGS, dense / axes[AXIS_DP].size, false},
        {"dp-replicas", AXIS_EXPERT_DP_REPLICAS, GROUP_RINGS, experts / axes[AXIS_EXPERT_DP].size, false},
        {"pp", AXIS_PP, GROUP_SENDS, OVERLAPPED * activations / parallel->tp * parallel->vpp, false},
    };
    rank_groups_vec groups = {0};
    for (size_t row = 0; row < COUNT_OF(rows); row++)
        if (axes[rows[row].axis].size > 1)
            VEC_PUSH(arena, &groups,
                     (struct rank_groups){rows[row].name, axes[rows[row].axis].size, axes[rows[row].axis].stride,
                                          rows[row].traffic, rows[row].bytes, rows[row].model_parallel, model->top_k});
    return groups;
}
