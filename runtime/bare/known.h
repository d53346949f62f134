/* The self-test's input, and its comparisons. Every machine makes the same input.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_KNOWN_H
#define PDRT_KNOWN_H

#include <stdint.h>

/* A number from 0 to 255 that looks random. */
static inline int32_t pdrt_known_byte(int32_t index) {
    uint32_t bits = ((uint32_t)index + 1U) * 0x9E3779B1U;
    bits = (bits ^ (bits >> 15)) * 0x85EBCA6BU;
    return (int32_t)(bits >> 24);
}

/* Which of `count` elements is the one of that number among `kept`, which are evenly spread. */
static inline int32_t pdrt_known_position(int32_t number, int32_t kept, int32_t count) {
    return number * (count / kept) + pdrt_known_byte(number) % (count / kept);
}

/* A NaN is near a NaN. */
static inline int pdrt_known_is_near(float found, float expected, float tolerance) {
    return found == expected || (found != found && expected != expected) ||
           (found - expected <= tolerance && expected - found <= tolerance);
}

#endif
