/* QEMU's virt machine, whose memory is split here as a microcontroller's would be. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x80000000, LENGTH = 16M
    RAM (rw) : ORIGIN = 0x81000000, LENGTH = 16M
}
REGION_ALIAS("BOOT", FLASH)
INCLUDE sections.ld
