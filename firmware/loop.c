#include "loop.h"

#include "input.h"
#include "link.h"
#include "port.h"
#include "startup.h"

void fw_report_start(void) {
    fw_fault fault;
    const bool faulted = fw_take_fault(&fault), bitten = fw_take_watchdog_flag();
    const uint32_t cause = faulted ? FW_START_FAULT : bitten ? FW_START_WATCHDOG : FW_START_NORMAL;
    const uint32_t report[] = {cause, fault.exception, fault.status, fault.pc};
    fw_link_send(FW_REPLY_STARTED, report, sizeof report);
}

/* An interrupt between the check and the sleep stays pending, and ends the sleep at once. */
void fw_sleep_if_idle(void) {
    __asm__ volatile("cpsid i" : : : "memory");
    if (!fw_link_has_input() && !fw_input_peek()) __asm__ volatile("wfi");
    __asm__ volatile("cpsie i" : : : "memory");
}
