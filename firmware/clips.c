#include "clips.h"

#include "learning/teaching.h"
#include "link.h"
#include "registers.h"
#include "startup.h"

static fw_model(state) *model;
static int16_t *first_window;
static unsigned filled;

static void send_frame(void *context, const int8_t *frame) {
    (void)context;
    fw_link_send(FW_REPLY_FEATURES, frame, FW_MODEL(FRAME_BYTES));
}

static void send_scores(void *context, const int8_t *scores) {
    (void)context;
    fw_link_send(FW_REPLY_DECISION, scores, FW_MODEL(CLASSES));
    fw_teaching_clip_decided();
}

void fw_clip_begin(fw_model(state) *state, int16_t *window, uint32_t total_samples) {
    static const fw_model(listener) reporter = {send_frame, send_scores, NULL};
    model = state, first_window = window, filled = 0;
    fw_teaching_clip_begin();
    fw_model(clip_begin)(model, total_samples, &reporter);
    for (unsigned at = 0; at < FW_MODEL(WINDOW_SAMPLES); at += FW_MODEL(HOP_SAMPLES)) {
        fw_model(silence)(model, window + at);
    }
}

void fw_clip_add(int16_t *samples, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        samples[i] &= FW_SAMPLE_MASK;
        if (filled < FW_MODEL(WINDOW_SAMPLES)) first_window[filled++] = samples[i];
    }
    fw_model(clip_push)(model, samples, count);
}

/* The emulator's profile starts at the model's function, and ends on the return into this one. */
__attribute__((noipa)) uint32_t fw_time_decision(int8_t *scores) {
    fw_hold_interrupts(1);
    const uint32_t start = CORE_DWT_CYCCNT;
    fw_model(classify)(model, first_window, scores);
    const uint32_t cycles = CORE_DWT_CYCCNT - start;
    fw_hold_interrupts(0);
    return cycles;
}

/* After the clip's own scores come those of its first window alone, decided from cold. */
uint8_t fw_clip_end(void) {
    int8_t scores[FW_MODEL(CLASSES)];
    fw_model(clip_end)(model, scores);
    fw_link_send(FW_REPLY_CLIP_SCORES, scores, sizeof scores);
    const uint8_t status = fw_teaching_clip_end();
    const uint32_t cycles = fw_time_decision(scores), cost[] = {cycles, fw_stack_high_water()};
    fw_link_send(FW_REPLY_WINDOW_FEATURES, model->map, sizeof model->map);
    fw_link_send(FW_REPLY_WINDOW_SCORES, scores, sizeof scores);
    fw_link_send(FW_REPLY_COST, cost, sizeof cost);
    return status;
}
