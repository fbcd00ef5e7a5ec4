/* A silicon cochlea: the bank and a spike code, sending address events for every frame. */
#include <string.h>

#include "../input.h"
#include "../link.h"
#include "../loop.h"
#include "../port.h"

#define MAX_SPIKES ((FW_MAX_PAYLOAD - 8) / 4)

static struct {
    uint32_t frame, lost_blocks;
    struct {
        int16_t step; /* from the frame's first */
        uint16_t address;
    } spikes[MAX_SPIKES];
} report;
static unsigned waiting;

static void send(void) {
    fw_link_send(FW_REPLY_SPIKES, &report, 8 + 4 * waiting);
    waiting = 0;
}

static void on_spike(void *context, uint32_t step, uint32_t address) {
    (void)context;
    if (waiting == MAX_SPIKES) send();
    report.spikes[waiting].step = (int16_t)(step - report.frame * FW_MODEL(STEPS));
    report.spikes[waiting++].address = (uint16_t)address;
}

int main(void) {
    static fw_model(state) state;
    static fw_block queue[FW_QUEUE_BLOCKS];
    static int16_t hop[FW_MODEL(HOP_SAMPLES)] __attribute__((aligned(4)));
    fw_link_start();
    fw_model(init)(&state, on_spike, NULL);
    fw_input_queue_into(queue);
    fw_input_start();
    fw_report_start();
    for (uint32_t next_block = 0, filled = 0;;) {
        fw_feed_watchdog();
        fw_clock_tend();
        fw_link_receive(); /* It takes no requests, but waiting bytes would keep it awake. */
        const fw_block *block = fw_input_peek();
        if (!block) {
            fw_sleep_if_idle();
            continue;
        }
        report.lost_blocks += block->number - next_block, next_block = block->number + 1;
        memcpy(hop + filled, block->samples, sizeof block->samples);
        fw_input_release();
        if ((filled = (filled + FW_BLOCK_SAMPLES) % FW_MODEL(HOP_SAMPLES))) continue;
        fw_model(hear)(&state, hop);
        send();
        report.frame++;
    }
}
