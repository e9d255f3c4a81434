/* Windows has no iconv. It converts from numbered code pages, so this file turns the usual names
 * into those numbers. UTF-16 and UTF-32 have numbers too, but Windows leaves them to programs. */
#include "base/os/decoder.h"

#include "base/error.h"
#include "base/os/windows/wide.h"
#include "base/sizes.h"
#include "base/text.h"

enum { UTF_16_LE = 1200, UTF_16_BE, UTF_32_LE = 12000, UTF_32_BE, ISO_8859 = 28590 };
enum { LONGEST_CHARACTER = 4, BYTE_ORDER_MARK = 0xFEFF };

struct percl_decoder {
    UINT page;
    size_t unit;         /* the bytes in a unit of UTF-16 or UTF-32, and otherwise 0 */
    bool big_endian;     /* of those units */
    bool may_swap;       /* the name gives no byte order, so a mark at the start decides */
    wchar_t single[256]; /* the character that a byte is by itself, or 0 */
};

/* The code page for a name that is in lower case and has no punctuation, or 0. */
static UINT page_named(const char *name) {
    static const struct {
        const char *name;
        UINT page;
    } known[] = {
        {"utf8", CP_UTF8},        {"utf16", UTF_16_LE},
        {"utf16le", UTF_16_LE},   {"utf16be", UTF_16_BE},
        {"utf32", UTF_32_LE},     {"utf32le", UTF_32_LE},
        {"utf32be", UTF_32_BE},   {"ascii", 20127},
        {"usascii", 20127},       {"latin1", ISO_8859 + 1},
        {"latin2", ISO_8859 + 2}, {"latin5", ISO_8859 + 9},
        {"koi8r", 20866},         {"latin9", ISO_8859 + 15},
        {"koi8u", 21866},         {"macintosh", 10000},
        {"shiftjis", 932},        {"sjis", 932},
        {"eucjp", 20932},         {"gbk", 936},
        {"gb2312", 936},          {"gb18030", 54936},
        {"euckr", 949},           {"big5", 950},
        {"tis620", 874},
    };
    static const struct {
        const char *start;
        UINT first_page;
    } numbered[] = {{"windows", 0}, {"cp", 0}, {"ibm", 0}, {"iso8859", ISO_8859}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcmp(name, known[i].name) == 0) {
            return known[i].page;
        }
    }
    for (size_t i = 0; i < sizeof numbered / sizeof *numbered; i++) {
        if (percl_starts_with(name, numbered[i].start)) {
            char *end = NULL;
            const unsigned long number = strtoul(name + strlen(numbered[i].start), &end, 10);
            return *end || number == 0 || number > 0xFFFF ? 0 : numbered[i].first_page + number;
        }
    }
    return 0;
}

percl_status percl_decoder_open(const char *encoding, percl_decoder **decoder, percl_error *error) {
    char name[32] = "";
    size_t length = 0;
    for (const char *c = encoding; *c && length + 1 < sizeof name; c++) {
        if (!strchr("-_ ", *c)) {
            name[length++] = percl_lower(*c);
        }
    }
    const UINT page = page_named(name);
    percl_decoder made = {
        .page = page,
        .unit = page == UTF_16_LE || page == UTF_16_BE   ? 2
                : page == UTF_32_LE || page == UTF_32_BE ? 4
                                                         : 0,
        .big_endian = page == UTF_16_BE || page == UTF_32_BE,
        .may_swap = strcmp(name, "utf16") == 0 || strcmp(name, "utf32") == 0,
    };
    bool known = made.unit > 0;
    /* This also leaves out the code pages that have shift states, since they refuse the flag. */
    for (int byte = 1; made.unit == 0 && IsValidCodePage(page) && byte < 256; byte++) {
        const char c = (char)byte;
        if (MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, &c, 1, &made.single[byte], 1) == 1) {
            known = true;
        } else {
            made.single[byte] = 0;
        }
    }
    if (!known) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "--encoding \"%s\" is not known; give a name such as utf-16, iso-8859-1 "
                          "or shift_jis, or a code page such as cp1252",
                          encoding);
    }
    *decoder = percl_allocate(1, sizeof made);
    if (!*decoder) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    **decoder = made;
    return PERCL_OK;
}

void percl_decoder_close(percl_decoder *decoder) {
    free(decoder);
}

static uint32_t unit_at(const percl_decoder *decoder, const char *bytes) {
    uint32_t unit = 0;
    for (size_t i = 0; i < decoder->unit; i++) {
        unit = unit << 8 | (unsigned char)bytes[decoder->big_endian ? i : decoder->unit - 1 - i];
    }
    return unit;
}

static bool is_surrogate(uint32_t unit) {
    return unit >= 0xD800 && unit <= 0xDFFF;
}

/* The character that two units of UTF-16 make, or the first unit if they are not a pair. */
static uint32_t join_pair(uint32_t high, uint32_t low) {
    return IS_SURROGATE_PAIR(high, low) ? 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00) : high;
}

/* These two read one character. They give the bytes that it took, or 0 if it is invalid or cut. */

static size_t read_unicode(const percl_decoder *decoder, const char *from, size_t left,
                           uint32_t *character) {
    if (left < decoder->unit) {
        return 0;
    }
    *character = unit_at(decoder, from);
    if (decoder->unit == 2 && is_surrogate(*character) && left >= 4) {
        *character = join_pair(*character, unit_at(decoder, from + 2));
    }
    const bool valid = !is_surrogate(*character) && *character <= 0x10FFFF;
    return !valid ? 0 : *character > 0xFFFF ? 4 : decoder->unit;
}

static size_t read_in_page(const percl_decoder *decoder, const char *from, size_t left,
                           uint32_t *character) {
    *character = decoder->single[(unsigned char)*from];
    if (*character != 0 || *from == '\0') {
        return 1;
    }
    for (size_t size = 2; size <= percl_min(left, LONGEST_CHARACTER); size++) {
        wchar_t units[2] = {0};
        if (MultiByteToWideChar(decoder->page, MB_ERR_INVALID_CHARS, from, (int)size, units, 2)) {
            *character = join_pair(units[0], units[1]);
            return size;
        }
    }
    return 0;
}

static size_t write_utf8(uint32_t character, char *to) {
    const size_t size = 1 + (size_t)(character >= 0x80) + (size_t)(character >= 0x800) +
                        (size_t)(character >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, character >>= 6) {
        to[i] = (char)(0x80 | (character & 0x3F));
    }
    to[0] = (char)(size > 1 ? 0xFF00U >> size | character : character);
    return size;
}

void percl_decoder_convert(percl_decoder *decoder, char **from, size_t *left, char **to,
                           size_t *room) {
    if (decoder->may_swap && *left >= decoder->unit) {
        decoder->may_swap = false;
        decoder->big_endian = true;
        decoder->big_endian = unit_at(decoder, *from) == BYTE_ORDER_MARK;
    }
    while (*left > 0 && *room >= LONGEST_CHARACTER) {
        uint32_t character = 0;
        const size_t taken =
            (decoder->unit ? read_unicode : read_in_page)(decoder, *from, *left, &character);
        if (taken == 0) {
            return;
        }
        const size_t written = write_utf8(character, *to);
        *from += taken;
        *left -= taken;
        *to += written;
        *room -= written;
    }
}
