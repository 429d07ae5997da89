#include "base/bytes.h"

/* Nearly every comparison fails in the first two letters, sooner than `strlen` could be called. */
static bool has_prefix(ss_bytes bytes, const char *prefix) {
    for (size_t i = 0; prefix[i]; i++) {
        if (i == bytes.size || bytes.data[i] != prefix[i]) return false;
    }
    return true;
}

static bool equals(ss_bytes bytes, const char *text) { return has_prefix(bytes, text) && strlen(text) == bytes.size; }

size_t ss_find(ss_bytes bytes, const char *needle) {
    if (bytes.size == 0) return 0;
    const char *at = memchr(bytes.data, needle[0], bytes.size);
    /* Names are short, so setting memmem up would cost more than the search. */
    while (at && !has_prefix(ss_after(bytes, (size_t)(at - bytes.data)), needle)) {
        at = memchr(at + 1, needle[0], bytes.size - (size_t)(at + 1 - bytes.data));
    }
    return at ? (size_t)(at - bytes.data) : bytes.size;
}

size_t ss_find_last(ss_bytes bytes, const char *needle) {
    const size_t size = strlen(needle);
    for (size_t end = bytes.size; end >= size && end > 0; end--) {
        const char *at = bytes.data + end - size;
        if (*at == *needle && memcmp(at, needle, size) == 0) return end - size;
    }
    return bytes.size;
}

static bool any(bool (*test)(ss_bytes, const char *), ss_bytes bytes, const char *const *list) {
    for (; *list; list++) {
        if (test(bytes, *list)) return true;
    }
    return false;
}

bool ss_is_any(ss_bytes bytes, const char *const *texts) { return any(equals, bytes, texts); }
bool ss_starts_with_any(ss_bytes bytes, const char *const *prefixes) { return any(has_prefix, bytes, prefixes); }
bool ss_contains_any(ss_bytes bytes, const char *const *needles) { return any(ss_contains, bytes, needles); }

bool ss_lists_word(const char *words, ss_bytes word) {
    for (const char *at = words; *at;) {
        const size_t size = strcspn(at, " ");
        if (size > 0 && ss_same((ss_bytes){at, size}, word)) return true;
        at += size + (at[size] == ' ');
    }
    return false;
}

bool ss_parse_count(ss_bytes digits, int64_t *value) {
    int64_t total = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (!ss_is_digit(digits.data[i]) || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, digits.data[i] - '0', &total)) {
            return false;
        }
    }
    if (digits.size > 0) *value = total;
    return digits.size > 0;
}

bool ss_parse_integer(ss_bytes text, int64_t *value) {
    const bool negative = ss_starts_with(text, "-");
    uint64_t total = 0;
    for (size_t i = negative; i < text.size; i++) {
        if (!ss_is_digit(text.data[i]) || __builtin_mul_overflow(total, 10U, &total) ||
            __builtin_add_overflow(total, (unsigned)(text.data[i] - '0'), &total)) {
            return false;
        }
    }
    if (text.size > negative) *value = (int64_t)(negative ? 0 - total : total);
    return text.size > negative;
}

ss_bytes ss_leading_digits(ss_bytes bytes) {
    size_t size = 0;
    while (size < bytes.size && ss_is_digit(bytes.data[size])) size++;
    return ss_head(bytes, size);
}

ss_bytes ss_without_number(ss_bytes bytes, const char *separator) {
    ss_bytes stem = bytes;
    while (stem.size > 0 && ss_is_digit(stem.data[stem.size - 1])) stem.size--;
    if (stem.size == bytes.size || !ss_ends_with(stem, separator)) return bytes;
    return ss_head(stem, stem.size - strlen(separator));
}

ss_bytes ss_base_name(ss_bytes path) {
    const size_t slash = ss_find_last(path, "/");
    return slash < path.size ? ss_after(path, slash + 1) : path;
}
