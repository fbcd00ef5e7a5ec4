/* Registers that the STM32F4 and STM32L4 share, named as in ST's SVD files, and the core's own. */
#ifndef FW_REGISTERS_H
#define FW_REGISTERS_H

#include <stdint.h>

#define REG(address) (*(volatile uint32_t *)(address))
#define FIELD(position, width) ((0xFFFFFFFFu >> (32 - (width))) << (position))
#define VALUE(field, value) ((uint32_t)(value) * ((field) & -(field)))
#define UPDATE(reg, field, value) ((reg) = ((reg) & ~(field)) | VALUE(field, value))
#define ADDRESS(object) ((uint32_t)(uintptr_t)(object))

#define IWDG_KR REG(0x40003000)
#define IWDG_PR REG(0x40003004)
#define IWDG_RLR REG(0x40003008)

#define TIM2_CR1 REG(0x40000000)
#define TIM2_CR1_CEN FIELD(0, 1)
#define TIM2_CR2 REG(0x40000004)
#define TIM2_CR2_MMS FIELD(4, 3)
#define TIM2_ARR REG(0x4000002C)

#define TIM3_CR1 REG(0x40000400)
#define TIM3_CR1_CEN FIELD(0, 1)
#define TIM3_DIER REG(0x4000040C)
#define TIM3_DIER_UDE FIELD(8, 1)
#define TIM3_CCMR1_Output REG(0x40000418)
#define TIM3_CCMR1_Output_OC1PE FIELD(3, 1)
#define TIM3_CCMR1_Output_OC1M FIELD(4, 3)
#define TIM3_CCER REG(0x40000420)
#define TIM3_CCER_CC1E FIELD(0, 1)
#define TIM3_ARR REG(0x4000042C)
#define TIM3_CCR1 REG(0x40000434)

#define TIM5_CR1 REG(0x40000C00)
#define TIM5_CR1_CEN FIELD(0, 1)
#define TIM5_EGR REG(0x40000C14)
#define TIM5_EGR_UG FIELD(0, 1)
#define TIM5_CNT REG(0x40000C24)
#define TIM5_PSC REG(0x40000C28)
#define TIM5_ARR REG(0x40000C2C)

#define DAC_CR REG(0x40007400)
#define DAC_CR_EN1 FIELD(0, 1)
#define DAC_DHR12R1 REG(0x40007408)

/* Armv7-M. */
#define CORE(address) (*(volatile uint32_t *)(address))
#define CORE_DWT_CTRL CORE(0xE0001000)
#define CORE_DWT_CYCCNT CORE(0xE0001004)
#define CORE_SYST_CSR CORE(0xE000E010)
#define CORE_SYST_RVR CORE(0xE000E014)
#define CORE_NVIC_ISER(irq) CORE(0xE000E100 + (irq) / 32 * 4)
#define CORE_NVIC_IPR(irq) CORE(0xE000E400 + (irq) / 4 * 4)
#define CORE_AIRCR CORE(0xE000ED0C)
#define CORE_SHPR3 CORE(0xE000ED20)
#define CORE_CFSR CORE(0xE000ED28)
#define CORE_CPACR CORE(0xE000ED88)
#define CORE_MPU_CTRL CORE(0xE000ED94)
#define CORE_MPU_RNR CORE(0xE000ED98)
#define CORE_MPU_RBAR CORE(0xE000ED9C)
#define CORE_MPU_RASR CORE(0xE000EDA0)
#define CORE_DEMCR CORE(0xE000EDFC)

/* Every interrupt has this one priority, below that of faults. */
#define FW_PRIORITY 0x80u

static inline void fw_enable_irq(unsigned irq) {
    CORE_NVIC_IPR(irq) |= FW_PRIORITY << irq % 4 * 8;
    CORE_NVIC_ISER(irq) = 1u << irq % 32;
}
static inline void fw_hold_interrupts(int held) { __asm__ volatile("msr basepri, %0" : : "r"(held ? FW_PRIORITY : 0) : "memory"); }
static inline void fw_barrier(void) { __asm__ volatile("dsb\n\tisb" : : : "memory"); }

/* Starts peripherals' clocks. The read gives them the cycles that they need before first use. */
#define START_CLOCKS(reg, bits) ((reg) |= (bits), (void)(reg))

#endif
