#include "chain.h"

#include <arm_acle.h>

#define DOUBLED_SAMPLES (2 * FW_BLOCK_SAMPLES)
#define TAP_PAIRS (FW_FILTER_TAPS / 2)
#define GROUP 4
typedef int32_t __attribute__((aligned(2), may_alias)) pair;

#if FW_INPUT == FW_INPUT_CIRCUIT

void fw_chain_run(fw_chain *chain, const uint32_t *raw, int16_t *samples) {
    (void)chain;
    for (int i = 0; i < FW_BLOCK_SAMPLES / 2; i++) ((pair *)samples)[i] = (int32_t)(raw[i] & 0x0FFF0FFF);
}

#else

/* Each input first reaches twice the model's rate. */
#if FW_INPUT == FW_INPUT_ADC
static void first_stage(fw_chain *chain, const uint32_t *raw, int16_t *out) {
    int32_t before = (int32_t)chain->previous[0];
#pragma GCC unroll 8
    for (int i = 0; i < DOUBLED_SAMPLES; i++) { /* Taps 1 3 3 1, doubled to fill 16 bits. */
        const int32_t now = (int32_t)raw[i];
        out[i] = (int16_t)__smladx(now, 0x00060002, __smlad(before, 0x00060002, -32768));
        before = now;
    }
    chain->previous[0] = (uint32_t)before;
}
#elif FW_INPUT == FW_INPUT_I2S
static void first_stage(fw_chain *chain, const uint32_t *raw, int16_t *out) {
    (void)chain;
    for (int i = 0; i < DOUBLED_SAMPLES; i++) {
        /* The F4 stores both channels, each as its high halfword and then its low one. */
        const uint32_t word = FW_RAW_BLOCK_BYTES == 8 * DOUBLED_SAMPLES ? raw[2 * i] << 16 | raw[2 * i] >> 16 : raw[i];
        out[i] = (int16_t)__ssat((int32_t)word >> (16 - FW_DIGITAL_GAIN_BITS), 16);
    }
}
#else
/* Three moving sums of 64 bits in a row, as a table for each byte under them. */
static void first_stage(fw_chain *chain, const uint32_t *raw, int16_t *out) {
    static const uint16_t table[FW_PDM_SPAN_BYTES][256] = FW_PDM_TABLE;
    for (int i = 0; i < DOUBLED_SAMPLES; i++) {
        for (int word = 0; word < 4; word++) chain->previous[word] = chain->previous[word + 2];
        chain->previous[4] = raw[2 * i], chain->previous[5] = raw[2 * i + 1];
        const uint8_t *bytes = (const uint8_t *)chain->previous;
        int32_t sum = -(1 << 17);
#pragma GCC unroll 24
        for (int k = 0; k < FW_PDM_SPAN_BYTES; k++) sum += table[k][bytes[k]];
        out[i] = (int16_t)__ssat(sum * (1 << (FW_DIGITAL_GAIN_BITS - 2)), 16);
    }
}
#endif

static int16_t without_mean(int32_t *mean, int32_t sum) {
    const int32_t value = sum >> 15;
    *mean += (value * 256 - *mean) >> FW_MEAN_SHIFT;
    return (int16_t)__ssat(value - (*mean >> 8), 16);
}

void fw_chain_run(fw_chain *chain, const uint32_t *raw, int16_t *samples) {
    static const int32_t taps[TAP_PAIRS] = FW_FILTER_PAIRS;
    pair *const pairs = (pair *)chain->doubled;
    int32_t mean = chain->mean;
    first_stage(chain, raw, chain->doubled + FW_FILTER_TAPS);
    /* The filter is symmetric, so half its taps serve. Four outputs share each load. */
    for (const pair *x = pairs + 1; x != pairs + 1 + FW_BLOCK_SAMPLES; x += GROUP, samples += GROUP) {
        int32_t sums[GROUP] = {1 << 14, 1 << 14, 1 << 14, 1 << 14};
#pragma GCC unroll 16
        for (int k = 0; k < TAP_PAIRS + GROUP - 1; k++) {
#pragma GCC unroll 4
            for (int n = 0; n < GROUP; n++) {
                const int tap = k - n;
                if (tap < 0 || tap >= TAP_PAIRS) continue;
                sums[n] = tap < TAP_PAIRS / 2 ? __smlad(x[k], taps[tap], sums[n]) : __smladx(x[k], taps[TAP_PAIRS - 1 - tap], sums[n]);
            }
        }
#pragma GCC unroll 4
        for (int n = 0; n < GROUP; n++) samples[n] = without_mean(&mean, sums[n]);
    }
    for (int k = 0; k < TAP_PAIRS; k++) pairs[k] = pairs[FW_BLOCK_SAMPLES + k];
    chain->mean = mean;
}

#endif
