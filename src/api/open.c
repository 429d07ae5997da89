#include "api/open.h"

#include "link/link.h"
#include "read/readers.h"

bool ss_check_bytes(const char *name, ss_bytes data, ss_error *err) {
    if (data.size == 0) {
        return ss_fail(err, SS_BAD_INPUT,
                       "%s: it is empty. A RunMetadata stays empty unless the call is also given "
                       "RunOptions(trace_level=FULL_TRACE)",
                       name);
    }
    ss_input input;
    const bool ok =
        ss_input_borrow(&input, data) &&
        (ss_reader_detect(input.data) || ss_fail(err, SS_BAD_INPUT, "%s: not in a format that stepscope reads", name));
    ss_input_close(&input);
    return ok;
}

/* They are the first sources. Each must give something, like a file that is named. */
static bool check_embedded(const ss_profile *profile, const ss_embedded_file *files, ss_error *err) {
    for (size_t i = 0; files && files[i].path; i++) {
        const ss_source *source = &profile->sources.items[i];
        if (!source->usable)
            return ss_fail(err, SS_BAD_INPUT, "%s: %s", files[i].path, ss_text_at(profile, source->problem));
    }
    return true;
}

bool ss_open(ss_profile *profile, const ss_load_options *options, bool strict, ss_error *err) {
    if (!ss_load(profile, options, err) || !check_embedded(profile, options->embedded, err) || !ss_link(profile))
        return false;
    for (uint32_t i = 0; strict && i < profile->messages.count; i++) {
        const ss_message *message = &profile->messages.items[i];
        if (message->is_warning)
            return ss_fail(err, SS_BAD_INPUT, "%s (Stopping, because of --strict.)", message->text);
    }
    return true;
}
