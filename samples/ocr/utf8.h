/* Telling UTF-8 from other bytes. */
#ifndef OCR_UTF8_H
#define OCR_UTF8_H

/* The bytes of the character that starts a terminated string, or 0 if they are not UTF-8. */
static inline int utf8_length(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    const int lead = bytes[0];
    const int length = lead < 0x80   ? 1
                       : lead < 0xC2 ? 0
                       : lead < 0xE0 ? 2
                       : lead < 0xF0 ? 3
                       : lead < 0xF5 ? 4
                                     : 0;
    /* The second byte's range rules out overlong forms, surrogates, and all above U+10FFFF. */
    const int least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    const int most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (int i = 1; i < length; i++) {
        if (bytes[i] < (i == 1 ? least : 0x80) || bytes[i] > (i == 1 ? most : 0xBF)) {
            return 0;
        }
    }
    return length;
}

#endif
