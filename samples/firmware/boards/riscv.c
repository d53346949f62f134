/* Start-up code for 32-bit RISC-V, in machine mode. */
#include "../board.h"

#define WITH_STATUS_REGISTERS(code) ".option push\n.option arch, +zicsr\n" code "\n.option pop\n"

__attribute__((aligned(4), used)) static void fault(void) {
    board_print("the CPU faulted\n");
    board_exit(1);
}

__asm__(".section .start, \"ax\"\n"
        ".global reset\n"
        "reset:\n"
        "    la sp, stack_top\n"
        "    la t0, fault\n" WITH_STATUS_REGISTERS("    csrw mtvec, t0") "    j board_start\n"
                                                                         ".text\n");

/* The host knows the call by the two idle instructions around the break, at full length. */
uintptr_t board_call_host(uintptr_t operation, const void *argument) {
    register uintptr_t a0 __asm__("a0") = operation;
    register const void *a1 __asm__("a1") = argument;
    __asm__ volatile(".balign 16\n.option push\n.option norvc\n"
                     "slli zero, zero, 0x1f\nebreak\nsrai zero, zero, 7\n.option pop"
                     : "+r"(a0)
                     : "r"(a1)
                     : "memory");
    return a0;
}

uint32_t board_instructions(void) {
    uint32_t count;
    __asm__ volatile(WITH_STATUS_REGISTERS("csrr %0, minstret") : "=r"(count));
    return count;
}
