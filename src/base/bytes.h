/* A borrowed run of bytes, and the comparisons that parsers need. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* A list that ends with NULL. */
#define SS_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SS_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

/* An index that points at nothing, and a number that was not measured. */
#define SS_NONE UINT32_MAX
#define SS_UNKNOWN INT64_MIN

typedef struct {
    const char *data;
    size_t size;
} ss_bytes;

#define SS_NO_BYTES ((ss_bytes){"", 0})

static inline ss_bytes ss_bytes_of(const char *text) { return (ss_bytes){text, strlen(text)}; }

static inline ss_bytes ss_head(ss_bytes bytes, size_t size) {
    return (ss_bytes){bytes.data, size < bytes.size ? size : bytes.size};
}

static inline ss_bytes ss_after(ss_bytes bytes, size_t offset) {
    if (offset > bytes.size) offset = bytes.size;
    return (ss_bytes){bytes.data + offset, bytes.size - offset};
}

static inline bool ss_same(ss_bytes a, ss_bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool ss_is(ss_bytes bytes, const char *text) { return ss_same(bytes, ss_bytes_of(text)); }

static inline bool ss_starts_with(ss_bytes bytes, const char *prefix) {
    return ss_is(ss_head(bytes, strlen(prefix)), prefix);
}

static inline bool ss_ends_with(ss_bytes bytes, const char *suffix) {
    const size_t size = strlen(suffix);
    return size <= bytes.size && ss_is(ss_after(bytes, bytes.size - size), suffix);
}

/* Unchanged if it starts otherwise. */
static inline ss_bytes ss_without_prefix(ss_bytes bytes, const char *prefix) {
    return ss_starts_with(bytes, prefix) ? ss_after(bytes, strlen(prefix)) : bytes;
}

static inline bool ss_is_digit(char c) { return c >= '0' && c <= '9'; }

/* The offset of the first or last `needle`, or `bytes.size` if there is none. */
size_t ss_find(ss_bytes bytes, const char *needle);
size_t ss_find_last(ss_bytes bytes, const char *needle);

static inline bool ss_contains(ss_bytes bytes, const char *needle) { return ss_find(bytes, needle) < bytes.size; }

/* These take a list that ends with NULL. */
bool ss_is_any(ss_bytes bytes, const char *const *texts);
bool ss_starts_with_any(ss_bytes bytes, const char *const *prefixes);
bool ss_contains_any(ss_bytes bytes, const char *const *needles);

/* `words` has spaces between them. */
bool ss_lists_word(const char *words, ss_bytes word);

/* Reads a whole, unsigned decimal number. False for anything else, or one that does not fit. */
bool ss_parse_count(ss_bytes digits, int64_t *value);
/* The same with an optional minus sign. Numbers up to 2^64 wrap, as ids that are written unsigned do. */
bool ss_parse_integer(ss_bytes text, int64_t *value);
/* The digits at the start of `bytes`. */
ss_bytes ss_leading_digits(ss_bytes bytes);
/* `bytes` less a final `separator` and digits: "add_12" and "_" give "add". Unchanged if it ends otherwise. */
ss_bytes ss_without_number(ss_bytes bytes, const char *separator);
/* What follows the last slash. */
ss_bytes ss_base_name(ss_bytes path);

static inline uint32_t ss_load32(const char *at) {
    const unsigned char *b = (const unsigned char *)at;
    return (uint32_t)b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

static inline uint64_t ss_load64(const char *at) { return ss_load32(at) | (uint64_t)ss_load32(at + 4) << 32; }

static inline int64_t ss_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t ss_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* Saturates, since the numbers in a damaged file can be anything. */
static inline int64_t ss_add(int64_t a, int64_t b) {
    int64_t sum;
    if (!__builtin_add_overflow(a, b, &sum)) return sum;
    return b > 0 ? INT64_MAX : -INT64_MAX;
}

/* Saturates too. Not a number gives SS_UNKNOWN. */
static inline int64_t ss_round(double value) {
    if (__builtin_isnan(value)) return SS_UNKNOWN;
    return value > 9e18 ? INT64_MAX : value < -9e18 ? -INT64_MAX : (int64_t)(value + (value < 0 ? -0.5 : 0.5));
}

/* Unknown if either factor is, or if the product does not fit. */
static inline int64_t ss_multiply(int64_t a, int64_t b) {
    int64_t product;
    if (a == SS_UNKNOWN || b == SS_UNKNOWN || __builtin_mul_overflow(a, b, &product)) return SS_UNKNOWN;
    return product;
}
