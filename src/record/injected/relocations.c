#include "record/injected/relocations.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    ss_symbol *symbols;
    size_t count;
    bool redirects, failed;
} search;

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers. */
static uintptr_t page_of(uintptr_t address) { return address - address % (uintptr_t)getpagesize(); }

bool ss_write_slot(const ss_library *in, uintptr_t slot, uintptr_t value) {
    const bool is_protected = slot >= in->read_only_start && slot < in->read_only_end;
    void *page = (void *)page_of(slot);
    if (is_protected && mprotect(page, (size_t)getpagesize(), PROT_READ | PROT_WRITE) != 0) return false;
    __atomic_store_n((uintptr_t *)slot, value, __ATOMIC_RELEASE);
    if (is_protected) mprotect(page, (size_t)getpagesize(), PROT_READ);
    return true;
}

static ss_symbol *wanted_as(const search *state, const char *name) {
    for (ss_symbol *wanted = state->symbols; wanted < state->symbols + state->count; wanted++) {
        if (strcmp(name, wanted->name) == 0) return wanted;
    }
    return NULL;
}

/* The linker puts those of one symbol together, so most need no search. */
static void visit_relocations(search *state, const ss_library *in, ss_relocations table) {
    const Elf64_Sym *previous = NULL;
    ss_symbol *wanted = NULL;
    for (const Elf64_Rela *relocation = table.first; relocation != table.end; relocation++) {
        const Elf64_Sym *symbol = &in->symbols[ELF64_R_SYM(relocation->r_info)];
        if (symbol != previous) wanted = wanted_as(state, in->names + symbol->st_name);
        previous = symbol;
        if (!wanted) continue;
        if (!wanted->address && symbol->st_shndx != SHN_UNDEF) wanted->address = in->base + symbol->st_value;
        if (state->redirects && wanted->address && wanted->replacement)
            state->failed |= !ss_write_slot(in, in->base + relocation->r_offset, wanted->replacement);
    }
}

static const Elf64_Dyn *find_entry(const Elf64_Dyn *dynamic, Elf64_Sxword tag) {
    while (dynamic->d_tag != DT_NULL && dynamic->d_tag != tag) dynamic++;
    return dynamic->d_tag == tag ? dynamic : NULL;
}

static uintptr_t entry_of(const Elf64_Dyn *dynamic, Elf64_Sxword tag) {
    const Elf64_Dyn *entry = find_entry(dynamic, tag);
    return entry ? entry->d_un.d_val : 0;
}

static ss_relocations relocations_at(uintptr_t table, size_t first, size_t size_bytes) {
    const Elf64_Rela *all = (const Elf64_Rela *)table;
    return first < size_bytes / sizeof *all && all ? (ss_relocations){all + first, all + size_bytes / sizeof *all}
                                                   : (ss_relocations){0};
}

bool ss_describe_library(const struct dl_phdr_info *info, ss_library *in) {
    *in = (ss_library){.base = info->dlpi_addr};
    const Elf64_Dyn *dynamic = NULL;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        const uintptr_t start = in->base + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) dynamic = (const Elf64_Dyn *)start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > in->end) in->end = start + segment->p_memsz;
        if (segment->p_type != PT_GNU_RELRO) continue;
        in->read_only_start = page_of(start);
        in->read_only_end = page_of(start + segment->p_memsz);
    }
    /* glibc's loader makes these entries absolute. One that does not is left alone. */
    if (!dynamic || entry_of(dynamic, DT_SYMTAB) < in->base) return false;
    /* So is one with slots in its code, which cannot be written. */
    if (find_entry(dynamic, DT_TEXTREL) || entry_of(dynamic, DT_FLAGS) & DF_TEXTREL) return false;
    in->symbols = (const Elf64_Sym *)entry_of(dynamic, DT_SYMTAB);
    in->names = (const char *)entry_of(dynamic, DT_STRTAB);
    /* The first relocations, which are most of them, name no symbol. */
    in->data =
        relocations_at(entry_of(dynamic, DT_RELA), entry_of(dynamic, DT_RELACOUNT), entry_of(dynamic, DT_RELASZ));
    in->calls = relocations_at(entry_of(dynamic, DT_JMPREL), 0, entry_of(dynamic, DT_PLTRELSZ));
    return in->symbols && in->names;
}
/* NOLINTEND(performance-no-int-to-ptr) */

static int visit_library(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    ss_library in;
    if (!strstr(info->dlpi_name, "tensorflow") || !ss_describe_library(info, &in)) return 0;
    visit_relocations(context, &in, in.data);
    visit_relocations(context, &in, in.calls);
    return 0;
}

void ss_find_symbols(ss_symbol *symbols, size_t count) {
    dl_iterate_phdr(visit_library, &(search){.symbols = symbols, .count = count});
}

bool ss_redirect_symbols(ss_symbol *symbols, size_t count) {
    search state = {.symbols = symbols, .count = count, .redirects = true};
    dl_iterate_phdr(visit_library, &state);
    return !state.failed;
}
