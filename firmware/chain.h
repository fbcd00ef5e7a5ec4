/* From 10 ms of raw input to the model's samples. No hardware is involved; hopfkit's device/inputs.py
 * computes the same integers. */
#ifndef FW_CHAIN_H
#define FW_CHAIN_H

#include "config.h"

#define FW_BLOCK_SAMPLES (FW_MODEL(RATE_HZ) / FW_BLOCK_HZ)

/* Start one as all zeros. */
typedef struct {
    uint32_t previous[FW_PDM_SPAN_BYTES / 4];                /* the end of the last raw block */
    int16_t doubled[FW_FILTER_TAPS + 2 * FW_BLOCK_SAMPLES]; /* at twice the rate, after the filter's history */
    int32_t mean;                                            /* Q8 */
} fw_chain;

/* Reads FW_RAW_BLOCK_BYTES, aligned to 4, and writes FW_BLOCK_SAMPLES. */
void fw_chain_run(fw_chain *chain, const uint32_t *raw, int16_t *samples);

#endif
