/* Sound arrives by circular DMA. Its interrupt runs the chain, and queues a block for the main loop. */
#ifndef FW_INPUT_H
#define FW_INPUT_H

#include <stdbool.h>

#include "chain.h"

#define FW_QUEUE_BLOCKS 32 /* A power of two. The main loop may be this far behind. */

typedef struct {
    int16_t samples[FW_BLOCK_SAMPLES];
    uint32_t number; /* since the input started, counting blocks that were lost */
} fw_block;

/* The hardware then runs for good, which keeps a circuit in phase. */
void fw_input_start(void);

/* Empties the queue, and keeps it in FW_QUEUE_BLOCKS at `memory`. With NULL, input is ignored. */
void fw_input_queue_into(fw_block *memory);

/* The oldest block, or NULL. It stays until it is released. */
const fw_block *fw_input_peek(void);
void fw_input_release(void);

void fw_input_irq(void);

#endif
