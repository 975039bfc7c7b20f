#include "models/workload/training/kernels.h"

#include <math.h>

/* Of a query plus a value, in heads of 128, for which the figure `attention` holds. */
static const double usual_score_width = 256;

/* The greater of two limits, rounded off where they meet: neither resource is ever kept perfectly busy. */
static double soft_max(double a, double b)
{
    return sqrt(hypot(a * a, b * b));
}

double kernel_gemm(struct kernels *kernels, struct gemm gemm)
{
    const struct chip *chip = kernels->chip;
    const struct efficiency *efficiency = kernels->efficiency;
    bool fp8 = gemm.fp8 && chip->fp8_flops > 0;
    double rate = fp8 ? chip->fp8_flops * efficiency->fp8_matrix : chip->flops * efficiency->matrix;
    rate *= gemm.grouped ? efficiency->grouped_matrix : 1;

    /* The last wave of tiles leaves part of the chip idle. Small GEMMs get smaller tiles, which bounds the loss. */
    double outputs = gemm.rows * gemm.columns * gemm.copies;
    double idle_outputs = MIN(efficiency->wave_outputs, 2 * outputs);
    double arithmetic_s = 2 * (outputs + idle_outputs) * gemm.inner / rate;

    /* Inputs are read behind the arithmetic; a tile's results are written after it. */
    double read_bytes = (gemm.rows + gemm.columns) * gemm.inner * gemm.copies * (fp8 ? 1 : 2);
    double result_bytes = outputs * (gemm.accumulate ? 8 : 2);
    kernels->operators++;
    return soft_max(arithmetic_s, read_bytes / chip->memory_bytes_per_s) + result_bytes / chip->memory_bytes_per_s +
           efficiency->launch_s;
}

double kernel_memory(struct kernels *kernels, double bytes)
{
    kernels->operators++;
    return bytes / (kernels->chip->memory_bytes_per_s * kernels->efficiency->memory) + kernels->efficiency->launch_s;
}

/* Two GEMMs, softmax and dropout, with every score going to memory and back between them. */
static double plain_attention(struct kernels *kernels, struct attention attention)
{
    const struct efficiency *efficiency = kernels->efficiency;
    double flops = attention.scores * attention.width * (attention.backward ? 4 : 2);
    double bytes = attention.scores * (attention.backward ? 19 : 13) * efficiency->score_traffic;
    double count = attention.backward ? 6 : 4;
    kernels->operators += 3 * count; /* with the reshapes, masks and random state around each kernel */
    return flops / (kernels->chip->flops * efficiency->matrix) + bytes / kernels->chip->memory_bytes_per_s +
           count * efficiency->launch_s;
}

double kernel_attention(struct kernels *kernels, struct attention attention)
{
    if (!attention.flash)
        return plain_attention(kernels, attention);

    /* Masked scores are skipped. The backward pass has five GEMMs to the forward's two. */
    const struct efficiency *efficiency = kernels->efficiency;
    double width = (attention.width + efficiency->softmax_width) / (1 + efficiency->softmax_width / usual_score_width);
    double flops = attention.scores * width * (attention.backward ? 2.5 : 1);
    double share = efficiency->attention * attention.length / (attention.length + efficiency->attention_ramp);
    share *= attention.dropout ? efficiency->dropout_attention : 1;
    share *= attention.legacy ? efficiency->legacy_attention : 1;
    share *= efficiency->attention_kernel * (attention.mla ? efficiency->mla_attention : 1);
    kernels->operators++;
    return flops / (kernels->chip->flops * share) + efficiency->launch_s;
}

double kernels_host_delay_s(const struct kernels *kernels, double device_s)
{
    /* The host's lead over the device evens out much, so the two meet more sharply. */
    double host_s = kernels->operators * kernels->efficiency->host_s;
    return MAX(sqrt(soft_max(device_s * device_s, host_s * host_s)) - device_s, 0);
}
