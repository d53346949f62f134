/* What the firmware asks of its board. Text and the exit status go to the debugger or emulator. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

void board_print(const char *text);
void board_print_number(uint32_t number);
void board_exit(int status);

/* The instructions run so far, if the emulator takes a nanosecond for each. */
uint32_t board_instructions(void);
/* The most stack that has been in use since the start, and what is in use down to a variable. */
uint32_t board_stack_bytes(void);
uint32_t board_stack_bytes_to(const void *variable);

/* For the start-up code: a semihosting call, and what follows once there is a stack. */
uintptr_t board_call_host(uintptr_t operation, const void *argument);
void board_start(void);

#endif
