/* Scales a number to the prefix that leaves it three digits. */
#include "views/units.h"

#include "support/text.h"

enum { PREFIX_COUNT = 6 };

static const char *scaled(Context *context, double number, double base,
                          const char *const prefixes[PREFIX_COUNT], const char *unit) {
    int power = 0;
    for (; number >= 999.5 && power + 1 < PREFIX_COUNT; power++) {
        number /= base;
    }
    const int decimals = power == 0 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
    return string_printf(context, "%.*f%s%s%s", decimals, number, power > 0 || *unit ? " " : "",
                         prefixes[power], unit);
}

const char *units_count(Context *context, double count, const char *unit) {
    static const char *const prefixes[PREFIX_COUNT] = {"", "k", "M", "G", "T", "P"};
    return scaled(context, count, 1000, prefixes, unit);
}

const char *units_bytes(Context *context, double bytes) {
    static const char *const prefixes[PREFIX_COUNT] = {"", "Ki", "Mi", "Gi", "Ti", "Pi"};
    return scaled(context, bytes, 1024, prefixes, "B");
}
