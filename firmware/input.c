#include "input.h"

#include "port.h"

#include FW_FAMILY_HEADER

#define USES_ADC (FW_INPUT == FW_INPUT_ADC || FW_INPUT == FW_INPUT_CIRCUIT)
#define DMA_INPUT (USES_ADC ? DMA_ADC : DMA_MICROPHONE)
#define BLOCK_TICKS (FW_TICK_HZ / FW_BLOCK_HZ)
#define PWM_FUNCTION 2

static uint32_t ring[2][FW_RAW_BLOCK_BYTES / 4];
static fw_chain chain;
static fw_block *volatile queue;
static volatile uint32_t queued, released;
static uint32_t ring_items, blocks, last_tick;

/* A timer steps DMA through one period of the activation signal, into the DAC or its own duty cycle. */
static void start_activation(void) {
    static const uint16_t wave[] = FW_ACTIVATION_WAVE;
    START_CLOCKS(APB1_CLOCKS, CLOCK_TIM3 | (FW_HAS_DAC ? CLOCK_DAC : 0));
    if (FW_HAS_DAC) {
        fw_pin_set_up(FW_PIN('A', 4), FW_ANALOGUE, 0, FW_FLOATING);
        DAC_CR = DAC_CR_EN1;
    } else {
        fw_pin_set_up(FW_PIN('A', 6), FW_ALTERNATE, PWM_FUNCTION, FW_FLOATING);
        TIM3_CCMR1_Output = VALUE(TIM3_CCMR1_Output_OC1M, 6) | TIM3_CCMR1_Output_OC1PE;
        TIM3_CCER = TIM3_CCER_CC1E;
    }
    const unsigned mode = FW_DMA_OUT | FW_DMA_CIRCULAR | FW_DMA_HALFWORDS;
    fw_dma_start(DMA_ACTIVATION, mode, FW_HAS_DAC ? &DAC_DHR12R1 : &TIM3_CCR1, wave, sizeof wave / 2);
    TIM3_ARR = FW_TIMER_HZ / FW_ACTIVATION_STEP_HZ - 1;
    TIM3_DIER = TIM3_DIER_UDE;
}

static void start_converter(void) {
    fw_pin_set_up(FW_ADC_PIN, FW_ANALOGUE, 0, FW_FLOATING);
    fw_dma_start(DMA_ADC, FW_DMA_CIRCULAR | FW_DMA_HALFWORDS | FW_DMA_INTERRUPTS, &ADC1_DR, ring, sizeof ring / 2);
    fw_adc_start();
    START_CLOCKS(APB1_CLOCKS, CLOCK_TIM2);
    TIM2_ARR = FW_TIMER_HZ / (FW_RAW_BLOCK_BYTES / 2 * FW_BLOCK_HZ) - 1;
    TIM2_CR2 = VALUE(TIM2_CR2_MMS, 2); /* Each update triggers a conversion. */
    if (FW_INPUT == FW_INPUT_CIRCUIT) start_activation();
    /* Both timers count one clock, so the few cycles between these starts are all the phase there is. */
    fw_hold_interrupts(1);
    if (FW_INPUT == FW_INPUT_CIRCUIT) TIM3_CR1 = TIM3_CR1_CEN;
    TIM2_CR1 = TIM2_CR1_CEN;
    fw_hold_interrupts(0);
}

void fw_input_start(void) {
    if (FW_INPUT == FW_INPUT_ADC) chain.previous[0] = 0x08000800; /* Mid-scale. */
    for (unsigned k = 0; FW_INPUT == FW_INPUT_PDM && k < FW_PDM_SPAN_BYTES / 4; k++) chain.previous[k] = 0x55555555;
    if (USES_ADC) start_converter();
    else fw_microphone_start(ring, sizeof ring);
    ring_items = sizeof ring / (FW_INPUT == FW_INPUT_I2S && FW_RAW_BLOCK_BYTES == 8 * FW_BLOCK_SAMPLES ? 4 : 2);
    last_tick = fw_ticks();
    fw_enable_irq(USES_ADC ? ADC_IRQ : MICROPHONE_IRQ);
}

void fw_input_irq(void) {
    fw_dma_acknowledge(DMA_INPUT);
    /* A stall can swallow interrupts. The time since the last block ended says how many blocks have passed. */
    const uint32_t half = ring_items / 2, written = ring_items - fw_dma_remaining(DMA_INPUT);
    const uint32_t ended = fw_ticks() - written % half * BLOCK_TICKS / half;
    const uint32_t passed = (ended - last_tick + BLOCK_TICKS / 2) / BLOCK_TICKS;
    if (!passed) return;
    blocks += passed, last_tick = ended;
    if (!queue || queued - released == FW_QUEUE_BLOCKS) return;
    fw_block *block = &queue[queued % FW_QUEUE_BLOCKS];
    fw_chain_run(&chain, ring[written < half], block->samples);
    block->number = blocks - 1;
    queued++;
}

void fw_input_queue_into(fw_block *memory) {
    fw_hold_interrupts(1);
    queue = memory, released = queued;
    fw_hold_interrupts(0);
}

const fw_block *fw_input_peek(void) { return queued != released ? &queue[released % FW_QUEUE_BLOCKS] : NULL; }

void fw_input_release(void) {
    __asm__ volatile("" : : : "memory");
    released++;
}
