/* Where things go, given a board's regions BOOT, FLASH and RAM. */
ENTRY(reset)

SECTIONS {
    .start : { KEEP(*(.start)) } > BOOT
    .text : { *(.text .text.*) } > BOOT
    .ARM.exidx : { *(.ARM.exidx*) } > BOOT
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) . = ALIGN(4); } > FLASH

    /* It comes first, so that an overflow faults instead of reaching the data. */
    .stack (NOLOAD) : {
        stack_bottom = .;
        . += DEFINED(STACK_BYTES) ? STACK_BYTES : 4K;
        stack_top = .;
    } > RAM

    .data : ALIGN(4) {
        data_start = .;
        *(.data .data.* .sdata .sdata.*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    data_image = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(4) {
        bss_start = .;
        *(.bss .bss.* .sbss .sbss.* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM
}
