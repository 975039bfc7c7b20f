/* Converts between doubles and the dtypes, including the small floats that C lacks. */
#include "models/collective/element.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <string.h>

static const struct format {
    int32_t fraction_bits, bias; /* 0 for integers */
    double lowest, highest;
} formats[] = {
    [DTYPE_BYTES] = {0, 0, 0, UINT8_MAX},        [DTYPE_FP8] = {3, 7, -448, 448},
    [DTYPE_FP16] = {10, 15, -65504, 65504},      [DTYPE_BF16] = {7, 127, -0x1.fep127, 0x1.fep127},
    [DTYPE_FP32] = {23, 127, -FLT_MAX, FLT_MAX}, [DTYPE_FP64] = {52, 1023, -DBL_MAX, DBL_MAX},
    [DTYPE_INT8] = {0, 0, INT8_MIN, INT8_MAX},   [DTYPE_INT32] = {0, 0, INT32_MIN, INT32_MAX},
    [DTYPE_INT64] = {0, 0, -0x1p53, 0x1p53},
};

static uint64_t sign_bit(enum dtype dtype)
{
    return (uint64_t)1 << (8 * dtype_bytes(dtype) - 1);
}

double element_load(enum dtype dtype, const void *buffer, int64_t index)
{
    const struct format *format = &formats[dtype];
    uint64_t bits = 0, sign = format->lowest < 0 ? sign_bit(dtype) : 0;
    memcpy(&bits, (const char *)buffer + index * dtype_bytes(dtype), (size_t)dtype_bytes(dtype));
    bits = le64toh(bits);
    if (!format->fraction_bits)
        return (double)(int64_t)((bits ^ sign) - sign);
    uint64_t one = (uint64_t)1 << format->fraction_bits, exponent = (bits & ~sign) >> format->fraction_bits;
    double size = ldexp((double)(bits % one + (exponent ? one : 0)),
                        (int)MAX(exponent, 1) - format->bias - format->fraction_bits);
    return bits & sign ? -size : size;
}

/* A fraction that rounds up to two carries into the exponent by itself. */
static uint64_t encode_float(enum dtype dtype, double value)
{
    const struct format *format = &formats[dtype];
    int32_t exponent = value == 0 ? 1 : MAX(ilogb(value) + format->bias, 1);
    double steps = nearbyint(ldexp(fabs(value), format->bias + format->fraction_bits - exponent));
    return (value < 0 ? sign_bit(dtype) : 0) | (((uint64_t)(exponent - 1) << format->fraction_bits) + (uint64_t)steps);
}

void element_store(enum dtype dtype, void *buffer, int64_t index, double value)
{
    const struct format *format = &formats[dtype];
    value = MAX(format->lowest, MIN(value, format->highest));
    uint64_t bits = htole64(format->fraction_bits ? encode_float(dtype, value) : (uint64_t)llrint(value));
    memcpy((char *)buffer + index * dtype_bytes(dtype), &bits, (size_t)dtype_bytes(dtype));
}

double element_round(enum dtype dtype, double value)
{
    uint64_t cell = 0;
    element_store(dtype, &cell, 0, value);
    return element_load(dtype, &cell, 0);
}

double element_exact_limit(enum dtype dtype)
{
    const struct format *format = &formats[dtype];
    return format->fraction_bits ? ldexp(2, format->fraction_bits) : format->highest;
}

double element_epsilon(enum dtype dtype)
{
    return formats[dtype].fraction_bits ? 1 / element_exact_limit(dtype) : 0;
}
