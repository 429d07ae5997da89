#include "api/open.h"

#include "link/link.h"

bool ss_open(ss_profile *profile, const ss_load_options *options, bool strict, ss_error *err) {
    if (!ss_load(profile, options, err) || !ss_link(profile)) return false;
    for (uint32_t i = 0; strict && i < profile->messages.count; i++) {
        const ss_message *message = &profile->messages.items[i];
        if (message->is_warning)
            return ss_fail(err, SS_BAD_INPUT, "%s (Stopping, because of --strict.)", message->text);
    }
    return true;
}
