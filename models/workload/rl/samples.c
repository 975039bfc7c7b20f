#include "models/workload/rl/samples.h"

#include "sim/random.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_randist.h>
#include <math.h>

int32_vec samples_lengths(struct arena *arena, const struct samples *samples, uint64_t seed, int32_t step)
{
    int32_t count = samples_count(samples), rows = samples->lengths.count;
    int32_vec lengths = {NEW_ARRAY(arena, int32_t, count), count, count};
    gsl_rng *random = random_stream(arena, seed, "sequence lengths", (uint64_t)(int64_t)step);
    for (int32_t index = 0; index < count; index++) {
        double length = rows > 0 ? samples->lengths.items[(((int64_t)step * count + index) % rows + rows) % rows]
                                 : round(samples->median * gsl_ran_lognormal(random, 0, samples->sigma));
        lengths.items[index] = (int32_t)MAX(MIN(length, samples->max_length), 1);
    }
    return lengths;
}

static double capped_mean(double median, double sigma, double max)
{
    double z = log(max / median) / sigma;
    return median * exp(sigma * sigma / 2) * gsl_cdf_ugaussian_P(z - sigma) + max * gsl_cdf_ugaussian_Q(z);
}

double lognormal_median_for_mean(double mean, double sigma, double max)
{
    double low = mean * exp(-sigma * sigma / 2), high = max * exp(8 * sigma);
    while (sigma > 0 && high > low * (1 + 1e-12)) {
        double middle = sqrt(low * high);
        *(capped_mean(middle, sigma, max) < mean ? &low : &high) = middle;
    }
    return low;
}

double duration_longest_s(const struct duration *duration, uint64_t key, int32_t count)
{
    double above = -expm1(log(random_at(key)) / count);
    return fmin(duration->median_s * exp(duration->sigma * gsl_cdf_ugaussian_Qinv(above)), duration->max_s);
}
