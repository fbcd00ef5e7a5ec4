/* The main loop: listen, answer the host, and sleep. */
#include "clips.h"
#include "link.h"
#include "listening.h"
#include "port.h"
#include "startup.h"

/* Listening pauses while the host sends clips, and resumes this long after its last request. */
#define PAUSE_TICKS FW_TICK_HZ

static fw_model(state) model;
static union {
    fw_block queue[FW_QUEUE_BLOCKS];
    int16_t window[FW_MODEL(WINDOW_SAMPLES)];
} memory;
static enum { LISTENING, IN_CLIP, BETWEEN_CLIPS } mode;

static void listen(void) {
    mode = LISTENING;
    fw_listening_resume(&model, memory.queue);
}

static void send_identity(void) {
    static const char identity[] = FW_IDENTITY;
    fw_link_send(FW_REPLY_IDENTITY, identity, sizeof identity - 1);
    for (int label = 0; label < FW_MODEL(CLASSES); label++) {
        const char *text = fw_model(labels)[label];
        fw_link_send(FW_REPLY_LABELS, text, __builtin_strlen(text) + 1);
    }
}

static bool serve(fw_decoder *request) {
    const uint8_t *bytes = request->payload.bytes;
    const unsigned size = request->size;
    switch (request->type) {
    case FW_REQUEST_HELLO:
        send_identity();
        return true;
    case FW_REQUEST_CLIP_BEGIN:
        if (size != 4) return false;
        mode = IN_CLIP;
        fw_listening_pause();
        fw_clip_begin(&model, memory.window, bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24);
        return true;
    case FW_REQUEST_SAMPLES:
        if (mode != IN_CLIP || size % 2) return false;
        fw_clip_add(request->payload.samples, size / 2);
        return true;
    case FW_REQUEST_CLIP_END:
        if (mode != IN_CLIP) return false;
        mode = BETWEEN_CLIPS;
        fw_clip_end();
        return true;
    case FW_REQUEST_RECORD:
        if (size != 1) return false;
        if (mode != LISTENING) listen();
        fw_listening_record(bytes[0]);
        return true;
    case FW_REQUEST_CALIBRATE:
        return fw_listening_calibrate(request->payload.samples, size / 2);
    default:
        return false;
    }
}

static void report_start(void) {
    fw_fault fault;
    const bool faulted = fw_take_fault(&fault), bitten = fw_take_watchdog_flag();
    const uint32_t cause = faulted ? FW_START_FAULT : bitten ? FW_START_WATCHDOG : FW_START_NORMAL;
    const uint32_t report[] = {cause, fault.exception, fault.status, fault.pc};
    fw_link_send(FW_REPLY_STARTED, report, sizeof report);
}

/* An interrupt between the check and the sleep stays pending, and ends the sleep at once. */
static void sleep_if_idle(void) {
    __asm__ volatile("cpsid i" : : : "memory");
    if (!fw_link_has_input() && !fw_input_peek()) __asm__ volatile("wfi");
    __asm__ volatile("cpsie i" : : : "memory");
}

int main(void) {
    fw_link_start();
    fw_model(init)(&model);
    listen();
    fw_input_start();
    report_start();
    for (uint32_t served_at = 0;;) {
        fw_feed_watchdog();
        fw_clock_tend();
        fw_decoder *request = fw_link_receive();
        if (request) {
            const uint8_t status = serve(request) ? FW_STATUS_OK : FW_STATUS_BAD_REQUEST;
            fw_link_send(FW_REPLY_DONE, &status, 1);
            served_at = fw_ticks();
        } else if (mode != LISTENING && fw_ticks() - served_at > PAUSE_TICKS) {
            fw_listening_calibrate(NULL, 0); /* The host's clips came with their own baseline. */
            listen();
        }
        fw_listening_tend();
        sleep_if_idle();
    }
}
