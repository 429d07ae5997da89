/* What the recorder saw of the feeds and results of a few calls of one kind. Sizes are those of one call. */
#pragma once

#include "model/graph.h"

/* Why TensorFlow has to convert a value. Numbered as in the journal. */
enum { SS_FED_AS_IT_IS, SS_FED_AS_LIST, SS_FED_AS_OTHER_DTYPE };

typedef struct {
    int64_t looks; /* 0 if nothing is known. */
    int64_t fed_bytes;
    int64_t rank, rows;     /* Of the feed that looks most like a batch. A scalar has one row. */
    int64_t constant_bytes; /* Of the feeds that were the same at every look. */
    int64_t converted_bytes, conversion;
    int64_t group;      /* Equal for kinds of one run that were given the same largest feed. */
    int64_t adds_feeds; /* A flag: it came later in its group, and was also given an array of its own. */
    int64_t fetches, fetched_bytes;
    int64_t is_unchanged; /* A flag: all feeds and all results were the same at every look. */
    /* In steps, and 0 unless the sequences that it was fed or read are mostly padding. */
    int64_t padded_length, longest_sequence, mean_sequence;
    ss_string constant_name, converted_name; /* Of the largest such feeds. Empty for the arguments of a function. */
    /* Names with spaces between: of feeds and arguments with one value at every look while another changed, and of
     * those whose rows were copies of one row. */
    ss_string same_names, copied_names;
} ss_feeds;

/* For readers and exports, in the journal's order. */
enum { SS_FEED_NUMBER_COUNT = 15 };
typedef struct {
    const char *name;
    size_t offset;
} ss_feed_field;
extern const ss_feed_field ss_feed_numbers[SS_FEED_NUMBER_COUNT];

int64_t ss_feed_number(const ss_feeds *feeds, unsigned index);
/* A negative number becomes 0. */
void ss_set_feed_number(ss_feeds *feeds, unsigned index, int64_t number);
