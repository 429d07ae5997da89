#include "record/injected/python/stack_reader.h"

#include <fcntl.h>

#include "base/map.h"
#include "base/vector.h"
#include "record/injected/python/abi.h"
#include "record/injected/python/kernel_frames.h"

enum {
    MOST_CODES = 8192, /* Then the cache starts afresh. Importing TensorFlow passes through a few thousand. */
    LONGEST_TEXT = 4096,
    GENERATOR_FLAGS = 0x20 | 0x80 | 0x200, /* With coroutines. */
    LONGEST_LINE_TABLE = 1 << 22,
    SIGHTINGS_PER_CHECK = 16,
};

struct ss_code_cache {
    ss_map by_address;
    SS_VECTOR(ss_python_code *) codes;
};

bool ss_read_own_memory(ss_stack_reader *reader, uintptr_t address, void *out, size_t size) {
    reader->memory.path = "/proc/self/mem";
    reader->memory.flags = O_RDONLY;
    return ss_kept_read(&reader->memory, out, size, address) == (ssize_t)size;
}

/* A struct can end sooner than `size`, at the end of its mapping. What is beyond is not looked at. */
static bool read_struct(ss_stack_reader *reader, uintptr_t address, char *out, size_t size, int last_field) {
    return ss_read_own_memory(reader, address, out, (size_t)ss_min((int64_t)size, last_field + 8));
}

/* NULL if it is not mapped. */
static const char *copy_of_page(ss_stack_reader *reader, uintptr_t page) {
    for (size_t i = 0; i < reader->pages_copied && i < SS_COPIED_PAGES; i++) {
        if (reader->pages[i].address == page) return reader->pages[i].bytes;
    }
    const size_t next = reader->pages_copied % SS_COPIED_PAGES;
    if (!ss_read_own_memory(reader, page, reader->pages[next].bytes, SS_PAGE_BYTES)) return NULL;
    reader->pages[next].address = page;
    reader->pages_copied++;
    return reader->pages[next].bytes;
}

/* From 3.11, frames lie side by side, and the next call overwrites them within microseconds. Read one at a time, only
 * shallow stacks would stay whole for long enough, and so be the only ones sampled. */
static bool read_in_stack(ss_stack_reader *reader, uintptr_t address, void *out, size_t size) {
    if (reader->layout->minor < 11) return ss_read_own_memory(reader, address, out, size);
    for (size_t done = 0, part; done < size; done += part) {
        const size_t offset = (address + done) % SS_PAGE_BYTES;
        const char *page = copy_of_page(reader, address + done - offset);
        if (!page) return false;
        part = (size_t)ss_min((int64_t)(size - done), (int64_t)(SS_PAGE_BYTES - offset));
        memcpy((char *)out + done, page + offset, part);
    }
    return true;
}

static void add_utf8(ss_text *out, uint32_t point) {
    enum { FIRST_ESCAPE = 0xdc80, LAST_ESCAPE = 0xdcff }; /* How Python holds a path's bytes that are no UTF-8. */
    static const uint32_t limits[] = {0x80, 0x800, 0x10000};
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t more = 0;
    while (more < SS_COUNT(limits) && point >= limits[more]) more++;
    if (point >= FIRST_ESCAPE && point <= LAST_ESCAPE) more = 0;
    char bytes[4] = {(char)(leads[more] | point >> 6 * more)};
    for (size_t i = 1; i <= more; i++) bytes[i] = (char)(0x80 | (point >> 6 * (more - i) & 0x3f));
    ss_text_add(out, (ss_bytes){bytes, more + 1});
}

static bool read_string(ss_stack_reader *reader, uintptr_t address, ss_text *out) {
    char head[SS_STRING_STATE + 1];
    if (!ss_read_own_memory(reader, address, head, sizeof head)) return false;
    const size_t length = ss_load64(head + SS_OBJECT_SIZE);
    const uint8_t state = (uint8_t)head[SS_STRING_STATE];
    const size_t width = state >> SS_STRING_WIDTH_SHIFT & 7;
    const int data = state & SS_STRING_IS_ASCII ? reader->layout->ascii_data : reader->layout->string_data;
    char units[LONGEST_TEXT];
    if (!(state & SS_STRING_IS_COMPACT) || width == 0 || width > 4 || length > sizeof units / width ||
        !ss_read_own_memory(reader, address + (uintptr_t)data, units, length * width))
        return false;
    out->size = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t point = 0;
        memcpy(&point, units + i * width, width);
        add_utf8(out, point);
    }
    return !out->failed;
}

static void empty_cache(struct ss_code_cache *cache) {
    for (uint32_t i = 0; i < cache->codes.count; i++) {
        ss_python_code *code = cache->codes.items[i];
        ss_text_free(&code->file);
        ss_text_free(&code->name);
        ss_text_free(&code->lines);
        free(code);
    }
    free(cache->codes.items);
    ss_map_free(&cache->by_address);
    *cache = (struct ss_code_cache){0};
}

static ss_python_code *cached_code(struct ss_code_cache *cache, uintptr_t address) {
    const uint32_t known = ss_map_get(&cache->by_address, ss_wide_key(address, 0));
    if (known < cache->codes.count) return cache->codes.items[known];
    ss_python_code *code = calloc(1, sizeof *code);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
    if (!code || !SS_PUSH(cache->codes, code)) {
        free(code);
        return NULL;
    }
    return ss_map_put(&cache->by_address, ss_wide_key(address, 0), cache->codes.count - 1) ? code : NULL;
}

/* Most of a stack is named functions of Python's and TensorFlow's, which last as long as the process. A module's own
 * code does not, nor does what is generated. */
static bool is_lasting(const ss_python_code *code) {
    return code->ownership == SS_FRAMEWORK && !ss_starts_with(ss_text_bytes(&code->name), "<") &&
           !ss_starts_with(ss_base_name(ss_text_bytes(&code->file)), "__autograph");
}

/* Other code can have taken the address, so what is cached is checked. */
static ss_python_code *read_code(ss_stack_reader *reader, uintptr_t address) {
    const ss_python_layout *layout = reader->layout;
    char bytes[SS_CODE_BYTES];
    if (!read_struct(reader, address, bytes, sizeof bytes, layout->code_lines) ||
        ss_load64(bytes + SS_OBJECT_TYPE) != (uintptr_t)&PyCode_Type)
        return NULL;
    ss_python_code *code = cached_code(reader->cache, address);
    const uintptr_t file_at = ss_load64(bytes + layout->code_file);
    const uintptr_t name_at = ss_load64(bytes + layout->code_name);
    const uintptr_t lines_at = ss_load64(bytes + layout->code_lines);
    const int32_t first_line = (int32_t)ss_load32(bytes + layout->code_first_line);
    if (!code || (code->address == address && code->file_at == file_at && code->name_at == name_at &&
                  code->lines_at == lines_at && code->first_line == first_line))
        return code;
    code->address = 0;
    if (!read_string(reader, file_at, &code->file) || !read_string(reader, name_at, &code->name)) return NULL;
    code->address = address;
    code->file_at = file_at;
    code->name_at = name_at;
    code->lines_at = lines_at;
    code->first_line = first_line;
    code->lines.size = 0;
    code->function = code->sightings = 0;
    code->is_generator = ss_load32(bytes + layout->code_flags) & GENERATOR_FLAGS;
    code->is_of_kernel = ss_is_kernel_code(ss_text_bytes(&code->file), ss_text_bytes(&code->name));
    code->ownership = ss_ownership_of(ss_text_bytes(&code->file));
    code->is_lasting = is_lasting(code);
    return code;
}

/* Each check is a system call, so what lasts gets few. */
static ss_python_code *find_code(ss_stack_reader *reader, uintptr_t address) {
    const struct ss_code_cache *cache = reader->cache;
    const uint32_t known = ss_map_get(&cache->by_address, ss_wide_key(address, 0));
    ss_python_code *code = known < cache->codes.count ? cache->codes.items[known] : NULL;
    if (code && code->address == address && code->is_lasting && ++code->sightings % SIGHTINGS_PER_CHECK) return code;
    return read_code(reader, address);
}

uintptr_t ss_first_thread(const ss_stack_reader *reader) {
    return (uintptr_t)PyInterpreterState_ThreadHead(reader->interpreter);
}

bool ss_read_thread(ss_stack_reader *reader, uintptr_t address, ss_python_thread *thread) {
    const ss_python_layout *layout = reader->layout;
    char bytes[SS_THREAD_BYTES];
    if (!read_struct(reader, address, bytes, sizeof bytes, layout->thread_id) ||
        ss_load64(bytes + SS_THREAD_INTERPRETER) != (uintptr_t)reader->interpreter)
        return false;
    *thread = (ss_python_thread){.next = ss_load64(bytes + SS_THREAD_NEXT),
                                 .id = ss_load64(bytes + layout->thread_id),
                                 .frame = ss_load64(bytes + layout->thread_frame)};
    reader->pages_copied = 0;
    return layout->c_frame_frame < 0 || read_in_stack(reader, thread->frame + (uintptr_t)layout->c_frame_frame,
                                                      &thread->frame, sizeof thread->frame);
}

/* From 3.12, only each thread's own state says so. */
bool ss_holds_interpreter_lock(ss_stack_reader *reader, uintptr_t thread) {
    enum { ACTIVE = 16, STATUS_IN_3_12 = 24, STATUS_LATER = 32 };
    const int minor = reader->layout->minor;
    if (minor < 12) return _PyThreadState_UncheckedGet && (uintptr_t)_PyThreadState_UncheckedGet() == thread;
    uint8_t status;
    return ss_read_own_memory(reader, thread + (minor == 12 ? STATUS_IN_3_12 : STATUS_LATER), &status, 1) &&
           status & ACTIVE;
}

bool ss_read_stack(ss_stack_reader *reader, const ss_python_thread *thread) {
    const ss_python_layout *layout = reader->layout;
    if (!reader->cache && !(reader->cache = calloc(1, sizeof *reader->cache))) return false;
    if (reader->cache->codes.count > MOST_CODES) empty_cache(reader->cache);
    /* The frames first, and quickly, since they are what changes. */
    ss_python_frame frames[SS_DEEPEST_STACK];
    size_t count = 0;
    for (uintptr_t address = thread->frame; address && count < SS_DEEPEST_STACK; address = frames[count++].caller) {
        char bytes[SS_FRAME_BYTES];
        const int last_field = (int)ss_max(layout->frame_position, layout->frame_owner - 7);
        if (!read_in_stack(reader, address, bytes, (size_t)ss_min(sizeof bytes, last_field + 8))) return false;
        frames[count] = ss_decode_frame(layout, bytes);
    }
    reader->depth = 0;
    for (size_t i = 0; i < count; i++) {
        if (!frames[i].code) continue;
        ss_python_code *code = find_code(reader, frames[i].code);
        if (!code) return false;
        /* The interpreter has stubs: from 3.13 one whose name is also its file, and in 3.12 a shim. */
        const bool is_stub = code->file_at == code->name_at || ss_is(ss_text_bytes(&code->file), "<shim>");
        if (!is_stub) reader->places[reader->depth++] = (ss_python_place){code, frames[i].position};
    }
    /* One that has just yielded has lost its caller. */
    if (reader->depth > 0 && count < SS_DEEPEST_STACK && reader->places[reader->depth - 1].code->is_generator)
        return false;
    ss_drop_kernel_frames(reader);
    return true;
}

int32_t ss_line_of_place(ss_stack_reader *reader, ss_python_place place) {
    ss_python_code *code = place.code;
    size_t size;
    if (code->lines.size == 0 && ss_read_own_memory(reader, code->lines_at + SS_OBJECT_SIZE, &size, sizeof size) &&
        size <= LONGEST_LINE_TABLE && ss_text_grow(&code->lines, size) &&
        ss_read_own_memory(reader, code->lines_at + SS_BYTES_DATA, code->lines.data, size))
        code->lines.size = size;
    return ss_line_at(reader->layout, ss_text_bytes(&code->lines), code->first_line, place.position);
}

void ss_stack_reader_free(ss_stack_reader *reader) {
    if (reader->cache) empty_cache(reader->cache);
    free(reader->cache);
    reader->cache = NULL;
    ss_kept_close(&reader->memory);
}
