#include "link.h"

#include "port.h"

#define RING_BYTES 1024 /* Holds the longest frame, and the host sends only one at a time. */

static uint8_t ring[RING_BYTES], outgoing[FW_MAX_FRAME];
static unsigned next;
static fw_decoder decoder;

static unsigned ring_end(void) { return (RING_BYTES - fw_serial_room()) % RING_BYTES; }

void fw_link_start(void) { fw_port_start(ring, RING_BYTES); }

bool fw_link_has_input(void) { return next != ring_end(); }

uint32_t fw_link_damaged_frames(void) { return decoder.damaged; }

fw_decoder *fw_link_receive(void) {
    for (const unsigned end = ring_end(); next != end;) {
        const uint8_t byte = ((volatile uint8_t *)ring)[next];
        next = (next + 1) % RING_BYTES;
        if (fw_decode(&decoder, byte)) return &decoder;
    }
    return NULL;
}

void fw_link_send(uint8_t type, const void *payload, unsigned size) {
    const uint8_t *bytes = payload;
    do {
        const unsigned part = size < FW_MAX_PAYLOAD ? size : FW_MAX_PAYLOAD;
        while (fw_serial_busy()) {}
        fw_serial_send(outgoing, fw_encode(outgoing, type, bytes, part));
        fw_feed_watchdog();
        bytes += part, size -= part;
    } while (size);
}
