/* Start-up code for Cortex-M: the vector table, the floating-point unit and the timer. */
#include "../board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define TICK_CONTROL REGISTER(0xE000E010)
#define TICK_RELOAD REGISTER(0xE000E014)
#define TICK_VALUE REGISTER(0xE000E018)

enum { MOST_TICKS = 0xFFFFFF, ON_CORE_CLOCK = 5 };

extern uint32_t stack_top[];

void reset(void);

uintptr_t board_call_host(uintptr_t operation, const void *argument) {
    register uintptr_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

/* The timer wraps around after half a billion instructions. */
uint32_t board_instructions(void) {
    return (uint32_t)((uint64_t)(-TICK_VALUE & MOST_TICKS) * 1000 / CLOCK_MEGAHERTZ);
}

void reset(void) {
    COPROCESSOR_ACCESS |= 0xFU << 20; /* the floating-point unit, and with it Helium */
    __asm__ volatile("dsb\n\tisb");
    TICK_RELOAD = MOST_TICKS;
    TICK_VALUE = 0;
    TICK_CONTROL = ON_CORE_CLOCK;
    board_start();
}

__attribute__((used)) static void report_fault(void) {
    board_print("the CPU faulted; is STACK_BYTES enough?\n");
    board_exit(1);
}

/* The stack may be what overflowed, so the handler starts it afresh. */
__attribute__((naked)) static void fault(void) {
    __asm__("ldr r0, =stack_top\n\tmov sp, r0\n\tbl report_fault\n\t.ltorg");
}

__attribute__((section(".start"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
