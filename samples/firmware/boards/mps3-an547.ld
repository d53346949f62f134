/* Arm's MPS3 with a Cortex-M55: code in its tightly coupled memory, weights in QSPI flash. */
MEMORY {
    BOOT (rx) : ORIGIN = 0x00000000, LENGTH = 512K
    FLASH (r) : ORIGIN = 0x28000000, LENGTH = 8M
    RAM (rw) : ORIGIN = 0x21000000, LENGTH = 4M
}
INCLUDE sections.ld
