/* What each chip family provides, in f4/ and l4/, and the drivers that they share, in port.c. */
#ifndef FW_PORT_H
#define FW_PORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "config.h"

#define FW_TICK_HZ 8000u /* of fw_ticks, which runs on through sleep and stalls */

/* Pins are numbered 16 * port + pin, with port A as 0. */
#define FW_PIN(port, number) (16 * ((port) - 'A') + (number))
typedef enum { FW_DIGITAL_IN, FW_DIGITAL_OUT, FW_ALTERNATE, FW_ANALOGUE } fw_pin_mode;
typedef enum { FW_FLOATING, FW_PULL_UP, FW_PULL_DOWN } fw_pin_pull;

typedef struct {
    uint8_t controller, lane, request;
} fw_dma;
enum { FW_DMA_OUT = 1, FW_DMA_CIRCULAR = 2, FW_DMA_HALFWORDS = 4, FW_DMA_WORDS = 8, FW_DMA_INTERRUPTS = 16 };

/* Of the family. */
void fw_clock_start(void);
void fw_clock_tend(void);
bool fw_take_watchdog_flag(void);
void fw_uart_start(void);
void fw_uart_irq(void);
void fw_dma_start(fw_dma dma, unsigned mode, volatile uint32_t *peripheral, const volatile void *memory, unsigned count);
void fw_dma_acknowledge(fw_dma dma);
unsigned fw_dma_remaining(fw_dma dma);
void fw_adc_start(void); /* It then converts FW_ADC_CHANNEL on each of TIM2's updates. */
void fw_microphone_start(volatile void *ring, unsigned bytes);
bool fw_flash_erase(const uint8_t *slot);
bool fw_flash_program(const uint8_t *place, const uint8_t *eight_bytes);
bool fw_flash_dismiss_error(void); /* True if the NMI only reports a torn write in the store. */

/* Shared. */
void fw_port_start(uint8_t *serial_ring, unsigned size);
void fw_pin_set_up(unsigned pin, fw_pin_mode mode, unsigned function, fw_pin_pull pull);
void fw_led(bool lit);
bool fw_button(void);
void fw_feed_watchdog(void);
uint32_t fw_ticks(void);
unsigned fw_serial_room(void); /* bytes until the ring wraps */
bool fw_serial_busy(void);
void fw_serial_send(const uint8_t *bytes, unsigned count); /* The bytes must last until it is not busy. */

#endif
