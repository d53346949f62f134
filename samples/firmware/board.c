/* The part of the start-up code and of the board's services that no CPU changes. */
#include "board.h"

enum { WRITE_STRING = 0x04, EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };

#define UNTOUCHED 0xA5A5A5A5U

/* From boards/sections.ld. */
extern const uint32_t data_image[];
extern uint32_t data_start[], data_end[], bss_start[], bss_end[], stack_bottom[], stack_top[];

int main(void);

void board_print(const char *text) {
    board_call_host(WRITE_STRING, text);
}

void board_print_number(uint32_t number) {
    char digits[11] = {0};
    char *first = digits + 10;
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    board_print(first);
}

void board_exit(int status) {
    const uintptr_t reason[] = {APPLICATION_EXIT, (uintptr_t)status};
    for (;;) {
        board_call_host(EXIT_EXTENDED, reason);
    }
}

uint32_t board_stack_bytes_to(const void *variable) {
    return (uint32_t)((uintptr_t)stack_top - (uintptr_t)variable);
}

uint32_t board_stack_bytes(void) {
    const uint32_t *word = stack_bottom;
    while (*word == UNTOUCHED) {
        word++;
    }
    return board_stack_bytes_to(word);
}

void board_start(void) {
    const uint32_t *image = data_image;
    for (uint32_t *word = data_start; word != data_end; word++) {
        *word = *image++;
    }
    for (uint32_t *word = bss_start; word != bss_end; word++) {
        *word = 0;
    }
    const uintptr_t in_use = (uintptr_t)&image - 64;
    for (volatile uint32_t *word = stack_bottom; (uintptr_t)word < in_use; word++) {
        *word = UNTOUCHED;
    }
    board_exit(main());
}
