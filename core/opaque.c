/* The callbacks move whole elements only. To move part of one without touching the rest, and
 * without packing a huge element again for each segment, we learn once where each packed byte comes
 * from: a stand-in element is filled with one digit of each byte's own address, and packed, for
 * each digit in turn. The stand-in is a sparse file, whose holes show which pages an element uses
 * even if it spans the address space. */
#include "core/opaque.h"

#include "core/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

struct hc_opaque {
    hiercoll_opaque_layout layout;
    _Atomic(struct hc_piece *) map;
};

struct probe {
    const struct hc_opaque *opaque;
    int file;
    unsigned char *element; /* from its true lower bound */
    size_t span;
    unsigned digits;       /* of an address; plane number `digits` is a checksum */
    unsigned char *planes; /* a packed element for each */
};

enum { UNWRITTEN = 0xff };

hiercoll_status hc_opaque_create(const hiercoll_opaque_layout *layout, struct hc_piece *piece)
{
    struct hc_opaque *opaque = malloc(sizeof *opaque);
    struct hc_layout *body = malloc(sizeof *body);
    if (!opaque || !body) {
        free(opaque);
        free(body);
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "out of memory for an opaque datatype");
    }
    *opaque = (struct hc_opaque){.layout = *layout};
    *body = (struct hc_layout){.references = 1, .depth = 1, .runs = SIZE_MAX, .opaque = opaque};
    *piece = (struct hc_piece){
        .stride = (uintptr_t)layout->extent, .count = 1, .bytes = layout->size, .body = body};
    return HIERCOLL_OK;
}

static void free_map(struct hc_piece *map)
{
    if (map)
        hc_piece_release(map);
    free(map);
}

void hc_opaque_destroy(struct hc_opaque *opaque)
{
    free_map(opaque->map);
    if (opaque->layout.release)
        opaque->layout.release(opaque->layout.user);
    free(opaque);
}

hiercoll_status hc_opaque_move(const struct hc_opaque *opaque, bool unpacking, uintptr_t elements,
                               uintptr_t stride, size_t count, uintptr_t packed)
{
    const hiercoll_opaque_layout *layout = &opaque->layout;
    size_t batch = stride == (uintptr_t)layout->extent ? count : 1;
    for (size_t i = 0; i < count; i += batch) {
        void *origin = (void *)(elements + i * stride);
        void *stream = (void *)(packed + i * layout->size);
        int error = unpacking ? layout->unpack(layout->user, stream, batch, origin)
                              : layout->pack(layout->user, origin, batch, stream);
        if (error)
            return HC_FAIL(HIERCOLL_ERR_TRANSPORT, "an opaque datatype's %s callback returned %d",
                           unpacking ? "unpack" : "pack", error);
    }
    return HIERCOLL_OK;
}

static hiercoll_status cannot_probe(const struct probe *probe, int error)
{
    return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no room to map an opaque datatype of %zu bytes: %s",
                   probe->span, strerror(error));
}

static hiercoll_status open_probe(struct probe *probe)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && probe->span > limit.rlim_cur)
        return cannot_probe(probe, EFBIG); /* ftruncate would raise a signal */
    probe->file = memfd_create("hiercoll-probe", MFD_CLOEXEC);
    if (probe->file < 0 || ftruncate(probe->file, (off_t)probe->span))
        return cannot_probe(probe, errno);
    void *element = mmap(nullptr, probe->span, PROT_READ | PROT_WRITE, MAP_SHARED, probe->file, 0);
    if (element == MAP_FAILED)
        return cannot_probe(probe, errno);
    probe->element = element;
    for (size_t rest = probe->span; rest; rest >>= 8)
        probe->digits++;
    probe->planes = calloc(probe->digits + 1, probe->opaque->layout.size);
    return probe->planes ? HIERCOLL_OK : cannot_probe(probe, ENOMEM);
}

static void close_probe(const struct probe *probe)
{
    free(probe->planes);
    if (probe->element)
        munmap(probe->element, probe->span);
    if (probe->file >= 0)
        close(probe->file);
}

static hiercoll_status pack_stand_in(const struct probe *probe, unsigned plane)
{
    const hiercoll_opaque_layout *layout = &probe->opaque->layout;
    uintptr_t origin = (uintptr_t)probe->element - (uintptr_t)layout->true_lower_bound;
    return hc_opaque_move(probe->opaque, false, origin, 0, 1,
                          (uintptr_t)probe->planes + plane * layout->size);
}

static unsigned char checksum(uint64_t address) { return (address + 1) * 0x9e3779b97f4a7c15 >> 56; }

static hiercoll_status pack_plane(const struct probe *probe, unsigned plane)
{
    unsigned char *element = probe->element;
    bool last = plane == probe->digits;
    for (off_t end = 0, at; (at = lseek(probe->file, end, SEEK_DATA)) >= 0;) {
        end = lseek(probe->file, at, SEEK_HOLE);
        for (; at < end; at++)
            element[at] = last ? checksum(at) : (unsigned char)(at >> 8 * plane);
    }
    size_t size = probe->opaque->layout.size;
    memset(probe->planes + plane * size, UNWRITTEN, size);
    return pack_stand_in(probe, plane);
}

/* Where packed byte `index` came from, or SIZE_MAX. A byte that the callback leaves unwritten, as
 * some do with the padding of a long double, is taken to follow on at `next`. */
static size_t address_of(const struct probe *probe, size_t index, size_t next)
{
    size_t size = probe->opaque->layout.size, address = 0;
    unsigned char sum = probe->planes[probe->digits * size + index], common = sum;
    for (unsigned plane = probe->digits; plane--;) {
        unsigned char digit = probe->planes[plane * size + index];
        address = address << 8 | digit;
        common &= digit;
    }
    if (common == UNWRITTEN)
        return next;
    return sum == checksum(address) ? address : SIZE_MAX;
}

static hiercoll_status read_planes(const struct probe *probe, struct hc_list *runs)
{
    const hiercoll_opaque_layout *layout = &probe->opaque->layout;
    hiercoll_status status = HIERCOLL_OK;
    for (size_t index = 0; index < layout->size && !status;) {
        size_t first = address_of(probe, index++, SIZE_MAX), next = first + 1;
        while (index < layout->size && address_of(probe, index, next) == next)
            index++, next++;
        struct hc_piece run = {.offset = (uintptr_t)layout->true_lower_bound + first,
                               .count = 1,
                               .bytes = next - first};
        status = first < probe->span && next <= probe->span
                     ? hc_list_append(runs, run)
                     : HC_FAIL(HIERCOLL_ERR_TRANSPORT, "an opaque datatype's pack callback does "
                                                       "not copy bytes from its stated bounds");
    }
    return status;
}

hiercoll_status hc_opaque_learn(const hiercoll_opaque_layout *layout, struct hc_list *runs)
{
    struct probe probe = {.opaque = &(struct hc_opaque){.layout = *layout},
                          .file = -1,
                          .span = (size_t)layout->true_extent};
    hiercoll_status status = open_probe(&probe);
    if (!status)
        status = pack_stand_in(&probe, 0); /* reading a hole fills it */
    for (unsigned plane = 0; plane <= probe.digits && !status; plane++)
        status = pack_plane(&probe, plane);
    if (!status)
        status = read_planes(&probe, runs);
    close_probe(&probe);
    return status;
}

static hiercoll_status learn(const struct hc_opaque *opaque, struct hc_piece *map)
{
    struct hc_list runs = {};
    hiercoll_status status = hc_opaque_learn(&opaque->layout, &runs);
    if (!status)
        return hc_list_finish(&runs, map);
    hc_list_discard(&runs);
    return status;
}

hiercoll_status hc_opaque_map(struct hc_opaque *opaque, const struct hc_piece **map)
{
    struct hc_piece *known = atomic_load_explicit(&opaque->map, memory_order_acquire);
    if (!known) {
        struct hc_piece *learnt = calloc(1, sizeof *learnt);
        hiercoll_status status =
            learnt ? learn(opaque, learnt)
                   : HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "out of memory for an opaque datatype's map");
        if (!status && atomic_compare_exchange_strong(&opaque->map, &known, learnt))
            known = learnt;
        else
            free_map(learnt); /* a failure, or another thread was first */
        if (status)
            return status;
    }
    *map = known;
    return HIERCOLL_OK;
}
