/* Scoring clips that the host sends, for `hopfkit emulate` and `hopfkit verify`. */
#ifndef FW_CLIPS_H
#define FW_CLIPS_H

#include "config.h"

/* `window` is FW_MODEL(WINDOW_SAMPLES) of memory that lasts until the end. */
void fw_clip_begin(fw_model(state) *state, int16_t *window, uint32_t total_samples);
void fw_clip_add(int16_t *samples, unsigned count);
uint8_t fw_clip_end(void); /* returns a status */

#endif
