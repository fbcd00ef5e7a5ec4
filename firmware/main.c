/* The main loop: answer the host, and sleep. */
#include "clips.h"
#include "link.h"
#include "port.h"
#include "registers.h"
#include "startup.h"

static fw_model(state) model;
static int16_t window[FW_MODEL(WINDOW_SAMPLES)];
static bool in_clip;

static void send_identity(void) {
    static const char identity[] = FW_IDENTITY;
    fw_link_send(FW_REPLY_IDENTITY, identity, sizeof identity - 1);
}

static uint8_t serve(fw_decoder *request) {
    const uint8_t *bytes = request->payload.bytes;
    switch (request->type) {
    case FW_REQUEST_HELLO:
        send_identity();
        return FW_STATUS_OK;
    case FW_REQUEST_CLIP_BEGIN:
        if (request->size != 4) return FW_STATUS_BAD_REQUEST;
        in_clip = true;
        fw_clip_begin(&model, window, bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24);
        return FW_STATUS_OK;
    case FW_REQUEST_SAMPLES:
        if (!in_clip || request->size % 2) return FW_STATUS_BAD_REQUEST;
        fw_clip_add(request->payload.samples, request->size / 2);
        return FW_STATUS_OK;
    case FW_REQUEST_CLIP_END:
        if (!in_clip) return FW_STATUS_BAD_REQUEST;
        in_clip = false;
        fw_clip_end();
        return FW_STATUS_OK;
    default:
        return FW_STATUS_BAD_REQUEST;
    }
}

static void report_start(void) {
    fw_fault fault;
    const bool faulted = fw_take_fault(&fault), bitten = fw_take_watchdog_flag();
    const uint32_t cause = faulted ? FW_START_FAULT : bitten ? FW_START_WATCHDOG : FW_START_NORMAL;
    const uint32_t report[] = {cause, fault.exception, fault.status, fault.pc};
    fw_link_send(FW_REPLY_STARTED, report, sizeof report);
}

int main(void) {
    fw_link_start();
    report_start();
    for (;;) {
        fw_feed_watchdog();
        fw_decoder *request = fw_link_receive();
        if (request) {
            const uint8_t status = serve(request);
            fw_link_send(FW_REPLY_DONE, &status, 1);
        }
        /* An interrupt between the check and the sleep stays pending, and ends the sleep at once. */
        fw_mask_interrupts();
        if (!fw_link_has_input()) __asm__ volatile("wfi");
        fw_unmask_interrupts();
    }
}
