# `make` builds the firmware and boots it under QEMU. README.md describes the variables.
here := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

BOARD ?= mps2-an386
PDCC ?= $(firstword $(wildcard $(here)/../../build/pdcc) pdcc)
MODEL ?= $(here)/../digits/model
OPTIONS ?= --shape image=1,1,8,8 --int8 --calibrate $(here)/../digits/pictures.npz
MAIN ?= $(here)/main.c
OUT ?= build-firmware
SOURCES ?= $(OUT)/model

mps2-an386.compiler = arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
mps2-an386.start = -DCLOCK_MEGAHERTZ=25 $(here)/boards/cortex_m.c
mps2-an386.emulator = qemu-system-arm -machine mps2-an386

mps3-an547.compiler = arm-none-eabi-gcc -mcpu=cortex-m55 -mthumb -mfloat-abi=hard
mps3-an547.start = -DCLOCK_MEGAHERTZ=32 $(here)/boards/cortex_m.c
mps3-an547.emulator = qemu-system-arm -machine mps3-an547

riscv32.compiler = riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 --specs=picolibc.specs
riscv32.start = $(here)/boards/riscv.c
riscv32.emulator = qemu-system-riscv32 -machine virt -bios none

compiler = $(or $($(BOARD).compiler),$(error BOARD is mps2-an386, mps3-an547 or riscv32))
flags = -std=c99 -O2 -fno-math-errno -ffunction-sections -fdata-sections -Wall -Wextra
wrap = $(if $(filter %measure.c,$(MAIN)),-Xlinker --wrap=model_run)
image = $(OUT)/$(BOARD).elf

.PHONY: boot image sources

boot: image
	$($(BOARD).emulator) -display none -monitor none -serial none -nic none -icount shift=0 \
	    -chardev stdio,id=host -semihosting-config enable=on,chardev=host -kernel $(image) </dev/null

image: $(if $(filter file,$(origin SOURCES)),sources)
	mkdir -p $(OUT)
	$(compiler) $(flags) $(BOARD_FLAGS) -I$(SOURCES) $(SOURCES)/*.c $(MAIN) $(here)/board.c \
	    $($(BOARD).start) -nostartfiles -L$(here)/boards -T$(BOARD).ld $(wrap) \
	    -Wl,--gc-sections,-Map=$(OUT)/$(BOARD).map -lm -o $(image)

# With the board's compiler as CC, the sizes that pdcc prints are this board's.
sources:
	CC="$(compiler)" CFLAGS= LDFLAGS= $(PDCC) emit $(MODEL) --target baremetal $(OPTIONS) -o $(SOURCES)
