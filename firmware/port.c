/* Pins, watchdog, time and serial transfers, which work alike on both families. */
#include "port.h"

#include FW_FAMILY_HEADER

#define PORT_REG(reg, pin) ((&(reg))[(pin) / 16 * 0x100])
#define UART_FUNCTION 7
#define WAKE_HZ 20 /* The main loop runs at least this often, whatever the input does. */

static void set_bits(volatile uint32_t *reg, unsigned index, unsigned width, unsigned value) {
    *reg = (*reg & ~FIELD(index * width, width)) | value << index * width;
}

void fw_pin_set_up(unsigned pin, fw_pin_mode mode, unsigned function, fw_pin_pull pull) {
    START_CLOCKS(PORT_CLOCKS, 1u << pin / 16);
    set_bits(&PORT_REG(GPIOA_AFRL, pin) + pin % 16 / 8, pin % 8, 4, function);
    set_bits(&PORT_REG(GPIOA_PUPDR, pin), pin % 16, 2, pull);
    set_bits(&PORT_REG(GPIOA_OSPEEDR, pin), pin % 16, 2, mode == FW_ALTERNATE);
    set_bits(&PORT_REG(GPIOA_MODER, pin), pin % 16, 2, mode);
}

void fw_led(bool lit) { PORT_REG(GPIOA_BSRR, FW_LED_PIN) = 1u << (FW_LED_PIN % 16 + (lit ? 0 : 16)); }

bool fw_button(void) { return (PORT_REG(GPIOA_IDR, FW_BUTTON_PIN) >> FW_BUTTON_PIN % 16 & 1) == FW_BUTTON_PRESSED; }

void fw_feed_watchdog(void) { IWDG_KR = 0xAAAA; }

uint32_t fw_ticks(void) { return TIM5_CNT; }

void fw_port_start(uint8_t *serial_ring, unsigned size) {
    /* 32 kHz / 32 / 2000 is about two seconds, and longer than erasing a sector. */
    IWDG_KR = 0xCCCC;
    IWDG_KR = 0x5555;
    IWDG_PR = 3;
    IWDG_RLR = 2000;
    fw_clock_start();

    TIM5_PSC = FW_TIMER_HZ / FW_TICK_HZ - 1;
    TIM5_ARR = 0xFFFFFFFF;
    TIM5_EGR = TIM5_EGR_UG;
    TIM5_CR1 = TIM5_CR1_CEN;
    CORE_SHPR3 = FW_PRIORITY << 24;
    CORE_SYST_RVR = FW_CLOCK_HZ / WAKE_HZ - 1;
    CORE_SYST_CSR = 7; /* On, interrupting, from the core's clock. */

    fw_pin_set_up(FW_LED_PIN, FW_DIGITAL_OUT, 0, FW_FLOATING);
    fw_pin_set_up(FW_BUTTON_PIN, FW_DIGITAL_IN, 0, FW_FLOATING);
    fw_pin_set_up(FW_PIN('A', 2), FW_ALTERNATE, UART_FUNCTION, FW_FLOATING);
    fw_pin_set_up(FW_PIN('A', 3), FW_ALTERNATE, UART_FUNCTION, FW_PULL_UP);
    fw_dma_start(DMA_SERIAL_IN, FW_DMA_CIRCULAR, &SERIAL_IN, serial_ring, size);
    fw_uart_start();
    fw_enable_irq(IRQ_USART2);
}

unsigned fw_serial_room(void) { return fw_dma_remaining(DMA_SERIAL_IN); }

bool fw_serial_busy(void) { return fw_dma_remaining(DMA_SERIAL_OUT) != 0; }

void fw_serial_send(const uint8_t *bytes, unsigned count) {
    fw_dma_start(DMA_SERIAL_OUT, FW_DMA_OUT, &SERIAL_OUT, bytes, count);
}
