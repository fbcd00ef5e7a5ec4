/* What start-up knows about the stack and about the last reset. */
#ifndef FW_STARTUP_H
#define FW_STARTUP_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t exception, status, pc; /* The status is CFSR. The pc is 0 if the stack overflowed. */
} fw_fault;

/* True once after a fault caused the reset. */
bool fw_take_fault(fw_fault *fault);

/* The most that the stack has held since reset. */
uint32_t fw_stack_high_water(void);

/* With the stack's whole reserve. */
uint32_t fw_ram_in_use(void);

#endif
