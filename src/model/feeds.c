#include "model/feeds.h"

#include "base/bytes.h"

const ss_feed_field ss_feed_numbers[SS_FEED_NUMBER_COUNT] = {
    {"feed_looks", offsetof(ss_feeds, looks)},
    {"fed_bytes", offsetof(ss_feeds, fed_bytes)},
    {"fed_rank", offsetof(ss_feeds, rank)},
    {"fed_rows", offsetof(ss_feeds, rows)},
    {"constant_bytes", offsetof(ss_feeds, constant_bytes)},
    {"converted_bytes", offsetof(ss_feeds, converted_bytes)},
    {"conversion", offsetof(ss_feeds, conversion)},
    {"feed_group", offsetof(ss_feeds, group)},
    {"adds_feeds", offsetof(ss_feeds, adds_feeds)},
    {"fetch_count", offsetof(ss_feeds, fetches)},
    {"fetched_bytes", offsetof(ss_feeds, fetched_bytes)},
    {"unchanged", offsetof(ss_feeds, is_unchanged)},
    {"padded_length", offsetof(ss_feeds, padded_length)},
    {"longest_sequence", offsetof(ss_feeds, longest_sequence)},
    {"mean_sequence", offsetof(ss_feeds, mean_sequence)},
};

int64_t ss_feed_number(const ss_feeds *feeds, unsigned index) {
    int64_t number;
    memcpy(&number, (const char *)feeds + ss_feed_numbers[index].offset, sizeof number);
    return number;
}

void ss_set_feed_number(ss_feeds *feeds, unsigned index, int64_t number) {
    number = ss_max(number, 0);
    memcpy((char *)feeds + ss_feed_numbers[index].offset, &number, sizeof number);
}
