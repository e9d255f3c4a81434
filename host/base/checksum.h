#ifndef PERCL_BASE_CHECKSUM_H
#define PERCL_BASE_CHECKSUM_H

#include <stdint.h>
#include <zlib.h>

/* Continues a CRC-32, which starts at 0. NULL adds nothing. */
static inline uint32_t percl_checksum(uint32_t sum, const void *bytes, size_t size) {
    return bytes ? (uint32_t)crc32_z(sum, bytes, size) : sum;
}

#endif
